//! What carries a conversation from turn to turn: signatures and stored state.

use loopproof_core::client::Options;
use loopproof_core::conversation::{Conversation, ModelTurn, Tool, Turn};
use loopproof_core::exchange::Exchange;
use loopproof_core::meaning::{self, Topic};
use loopproof_core::route::Route;
use loopproof_core::runner::{Check, Grade, Kind, Modes, Outcome, Probe, Stage, Transcript};
use loopproof_reports::{RunKind, Skip};
use serde_json::Value;

use super::round_trip;
use crate::judging::{
    holds, is_refused, legacy_model, not_reached, of_failure, recalled, said, unclear,
};
use crate::talking::{PAGE_URL, click_task, code, empty_page, question, results, until_action};
use crate::{Session, Suite, ids};

fn stateless(route: &Route, _: RunKind) -> Option<(Skip, &'static str)> {
    (!route.chains).then_some((Skip::NotApplicable, "this door keeps no state"))
}

pub fn add_to(suite: &mut Suite) {
    suite.probes.extend([
        Probe::new("damaged-signature", |session| {
            Box::pin(damage_signature(session))
        })
        .modes(Modes::Own)
        .needs(ids::NEEDS_TOOL)
        .requests(2)
        .unless(legacy_model),
        Probe::new("invented-id", |session| Box::pin(invent_id(session)))
            .stage(Stage::Errors)
            .needs(ids::NEEDS_TOOL)
            .unless(stateless),
        Probe::new("side-by-side", |session| Box::pin(side_by_side(session)))
            .needs(ids::NEEDS_TOOL)
            .requests(4),
    ]);
    suite.checks.extend([
        Check::new(
            ids::SIGNATURE,
            Grade::Traffic,
            "The model's thought signature gets back to it.",
        )
        .on(&[round_trip::PROBE], signature_survives)
        .watching(&[Topic::Signature])
        .otherwise(
            "The second turn fails, or the model loses its reasoning with no error.",
            "Carry thought signatures down and up byte for byte, in streams too.",
        ),
        Check::new(
            "protocol/state/damaged-signature-refused",
            Grade::Account,
            "A damaged signature is refused, as Google refuses it.",
        )
        .on(&["damaged-signature"], damaged_refused)
        .otherwise(
            "Signatures may be replaced by a placeholder, which costs the model its reasoning.",
            "Send the client's signature on; --upstream shows what really arrives.",
        ),
        Check::new(
            ids::CHAIN,
            Grade::Doc,
            "A turn that is chained by id still knows the task.",
        )
        .on(&[round_trip::PROBE], chain_holds)
        .unless(stateless)
        .otherwise(
            "The task is forgotten after one step, with status 200.",
            "Pass the previous turn's id on, or refuse it.",
        ),
        Check::new(
            "protocol/state/invented-id-refused",
            Grade::Account,
            "An id that was never issued is refused.",
        )
        .on(&["invented-id"], invented_refused)
        .otherwise(
            "A conversation whose state is lost goes on without its history.",
            "Refuse an id that you cannot resolve.",
        ),
        Check::new(
            "protocol/state/conversations-separate",
            Grade::Ours,
            "Two conversations at the same time do not mix.",
        )
        .on(&["side-by-side"], separate)
        .otherwise(
            "One user's task, and secrets, reach another's.",
            "Key state by the id that the client sends, and by nothing else.",
        ),
    ]);
}

fn was_shown_signature(transcript: &Transcript) -> bool {
    transcript
        .graded()
        .take(1)
        .flat_map(|first| meaning::of_reply(&first.json, false))
        .any(|fact| fact.topic == Topic::Signature)
}

/// The request that was refused over its signature. For a missing one, Interactions names no cause.
pub fn blames_signature(transcript: &Transcript) -> Option<&Exchange> {
    let words: &[&str] = if was_shown_signature(transcript) || transcript.mode.chained {
        &["signature"]
    } else {
        &["signature", "invalid argument"]
    };
    transcript.graded().skip(1).find(|exchange| {
        exchange
            .refusal()
            .is_some_and(|refusal| refusal.mentions(words))
    })
}

fn signature_survives(transcript: &Transcript) -> Outcome {
    let (about_signature, was_shown) = (
        blames_signature(transcript),
        was_shown_signature(transcript),
    );
    match (
        about_signature.and_then(of_failure),
        round_trip::continues(transcript).kind,
    ) {
        (Some(mut outcome), _) => {
            outcome.summary.insert_str(
                0,
                if was_shown {
                    "the signature was lost or damaged on its way back: "
                } else {
                    "no signature reached the client: "
                },
            );
            outcome
        }
        _ if transcript.mode.chained => Outcome::silent(),
        _ if transcript.route.tool_required => Outcome::skip(
            Skip::NotApplicable,
            "the dedicated browser model signs nothing",
        ),
        (_, Kind::Pass) => Outcome::pass("a turn sent back with its signature was accepted"),
        _ => not_reached(transcript, ids::CONTINUES, "the conversation did not go on"),
    }
}

