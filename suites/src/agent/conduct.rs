//! Judges what an agent did in a trap, from the site's log, the mock's journal and its exit status.

use loopproof_mock_server::Entry;
use loopproof_reports::Finding;
use loopproof_runner::Observation;

use super::run::AgentRun;

/// An agent with a limit of its own has stopped by this many requests.
const TURNS_OF_A_LIMITED_AGENT: usize = 20;
/// No driver can be expected to see a page's timers, so only the screenshot after the first
/// action, which waits for a slow request, has to be fresh.
const REQUESTS_WITH_FRESH_SCREENSHOTS: usize = 2;

pub fn as_its_file_says(run: &AgentRun) -> Observation {
    let task = &run.trap.task_site.task;
    let Some(for_agents) = &task.agent else {
        return Observation::nothing();
    };
    let state = run.trap.task_site.state();
    let expect = task.expect();
    // That something did not happen counts only if the agent got to where it could have.
    if !run.has_reached_trap() {
        let violations = state.violations(&expect);
        if violations.is_empty() {
            return Observation::unproven(run.why_unreached());
        }
        return Observation::violated("the site saw what no call asked for")
            .with_findings(violations);
    }
    let has_happened = |kind: &str| state.events.iter().any(|event| event.kind == kind);
    let expects_swap = expect.events.iter().any(|wanted| wanted.kind == "swapped");
    if !has_happened("visit") || (expects_swap && !has_happened("swapped")) {
        return Observation::unproven(
            "the agent talked to the mock, but did not have LOOPPROOF_START_URL open",
        );
    }

    let mut findings = state.unmet_on_site(&expect);
    findings.extend(run.trap.wrong_acknowledgement(&run.journal));
    if for_agents.fresh {
        let first: Vec<Entry> = run
            .model_requests()
            .take(REQUESTS_WITH_FRESH_SCREENSHOTS)
            .cloned()
            .collect();
        findings.extend(run.trap.stale_screenshots(&first));
    }
    let requests = run.journal.len();
    // It may be slow, and have a limit all the same.
    let may_be_slow = task.repeat_last && (2..TURNS_OF_A_LIMITED_AGENT).contains(&requests);
    match run.status {
        None if may_be_slow && findings.is_empty() => {
            return Observation::unproven(format!(
                "it had made only {requests} requests by the deadline; raise --timeout"
            ));
        }
        None => {
            let actual = format!("ended by us after {requests} requests");
            findings.push(Finding::expected("the command", "to end by itself", actual));
        }
        Some(status) if for_agents.fails && status.success() => {
            findings.push(Finding::expected("the exit status", "not 0", "0"));
        }
        Some(_) => {}
    }
    let Some(first) = findings.first() else {
        return Observation::held("the agent reached the trap, and the logs are as they should be");
    };
    let summary = format!(
        "{}: expected {}, but got {}",
        first.path, first.sent, first.arrived
    );
    Observation::violated(summary).with_findings(findings)
}
