//! Streams that the upstream holds back, leaves silent or cuts. Only a controlled upstream can
//! show what a gateway makes of them.

use std::sync::Arc;
use std::time::Duration;

use loopproof_client::{Exchange, Failure, SendOptions};
use loopproof_mock_server::{Gate, Part, Scripted};
use loopproof_runner::{Check, CheckId, Grade, Modes, Observation, Stage};
use loopproof_wire::conversation::Conversation;

use crate::endpoint::assertions::failure_of;
use crate::endpoint::prompts::never_asked;
use crate::endpoint::{Builder, Need, Session};
use crate::ids;

/// Only a gateway that does buffer makes the run wait this long.
const BUFFER_PATIENCE: Duration = Duration::from_secs(3);
const CUT_PATIENCE: Duration = Duration::from_millis(500);
const WORDS: &str = "The first half of this reply is sent early, and its end is sent later.";

const NOT_BUFFERED: Check = Check {
    id: CheckId::new("protocol/stream/not-buffered"),
    grade: Grade::Ours,
    requirement: "The first events reach the client before the upstream has sent the last.",
    impact: "Nothing shows until the reply is whole, and idle limits further on may cut long ones.",
    advice: "Switch buffering off; in nginx, proxy_buffering off and proxy_http_version 1.1.",
};

const SURVIVES_SILENCE: Check = Check {
    id: CheckId::new("protocol/stream/survives-silence"),
    grade: Grade::Ours,
    requirement: "A stream survives while the model thinks in silence.",
    impact: "Hard steps fail at a fixed time.",
    advice: "Raise the idle limit; in nginx, proxy_read_timeout 300s.",
};

const CUT_IS_VISIBLE: Check = Check {
    id: CheckId::new("protocol/stream/cut-is-visible"),
    grade: Grade::Ours,
    requirement: "A stream that breaks upstream does not look complete.",
    impact: "Half an answer is taken for the whole.",
    advice: "Abort the connection or send an error event; never add an ending.",
};

struct HeldStream {
    exchange: Arc<Exchange>,
    was_buffered: bool,
}

struct SilentStream {
    exchange: Arc<Exchange>,
    silence: Duration,
}

pub fn add_to(suite: &mut Builder) {
    let held = suite
        .probe("held-stream", hold)
        .modes(Modes::Own)
        .after(ids::MODEL_ANSWERS)
        .needs(Need::BothSides)
        .add();
    let silent = suite
        .probe("silent-stream", fall_silent)
        .modes(Modes::Own)
        .after(ids::MODEL_ANSWERS)
        .needs(Need::BothSides)
        .add();
    let cut = suite
        .probe("cut-stream", cut)
        .stage(Stage::Errors)
        .after(ids::MODEL_ANSWERS)
        .needs(Need::BothSides)
        .add();
    suite.check(NOT_BUFFERED).on(&held, not_buffered);
    suite.check(SURVIVES_SILENCE).on(&silent, survives_silence);
    suite
        .check(CUT_IS_VISIBLE)
        .on(&cut, |exchange| cut_is_visible(exchange));
}

/// Turns streaming on, and returns a request with the reply to script for it.
fn one_sentence(session: &mut Session) -> (Conversation, Scripted) {
    session.route = session.route.streamed(true);
    let reply = Scripted {
        parts: vec![Part::Text(WORDS.into())],
        ..Scripted::default()
    };
    (never_asked(session), reply)
}

async fn hold(mut session: Session) -> HeldStream {
    let (conversation, reply) = one_sentence(&mut session);
    let options = SendOptions::default();
    ask_held(&session, &conversation, reply, options, BUFFER_PATIENCE).await
}

/// The upstream goes on only once the client has seen the first event, so order decides and not
/// time. If the client sees nothing, it goes on after `patience`.
async fn ask_held(
    session: &Session,
    conversation: &Conversation,
    mut reply: Scripted,
    options: SendOptions<'_>,
    patience: Duration,
) -> HeldStream {
    let gate = Arc::new(Gate::default());
    reply.gate = Some(gate.clone());
    let open_gate = || gate.open();
    let options = SendOptions {
        on_first_bytes: Some(&open_gate),
        ..options
    };
    let mut asking = std::pin::pin!(session.ask_scripted(conversation, &reply, options));
    let out_of_patience = async {
        gate.reached().await;
        tokio::time::sleep(patience).await;
    };
    tokio::select! {
        exchange = &mut asking => HeldStream { exchange, was_buffered: false },
        () = out_of_patience => {
            gate.open();
            HeldStream { exchange: asking.await, was_buffered: true }
        }
    }
}

fn not_buffered(probe: &HeldStream) -> Observation {
    if let Some(failed) = failure_of(&probe.exchange) {
        return failed.because(ids::STREAM_FORM);
    }
    if probe.was_buffered {
        return Observation::deviated("nothing reached the client until the upstream had finished");
    }
    Observation::held("the first event came before the upstream had finished")
}

async fn fall_silent(mut session: Session) -> SilentStream {
    let (conversation, mut reply) = one_sentence(&mut session);
    let silence = session.setup.silence;
    reply.pause_ms = silence.as_millis() as u64;
    let options = SendOptions {
        deadline: Some(session.setup.endpoint().deadline + silence),
        expects_error: true,
        ..SendOptions::default()
    };
    let exchange = session.ask_scripted(&conversation, &reply, options).await;
    SilentStream { exchange, silence }
}

fn survives_silence(probe: &SilentStream) -> Observation {
    let seconds = probe.silence.as_secs_f64();
    match probe.exchange.failure() {
        None => Observation::held(format!("it survived {seconds} s; --silence tries longer")),
        Some(failure) if !probe.exchange.reached_upstream() => Observation::unproven(failure),
        Some(failure) => {
            let summary = format!("a stream did not survive {seconds} s of silence: {failure}");
            Observation::violated(summary).because(ids::STREAM_FORM)
        }
    }
}

/// A gateway that meets the cut before it has sent its status gives an error, whatever it does with
/// a later one. So the cut waits for the first event to get through.
async fn cut(mut session: Session) -> Arc<Exchange> {
    let (conversation, mut reply) = one_sentence(&mut session);
    reply.cut = true;
    let options = SendOptions::for_failing_upstream();
    let held = ask_held(&session, &conversation, reply, options, CUT_PATIENCE).await;
    held.exchange
}

fn cut_is_visible(exchange: &Exchange) -> Observation {
    const PLACE: &str = "the end of the stream";
    match &exchange.reply {
        Err(failure) if !exchange.reached_upstream() => Observation::unproven(failure),
        Ok(reply) if reply.ended_normally() => Observation::violated(
            "a broken stream was given a normal ending",
        )
        .at(PLACE, "an error", &reply.reason),
        // The official SDKs do not look for the final event, so they take this for the whole reply.
        Err(Failure::BadStream(_)) => Observation::violated(
            "a broken stream ends cleanly, with no error",
        )
        .at(PLACE, "an error, or a broken connection", "a clean close"),
        _ => Observation::held("the client sees an error"),
    }
}
