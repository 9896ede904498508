//! Finds what a baseline lists and a run has not shown.

use std::collections::BTreeMap;

use super::file::Baseline;
use crate::check::Skip;
use crate::record::{Run, Target};
use crate::text::{count, suggestion};

/// What the user chose not to run, so that its absence says nothing.
#[derive(Clone, Copy)]
pub enum LeftOut<'a> {
    /// For stored runs, which together must cover the baseline whatever their own filters were.
    Nothing,
    /// The checks that the run's filters left out, and the targets and dialects that this tells of.
    ByFilters(&'a dyn Fn(&str, &str) -> bool),
}

impl LeftOut<'_> {
    pub(super) fn has_target(self, name: &str, dialect: &str) -> bool {
        match self {
            Self::Nothing => false,
            Self::ByFilters(is_left_out) => is_left_out(name, dialect),
        }
    }
}

impl Baseline {
    /// A reason for each target, dialect or check that the baseline lists and the run has lost.
    pub(super) fn vanished(&self, run: &Run, left_out: LeftOut) -> Vec<String> {
        let mut reasons = Vec::new();
        for ((name, dialect), ids) in self.listed() {
            match run.graded().find(|target| target.is(name, dialect)) {
                Some(target) => reasons.extend(vanished_from(target, &ids, left_out)),
                None if left_out.has_target(name, dialect) => {}
                None => reasons.push(format!(
                    "vanished: {name} {dialect} is in the baseline but not in this run"
                )),
            }
        }
        reasons
    }

    /// The checks of each target and dialect, whether known to fail or passing.
    fn listed(&self) -> BTreeMap<(&str, &str), Vec<&str>> {
        let mut listed: BTreeMap<(&str, &str), Vec<&str>> = BTreeMap::new();
        for known in &self.known {
            let ids = listed.entry((&known.target, &known.dialect)).or_default();
            ids.push(known.check());
        }
        for passing in &self.passing {
            let ids = listed.entry((&passing.target, &passing.dialect));
            let checks = passing.checks.iter().map(String::as_str);
            ids.or_default().extend(checks);
        }
        listed
    }
}

fn vanished_from(target: &Target, ids: &[&str], left_out: LeftOut) -> Vec<String> {
    let label = target.label();
    if let Some(why) = &target.not_offered {
        return vec![format!("vanished: {label} is no longer offered ({why})")];
    }
    let mut reasons = Vec::new();
    let mut uncovered = Vec::new();
    for id in ids {
        if let Some(why) = why_vanished(target, id) {
            reasons.push(format!("vanished: {id} ({label}): {why}"));
        }
        if target.check(id).is_some_and(|it| it.is_filtered_out()) {
            uncovered.push(*id);
        }
    }
    if matches!(left_out, LeftOut::Nothing) && !uncovered.is_empty() {
        let number = count(uncovered.len(), "check");
        let ids = uncovered.join(", ");
        reasons.push(format!("no shard covered {number} of {label}: {ids}"));
    }
    reasons
}

fn why_vanished(target: &Target, id: &str) -> Option<String> {
    let Some(check) = target.check(id) else {
        let hint = suggestion(id, target.checks().map(|check| check.id.as_str()));
        return Some(format!("there is no such check{hint}"));
    };
    match check.skip? {
        Skip::LeftOut | Skip::NotElicited => None,
        Skip::NotApplicable | Skip::OtherWay | Skip::NotOffered => Some(check.summary.clone()),
    }
}
