//! Groups the checks that went wrong by their root cause, so that a report tells of each once.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use crate::check::CheckResult;
use crate::record::{Run, Target};
use crate::summary::Row;
use crate::verdict::Verdict;

/// A check that went wrong for a cause of its own, with every target on which it did so alike.
#[derive(Serialize)]
pub struct Cause<'a> {
    pub check: &'a CheckResult,
    /// Labels. An endpoint's name is given once, before the first of its dialects.
    pub targets: Vec<String>,
    #[serde(skip)]
    last_target: Option<&'a Target>,
    /// The other checks that this cause accounts for.
    pub blocks: BTreeSet<&'a str>,
    /// In reading order.
    pub details: Vec<Row>,
}

/// Checks with equal keys are one cause.
#[derive(PartialEq, Eq, Hash)]
struct CauseKey<'a> {
    id: Option<&'a str>,
    verdict: Verdict,
    summary: &'a str,
}

/// Failures first, then what is unproven, then warnings, and in each those of safety first.
/// What a baseline accepts comes last.
pub fn causes(run: &Run) -> Vec<Cause<'_>> {
    let mut causes = Vec::new();
    let mut positions = HashMap::new();
    for target in run.graded() {
        for check in target.checks().filter(|check| is_root(check, target)) {
            let position = *positions.entry(key(check)).or_insert(causes.len());
            if position == causes.len() {
                causes.push(Cause::new(check));
            }
            causes[position].add_target(target);
            causes[position].add_blocked(check, target);
        }
    }
    causes.sort_by_key(|cause| {
        let check = cause.check;
        (
            check.known.is_some(),
            Reverse((check.verdict, check.guards_safety)),
        )
    });
    causes
}

fn went_wrong(check: &CheckResult) -> bool {
    check.verdict > Verdict::Pass
}

/// Whether `check` went wrong, and no other check that the report shows is to blame.
fn is_root(check: &CheckResult, target: &Target) -> bool {
    let blocker = check.blocked_by.as_ref().and_then(|id| target.check(id));
    went_wrong(check) && !blocker.is_some_and(went_wrong)
}

fn key(check: &CheckResult) -> CauseKey<'_> {
    // Checks that are unproven for one reason, such as a missing browser, are one cause.
    let id = match check.verdict {
        Verdict::Inconclusive => None,
        _ => Some(check.id.as_str()),
    };
    CauseKey {
        id,
        verdict: check.verdict,
        summary: &check.summary,
    }
}

impl<'a> Cause<'a> {
    fn new(check: &'a CheckResult) -> Self {
        Self {
            check,
            targets: Vec::new(),
            last_target: None,
            blocks: BTreeSet::new(),
            details: details(check),
        }
    }

    fn add_target(&mut self, target: &'a Target) {
        match self.last_target {
            Some(last) if last.is(&target.name, &target.dialect) => {}
            Some(last) if last.name == target.name => self.targets.push(target.dialect.clone()),
            _ => self.targets.push(target.label()),
        }
        self.last_target = Some(target);
    }

    /// Adds `root` and the checks that point to it, apart from the check that names this cause.
    fn add_blocked(&mut self, root: &'a CheckResult, target: &'a Target) {
        self.blocks.insert(&root.id);
        for check in target.checks() {
            if check.blocked_by.as_ref() == Some(&root.id) {
                self.blocks.insert(&check.id);
            }
        }
        self.blocks.remove(self.check.id.as_str());
    }
}

fn details(check: &CheckResult) -> Vec<Row> {
    let mut rows = Vec::new();
    if let Some(reason) = &check.known {
        rows.push(("known", reason.clone()));
    }
    if let Some(rate) = check.rate {
        rows.push(("rate", rate.to_string()));
    }
    if let Some(episode) = &check.episode
        && let Some(diagnosis) = &episode.diagnosis
    {
        rows.push(("diagnosis", diagnosis.clone()));
    }
    let Some(remedy) = &check.remedy else {
        return rows;
    };
    // An unproven check has not shown that there is anything to fix.
    if check.verdict != Verdict::Inconclusive {
        rows.push(("impact", remedy.impact.clone()));
        rows.push(("fix", format!("{}: {}", remedy.owner, remedy.advice)));
    }
    if let Some(workaround) = &remedy.workaround {
        rows.push(("workaround", workaround.clone()));
    }
    rows.push(("rerun", remedy.rerun.clone()));
    rows
}
