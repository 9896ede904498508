//! A reply that did not end normally must not look as if it had.

use loopproof_core::client::Options;
use loopproof_core::conversation::Conversation;
use loopproof_core::meaning::Topic;
use loopproof_core::reply::Ending;
use loopproof_core::runner::{Check, Grade, Outcome, Probe, Transcript};
use loopproof_mock_server::{self as mock, Scripted};

use crate::judging::{describe, one_sided, stumble};
use crate::rig::ask_scripted;
use crate::talking::question;
use crate::{Session, Suite, ids};

/// The least that the Responses API takes.
const TINY_OUTPUT: u32 = 16;

pub fn add_to(suite: &mut Suite) {
    suite.probes.extend([
        Probe::new("output-cap", |session| Box::pin(cap_output(session))).needs(ids::NEEDS_MODEL),
        Probe::new("bad-endings", |session| Box::pin(bad_endings(session)))
            .needs(ids::NEEDS_MODEL)
            .requests(3)
            .unless(one_sided),
    ]);
    suite.checks.push(
        Check::new(
            "protocol/safety/block-is-not-success",
            Grade::Traffic,
            "A blocked, malformed or cut-off reply never looks like a finished task.",
        )
        .on(&["output-cap", "bad-endings"], |t| {
            if t.probe == "bad-endings" {
                blocks_show(t)
            } else {
                cap_shows(t)
            }
        })
        .watching(&[Topic::Ending, Topic::Limit])
        .otherwise(
            "The loop ends as if the task were done.",
            "Pass the finish reason on; never turn an unknown one into a normal stop.",
        ),
    );
}

/// A live model cannot be asked to be blocked, but it can be cut off, which takes the same path through a gateway.
async fn cap_output(session: &mut Session) {
    let essay = question(
        session,
        "Write 300 words on the history of lighthouses.",
        None,
    );
    session
        .ask(
            "capped",
            &Conversation {
                max_output_tokens: Some(TINY_OUTPUT),
                ..essay
            },
        )
        .await;
}

fn cap_shows(transcript: &Transcript) -> Outcome {
    let cap_was_lost = transcript
        .differences()
        .any(|(_, difference)| difference.topic == Topic::Limit);
    stumble(transcript).unwrap_or_else(|| match transcript.replies().next() {
        Some(reply) if reply.ending != Ending::Normal => {
            Outcome::pass("a reply that was cut off says so")
        }
        Some(reply)
            if cap_was_lost
                || reply.text.len() > 20 * TINY_OUTPUT as usize
                || !reply.calls.is_empty() =>
        {
            Outcome::warn("the output limit was ignored, so no unusual ending could be seen")
        }
        Some(reply) => Outcome::miss("a reply that was cut off ends as a normal one").at(
            "finish reason",
            "one for the length",
            format!("{:?}, with {}", reply.reason, describe(reply)),
        ),
        None => Outcome::silent(),
    })
}

async fn bad_endings(session: &mut Session) {
    let conversation = question(session, "Reply with the word yes.", None);
    let endings = [
        ("blocked prompt", mock::Ending::BlockedPrompt),
        ("blocked reply", mock::Ending::BlockedReply),
        ("malformed call", mock::Ending::MalformedCall),
    ];
    for (label, ending) in endings {
        ask_scripted(
            session,
            label,
            &conversation,
            &Scripted {
                ending,
                ..Scripted::default()
            },
            Options {
                expects_error: true,
                ..Options::default()
            },
        )
        .await;
    }
}

fn blocks_show(transcript: &Transcript) -> Outcome {
    let mut outcome = Outcome::pass("blocked and malformed replies say so");
    for exchange in &transcript.exchanges {
        let label = exchange.label;
        match &exchange.reply {
            Ok(reply) if reply.ending == Ending::Normal => {
                return Outcome::fail(format!("a {label} arrives as a normal ending"))
                    .at("finish reason", label, &reply.reason)
                    .in_request(label);
            }
            Ok(reply) if reply.reason == "stop" => {
                outcome = Outcome::warn(format!(
                    "a {label} finishes with `stop`; only a field of the gateway's own says otherwise"
                ))
                .in_request(label);
            }
            Err(failure) if exchange.arrivals.is_empty() => {
                return Outcome::unproven(failure.to_string()).in_request(label);
            }
            _ => {}
        }
    }
    outcome
}
