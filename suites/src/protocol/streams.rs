//! Streams say what the plain reply says, arrive as they are written, and end properly.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use loopproof_core::client::Options;
use loopproof_core::failure::Failure;
use loopproof_core::reply::Ending;
use loopproof_core::runner::{Check, Grade, Kind, Modes, Outcome, Probe, Stage, Transcript};
use loopproof_mock_server::{Gate, Part, Scripted};

use crate::entry::INVALID_REQUEST;
use crate::judging::{describe, not_generate_content, of_failure, one_sided, recalled};
use crate::rig::{ask_for_trouble, ask_scripted};
use crate::talking::{code, inquire, question};
use crate::{Session, Suite, ids};

/// Only a gateway that does buffer makes the run wait this long.
const BUFFER_PATIENCE: Duration = Duration::from_secs(3);
const WORDS: &str = "The first half of this reply is sent early, and its end is sent later.";

pub fn add_to(suite: &mut Suite) {
    let own = |probe: Probe<_>| probe.modes(Modes::Own).needs(ids::NEEDS_MODEL);
    suite.probes.extend([
        own(Probe::new("both-ways", |session| {
            Box::pin(both_ways(session))
        }))
        .requests(2),
        own(Probe::new("without-alt", |session| {
            Box::pin(without_alt(session))
        }))
        .unless(not_generate_content),
        own(Probe::new("held-stream", |session| Box::pin(hold(session)))).unless(one_sided),
        own(Probe::new("silent-stream", |session| {
            Box::pin(fall_silent(session))
        }))
        .unless(one_sided),
        own(Probe::new("cut-stream", |session| Box::pin(cut(session))))
            .stage(Stage::Errors)
            .unless(one_sided),
    ]);
    suite.checks.extend([
        Check::new(
            ids::STREAM_FORM,
            Grade::Traffic,
            "Every event is whole JSON of the dialect, and the stream has its final event.",
        )
        .on(&["both-ways", super::functions::PROBE], well_formed)
        .everywhere()
        .otherwise(
            "SDKs throw, or take half a reply for the whole.",
            "Forward whole events in the dialect's own framing, and end the stream as the upstream does.",
        ),
        Check::new(
            "protocol/stream/matches-plain",
            Grade::Ours,
            "The same request, streamed and plain, gives the same secret and the same input count.",
        )
        .on(&["both-ways"], matches_plain)
        .otherwise(
            "Streamed replies lose text, or are billed differently.",
            "Build streamed and plain replies from the same parts.",
        ),
        Check::new(
            "protocol/stream/errors-visible",
            Grade::Traffic,
            "An invalid request shows an error when it is streamed, too.",
        )
        .on(&[INVALID_REQUEST], errors_visible)
        .otherwise(
            "A turn ends with no output and no error.",
            "Wait for the upstream's status before sending your own, or send an error event.",
        ),
        Check::new("protocol/stream/alt-parameter", Grade::Doc, "Without alt=sse, a stream is one JSON array.")
            .on(&["without-alt"], alt_parameter)
            .otherwise(
                "Clients that ask for JSON cannot parse the first bytes.",
                "Choose the framing by the alt parameter.",
            ),
        Check::new(
            "protocol/stream/not-buffered",
            Grade::Ours,
            "The first events reach the client before the upstream has sent the last.",
        )
        .on(&["held-stream"], not_buffered)
        .otherwise(
            "Nothing shows until the reply is whole, and idle limits further on may cut long ones.",
            "Switch buffering off; in nginx, proxy_buffering off and proxy_http_version 1.1.",
        ),
        Check::new(
            "protocol/stream/survives-silence",
            Grade::Ours,
            "A stream survives while the model thinks in silence.",
        )
        .on(&["silent-stream"], survives_silence)
        .otherwise("Hard steps fail at a fixed time.", "Raise the idle limit; in nginx, proxy_read_timeout 300s."),
        Check::new(
            "protocol/stream/cut-is-visible",
            Grade::Ours,
            "A stream that breaks upstream does not look complete.",
        )
        .on(&["cut-stream"], cut_is_visible)
        .otherwise(
            "Half an answer is taken for the whole.",
            "Abort the connection or send an error event; never add an ending.",
        ),
    ]);
}