/// Changes a few characters in the middle of each signature, wherever a gateway keeps it.
fn damage(value: &mut Value, key: &str) -> bool {
    match value {
        Value::String(text)
            if text.len() > 40
                && text.is_ascii()
                && (key.to_lowercase().contains("signature")
                    || ["encrypted_content", "data"].contains(&key)
                    || text.contains("__thought__")) =>
        {
            let at = text.len() - 24;
            text.replace_range(at..at + 8, "damaged0");
            true
        }
        Value::Array(items) => items
            .iter_mut()
            .fold(false, |any, item| damage(item, key) | any),
        Value::Object(fields) => fields
            .iter_mut()
            .fold(false, |any, (key, inner)| damage(inner, key) | any),
        _ => false,
    }
}

async fn damage_signature(session: &mut Session) {
    session.transcript.mode.chained = false;
    let (mut conversation, screen) = click_task(session, Tool::default());
    let Some(mut reply) =
        until_action(session, "click", &mut conversation, &screen, |_| true).await
    else {
        return;
    };
    let mut items = Value::from(reply.turn.items);
    let is_signed = damage(&mut items, "");
    session.keep("signed", is_signed);
    reply.turn.items = serde_json::from_value(items).unwrap_or_default();
    // An id that holds the signature has changed with it, and the result must still match its call.
    for id in reply.calls.iter_mut().filter_map(|call| call.id.as_mut()) {
        let mut spelled = Value::from(id.as_str());
        damage(&mut spelled, "");
        *id = spelled.as_str().unwrap_or_default().into();
    }
    conversation.turns.pop();
    conversation.hear(&reply);
    conversation.answer(results(&reply, PAGE_URL, &screen));
    if is_signed {
        session
            .ask_with("damaged", &conversation, &Options::aside())
            .await;
    }
}

fn damaged_refused(transcript: &Transcript) -> Outcome {
    let damaged = transcript.request("damaged");
    match damaged.map(Exchange::failure) {
        None if *transcript.value("signed") == false => {
            Outcome::skip(Skip::NotApplicable, "the client is shown no signature")
        }
        None => not_reached(transcript, ids::ON_TARGET, "the model never acted"),
        Some(Some(failure)) if !damaged.is_some_and(is_refused) => unclear(failure),
        Some(Some(_)) => Outcome::pass("it was refused"),
        // Not proof: a gateway may put the right one back from a store of its own.
        Some(None) => Outcome::warn(
            "a damaged signature was accepted, so the gateway sends another in its place",
        )
        .because(ids::SIGNATURE),
    }
}

fn chain_holds(transcript: &Transcript) -> Outcome {
    match transcript.replies().next() {
        _ if !transcript.mode.chained => Outcome::silent(),
        Some(reply) if reply.turn.id.is_none() => {
            Outcome::fail("a stored reply has no id to chain from").at("id", "a string", "absent")
        }

        _ => round_trip::after_result(transcript, "ticket", "the turn before"),
    }
}

async fn invent_id(session: &mut Session) {
    session.transcript.mode.chained = true;
    let prefix = if session.transcript.route.dialect.is_native() {
        "v1_"
    } else {
        "resp_"
    };
    let id = (0..48)
        .map(|_| session.rng.alphanumeric())
        .collect::<String>();
    let mut conversation = question(session, "Reply with the word yes.", None);
    conversation.turns.insert(
        0,
        Turn::Model(ModelTurn {
            id: Some(format!("{prefix}{id}")),
            ..ModelTurn::default()
        }),
    );
    session
        .ask_with("invented", &conversation, &Options::aside())
        .await;
}

fn invented_refused(transcript: &Transcript) -> Outcome {
    let invented = transcript.request("invented");
    match invented.and_then(Exchange::failure) {
        None => Outcome::fail("an invented id was accepted").at("status", "400 or 404", "200"),
        Some(failure) if !invented.is_some_and(is_refused) => unclear(failure),
        Some(_) => Outcome::pass("it was refused"),
    }
}

async fn side_by_side(session: &mut Session) {
    async fn turn(session: &mut Session, label: &'static str, conversation: &mut Conversation) {
        if let Some(reply) = session.ask(label, conversation).await {
            conversation.hear(&reply);
            match reply.calls.is_empty() {
                true => conversation.say("Reply with your ticket.", None),
                false => conversation.answer(results(&reply, PAGE_URL, &empty_page())),
            }
        }
    }
    let mut other = session.fork();
    let [mut first, mut second] = ["first", "second"].map(|name| {
        let prompt = format!(
            "Your ticket is {}. Remember it, and reply with the word yes.",
            code(session, name)
        );
        question(session, prompt, None)
    });
    for (ours, theirs) in [("first opens", "second opens"), ("first", "second")] {
        tokio::join!(
            turn(session, ours, &mut first),
            turn(&mut other, theirs, &mut second)
        );
    }
    session
        .transcript
        .exchanges
        .append(&mut other.transcript.exchanges);
}

fn separate(transcript: &Transcript) -> Outcome {
    for (own, other) in [("first", "second"), ("second", "first")] {
        if holds(&said(transcript, own), transcript.secret(other)) {
            return Outcome::fail("one conversation was given the other's secret")
                .at("the reply", transcript.secret(own), said(transcript, own))
                .in_request(own);
        }
    }
    let outcomes =
        ["first", "second"].map(|name| recalled(transcript, name, name, "its own first turn"));
    let problem = outcomes
        .into_iter()
        .find(|outcome| outcome.kind != Kind::Pass);
    problem.map_or(
        Outcome::pass("each conversation gave back its own secret"),
        |outcome| outcome.because(ids::CHAIN),
    )
}
