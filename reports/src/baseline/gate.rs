//! Judges a run against a baseline.

use std::collections::HashSet;

use super::file::Baseline;
use crate::check::{CheckResult, Skip};
use crate::record::{Gate, LayerResult, Run, Target};
use crate::text::suggestion;
use crate::verdict::Verdict;

/// Whether this check turns the gate red unless the baseline lists it.
pub(super) fn is_red(check: &CheckResult, strict: bool) -> bool {
    check.verdict == Verdict::Fail || (strict && check.verdict == Verdict::Warn)
}

/// The checks that one entry of the baseline lists, whether as known failures or as passing.
struct Entry<'a> {
    target: &'a str,
    dialect: &'a str,
    ids: Vec<&'a str>,
}

impl Baseline {
    /// Sets the run's gate, and marks the checks that the baseline accepts as known.
    ///
    /// `left_out` tells whether the user left a target and dialect out of this run.
    pub fn judge(&self, run: &mut Run, strict: bool, left_out: impl Fn(&str, &str) -> bool) {
        let mut red = self.vanished(run, left_out);
        let mut unproven = Vec::new();
        for target in run.targets.iter_mut().filter(|target| !target.reference) {
            red.extend(self.changes(target, strict));
            self.mark_known(target);
            mark_blocked_by_known(target);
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

    fn entries(&self) -> Vec<Entry<'_>> {
        let mut entries = Vec::new();
        for known in &self.known {
            entries.push(Entry {
                target: &known.target,
                dialect: &known.dialect,
                ids: vec![known.check()],
            });
        }
        for passing in &self.passing {
            entries.push(Entry {
                target: &passing.target,
                dialect: &passing.dialect,
                ids: passing.checks.iter().map(String::as_str).collect(),
            });
        }
        entries
    }

    /// A reason for each target, dialect or check that the baseline lists and the run has lost.
    fn vanished(&self, run: &Run, left_out: impl Fn(&str, &str) -> bool) -> Vec<String> {
        let mut reasons = Vec::new();
        for entry in self.entries() {
            let mut targets = run.graded();
            match targets.find(|target| target.is(entry.target, entry.dialect)) {
                Some(target) => reasons.extend(vanished_from(target, &entry.ids)),
                None if left_out(entry.target, entry.dialect) => {}
                None => reasons.push(format!(
                    "vanished: {} {} is in the baseline but not in this run",
                    entry.target, entry.dialect
                )),
            }
        }
        // Several entries can name the same target.
        reasons.dedup();
        reasons
    }

    /// A reason for each new failure, and for each known failure that now passes.
    fn changes(&self, target: &Target, strict: bool) -> Vec<String> {
        let known = self.reasons_for(target);
        let mut reasons = Vec::new();
        for check in target.checks() {
            let is_listed = known.contains_key(&check.id);
            let place = format!("{} ({})", check.id, target.label());
            if !is_listed && is_red(check, strict) {
                reasons.push(format!("new {}: {place}", check.verdict));
            }
            if is_listed && check.verdict == Verdict::Pass {
                reasons.push(format!(
                    "now passes, so take it out of the baseline: {place}"
                ));
            }
        }
        reasons
    }

    fn mark_known(&self, target: &mut Target) {
        let reasons = self.reasons_for(target);
        for check in target.checks_mut() {
            check.known = match check.verdict {
                Verdict::Fail | Verdict::Warn => reasons.get(&check.id).cloned(),
                _ => None,
            };
        }
    }
}

fn vanished_from(target: &Target, ids: &[&str]) -> Vec<String> {
    let label = target.label();
    if let Some(why) = &target.not_offered {
        return vec![format!("vanished: {label} is no longer offered ({why})")];
    }
    let mut reasons = Vec::new();
    for id in ids {
        if let Some(why) = why_vanished(target, id) {
            reasons.push(format!("vanished: {id} ({label}): {why}"));
        }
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

/// What a known failure blocks is part of that failure, as long as its layer still shows a pass.
fn mark_blocked_by_known(target: &mut Target) {
    let known = target.checks().filter(|check| check.known.is_some());
    let known_ids: HashSet<String> = known.map(|check| check.id.clone()).collect();
    for layer in &mut target.layers {
        if layer.count(Verdict::Pass) == 0 {
            continue;
        }
        for check in &mut layer.checks {
            if check.verdict == Verdict::Inconclusive
                && let Some(root) = &check.blocked_by
                && known_ids.contains(root)
            {
                check.known = Some(format!("blocked by {root}"));
            }
        }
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
