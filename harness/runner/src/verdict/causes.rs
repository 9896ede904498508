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
