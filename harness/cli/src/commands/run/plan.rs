//! Tells the user what a run is about to do, and what it may cost.

use loopproof_reports::RunKind;
use loopproof_reports::text::{count, printable};
use loopproof_runner::Settings;
use loopproof_suites::endpoint::Setup;
use loopproof_suites::run::{Prepared, TargetPlan};

pub fn describe(prepared: &Prepared) -> String {
    let mut lines = Vec::new();
    for target in prepared.plans() {
        lines.push(target_line(target.setup));
        lines.extend(cost_lines(&target, prepared.settings()));
    }
    lines.iter().map(|line| printable(line) + "\n").collect()
}

/// How many conversations the whole run is expected to hold.
pub fn conversations(prepared: &Prepared) -> usize {
    let plans = prepared
        .plans()
        .into_iter()
        .flat_map(|target| target.dialects);
    plans.map(|(_, plan)| plan.conversations).sum()
}

fn target_line(setup: &Setup) -> String {
    let endpoint = setup.endpoint();
    let url = endpoint.address.url();
    let place = if setup.kind == RunKind::Mock {
        "the built-in mock".to_owned()
    } else if let Some(upstream) = &setup.upstream {
        format!("{url}, through to the mock at {}", upstream.url())
    } else {
        format!("{url}, live")
    };
    format!("{}: {} at {place}", setup.name, endpoint.model)
}

/// Empty unless both requests and tokens are limited, as they are in a live run.
fn cost_lines(target: &TargetPlan, settings: &Settings) -> Vec<String> {
    let is_live = target.setup.is_live();
    let Some(most_requests) = settings.most_requests(is_live) else {
        return Vec::new();
    };
    let Some(most_tokens) = settings.most_tokens(is_live) else {
        return Vec::new();
    };
    let condition = if target.setup.dialects_are_named {
        ""
    } else {
        ", if offered"
    };
    let mut lines = Vec::new();
    for (dialect, plan) in &target.dialects {
        let dialect = dialect.to_string();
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
