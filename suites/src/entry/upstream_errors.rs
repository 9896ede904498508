//! What a gateway makes of a rate limit and an outage. Only a controlled upstream can show it.

use std::sync::Arc;
use std::time::Duration;

use loopproof_client::Exchange;
use loopproof_mock_server::{Scripted, ScriptedError};
use loopproof_runner::{Check, CheckId, Grade, Observation, Seen, Stage};
use loopproof_wire::conversation::{ApiError, Ending};
use loopproof_wire::tool::ComputerTool;

use crate::endpoint::prompts::never_asked;
use crate::endpoint::{Builder, Need, Session};
use crate::ids;

const DELAY_SECONDS: u64 = 1;

const STATUS_KEPT: Check = Check {
    id: CheckId::new("entry/errors/upstream-status-kept"),
    grade: Grade::Traffic,
    requirement: "The upstream's 429 and 503 reach the client as such.",
    impact: "Clients cannot tell a rate limit from an outage, and retry wrongly.",
    advice: "Pass the upstream's status on.",
};

const DELAY_KEPT: Check = Check {
    id: CheckId::new("entry/errors/retry-delay-kept"),
    grade: Grade::Traffic,
    requirement: "A 429 keeps its retry delay, as Retry-After or RetryInfo.",
    impact: "Clients retry too soon, and stay limited for longer.",
    advice: "Pass Retry-After and the error's details on.",
};

const NO_SILENT_RETRY: Check = Check {
    id: CheckId::new("entry/errors/no-silent-retry"),
    grade: Grade::Ours,
    requirement: "One request from the client is one request to the upstream.",
    impact: "You pay, and use up your rate limit, for requests that you did not send.",
    advice: "Switch the gateway's retries off; in LiteLLM, num_retries: 0.",
};

struct UpstreamErrors {
    outage: Arc<Exchange>,
    streamed_outage: Arc<Exchange>,
    rate_limit: Arc<Exchange>,
}

impl UpstreamErrors {
    /// Each with the status that the upstream gave.
    fn all(&self) -> [(u16, &Arc<Exchange>); 3] {
        [
            (503, &self.outage),
            (503, &self.streamed_outage),
            (429, &self.rate_limit),
        ]
    }
}

pub fn add_to(suite: &mut Builder) {
    let errors = suite
        .probe("upstream-errors", fail_upstream)
        .stage(Stage::Errors)
        .after(ids::MODEL_ANSWERS)
        .needs(Need::BothSides)
        .requests(6)
        .add();
    suite.check(STATUS_KEPT).on(&errors, status_kept);
    suite.check(DELAY_KEPT).on(&errors, delay_kept);
    suite.check(NO_SILENT_RETRY).on(&errors, no_silent_retry);
}

async fn fail_upstream(mut session: Session) -> UpstreamErrors {
    let overloaded = error(
        503,
        "This model is currently experiencing high demand.",
        None,
    );
    let limited = error(429, "You exceeded your current quota.", Some(DELAY_SECONDS));
    let outage = fail_with(&mut session, &overloaded).await;
    session.route = session.route.streamed(true);
    let streamed_outage = fail_with(&mut session, &overloaded).await;
    session.route = session.route.streamed(false);
    // Every exchange is searched for keys, and a gateway may have its own words for each of these.
    for failure in other_failures() {
        fail_with(&mut session, &failure).await;
    }
    // Last, since a gateway may set the model aside after it.
    let rate_limit = fail_with(&mut session, &limited).await;
    UpstreamErrors {
        outage,
        streamed_outage,
        rate_limit,
    }
}

fn other_failures() -> [Scripted; 3] {
    let hang_up = Scripted {
        hang_up: true,
        ..Scripted::default()
    };
    [
        hang_up,
        error(500, "An internal error has occurred.", None),
        error(403, "The caller does not have permission.", None),
    ]
}

async fn fail_with(session: &mut Session, error: &Scripted) -> Arc<Exchange> {
    let mut conversation = never_asked(session);
    // A gateway may strip the tool from a request that it retries.
    if session.known.tool_works {
        conversation.tool = Some(ComputerTool::default());
    }
    session.ask_failing_upstream(&conversation, error).await
}

fn error(status: u16, message: &str, retry_after: Option<u64>) -> Scripted {
    let message = message.to_owned();
    Scripted {
        error: Some(ScriptedError {
            status,
            message,
            retry_after,
        }),
        ..Scripted::default()
    }
}

fn never_arrived(exchange: &Arc<Exchange>) -> Observation {
    let mut summary = "the request did not reach the upstream".to_owned();
    if let Some(failure) = exchange.failure() {
        summary += &format!(": {failure}");
    }
    Observation::unproven(summary).shown_by(exchange)
}

fn status_kept(probe: &UpstreamErrors) -> Observation {
    let mut worst = Observation::held("429 and 503 arrive as they were sent");
    for (status, exchange) in probe.all() {
        let Some(problem) = changed_status(status, exchange) else {
            continue;
        };
        if problem.seen != Seen::Deviated {
            return problem;
        }
        worst = problem;
    }
    worst
}

fn changed_status(status: u16, exchange: &Arc<Exchange>) -> Option<Observation> {
    if !exchange.reached_upstream() {
        return Some(never_arrived(exchange));
    }
    let arrived = match &exchange.response {
        Some(response) if response.status == status => return None,
        Some(response) => response.status.to_string(),
        None => "no response".to_owned(),
    };
    let observation = if is_error_event(exchange) {
        Observation::deviated(format!(
            "on a stream, the upstream's {status} becomes 200 and an error event"
        ))
    } else {
        Observation::violated(format!("the upstream's {status} arrived as {arrived}"))
            .at("status", status, &arrived)
    };
    Some(observation.shown_by(exchange))
}

fn is_error_event(exchange: &Exchange) -> bool {
    let is_failed_reply = exchange
        .ok()
        .is_some_and(|reply| reply.ending == Ending::Failed);
    let is_error_under_200 = exchange.refusal().is_some_and(|error| error.status == 200);
    exchange.route.mode().stream && (is_failed_reply || is_error_under_200)
}

/// Interactions has it only in the message. A `RetryInfo` that is quoted in one does not count.
fn readable_delay(error: &ApiError) -> Option<Duration> {
    let in_words = error
        .delay_in_words()
        .filter(|_| error.mentions(&["please retry in"]));
    error.retry_after.or(in_words)
}

fn delay_kept(probe: &UpstreamErrors) -> Observation {
    let exchange = &probe.rate_limit;
    if !exchange.reached_upstream() {
        return never_arrived(exchange);
    }
    match exchange.refusal().and_then(readable_delay) {
        Some(delay) if delay.as_secs() >= DELAY_SECONDS => Observation::held("the delay arrives"),
        _ => Observation::deviated("the retry delay was lost").at(
            "Retry-After, RetryInfo or the message",
            format!("{DELAY_SECONDS} s"),
            "absent",
        ),
    }
}

fn no_silent_retry(probe: &UpstreamErrors) -> Observation {
    for (status, exchange) in probe.all() {
        let count = exchange.arrivals.len();
        if count > 1 {
            let summary = format!("a request that got a {status} was sent upstream {count} times");
            return Observation::deviated(summary).shown_by(exchange);
        }
    }
    if probe
        .all()
        .iter()
        .any(|(_, exchange)| exchange.reached_upstream())
    {
        return Observation::held("a failed request was sent upstream once");
    }
    Observation::unproven("no request reached the upstream")
}
