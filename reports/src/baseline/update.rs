//! Brings a baseline up to date with a run, for `--write-baseline`.

use super::coverage::LeftOut;
use super::file::{Baseline, Passing};
use super::gate::is_red;
use super::known::Known;
use crate::check::{CheckResult, Skip};
use crate::record::{Run, Target};
use crate::verdict::Verdict;

impl Baseline {
    /// This baseline brought up to date with `run`. Reasons and flaky entries are kept, and so is
    /// whatever the run did not decide.
    pub fn updated(mut self, run: &Run, strict: bool, left_out: LeftOut) -> Self {
        let still_exists = |name: &str, dialect: &str| {
            left_out.has_target(name, dialect) || run.graded().any(|it| it.is(name, dialect))
        };
        self.known
            .retain(|known| still_exists(&known.target, &known.dialect));
        self.passing
            .retain(|passing| still_exists(&passing.target, &passing.dialect));
        for target in run.graded() {
            self.update_known(target, strict);
            self.update_passing(target);
        }
        self
    }

    fn update_known(&mut self, target: &Target, strict: bool) {
        let earlier = self.known_for(target);
        let mut entries = Vec::new();
        for check in target.checks() {
            let entry = earlier.get(check.id.as_str()).copied();
            let holds = matches!(check.verdict, Verdict::Pass | Verdict::Warn);
            match entry {
                Some(entry) if is_undecided(check) || (entry.flaky && holds) => {
                    entries.push(entry.clone());
                }
                _ if is_red(check, strict) => entries.push(Known::of(target, check, entry)),
                _ => {}
            }
        }
        self.known
            .retain(|known| !target.is(&known.target, &known.dialect));
        self.known.extend(entries);
    }

    fn update_passing(&mut self, target: &Target) {
        let earlier = self.passing_for(target);
        let known = self.known_for(target);
        let mut checks = Vec::new();
        for check in target.checks() {
            let id = check.id.as_str();
            let root = check.blocked_by.as_ref().and_then(|id| target.check(id));
            let is_blocked = root.is_some_and(|root| root.verdict == Verdict::Fail);
            let still_passes = earlier.contains(id) && is_undecided(check) && !is_blocked;
            if (check.verdict == Verdict::Pass || still_passes) && !known.contains_key(id) {
                checks.push(check.id.clone());
            }
        }
        self.passing
            .retain(|passing| !target.is(&passing.target, &passing.dialect));
        if !checks.is_empty() {
            self.passing.push(Passing {
                target: target.name.clone(),
                dialect: target.dialect.clone(),
                checks,
            });
        }
    }
}

/// Whether the run says nothing about it.
fn is_undecided(check: &CheckResult) -> bool {
    check.verdict == Verdict::Inconclusive || check.skip == Some(Skip::LeftOut)
}
