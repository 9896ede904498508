//! Streams say what the plain reply says, and are framed as the SDKs expect.

use std::sync::Arc;

use loopproof_client::{Exchange, Failure, Purpose};
use loopproof_runner::{Check, CheckId, Grade, Modes, Observation, Probe, Seen};

use super::functions::LookUp;
use crate::endpoint::assertions::{all_held, describe, last_failure, recalled};
use crate::endpoint::prompts::say_yes;
use crate::endpoint::{Builder, Need, Session, Transcript};
use crate::entry::{BothWays, InvalidRequest, SharedProbes};
use crate::ids;
use crate::load::Loaded;

const WELL_FORMED: Check = Check {
    id: ids::STREAM_FORM,
    grade: Grade::Traffic,
    requirement: "Every event is whole JSON of the dialect, and the stream ends once, at its end.",
    impact: "SDKs throw, or take half a reply for the whole.",
    advice: "Forward whole events in the dialect's own framing, \
        and end the stream as the upstream does.",
};

const MATCHES_PLAIN: Check = Check {
    id: CheckId::new("protocol/stream/matches-plain"),
    grade: Grade::Ours,
    requirement: "The same request, streamed and plain, \
        gives the same secret and the same input count.",
    impact: "Streamed replies lose text, or are billed differently.",
    advice: "Build streamed and plain replies from the same parts.",
};

const ERRORS_VISIBLE: Check = Check {
    id: CheckId::new("protocol/stream/errors-visible"),
    grade: Grade::Traffic,
    requirement: "An invalid request shows an error when it is streamed, too.",
    impact: "A turn ends with no output and no error.",
    advice: "Wait for the upstream's status before sending your own, or send an error event.",
};

const ALT_PARAMETER: Check = Check {
    id: CheckId::new("protocol/stream/alt-parameter"),
    grade: Grade::Doc,
    requirement: "Without alt=sse, a stream is one JSON array.",
    impact: "Clients that ask for JSON cannot parse the first bytes.",
    advice: "Choose the framing by the alt parameter.",
};

pub fn add_to(suite: &mut Builder, entry: &SharedProbes, look_up: &Probe<Loaded<LookUp>>) {
    let as_array = suite
        .probe("without-alt", ask_for_array)
        .modes(Modes::Own)
        .after(ids::MODEL_ANSWERS)
        .needs(Need::ArrayStreams)
        .add();
    suite
        .check(WELL_FORMED)
        .on(&entry.both_ways, text_is_well_formed)
        .on(look_up, |loaded| well_formed(&loaded.carrier.transcript))
        .on_every_exchange(unclaimed_bad_framing);
    suite
        .check(MATCHES_PLAIN)
        .on(&entry.both_ways, matches_plain);
    suite
        .check(ERRORS_VISIBLE)
        .on(&entry.invalid_request, errors_visible);
    suite
        .check(ALT_PARAMETER)
        .on(&as_array, |exchange| is_array(exchange));
}

/// If varied content breaks a stream, its probe finds the ingredient and reports that. A quirk in
/// a generated conversation may be one that the upstream was told to have.
fn unclaimed_bad_framing(exchange: &Exchange) -> Option<Observation> {
    let problem = bad_framing(exchange)?;
    let is_claimed = exchange.purpose == Purpose::Varied
        && (problem.seen == Seen::Violated || exchange.reached_upstream());
    (!is_claimed).then_some(problem)
}

fn bad_framing(exchange: &Exchange) -> Option<Observation> {
    let shape = exchange.stream.as_ref()?;
    // How an error is framed, and an array, have checks of their own.
    let is_planned_error = match exchange.purpose {
        Purpose::UpstreamFails => true,
        Purpose::Provoked => exchange.ok().is_none_or(|reply| reply.is_empty()),
        Purpose::Graded | Purpose::Trial | Purpose::Varied => false,
    };
    if is_planned_error || exchange.route.encoding.array_stream {
        return None;
    }
    if let Some(Failure::BadStream(defect)) = exchange.failure() {
        return Some(Observation::violated(defect));
    }
    if let Some(defect) = shape.defects.first() {
        return Some(Observation::violated(defect).of_its_own_cause());
    }
    shape.quirks.first().map(Observation::deviated)
}

