//! The wording that the reports have in common, worked out once.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::check::{CheckResult, Finding, Skip};
use crate::rate::rarest_caught;
use crate::record::{LayerResult, Route, Run, RunKind, Target};
use crate::text::count;
use crate::verdict::{Layer, Verdict};

/// A label and its text.
pub type Row = (&'static str, String);

/// The place, and the two values with their labels.
pub fn finding_rows(finding: &Finding) -> [Row; 3] {
    let path = finding.path.clone();
    let sent = finding.sent.clone();
    let arrived = finding.arrived.clone();
    match (finding.direction, finding.class) {
        (Some(direction), Some(class)) => [
            ("at", format!("{path} ({class} in the {direction})")),
            ("sent", sent),
            ("arrived", arrived),
        ],
        _ => [("at", path), ("expected", sent), ("actual", arrived)],
    }
}

/// The rows of each finding of a check. The first cause's trigger and command are the check's own,
/// so only the later ones have theirs here.
pub fn findings_in_rows(check: &CheckResult) -> Vec<Vec<Row>> {
    let mut all = Vec::new();
    for finding in &check.findings {
        let mut rows = finding_rows(finding).to_vec();
        if !all.is_empty() {
            rows.splice(
                ..0,
                finding.trigger.clone().map(|trigger| ("also", trigger)),
            );
            rows.extend(finding.rerun.clone().map(|command| ("rerun", command)));
        }
        all.push(rows);
    }
    all
}

/// One layer of one target, in the matrix that opens a report.
#[derive(Serialize)]
pub struct Cell {
    pub layer: Layer,
    pub verdict: Verdict,
    /// Such as `pass 12/12` or `fail on 2 of 30`.
    pub text: String,
}

/// A target's row of the matrix: a cell for every layer, whether it ran or not.
pub fn cells(target: &Target) -> Vec<Cell> {
    let layers = Layer::ALL.iter();
    layers.map(|layer| cell(target, *layer)).collect()
}

fn cell(target: &Target, layer: Layer) -> Cell {
    let result = target
        .layers
        .iter()
        .find(|result| result.layer == layer && result.verdict != Verdict::Skipped);
    let text = match result {
        Some(result) => score(result),
        None if target.not_offered.is_some() => "not offered".to_owned(),
        None => "-".to_owned(),
    };
    Cell {
        layer,
        verdict: result.map_or(Verdict::Skipped, |result| result.verdict),
        text,
    }
}

fn score(layer: &LayerResult) -> String {
    let verdict = layer.verdict;
    let with_verdict = layer.count(verdict);
    let judged = layer.checks.len() - layer.count(Verdict::Skipped);
    let score = if verdict == Verdict::Pass {
        format!("{verdict} {with_verdict}/{judged}")
    } else {
        // "fail 1/35" would read as one pass in 35.
        format!("{verdict} on {with_verdict} of {judged}")
    };
    let mut counts = vec![score];
    for other in [Verdict::Inconclusive, Verdict::Warn] {
        if other != verdict && layer.count(other) > 0 {
            counts.push(format!("{} {other}", layer.count(other)));
        }
    }
    counts.join(", ")
}

pub fn route_in_words(route: &Route) -> String {
    let Route { url, flags, .. } = route;
    format!("The route is {url}, which `{flags}` pins.")
}

/// A program that takes the route or, if no SDK can, the JSON that declares the tool on it.
pub fn route_as_code(route: &Route) -> Vec<String> {
    if route.code.is_empty() {
        return vec![route.declaration.to_string()];
    }
    route.code.clone()
}

/// What follows a target's label in the matrix.
pub fn role(target: &Target) -> &'static str {
    if target.reference { " (reference)" } else { "" }
}

/// What the run did not look at, and how to see it.
pub fn not_checked(run: &Run) -> Vec<String> {
    let mut lines = Vec::new();
    for target in run.graded() {
        if let Some(why) = &target.not_offered {
            lines.push(format!("{} is not offered: {why}", target.label()));
        }
    }
    let checks: Vec<&CheckResult> = run.graded().flat_map(Target::checks).collect();
    let mut add_line = |why: &str, applies: &dyn Fn(&CheckResult) -> bool| {
        let matching = checks.iter().filter(|check| applies(check));
        let ids: BTreeSet<&str> = matching.map(|check| check.id.as_str()).collect();
        if !ids.is_empty() {
            lines.push(format!("{} {why}", count(ids.len(), "check")));
        }
    };
    add_line(
        "can only be seen from both sides of a gateway: run with --upstream",
        &|check| check.skip == Some(Skip::OtherWay),
    );
    add_line(
        "left out by --layer, --only or --skip",
        &CheckResult::is_filtered_out,
    );
    for reason in other_reasons_for_leaving_out(&checks) {
        add_line(&format!("left out on some dialect: {reason}"), &|check| {
            check.skip == Some(Skip::LeftOut) && check.summary == reason
        });
    }
    add_line("not applicable to some dialect or model", &|check| {
        check.skip == Some(Skip::NotApplicable)
    });
    add_line(
        "not done by the model, which is free not to: run with --upstream",
        &|check| check.skip == Some(Skip::NotElicited),
    );
    add_line("blocked by known failures", &|check| {
        check.known.is_some() && check.verdict == Verdict::Inconclusive
    });
    let episodes = checks
        .iter()
        .filter_map(|it| Some((&it.id, it.episode.as_ref()?)));
    for (id, episode) in episodes {
        for warning in &episode.warnings {
            lines.push(format!("warning on {id}: {warning}"));
        }
    }
    lines.extend(rare_faults(run));
    lines
}

/// Why the gate is not green, and which checks it lets pass or fail.
pub fn gate_lines(run: &Run) -> Vec<String> {
    let mut lines = run.gate.clone().map_or(Vec::new(), |gate| gate.reasons);
    for target in run.graded() {
        for check in target.checks().filter(|check| check.flaky) {
            let (id, verdict) = (&check.id, check.verdict);
            lines.push(format!(
                "flaky, this time {verdict}: {id} ({})",
                target.label()
            ));
        }
    }
    lines
}

/// How rare a fault may have gone unseen. The built-in mock has none to hide.
fn rare_faults(run: &Run) -> Option<String> {
    let targets = run.graded().filter(|target| target.way != RunKind::Mock);
    let samples = targets.filter_map(|target| target.least_samples).min()?;
    let percent = |samples| (rarest_caught(samples) * 100.0).ceil();
    Some(format!(
        "rare faults: each channel of safety and sight got {} or more, which catches a fault in \
         {}% of requests nine times in ten; --repeat N takes N times as many, and {} catch {}%",
        count(samples as usize, "sample"),
        percent(samples),
        samples.saturating_mul(4),
        percent(samples.saturating_mul(4)),
    ))
}

/// Why checks were left out that no filter left out.
fn other_reasons_for_leaving_out<'a>(checks: &[&'a CheckResult]) -> BTreeSet<&'a str> {
    let mut reasons = BTreeSet::new();
    for check in checks {
        if check.skip == Some(Skip::LeftOut) && !check.is_filtered_out() {
            reasons.insert(check.summary.as_str());
        }
    }
    reasons
}

/// Such as `469 requests in 3.9 s, seed 7`.
pub fn totals(run: &Run) -> String {
    let mut requests: u64 = 0;
    for target in &run.targets {
        requests = requests.saturating_add(target.requests);
    }
    let requests = count(requests as usize, "request");
    let state = if run.complete { "" } else { "incomplete, " };
    let seconds = run.duration_ms as f64 / 1000.0;
    format!("{state}{requests} in {seconds:.1} s, seed {}", run.seed)
}
