//! The tool choice: with calls forbidden, none comes.

use std::sync::Arc;

use loopproof_client::Exchange;
use loopproof_runner::{Check, Grade, Observation};
use loopproof_wire::conversation::{Choice, Conversation};

use super::functions::{self, FUNCTION};
use crate::endpoint::assertions::{describe, failure_of, not_reached};
use crate::endpoint::{Builder, Need, Session};
use crate::ids;

const CHOICE_HONOURED: Check = Check {
    id: ids::CHOICE_HONOURED,
    grade: Grade::Doc,
    requirement: "With calls forbidden none comes, though one does when they are allowed.",
    impact: "Calls that you forbade happen, and calls that you forced do not.",
    advice: "Carry the tool choice into the upstream request.",
};

/// The same request twice.
struct Choices {
    forbidden: Arc<Exchange>,
    /// The control. That no call came shows nothing unless one comes here.
    allowed: Arc<Exchange>,
}

pub fn add_to(suite: &mut Builder) {
    let choices = suite
        .probe("tool-choice", forbid_and_allow)
        .after(ids::MODEL_ANSWERS)
        .needs(Need::GeneralModel)
        .requests(2)
        .add();
    suite.check(CHOICE_HONOURED).on(&choices, choice_honoured);
}

async fn forbid_and_allow(session: Session) -> Choices {
    let prompt =
        format!("Call {FUNCTION} for \"north\". If you cannot, reply with the word unavailable.");
    let mut allowing = Conversation::new(prompt, None);
    allowing.functions.push(functions::declaration());
    let mut forbidding = allowing.clone();
    forbidding.options.choice = Some(Choice::Forbidden);
    let (forbidden, allowed) = tokio::join!(session.ask(&forbidding), session.ask(&allowing));
    Choices { forbidden, allowed }
}

fn choice_honoured(probe: &Choices) -> Observation {
    if let Some(failed) = failure_of(&probe.forbidden) {
        return failed;
    }
    if let Some(reply) = probe.forbidden.ok().filter(|reply| reply.has_calls()) {
        return Observation::violated("a call came although calls were forbidden")
            .at("the reply", "text", describe(reply))
            .shown_by(&probe.forbidden);
    }
    if probe.allowed.ok().is_some_and(|reply| reply.has_calls()) {
        return Observation::held("a prompt that gets a call when calls are allowed got none");
    }
    let what = "no call came even when calls were allowed, so forbidding them shows nothing";
    not_reached(&probe.allowed.clone().into(), ids::CUSTOM_FUNCTIONS, what).shown_by(&probe.allowed)
}
