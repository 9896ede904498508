//! What a gateway makes of a rate limit and an outage. Only a controlled upstream can show it.

use loopproof_core::exchange::Exchange;
use loopproof_core::reply::Ending;
use loopproof_core::runner::{Check, Grade, Outcome, Probe, Stage, Transcript};
use loopproof_mock_server::{Scripted, ScriptedError};

use crate::judging::one_sided;
use crate::rig::ask_for_trouble;
use crate::talking::question;
use crate::{Session, Suite, ids};

const PROBE: &str = "upstream-errors";
const ERRORS: [(&str, u16, bool); 3] = [
    ("503", 503, false),
    ("streamed 503", 503, true),
    ("429", 429, false),
];
const DELAY_SECONDS: u64 = 1;

pub fn add_to(suite: &mut Suite) {
    suite.probes.push(
        Probe::new(PROBE, |session| Box::pin(provoke(session)))
            .stage(Stage::Errors)
            .needs(ids::NEEDS_MODEL)
            .requests(3)
            .unless(one_sided),
    );
    suite.checks.extend([
        Check::new(
            "entry/errors/upstream-status-kept",
            Grade::Traffic,
            "The upstream's 429 and 503 reach the client as such.",
        )
        .on(&[PROBE], status_kept)
        .otherwise(
            "Clients cannot tell a rate limit from an outage, and retry wrongly.",
            "Pass the upstream's status on.",
        ),
        Check::new(
            "entry/errors/retry-delay-kept",
            Grade::Traffic,
            "A 429 keeps its retry delay, as Retry-After or RetryInfo.",
        )
        .on(&[PROBE], delay_kept)
        .otherwise(
            "Clients retry too soon, and stay limited for longer.",
            "Pass Retry-After and the error's details on.",
        ),
        Check::new(
            "entry/errors/no-silent-retry",
            Grade::Ours,
            "One request from the client is one request to the upstream.",
        )
        .on(&[PROBE], no_silent_retry)
        .otherwise(
            "You pay, and use up your rate limit, for requests that you did not send.",
            "Switch the gateway's retries off; in LiteLLM, num_retries: 0.",
        ),
    ]);
}

async fn provoke(session: &mut Session) {
    let conversation = question(session, "Reply with the word yes.", None);
    for (label, status, stream) in ERRORS {
        session.transcript.mode.stream = stream;
        let message = if status == 429 {
            "You exceeded your current quota."
        } else {
            "This model is currently experiencing high demand."
        };
        let error = ScriptedError {
            status,
            message: message.into(),
            retry_after: (status == 429).then_some(DELAY_SECONDS),
        };
        ask_for_trouble(
            session,
            label,
            &conversation,
            Scripted {
                error: Some(error),
                ..Scripted::default()
            },
        )
        .await;
    }
}

fn provoked<'a>(
    transcript: &'a Transcript,
    label: &'static str,
) -> Result<&'a Exchange, Box<Outcome>> {
    let exchange = transcript.request(label).ok_or_else(Outcome::silent)?;
    let why = exchange
        .failure()
        .map(ToString::to_string)
        .unwrap_or_default();
    if exchange.arrivals.is_empty() {
        Err(
            Outcome::unproven(format!("the request did not reach the upstream: {why}"))
                .in_request(label)
                .into(),
        )
    } else {
        Ok(exchange)
    }
}

fn status_kept(transcript: &Transcript) -> Outcome {
    let mut verdict = Outcome::pass("429 and 503 arrive as they were sent");
    for (label, status, stream) in ERRORS {
        let exchange = match provoked(transcript, label) {
            Ok(exchange) => exchange,
            Err(outcome) => return *outcome,
        };
        let as_event = stream
            && exchange.reply.as_ref().map_or(
                exchange
                    .refusal()
                    .is_some_and(|refusal| refusal.status == 200),
                |reply| reply.ending == Ending::Failed,
            );
        match exchange.response.as_ref().map(|response| response.status) {
            Some(got) if got == status => {}
            _ if as_event => {
                verdict =
                    Outcome::warn("on a stream, the upstream's 503 becomes 200 and an error event")
                        .in_request(label)
            }
            got => {
                let got = got.map_or("no response".into(), |got| got.to_string());
                return Outcome::fail(format!("the upstream's {status} arrived as {got}"))
                    .at("status", status.to_string(), got)
                    .in_request(label);
            }
        }
    }
    verdict
}

fn delay_kept(transcript: &Transcript) -> Outcome {
    match provoked(transcript, "429")
        .map(|exchange| exchange.refusal().and_then(|refusal| refusal.retry_after))
    {
        Err(outcome) => *outcome,
        Ok(Some(delay)) if delay.as_secs() >= DELAY_SECONDS => Outcome::pass("the delay arrives"),
        Ok(_) => Outcome::warn("the retry delay was lost")
            .at(
                "Retry-After or RetryInfo",
                format!("{DELAY_SECONDS} s"),
                "absent",
            )
            .in_request("429"),
    }
}

fn no_silent_retry(transcript: &Transcript) -> Outcome {
    match transcript
        .exchanges
        .iter()
        .max_by_key(|exchange| exchange.arrivals.len())
        .map(|exchange| (exchange.label, exchange.arrivals.len()))
    {
        Some((_, 1)) => Outcome::pass("a failed request was sent upstream once"),
        Some((label, count @ 2..)) => Outcome::warn(format!(
            "a request that got a {label} was sent upstream {count} times"
        ))
        .in_request(label),
        _ => Outcome::unproven("no request reached the upstream"),
    }
}
