//! Turns that the endpoint stores, and that a later request continues by their id.

use std::sync::Arc;

use loopproof_client::Exchange;
use loopproof_runner::{Check, CheckId, Grade, Observation, Stage};
use loopproof_wire::conversation::Conversation;
use loopproof_wire::conversation::Turn;
use parking_lot::Mutex;

use super::round_trip::Trips;
use super::trip::Trip;
use crate::endpoint::assertions::{holds, is_refused, recalled, unclear};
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

/// Of two conversations that began at the same time, the one that went on.
struct SideBySide {
    own_code: String,
    others_code: String,
    answer: Transcript,
}

pub fn add_to(suite: &mut Builder, trips: &Trips) {
    let invented_id = suite
        .probe("invented-id", send_invented_id)
        .stage(Stage::Errors)
        .after(ids::TOOL_WORKS)
        .needs(Need::Chaining)
        .add();
    let side_by_side = suite
        .probe("side-by-side", talk_side_by_side)
        .after(ids::TOOL_WORKS)
        .requests(3)
        .add();
    trips
        .check(suite, CHAIN_HOLDS, chain_holds)
        .needs(Need::Chaining);
    suite
        .check(INVENTED_ID_REFUSED)
        .on(&invented_id, |exchange| invented_id_refused(exchange))
        .controlled_by(ids::CHAIN);
    suite
        .check(CONVERSATIONS_SEPARATE)
        .on(&side_by_side, separate);
}

fn chain_holds(probe: &Trip) -> Observation {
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
    probe.after_result(&probe.order_code, "the turn before")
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

/// The conversation that is answered first goes on once the other has been answered too. So a
/// relay that continues whichever turn it stored last mixes them.
async fn talk_side_by_side(mut session: Session) -> SideBySide {
    let codes = [session.code(), session.code()];
    let finished = Mutex::new(Vec::new());
    let open = async |index: usize| {
        let code = &codes[index];
        let prompt =
            format!("My order number is {code}. Remember it, and reply with the word yes.");
        let conversation = question(&session, prompt, None);
        let opening = session.ask(&conversation).await;
        finished.lock().push((index, conversation, opening));
    };
    tokio::join!(open(0), open(1));
    let mut finished = finished.into_inner();
    let outcome = go_on(&session, finished.remove(0), &codes).await;
    // The relay may have stored the two in another order than we heard them.
    if session.route.mode().chained && separate(&outcome).has_held() {
        return go_on(&session, finished.remove(0), &codes).await;
    }
    outcome
}

async fn go_on(
    session: &Session,
    opened: (usize, Conversation, Arc<Exchange>),
    codes: &[String; 2],
) -> SideBySide {
    let (index, mut conversation, opening) = opened;
    let mut answer = Transcript::from(opening.clone());
    if let Some(reply) = opening.ok() {
        conversation.hear(reply);
        if reply.has_calls() {
            conversation.answer(all_performed(reply, PAGE_URL, &empty_page()));
        } else {
            conversation.say("Reply with my order number.", None);
        }
        answer = session.ask(&conversation).await.into();
    }
    SideBySide {
        own_code: codes[index].clone(),
        others_code: codes[1 - index].clone(),
        answer,
    }
}

fn separate(probe: &SideBySide) -> Observation {
    let words = probe.answer.text();
    if holds(&words, &probe.others_code) {
        return Observation::violated("one conversation was given the other's secret").at(
            "the reply",
            &probe.own_code,
            words,
        );
    }
    recalled(&probe.answer, &probe.own_code, "its own first turn").because(ids::CHAIN)
}