fn well_formed(transcript: &Transcript) -> Observation {
    let mut observation = Observation::nothing();
    for exchange in transcript
        .exchanges
        .iter()
        .filter(|exchange| exchange.stream.is_some())
    {
        if let Some(problem) = bad_framing(exchange) {
            return problem.shown_by(exchange);
        }
        observation = Observation::held("events are whole, and streams end properly");
    }
    observation
}

/// The shortest streamed request has no reason to fail but that it is streamed.
fn text_is_well_formed(probe: &BothWays) -> Observation {
    let framing = well_formed(&probe.streamed);
    match last_failure(&probe.streamed) {
        Some(failed) if !framing.seen.is_setback() => failed,
        _ => framing,
    }
}

fn matches_plain(probe: &BothWays) -> Observation {
    let recalls = [
        recalled(&probe.plain, &probe.code, "a plain request"),
        recalled(&probe.streamed, &probe.code, "a streamed request"),
    ];
    let observation = all_held(recalls, "both gave back the secret");
    if observation.has_held()
        && let Some(plain) = input_tokens(&probe.plain)
        && let Some(streamed) = input_tokens(&probe.streamed)
        && plain != streamed
    {
        return Observation::deviated("the same request counts differently when streamed").at(
            "input tokens",
            plain,
            streamed,
        );
    }
    observation
}

fn input_tokens(transcript: &Transcript) -> Option<u64> {
    Some(transcript.replies().next()?.usage?.input)
}

fn errors_visible(probe: &InvalidRequest) -> Observation {
    let exchange = &probe.streamed;
    let defect = exchange
        .stream
        .as_ref()
        .and_then(|shape| shape.defects.first());
    let observation = match (&exchange.reply, defect) {
        (Err(Failure::Refused(_)), Some(defect)) => Observation::deviated(format!(
            "{defect}; Google's own Interactions stream is reported to do this"
        )),
        (Err(Failure::Refused(error)), None) if error.status == 200 => {
            Observation::held("it shows as HTTP 200 with an error event")
        }
        (Err(Failure::Refused(error)), None) => {
            Observation::held(format!("it shows as HTTP {}", error.status))
        }
        (Err(failure), _) if failure.shows_nothing() => Observation::unproven(failure),
        (Err(failure), _) => Observation::violated("the error was hidden behind HTTP 200").at(
            "the stream",
            "an error",
            failure,
        ),
        (Ok(reply), _) if !reply.ended_normally() => {
            Observation::held("it shows as a failed reply")
        }
        (Ok(reply), _) => Observation::violated("the error was hidden behind a normal reply")
            .at("the stream", "an error", describe(reply))
            .because(ids::STATUS_KEPT),
    };
    observation.shown_by(exchange)
}

async fn ask_for_array(mut session: Session) -> Arc<Exchange> {
    session.route = session.route.streamed(true);
    session.route.encoding.array_stream = true;
    session.purpose = Purpose::Trial;
    let exchange = session.ask(&say_yes(&session)).await;
    // A gateway need not offer this form, but one that does is held to its content.
    if exchange.reply.is_ok() {
        session.grade(&Transcript::from(exchange.clone()));
    }
    exchange
}

fn is_array(exchange: &Exchange) -> Observation {
    let body = exchange
        .response
        .as_ref()
        .map_or("", |response| response.body.trim_start());
    match exchange.failure() {
        Some(failure) if failure.shows_nothing() => Observation::unproven(failure),
        None if body.starts_with('[') => {
            match exchange.stream.iter().flat_map(|it| &it.quirks).next() {
                Some(quirk) => Observation::deviated(quirk),
                None => Observation::held("the stream is a JSON array"),
            }
        }
        _ => Observation::deviated("without alt=sse the stream is not a JSON array")
            .at("body", "[{…", body)
            .unverified(),
    }
}
