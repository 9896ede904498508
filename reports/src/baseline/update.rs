//! Brings a baseline up to date with a run, for `--write-baseline`.

use super::file::{Baseline, Known, Passing};
use super::gate::is_red;
use crate::check::Skip;
use crate::record::{Run, Target};
use crate::text::printable;
use crate::verdict::Verdict;

impl Baseline {
    /// This baseline brought up to date with `run`. Reasons are kept, and so is whatever the run
    /// did not decide.
    ///
    /// `left_out` tells whether the user left a target and dialect out of this run.
    pub fn updated(
        mut self,
        run: &Run,
        strict: bool,
        left_out: impl Fn(&str, &str) -> bool,
    ) -> Self {
        let still_exists = |name: &str, dialect: &str| {
            left_out(name, dialect) || run.graded().any(|target| target.is(name, dialect))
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
        let mut reasons = self.reasons_for(target);
        self.known.retain(|known| {
            !target.is(&known.target, &known.dialect) || is_undecided(target, known.check())
        });
        for check in target.checks().filter(|check| is_red(check, strict)) {
            let reason = match reasons.remove(&check.id) {
                Some(reason) => reason,
                None => printable(&check.summary),
            };
            let known = Known::new(target, check.id.clone(), reason);
            self.known.push(known);
        }
    }

    fn update_passing(&mut self, target: &Target) {
        let is_for_target = |passing: &mut Passing| target.is(&passing.target, &passing.dialect);
        let mut checks = Vec::new();
        for earlier in self.passing.extract_if(.., is_for_target) {
            checks.extend(earlier.checks);
        }
        checks.retain(|id| is_undecided(target, id));
        for check in target.checks() {
            if check.verdict == Verdict::Pass {
                checks.push(check.id.clone());
            }
        }
        if !checks.is_empty() {
            self.passing.push(Passing {
                target: target.name.clone(),
                dialect: target.dialect.clone(),
                checks,
            });
        }
    }
}

/// Whether the run has this check but says nothing about it.
fn is_undecided(target: &Target, id: &str) -> bool {
    let Some(check) = target.check(id) else {
        return false;
    };
    check.verdict == Verdict::Inconclusive || check.skip == Some(Skip::LeftOut)
}
