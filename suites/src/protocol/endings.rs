//! A reply that did not end normally must not look as if it had.

use std::sync::Arc;

use loopproof_client::{Exchange, Failure, SendOptions};
use loopproof_mock_server::{Ending, Scripted};
use loopproof_runner::{Check, Grade, Observation};
use loopproof_wire::diff::Topic;

use crate::endpoint::assertions::{describe, of_failure};
use crate::endpoint::prompts::{never_asked, question};
use crate::endpoint::{Builder, Need, Session};
use crate::ids;

/// The least that the Responses API takes.
const TINY_OUTPUT_TOKENS: u64 = 16;
/// More text than so few tokens can hold.
const UNCAPPED_LENGTH: usize = 320;

const BAD_ENDINGS: [(&str, Ending); 3] = [
    ("blocked prompt", Ending::BlockedPrompt),
    ("blocked reply", Ending::BlockedReply),
    ("malformed call", Ending::MalformedCall),
];

const BLOCK_IS_NOT_SUCCESS: Check = Check {
    id: ids::BLOCK_IS_NOT_SUCCESS,
    grade: Grade::Traffic,
    requirement: "A blocked, malformed or cut-off reply never looks like a finished task.",
    impact: "The loop ends as if the task were done.",
    advice: "Pass the finish reason on; never turn an unknown one into a normal stop.",
};

/// Each bad ending in words, with the exchange in which the upstream gave it.
struct BadEndings(Vec<(&'static str, Arc<Exchange>)>);

pub fn add_to(suite: &mut Builder) {
    let capped = suite
        .probe("output-cap", cap_output)
        .after(ids::MODEL_ANSWERS)
        .add();
    let bad_endings = suite
        .probe("bad-endings", end_badly)
        .after(ids::MODEL_ANSWERS)
        .needs(Need::BothSides)
        .requests(3)
        .add();
    suite
        .check(BLOCK_IS_NOT_SUCCESS)
        .on(&capped, |exchange| cap_shows(exchange))
        .on(&bad_endings, bad_endings_show);
}

/// A live model cannot be asked to be blocked, but it can be cut off, which takes the same path
/// through a gateway.
async fn cap_output(session: Session) -> Arc<Exchange> {
    let mut essay = question(
        &session,
        "Write 300 words on the history of lighthouses.",
        None,
    );
    essay.options.max_output_tokens = Some(TINY_OUTPUT_TOKENS);
    session.ask(&essay).await
}

fn cap_shows(exchange: &Exchange) -> Observation {
    let reply = match &exchange.reply {
        Ok(reply) => reply,
        Err(failure) => return of_failure(failure),
    };
    if !reply.ended_normally() {
        return Observation::held("a reply that was cut off says so");
    }
    let cap_was_lost = exchange
        .differences
        .iter()
        .any(|difference| difference.topic == Topic::OutputLimit);
    if cap_was_lost || reply.text().len() > UNCAPPED_LENGTH || reply.has_calls() {
        return Observation::deviated(
            "the output limit was ignored, so no unusual ending could be seen",
        );
    }
    let actual = format!("{:?}, with {}", reply.reason, describe(reply));
    Observation::missed("a reply that was cut off ends as a normal one").at(
        "finish reason",
        "one for the length",
        actual,
    )
}

async fn end_badly(mut session: Session) -> BadEndings {
    let mut exchanges = Vec::new();
    for (name, ending) in BAD_ENDINGS {
        let reply = Scripted {
            ending,
            ..Scripted::default()
        };
        let options = SendOptions {
            expects_error: true,
            ..SendOptions::default()
        };
        let conversation = never_asked(&mut session);
        let exchange = session.ask_scripted(&conversation, &reply, options).await;
        exchanges.push((name, exchange));
    }
    BadEndings(exchanges)
}

fn bad_endings_show(probe: &BadEndings) -> Observation {
    let mut worst = Observation::held("blocked and malformed replies say so");
    for (name, exchange) in &probe.0 {
        match &exchange.reply {
            Ok(reply) if reply.ended_normally() => {
                return Observation::violated(format!("a {name} arrives as a normal ending"))
                    .at("finish reason", name, &reply.reason)
                    .shown_by(exchange);
            }
            Ok(reply) if reply.reason == "stop" => {
                let summary = format!(
                    "a {name} finishes with `stop`; only a field of the gateway's own \
                     says otherwise"
                );
                worst = Observation::deviated(summary).shown_by(exchange);
            }
            Err(failure) if !exchange.reached_upstream() => {
                return Observation::unproven(failure).shown_by(exchange);
            }
            Err(Failure::BadReply(why)) => {
                let summary = format!("a {name} arrives without its reason: {why}");
                worst = Observation::deviated(summary).shown_by(exchange);
            }
            _ => {}
        }
    }
    worst
}
