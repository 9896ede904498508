//! From the samples of one subject to a decision on each of its checks.

use std::collections::HashMap;

use loopproof_reports::{FILTERED_OUT, Owner, Skip, Verdict};

use super::causes;
use super::decision::{Decision, Policy};
use super::reading::Reading;
use super::series::{self, Conclusion};
use crate::check::{CheckId, Rule};
use crate::observation::Seen;
use crate::sample::{Job, Origin, Sample};

/// One decision for each rule, in their order.
///
/// `reference` holds the decisions on the vendor's own endpoint. It changes who is blamed, and
/// settles what the vendor was not known to do. It never makes a pass.
pub fn decide(
    rules: &[Rule],
    samples: &[Sample],
    reference: Option<&[Decision]>,
    policy: &Policy,
) -> Vec<Decision> {
    let mut by_check: HashMap<CheckId, Vec<&Sample>> = HashMap::new();
    for sample in samples {
        by_check.entry(sample.check).or_default().push(sample);
    }
    let case = Case {
        by_check,
        derailments: causes::derailments(samples),
        reference: reference.unwrap_or_default(),
        policy,
    };
    let mut decisions: Vec<Decision> = rules.iter().map(|rule| case.decide(rule)).collect();
    causes::point_to_roots(&mut decisions);
    decisions
}

/// All that is known of one subject.
struct Case<'a> {
    by_check: HashMap<CheckId, Vec<&'a Sample>>,
    derailments: HashMap<Job, CheckId>,
    reference: &'a [Decision],
    policy: &'a Policy,
}

impl<'a> Case<'a> {
    fn decide(&self, rule: &Rule) -> Decision {
        if self.policy.left_out.contains(&rule.id) {
            return self.skipped(rule, Skip::LeftOut, FILTERED_OUT);
        }
        let readings = self.readings(rule);
        let (conclusion, rate) = series::conclude(&readings, self.policy.is_repeated);
        let Some(conclusion) = conclusion else {
            if self.policy.is_not_offered {
                return self.skipped(rule, Skip::NotOffered, "the dialect is not offered");
            }
            return self.unshown(
                rule,
                Verdict::Inconclusive,
                "nothing in the run showed it either way",
            );
        };
        let mut decision = self.shown(rule, conclusion);
        decision.rate = rate;
        self.blame_vendor(&mut decision);
        decision
    }

    fn readings(&self, rule: &Rule) -> Vec<Reading<'a>> {
        if self.policy.is_not_offered && !rule.even_if_not_offered {
            return Vec::new();
        }
        let reference_passes = self.reference_verdict(rule.id) == Some(Verdict::Pass);
        let lacking_control = rule.control.filter(|control| !self.has_held(*control));
        let mut readings = Vec::new();
        for sample in self.samples_of(rule.id) {
            let mut reading = Reading::of(sample);
            if reference_passes {
                reading.beside_passing_reference();
            }
            if let Some(control) = lacking_control {
                reading.without_control(control);
            }
            if let Some(cause) = self.derailments.get(&sample.job) {
                reading.explain(*cause);
            }
            // Where the dialect is absent, what that blocks is not held against the endpoint.
            if !(self.policy.is_not_offered && reading.is_blocked()) {
                readings.push(reading);
            }
        }
        readings
    }

    fn shown(&self, rule: &Rule, conclusion: Conclusion) -> Decision {
        let reading = conclusion.reading;
        let verdict = conclusion.verdict;
        let mut decision = self.unshown(rule, verdict, &conclusion.summary);
        decision.sample = Some(reading.sample.clone());
        if let Seen::Skipped(skip) = reading.seen {
            decision.skip = Some(skip);
        }
        if verdict > Verdict::Pass {
            decision.root = reading.because;
            decision.owner = reading.sample.observation.owner.unwrap_or(rule.owner);
            let workarounds = self
                .samples_of(rule.id)
                .filter_map(|sample| sample.observation.workaround.as_ref());
            decision.workaround = workarounds.min().cloned();
        }
        decision
    }

    fn blame_vendor(&self, decision: &mut Decision) {
        let is_fault = matches!(decision.verdict, Verdict::Warn | Verdict::Fail);
        if is_fault && self.reference_verdict(decision.check) == Some(decision.verdict) {
            decision.owner = Owner::Vendor;
            decision.summary.push_str("; the reference shows this too");
        }
    }

    fn skipped(&self, rule: &Rule, skip: Skip, why: &str) -> Decision {
        Decision {
            skip: Some(skip),
            ..self.unshown(rule, Verdict::Skipped, why)
        }
    }

    /// A decision that no sample stands for.
    fn unshown(&self, rule: &Rule, verdict: Verdict, summary: &str) -> Decision {
        Decision {
            check: rule.id,
            verdict,
            skip: None,
            summary: summary.to_owned(),
            rate: None,
            root: None,
            owner: rule.owner,
            workaround: None,
            has_held: self.has_held(rule.id),
            hits: self.hits(rule.id),
            sample: None,
        }
    }

    fn samples_of(&self, check: CheckId) -> impl Iterator<Item = &'a Sample> {
        self.by_check.get(&check).into_iter().flatten().copied()
    }

    fn hits(&self, check: CheckId) -> u32 {
        let observations = self.samples_of(check).map(|sample| &sample.observation);
        let hits = observations.filter(|observation| observation.has_held());
        hits.map(|observation| observation.samples).sum()
    }

    fn has_held(&self, check: CheckId) -> bool {
        self.samples_of(check)
            .any(|sample| sample.origin == Origin::Probe && sample.observation.seen.is_success())
    }

    fn reference_verdict(&self, check: CheckId) -> Option<Verdict> {
        let decision = self
            .reference
            .iter()
            .find(|decision| decision.check == check)?;
        Some(decision.verdict)
    }
}
