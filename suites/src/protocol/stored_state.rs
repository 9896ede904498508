//! Turns that the endpoint stores, and that a later request continues by their id.

use std::sync::Arc;

use loopproof_client::Exchange;
use loopproof_runner::{Check, CheckId, Grade, Observation, Probe, Stage};
use loopproof_wire::conversation::Turn;

use super::round_trip::RoundTrip;
use crate::endpoint::assertions::{all_held, holds, is_refused, recalled, unclear};
use crate::endpoint::prompts::{PAGE_URL, all_performed, empty_page, question, say_yes};
use crate::endpoint::{Builder, Need, Session, Transcript};
use crate::ids;

const INVENTED_ID_LENGTH: usize = 48;

const CHAIN_HOLDS: Check = Check {
    id: ids::CHAIN,
    grade: Grade::Doc,
    requirement: "A turn that is chained by id still knows the task.",
    impact: "The task is forgotten after one step, with status 200.",
    advice: "Pass the previous turn's id on, or refuse it.",
};

const INVENTED_ID_REFUSED: Check = Check {
    id: CheckId::new("protocol/state/invented-id-refused"),
    grade: Grade::Account,
    requirement: "An id that was never issued is refused.",
    impact: "A conversation whose state is lost goes on without its history.",
    advice: "Refuse an id that you cannot resolve.",
};

const CONVERSATIONS_SEPARATE: Check = Check {
    id: CheckId::new("protocol/state/conversations-separate"),
    grade: Grade::Ours,
    requirement: "Two conversations at the same time do not mix.",
    impact: "One user's task, and secrets, reach another's.",
    advice: "Key state by the id that the client sends, and by nothing else.",
};

/// One of two conversations that run at the same time: its secret, and its second turn.
struct Ticketed {
    ticket: String,
    answer: Transcript,
}

pub fn add_to(suite: &mut Builder, round_trip: &Probe<RoundTrip>) {
    let invented_id = suite
        .probe("invented-id", send_invented_id)
        .stage(Stage::Errors)
        .after(ids::TOOL_WORKS)
        .needs(Need::Chaining)
        .add();
    let side_by_side = suite
        .probe("side-by-side", talk_side_by_side)
        .after(ids::TOOL_WORKS)
        .requests(4)
        .add();
    suite
        .check(CHAIN_HOLDS)
        .on(round_trip, chain_holds)
        .needs(Need::Chaining);
    suite
        .check(INVENTED_ID_REFUSED)
        .on(&invented_id, |exchange| invented_id_refused(exchange))
        .controlled_by(ids::CHAIN);
    suite
        .check(CONVERSATIONS_SEPARATE)
        .on(&side_by_side, separate);
}

fn chain_holds(probe: &RoundTrip) -> Observation {
    if !probe.is_chained {
        return Observation::nothing();
    }
    if probe
        .whole()
        .replies()
        .next()
        .is_some_and(|reply| reply.turn.id.is_none())
    {
        return Observation::violated("a stored reply has no id to chain from")
            .at("id", "a string", "absent");
    }
    probe.after_result(&probe.ticket, "the turn before")
}

async fn send_invented_id(mut session: Session) -> Arc<Exchange> {
    session.route = session.route.chained(true);
    let chaining = session.route.dialect.capabilities().chaining;
    let mut id = chaining
        .map_or("", |chaining| chaining.id_prefix)
        .to_owned();
    for _ in 0..INVENTED_ID_LENGTH {
        id.push(session.rng.alphanumeric());
    }
    let mut conversation = say_yes(&session);
    conversation.turns.insert(
        0,
        Turn {
            id: Some(id),
            ..Turn::default()
        },
    );
    session.provoke(&conversation).await
}

fn invented_id_refused(exchange: &Exchange) -> Observation {
    match exchange.failure() {
        Some(_) if is_refused(exchange) => Observation::held("it was refused"),
        Some(failure) => unclear(failure),
        None => {
            Observation::violated("an invented id was accepted").at("status", "400 or 404", 200)
        }
    }
}

/// Both first turns end before either second turn begins, so a relay that continues whichever turn
/// it stored last mixes them.
async fn talk_side_by_side(mut session: Session) -> [Ticketed; 2] {
    let tickets = [session.code(), session.code()];
    let [mut first, mut second] = tickets.each_ref().map(|ticket| {
        let prompt = format!("Your ticket is {ticket}. Remember it, and reply with the word yes.");
        question(&session, prompt, None)
    });
    let openings = tokio::join!(session.ask(&first), session.ask(&second));
    for (conversation, opening) in [(&mut first, openings.0), (&mut second, openings.1)] {
        let Some(reply) = opening.ok() else {
            continue;
        };
        conversation.hear(reply);
        if reply.has_calls() {
            conversation.answer(all_performed(reply, PAGE_URL, &empty_page()));
        } else {
            conversation.say("Reply with your ticket.", None);
        }
    }
    let answers = tokio::join!(session.ask(&first), session.ask(&second));
    let [first_ticket, second_ticket] = tickets;
    [
        Ticketed {
            ticket: first_ticket,
            answer: answers.0.into(),
        },
        Ticketed {
            ticket: second_ticket,
            answer: answers.1.into(),
        },
    ]
}

fn separate([first, second]: &[Ticketed; 2]) -> Observation {
    for (own, other) in [(first, second), (second, first)] {
        let words = own.answer.text();
        if holds(&words, &other.ticket) {
            let mut mixed = Observation::violated("one conversation was given the other's secret")
                .at("the reply", &own.ticket, words);
            mixed.exchange = own.answer.last().cloned();
            return mixed;
        }
    }
    let recalls =
        [first, second].map(|own| recalled(&own.answer, &own.ticket, "its own first turn"));
    all_held(recalls, "each conversation gave back its own secret").because(ids::CHAIN)
}
