//! Writes decisions down as the layers of the run record.

use loopproof_reports::{CheckResult, Layer, LayerResult, Remedy, Verdict};

use crate::check::{Check, CheckId};
use crate::evidence::Evidence;
use crate::subject::Subject;
use crate::suite::Suite;
use crate::verdict::Decision;

/// `decisions` are those on the suite's rules. The layers' own verdicts come with `Run::settle`.
pub fn layers<S: Subject>(
    suite: &Suite<S>,
    subject: &S,
    decisions: &[Decision],
    evidence: &Evidence,
) -> Vec<LayerResult> {
    let mut layers = Vec::new();
    for layer in Layer::ALL {
        let mut checks = Vec::new();
        for (check, decision) in suite.checks().zip(decisions) {
            if check.id.layer() != *layer {
                continue;
            }
            let mut result = check_result(check, decision);
            if decision.verdict > Verdict::Pass {
                let of_its_case = result.findings.first().and_then(|it| it.rerun.clone());
                let rerun =
                    of_its_case.unwrap_or_else(|| subject.rerun(&checks_to_rerun(suite, decision)));
                result.remedy = Some(remedy(check, decision, evidence.redactor.clean(&rerun)));
            }
            checks.push(result);
        }
        if !checks.is_empty() {
            layers.push(LayerResult {
                layer: *layer,
                verdict: Verdict::Inconclusive,
                checks,
            });
        }
    }
    layers
}

fn check_result(check: &Check, decision: &Decision) -> CheckResult {
    let mut result = CheckResult {
        id: check.id.to_string(),
        verdict: decision.verdict,
        summary: decision.summary.clone(),
        requirement: check.requirement.into(),
        grade: check.grade.to_string(),
        skip: decision.skip,
        blocked_by: decision.root.map(|root| root.to_string()),
        rate: decision.rate,
        ..CheckResult::default()
    };
    if let Some(sample) = decision.sample.clone() {
        result.seen_in = sample.seen_in;
        result.findings = sample.observation.findings;
        if decision.verdict > Verdict::Pass && decision.root.is_none() {
            result.exchange = sample.exchange.as_deref().cloned();
        }
        result.evidence = sample.evidence;
        result.episode = sample.episode.map(|episode| *episode);
    }
    result
}

fn remedy(check: &Check, decision: &Decision, rerun: String) -> Remedy {
    Remedy {
        impact: check.impact.into(),
        owner: decision.owner,
        advice: check.advice.into(),
        workaround: decision.workaround.clone(),
        rerun,
        curl: decision
            .sample
            .as_ref()
            .and_then(|sample| sample.curl.clone()),
    }
}

/// What was seen in passing shows again only if the probe that showed it runs too.
fn checks_to_rerun<S: Subject>(suite: &Suite<S>, decision: &Decision) -> Vec<CheckId> {
    let mut ids = vec![decision.check];
    if let Some(sample) = &decision.sample
        && sample.in_passing
    {
        let probe = sample.job.probe;
        let probe = suite.probes[probe].accompanies.unwrap_or(probe);
        ids.extend(suite.fed_by(probe).next().map(|companion| companion.id()));
    }
    ids
}
