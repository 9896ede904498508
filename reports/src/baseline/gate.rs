//! Judges a run against a baseline.

use std::collections::HashSet;

use super::coverage::LeftOut;
use super::file::Baseline;
use crate::check::CheckResult;
use crate::record::{Gate, LayerResult, Run, Target};
use crate::verdict::Verdict;

/// Whether this check turns the gate red unless the baseline lists it.
pub(super) fn is_red(check: &CheckResult, strict: bool) -> bool {
    check.verdict == Verdict::Fail || (strict && check.verdict == Verdict::Warn)
}

impl Baseline {
    /// Sets the run's gate, and marks the checks that the baseline accepts as known.
    pub fn judge(&self, run: &mut Run, strict: bool, left_out: LeftOut) {
        let mut red = self.vanished(run, left_out);
        let mut unproven = Vec::new();
        for target in run.targets.iter_mut().filter(|target| !target.reference) {
            red.extend(self.mark_known(target, strict));
            red.extend(self.mark_blocked_by_known(target));
            unproven.extend(unproven_layers(target));
        }
        let nothing_ran = run
            .graded()
            .all(|target| target.verdict == Verdict::Skipped);
        if !run.complete || nothing_ran {
            unproven.push("the run is incomplete".into());
        }

        let verdict = if !red.is_empty() {
            Verdict::Fail
        } else if !unproven.is_empty() {
            Verdict::Inconclusive
        } else {
            Verdict::Pass
        };
        let reasons = [red, unproven].concat();
        run.gate = Some(Gate { verdict, reasons });
    }

    /// Gives a reason for each check that is not as the baseline has it.
    fn mark_known(&self, target: &mut Target, strict: bool) -> Vec<String> {
        let entries = self.known_for(target);
        let label = target.label();
        let mut reasons = Vec::new();
        for check in target.checks_mut() {
            let entry = entries.get(check.id.as_str());
            let place = format!("{} ({label})", check.id);
            check.known = None;
            check.flaky = entry.is_some_and(|entry| entry.flaky);
            match (entry, check.verdict) {
                (None, verdict) if is_red(check, strict) => {
                    reasons.push(format!("new {verdict}: {place}"));
                }
                (Some(entry), Verdict::Pass) if !entry.flaky => reasons.push(format!(
                    "now passes, so take it out of the baseline: {place}"
                )),
                (Some(entry), Verdict::Fail | Verdict::Warn) => match entry.mismatch(check) {
                    Some(how) => reasons.push(format!("changed: {place}: {how}")),
                    None => check.known = Some(entry.reason().to_owned()),
                },
                _ => {}
            }
        }
        reasons
    }

    /// What a listed failure blocks is part of that failure, as long as its layer still shows a
    /// pass. Gives a reason for each such check that the baseline lists as passing.
    fn mark_blocked_by_known(&self, target: &mut Target) -> Vec<String> {
        let listed = self.known_for(target);
        let passing = self.passing_for(target);
        let label = target.label();
        let known = target.checks().filter(|check| check.known.is_some());
        let accepted: HashSet<String> = known.map(|check| check.id.clone()).collect();
        let failing = target.checks().filter(|it| it.verdict == Verdict::Fail);
        let failing: HashSet<String> = failing.map(|check| check.id.clone()).collect();

        let mut reasons = Vec::new();
        for layer in &mut target.layers {
            let shows_a_pass = layer.count(Verdict::Pass) > 0;
            for check in &mut layer.checks {
                let (Verdict::Inconclusive, Some(root)) = (check.verdict, &check.blocked_by) else {
                    continue;
                };
                let is_known_failure = listed.contains_key(root.as_str()) && failing.contains(root);
                if passing.contains(check.id.as_str()) && is_known_failure {
                    let id = &check.id;
                    reasons.push(format!("passed, now blocked by {root}: {id} ({label})"));
                } else if shows_a_pass && accepted.contains(root) {
                    check.known = Some(format!("blocked by {root}"));
                }
            }
        }
        reasons
    }
}

fn unproven_layers(target: &Target) -> Vec<String> {
    let mut reasons = Vec::new();
    for layer in target.layers.iter().filter(|layer| is_unproven(layer)) {
        reasons.push(format!(
            "not proven, which no baseline excuses: {} ({})",
            layer.layer,
            target.label()
        ));
    }
    reasons
}

/// Whether the layer would be inconclusive even if its known failures passed.
fn is_unproven(layer: &LayerResult) -> bool {
    let verdicts = layer.checks.iter().map(|check| match check.known {
        Some(_) => Verdict::Pass,
        None => check.verdict,
    });
    layer.verdict != Verdict::Skipped && Verdict::of_group(verdicts) == Verdict::Inconclusive
}
