//! Finds root causes, so that one cause gives one finding.

use std::collections::HashMap;

use loopproof_reports::Verdict;

use super::decision::Decision;
use crate::check::CheckId;
use crate::sample::{Job, Origin, Sample};

/// For each conversation that a difference derailed, the check that saw the first such difference.
pub fn derailments(samples: &[Sample]) -> HashMap<Job, CheckId> {
    let mut derailing: Vec<&Sample> = samples
        .iter()
        .filter(|sample| sample.origin == Origin::Difference { derails: true })
        .collect();
    derailing.sort_by_key(|sample| (sample.position, sample.check));
    let mut causes = HashMap::new();
    for sample in derailing {
        causes.entry(sample.job).or_insert(sample.check);
    }
    causes
}

/// Follows each pointer to the check that has a cause of its own. A pointer to a check that held,
/// or one that runs in a circle, is dropped.
pub fn point_to_roots(decisions: &mut [Decision]) {
    point_to_suspects(decisions);
    let mut causes: HashMap<CheckId, Cause> = HashMap::new();
    for decision in decisions.iter() {
        if !matches!(decision.verdict, Verdict::Pass | Verdict::Warn) {
            let cause = Cause {
                verdict: decision.verdict,
                next: decision.root.filter(|root| *root != decision.check),
            };
            causes.insert(decision.check, cause);
        }
    }
    for decision in decisions {
        let root = decision.root.and_then(|first| end_of_chain(first, &causes));
        // A failure is never hidden behind a cause that is merely unproven.
        decision.root = root.filter(|root| {
            let verdict = causes[root].verdict;
            *root != decision.check && (verdict >= decision.verdict || verdict == Verdict::Skipped)
        });
    }
}

/// Where no failure is known to be the cause, the first suspect that failed is taken for it.
fn point_to_suspects(decisions: &mut [Decision]) {
    let failures = decisions.iter().filter(|it| it.verdict == Verdict::Fail);
    let failed: Vec<CheckId> = failures.map(|decision| decision.check).collect();
    for decision in decisions.iter_mut().filter(|it| it.verdict > Verdict::Warn) {
        let has_root = decision.root.is_some_and(|root| failed.contains(&root));
        let Some(sample) = decision.sample.as_ref().filter(|_| !has_root) else {
            continue;
        };
        let mut suspects = sample.observation.suspects.iter().copied();
        let culprit = suspects.find(|id| failed.contains(id) && *id != decision.check);
        decision.root = culprit.or(decision.root);
    }
}

struct Cause {
    verdict: Verdict,
    next: Option<CheckId>,
}

fn end_of_chain(first: CheckId, causes: &HashMap<CheckId, Cause>) -> Option<CheckId> {
    let mut current = first;
    for _ in 0..causes.len() {
        match causes.get(&current)?.next {
            Some(next) if causes.contains_key(&next) => current = next,
            _ => return Some(current),
        }
    }
    None
}
