//! Turns the tallies into the record: what is not offered, what a reference shows too, and who can fix what.

use std::sync::Arc;

use loopproof_reports::{
    CheckResult, Layer, LayerResult, Owner, Remedy, Retry, Skip, Target, Verdict,
};
use serde_json::{Value, json};

use super::door::{Door, State};
use super::tally::Sample;
use super::{Check, Kind, Outcome};
use crate::conversation::{Conversation, Image, Tool, ToolResult};

use crate::route::{Mode, Route};

pub fn records<E>(endpoints: &[Vec<Arc<Door<E>>>]) -> Vec<Target> {
    let references: Vec<Target> = endpoints
        .iter()
        .flatten()
        .filter(|door| door.subject.reference)
        .map(|door| record(door, true, None))
        .collect();
    let mut targets = Vec::new();
    for doors in endpoints
        .iter()
        .filter(|doors| doors.iter().all(|door| !door.subject.reference))
    {
        // With no door on offer, or with the dialect named, a closed door is graded as any other.
        let any_open = doors
            .iter()
            .any(|door| door.state.lock().not_offered.is_none());
        for door in doors {
            let dialect = door.state.lock().route.dialect;
            let native = dialect.native_counterpart().to_string();
            let reference = references
                .iter()
                .find(|reference| reference.dialect == native);
            targets.push(record(
                door,
                any_open && door.subject.dialects.is_empty(),
                reference,
            ));
        }
    }
    targets.extend(references);
    targets
}

fn record<E>(door: &Door<E>, may_be_closed: bool, reference: Option<&Target>) -> Target {
    let (state, mut spent) = (door.state.lock(), door.client.meter.spent());
    let line = |text: &str| door.runner.evidence.line(text);
    let not_offered = state
        .not_offered
        .as_deref()
        .filter(|_| may_be_closed)
        .map(line);
    let result = |check: &Check| match (
        door.runner.settings.selection.includes(check),
        &not_offered,
        state.tallies.get(&check.id),
    ) {
        (true, None, Some(tally)) => {
            let (sample, rate) = tally.result(door.runner.settings.repeat > 1);
            let sample = beside_reference(
                sample,
                reference.and_then(|reference| reference.check(&check.id)),
            );
            CheckResult {
                rate,
                ..check_result(door, &state, check, sample)
            }
        }
        (true, Some(_), _) => check_result(
            door,
            &state,
            check,
            Sample::bare(Outcome::skip(Skip::NotOffered, "the door is not offered")),
        ),
        _ => check_result(
            door,
            &state,
            check,
            Sample::bare(Outcome::skip(Skip::LeftOut, "left out by the user")),
        ),
    };
    let layer = |layer: &Layer| {
        let checks: Vec<CheckResult> = door
            .runner
            .suite
            .checks
            .iter()
            .filter(|check| check.layer() == *layer)
            .map(result)
            .collect();
        LayerResult {
            layer: *layer,
            verdict: Verdict::Inconclusive,
            checks,
        }
    };
    let mut layers: Vec<LayerResult> = Layer::ALL
        .iter()
        .map(layer)
        .filter(|layer| !layer.checks.is_empty())
        .collect();
    point_to_roots(&mut layers);
    spent.latencies.sort();
    let millis = |latency: Option<&std::time::Duration>| {
        latency.map_or(0, |latency| latency.as_millis() as u64)
    };
    Target {
        name: line(&door.subject.name),
        dialect: state.route.dialect.to_string(),
        url: line(door.subject.link.endpoint.address.url().as_str()),
        model: line(&state.route.model),
        way: door.subject.way,
        reference: door.subject.reference,
        verdict: Verdict::Inconclusive,
        requests: spent.requests,
        tokens: spent.tokens,
        median_latency_ms: millis(spent.latencies.get(spent.latencies.len() / 2)),
        longest_latency_ms: millis(spent.latencies.last()),
        retries: spent
            .retries
            .iter()
            .map(|retry| Retry {
                cause: line(&retry.cause),
                ..*retry
            })
            .collect(),
        route: state.declares_tool.then(|| {
            describe(
                &state.route,
                line(
                    state
                        .route
                        .dialect
                        .url(&state.route, Mode::default())
                        .as_str(),
                ),
            )
        }),
        notes: state.notes.iter().map(|note| line(note)).collect(),
        not_offered,
        layers,
    }
}