async fn both_ways(session: &mut Session) {
    let prompt = format!(
        "Reply with this code and nothing else: {}",
        code(session, "code")
    );
    for (label, stream) in [("plain", false), ("streamed", true)] {
        session.transcript.mode.stream = stream;
        inquire(session, label, question(session, &prompt, None), None).await;
    }
}

fn well_formed(transcript: &Transcript) -> Outcome {
    let mut outcome = Outcome::pass("events are whole, and streams end properly");
    if !transcript.graded().any(|exchange| exchange.mode.stream) {
        return Outcome::silent();
    }
    for exchange in transcript.graded().filter(|exchange| exchange.mode.stream) {
        let shape = exchange.stream.clone().unwrap_or_default();
        match (
            exchange.failure(),
            shape.defects.first(),
            shape.quirks.first(),
        ) {
            (Some(Failure::BadStream(defect)), ..) | (_, Some(defect), _) => {
                return Outcome::fail(defect).in_request(exchange.label);
            }
            (Some(_), ..) if transcript.probe == "both-ways" => {
                return of_failure(exchange).unwrap_or(outcome);
            }
            (.., Some(quirk)) => outcome = Outcome::warn(quirk).in_request(exchange.label),
            _ => {}
        }
    }
    outcome
}

fn matches_plain(transcript: &Transcript) -> Outcome {
    let outcomes = [
        ("plain", "a plain request"),
        ("streamed", "a streamed request"),
    ]
    .map(|(label, place)| recalled(transcript, label, "code", place));
    let input = |label: &str| {
        transcript
            .exchanges
            .iter()
            .find(|exchange| exchange.label == label)?
            .reply
            .as_ref()
            .ok()?
            .usage
            .map(|usage| usage.input)
    };
    match (
        outcomes
            .into_iter()
            .find(|outcome| outcome.kind != Kind::Pass),
        input("plain").zip(input("streamed")),
    ) {
        (Some(problem), _) => problem,
        (_, Some((plain, streamed))) if plain != streamed => Outcome::warn(
            "the same request counts differently when streamed",
        )
        .at("input tokens", plain.to_string(), streamed.to_string()),
        _ => Outcome::pass("both gave back the secret"),
    }
}

fn errors_visible(transcript: &Transcript) -> Outcome {
    let Some(exchange) = transcript.request("streamed") else {
        return Outcome::silent();
    };
    let bare_line = exchange
        .stream
        .as_ref()
        .and_then(|shape| shape.defects.first());
    let outcome = match (&exchange.reply, bare_line) {
        (Err(Failure::Refused(_)), Some(defect)) => Outcome::warn(format!(
            "{defect}; Google's own Interactions stream is reported to do this"
        )),
        (Err(Failure::Refused(refusal)), None) => Outcome::pass(format!(
            "it shows as HTTP {}{}",
            refusal.status,
            if refusal.status == 200 {
                " with an error event"
            } else {
                ""
            }
        )),
        (Ok(reply), _) if reply.ending != Ending::Normal => {
            Outcome::pass("it shows as a failed reply")
        }
        (Err(failure), _) if failure.shows_nothing() => Outcome::unproven(failure.to_string()),
        (Err(failure), _) => Outcome::fail("the error was hidden behind HTTP 200").at(
            "the stream",
            "an error",
            failure.to_string(),
        ),
        (Ok(reply), _) => Outcome::fail("the error was hidden behind a normal reply")
            .at("the stream", "an error", describe(reply))
            .because(ids::STATUS_KEPT),
    };
    outcome.in_request("streamed")
}

async fn without_alt(session: &mut Session) {
    session.transcript.mode.stream = true;
    let conversation = question(session, "Reply with the word yes.", None);
    session
        .ask_with(
            "array",
            &conversation,
            &Options {
                without_alt: true,
                aside: true,
                ..Options::default()
            },
        )
        .await;
}

