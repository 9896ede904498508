//! Tells the user what a run is about to do, and what it may cost.

use loopproof_core::runner::{Plan, Settings, Subject};
use loopproof_reports::RunKind;
use loopproof_reports::text::{count, printable};
use loopproof_suites::rig::Rig;
use loopproof_suites::run::Prepared;

pub fn describe(prepared: &Prepared) -> String {
    let mut lines = Vec::new();
    for (subject, plans) in prepared.plans() {
        lines.push(subject_line(subject));
        lines.extend(cost_lines(subject, &plans, prepared.settings()));
    }
    lines.iter().map(|line| printable(line) + "\n").collect()
}

/// How many conversations the whole run is expected to hold.
pub fn conversations(prepared: &Prepared) -> usize {
    let plans = prepared.plans().flat_map(|(_, plans)| plans);
    plans.map(|plan| plan.conversations).sum()
}

fn subject_line(subject: &Subject<Rig>) -> String {
    let endpoint = &subject.link.endpoint;
    let url = endpoint.address.url();
    let place = if subject.way == RunKind::Mock {
        "the built-in mock".to_owned()
    } else if let Some(upstream) = &subject.environment.upstream {
        format!("{url}, through to the mock at {}", upstream.url())
    } else {
        format!("{url}, live")
    };
    format!("{}: {} at {place}", subject.name, endpoint.model)
}

/// Empty unless both requests and tokens are limited, as they are in a live run.
fn cost_lines(subject: &Subject<Rig>, plans: &[Plan], settings: &Settings) -> Vec<String> {
    let Some(most_requests) = settings.most_requests(subject.way) else {
        return Vec::new();
    };
    let Some(most_tokens) = settings.most_tokens(subject.way) else {
        return Vec::new();
    };
    let condition = if subject.dialects.is_empty() {
        ", if offered"
    } else {
        ""
    };
    let mut lines = Vec::new();
    for plan in plans {
        let dialect = plan.dialect.to_string();
        let checks = count(plan.checks, "check");
        let requests = count(plan.requests as usize, "request");
        lines.push(format!(
            "  {dialect:16}  {checks} in about {requests}{condition}"
        ));
    }
    lines.push(format!(
        "  It stops at {most_requests} requests for each dialect and {most_tokens} tokens in all."
    ));
    lines
}