/// A reference changes who is blamed, and settles what Google was not known to do. It never makes a pass.
fn beside_reference(mut sample: Sample, reference: Option<&CheckResult>) -> Sample {
    let ours = sample.verdict();
    match reference.map(|reference| reference.verdict) {
        Some(theirs) if theirs == ours && matches!(ours, Verdict::Warn | Verdict::Fail) => {
            sample.outcome.owner = Some(Owner::Vendor);
            sample
                .outcome
                .summary
                .push_str("; the reference shows this too");
        }
        Some(Verdict::Pass) if sample.outcome.unverified && ours > Verdict::Pass => {
            sample.outcome.kind = Kind::Fail;
            sample
                .outcome
                .summary
                .push_str("; the reference does better, so the relay is at fault");
        }
        _ => {}
    }
    sample
}

fn check_result<E>(door: &Door<E>, state: &State, check: &Check, sample: Sample) -> CheckResult {
    let verdict = sample.verdict();
    let Sample {
        outcome,
        probe,
        in_passing,
        seen_in,
        evidence,
        curl,
        episode,
    } = sample;
    let remedy = (verdict > Verdict::Pass).then(|| {
        // Seen in passing, it shows again only if the probe that showed it runs too.
        let feeds = |other: &&Check| other.probes.contains(&probe);
        let companion = in_passing
            .then(|| door.runner.suite.checks.iter().find(feeds))
            .flatten();
        let only: Vec<&str> = [check]
            .into_iter()
            .chain(companion)
            .map(|check| check.id.as_str())
            .collect();
        let rerun = format!(
            "{} --dialect {} --only {}",
            door.subject.command,
            state.route.dialect,
            only.join(",")
        );
        Remedy {
            impact: check.impact.into(),
            owner: outcome.owner.unwrap_or(check.owner),
            advice: check.advice.into(),
            workaround: outcome.workaround.clone(),
            rerun: door.runner.evidence.redactor.clean(&rerun),
            curl,
        }
    });
    CheckResult {
        id: check.id.clone(),
        verdict,
        summary: outcome.summary,
        requirement: check.requirement.clone(),
        grade: check.grade.to_string(),
        skip: if let Kind::Skip(skip) = outcome.kind {
            Some(skip)
        } else {
            None
        },
        blocked_by: outcome.because,
        seen_in,
        findings: outcome.findings,
        remedy,
        evidence,
        episode,
        ..CheckResult::default()
    }
}

/// Follows each pointer to the check that has a cause of its own. A pointer to a check that held,
/// or one that runs in a circle, is dropped.
fn point_to_roots(layers: &mut [LayerResult]) {
    let all = layers.iter().flat_map(|layer| &layer.checks);
    let known: Vec<(String, Verdict, Option<String>)> = all
        .map(|check| (check.id.clone(), check.verdict, check.blocked_by.clone()))
        .collect();
    let cause = |id: &str| {
        known.iter().find(|(known, verdict, _)| {
            known == id && !matches!(verdict, Verdict::Pass | Verdict::Warn)
        })
    };
    for check in layers.iter_mut().flat_map(|layer| &mut layer.checks) {
        let first = check.blocked_by.take().and_then(|id| cause(&id));
        let chain: Vec<_> = std::iter::successors(first, |(_, _, next)| cause(next.as_deref()?))
            .take(known.len() + 1)
            .collect();
        // A failure is never hidden behind a cause that is merely unproven.
        let root = chain.last().filter(|(_, verdict, _)| {
            chain.len() <= known.len()
                && (*verdict >= check.verdict || *verdict == Verdict::Skipped)
        });
        check.blocked_by = root.map(|(id, ..)| id.clone());
    }
}

fn describe(route: &Route, url: String) -> loopproof_reports::Route {
    let mut conversation = Conversation::default().with_tool(Tool {
        injection_detection: true,
        ..Tool::default()
    });
    let image = Image {
        media_type: "image/png",
        base64: "PNG_AS_BASE64".into(),
    };
    let fields = crate::json::object(
        &json!({"url": "https://example.com/", "safety_acknowledgement": true}),
    );
    conversation.answer(vec![ToolResult {
        call_id: Some("CALL_ID".into()),
        name: "click".into(),
        fields,
        image: Some(image),
    }]);
    let body = crate::json::object(&route.dialect.encode(&conversation, route, Mode::default()));
    let only = |keys: &[&str]| -> Value {
        body.iter()
            .filter(|(key, _)| keys.contains(&key.as_str()))
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect()
    };
    let translated = if route.dialect.is_native() {
        String::new()
    } else {
        format!(
            " --tool-spelling {} --result-form {}",
            route.spelling, route.result_form
        )
    };
    loopproof_reports::Route {
        url,
        auth: route.auth.to_string(),
        flags: format!("--auth {}{translated}", route.auth),
        declaration: only(&["tools", "extra_body"]),
        result: only(&["contents", "input", "messages"]),
    }
}