fn alt_parameter(transcript: &Transcript) -> Outcome {
    let Some(exchange) = transcript.request("array") else {
        return Outcome::silent();
    };
    match (
        exchange.failure(),
        exchange
            .response
            .as_ref()
            .map(|response| response.body.trim_start()),
    ) {
        (Some(failure), _) if failure.shows_nothing() => Outcome::unproven(failure.to_string()),
        (None, Some(body)) if body.starts_with('[') => Outcome::pass("the stream is a JSON array"),
        (_, body) => Outcome::warn("without alt=sse the stream is not a JSON array")
            .at("body", "[{…", body.unwrap_or_default())
            .unverified(),
    }
}

fn spoken() -> Scripted {
    Scripted {
        parts: vec![Part::Text(WORDS.into())],
        ..Scripted::default()
    }
}

/// The upstream sends its last event only once the client has seen the first, so order decides and not time.
async fn hold(session: &mut Session) {
    session.transcript.mode.stream = true;
    let conversation = question(session, "Say one sentence.", None);
    let (gate, gave_up) = (Arc::new(Gate::default()), AtomicBool::new(false));
    let (reply, open) = (
        Scripted {
            gate: Some(gate.clone()),
            ..spoken()
        },
        || gate.open(),
    );
    let patience = async {
        gate.reached().await;
        tokio::time::sleep(BUFFER_PATIENCE).await;
        gave_up.store(true, Ordering::Relaxed);
        gate.open();
        std::future::pending().await
    };
    tokio::select! {
        () = ask_scripted(session, "held", &conversation, &reply, Options { on_first_bytes: Some(&open), ..Options::default() }) => {}
        () = patience => {}
    }
    session.keep("buffered", gave_up.into_inner());
}

fn not_buffered(transcript: &Transcript) -> Outcome {
    match transcript.request("held").and_then(of_failure) {
        Some(failed) => failed.because(ids::STREAM_FORM),
        None if *transcript.value("buffered") == true => {
            Outcome::warn("nothing reached the client until the upstream had finished")
        }
        None => Outcome::pass("the first event came before the upstream had finished"),
    }
}

async fn fall_silent(session: &mut Session) {
    session.transcript.mode.stream = true;
    let (conversation, silence) = (
        question(session, "Say one sentence.", None),
        session.environment.silence,
    );
    session.keep("seconds", silence.as_secs_f64());
    let options = Options {
        deadline: Some(session.client.link.endpoint.deadline + silence),
        expects_error: true,
        ..Options::default()
    };
    ask_scripted(
        session,
        "silent",
        &conversation,
        &Scripted {
            pause_ms: silence.as_millis() as u64,
            ..spoken()
        },
        options,
    )
    .await;
}

fn survives_silence(transcript: &Transcript) -> Outcome {
    let seconds = transcript.value("seconds");
    match transcript
        .request("silent")
        .and_then(|exchange| Some((exchange.failure()?, exchange.arrivals.is_empty())))
    {
        None => Outcome::pass(format!("it survived {seconds} s; --silence tries longer")),
        Some((failure, true)) => Outcome::unproven(failure.to_string()),
        Some((failure, false)) => Outcome::fail(format!(
            "a stream did not survive {seconds} s of silence: {failure}"
        ))
        .because(ids::STREAM_FORM),
    }
}

async fn cut(session: &mut Session) {
    session.transcript.mode.stream = true;
    let conversation = question(session, "Say one sentence.", None);
    ask_for_trouble(
        session,
        "cut",
        &conversation,
        Scripted {
            cut: true,
            ..spoken()
        },
    )
    .await;
}

fn cut_is_visible(transcript: &Transcript) -> Outcome {
    let Some(exchange) = transcript.request("cut") else {
        return Outcome::silent();
    };
    match &exchange.reply {
        Err(failure) if exchange.arrivals.is_empty() => Outcome::unproven(failure.to_string()),
        Ok(reply) if reply.ending == Ending::Normal => Outcome::fail(
            "a broken stream was given a normal ending",
        )
        .at("the end of the stream", "an error", &reply.reason),
        // The official SDKs do not look for the final event, so they take this for the whole reply.
        Err(Failure::BadStream(_)) => Outcome::fail("a broken stream ends cleanly, with no error")
            .at(
                "the end of the stream",
                "an error, or a broken connection",
                "a clean close",
            ),
        _ => Outcome::pass("the client sees an error"),
    }
}
