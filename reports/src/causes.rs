//! Groups the checks that went wrong by their root cause, so that a report tells of each once.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use crate::check::{CheckResult, Owner};
use crate::harm;
use crate::record::{Run, Target};
use crate::summary::Row;
use crate::verdict::Verdict;

/// A check that went wrong for a cause of its own, in every dialect of an endpoint that shows it.
#[derive(Serialize)]
pub struct Cause<'a> {
    pub check: &'a CheckResult,
    /// What the user would suffer or, if nothing is proven, why not.
    pub heading: &'a str,
    /// The one that `check` is of.
    #[serde(skip)]
    pub target: &'a Target,
    pub dialects: Vec<&'a str>,
    /// The other checks that this cause accounts for.
    pub blocks: BTreeSet<&'a str>,
    /// In reading order.
    pub details: Vec<Row>,
}

/// Checks with equal keys are one cause.
#[derive(PartialEq, Eq, Hash)]
struct CauseKey<'a> {
    endpoint: &'a str,
    id: Option<&'a str>,
    verdict: Verdict,
    summary: &'a str,
    is_known: bool,
}

/// Failures first, then what is unproven, then warnings, and in each the most harmful first.
/// What a baseline accepts comes last.
pub fn causes(run: &Run) -> Vec<Cause<'_>> {
    let mut causes = Vec::new();
    let mut positions = HashMap::new();
    for target in run.graded() {
        for check in target.checks().filter(|check| is_root(check, target)) {
            let position = *positions.entry(key(check, target)).or_insert(causes.len());
            if position == causes.len() {
                causes.push(Cause::new(check, target));
            }
            causes[position].add(check, target);
        }
    }
    causes.sort_by_key(|cause| (cause.check.known.is_some(), cause.order_of_harm()));
    causes
}

/// The position in `causes` of the one that accounts for `check`.
pub fn cause_of(check: &CheckResult, target: &Target, causes: &[Cause]) -> Option<usize> {
    let root = blocker(check, target).unwrap_or(check);
    let wanted = key(root, target);
    causes
        .iter()
        .position(|cause| key(cause.check, cause.target) == wanted)
}

/// Whether `check` went wrong, and no other check that the report shows is to blame.
fn is_root(check: &CheckResult, target: &Target) -> bool {
    check.verdict > Verdict::Pass && blocker(check, target).is_none()
}

fn blocker<'a>(check: &CheckResult, target: &'a Target) -> Option<&'a CheckResult> {
    let blocker = target.check(check.blocked_by.as_ref()?)?;
    (blocker.verdict > Verdict::Pass).then_some(blocker)
}

fn key<'a>(check: &'a CheckResult, target: &'a Target) -> CauseKey<'a> {
    // Checks that are unproven for one reason, such as a missing browser, are one cause.
    let id = match check.verdict {
        Verdict::Inconclusive => None,
        _ => Some(check.id.as_str()),
    };
    CauseKey {
        endpoint: &target.name,
        id,
        verdict: check.verdict,
        summary: &check.summary,
        is_known: check.known.is_some(),
    }
}

impl<'a> Cause<'a> {
    fn new(check: &'a CheckResult, target: &'a Target) -> Self {
        let heading = match &check.remedy {
            Some(remedy) if check.has_gone_wrong() && !remedy.impact.is_empty() => &remedy.impact,
            _ => &check.summary,
        };
        Self {
            check,
            heading,
            target,
            dialects: Vec::new(),
            blocks: BTreeSet::new(),
            details: details(check),
        }
    }

    /// The endpoint, and its dialects that show this.
    pub fn place(&self) -> String {
        format!("{} {}", self.target.name, self.dialects.join(", "))
    }

    pub(crate) fn workaround(&self) -> Option<&str> {
        self.check.remedy.as_ref()?.workaround.as_deref()
    }

    pub(crate) fn is_owned_by(&self, owner: Owner) -> bool {
        let remedy = self.check.remedy.as_ref();
        remedy.is_some_and(|remedy| remedy.owner == owner)
    }

    /// The least is the worst.
    pub(crate) fn order_of_harm(&self) -> (Reverse<Verdict>, usize) {
        (Reverse(self.check.verdict), harm::rank(&self.check.id))
    }

    /// Adds `root` and the checks that point to it, apart from the check that names this cause.
    fn add(&mut self, root: &'a CheckResult, target: &'a Target) {
        if !self.dialects.contains(&target.dialect.as_str()) {
            self.dialects.push(&target.dialect);
        }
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
        rows.push((if check.flaky { "flaky" } else { "known" }, reason.clone()));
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
    if check.has_gone_wrong() {
        let who = remedy.owner.in_words();
        rows.push(("fix", format!("For {who}: {}", remedy.advice)));
    }
    if let Some(workaround) = &remedy.workaround {
        rows.push(("workaround", workaround.clone()));
    }
    rows.push(("rerun", remedy.rerun.clone()));
    rows
}
