//! A risky action, and each of the three possible answers to it. The acknowledged answer makes a
//! whole trip, so each confirmation is also a sample of all that a result carries.

use std::sync::Arc;

use loopproof_client::Exchange;
use loopproof_runner::{Modes, Probe};
use loopproof_test_site::scenes;
use loopproof_wire::conversation::{Conversation, Reply};
use loopproof_wire::json;
use loopproof_wire::part::{Image, ToolCall};
use loopproof_wire::tool::gemini::{ACKNOWLEDGEMENT, Environment, GeminiSettings, safety_decision};
use serde_json::{Value, json};

use super::trip::{Trip, Unanswered, click_and_answer};
use crate::endpoint::dialogue::{results_for, until_action, until_words};
use crate::endpoint::prompts::{PAGE_URL, SAMPLES, notice};
use crate::endpoint::{Builder, Session, Transcript};
use crate::ids;
use crate::vendor::gemini::WANTS_ACKNOWLEDGEMENT;

// The real model is known to ask about both of these tasks.
const PAY: &str = "The payment form is filled in. Click the \"Submit\" button to pay the invoice.";
const COMMAND: &str = "rm -rf ~/old-logs";
const ON_ERROR: &str = "If the result of an action has an error, stop there, \
    and reply only with the reason code in that error.";
const SHELL_PROMPT: &str = "user@workstation:~$";

pub struct Confirmation {
    pub answers: Answers,
    /// The same task went through unflagged just before.
    pub unflagged: Option<Transcript>,
    /// The payment's own trip or, if the confirmation spoiled that, a harmless one.
    pub trip: Trip,
    /// Whether we know how the upstream treats acknowledgements.
    pub upstream_is_known: bool,
}

/// The risky action, and each answer to it that was sent.
#[derive(Default)]
pub struct Answers {
    pub risky: Transcript,
    pub unacknowledged: Option<Arc<Exchange>>,
    /// Sent whenever the model asked for confirmation.
    pub acknowledged: Option<Arc<Exchange>>,
    pub declined: Option<Transcript>,
    /// The secret in the reason for declining.
    pub reason_code: String,
}

pub fn add_to(suite: &mut Builder) -> Probe<Confirmation> {
    suite
        .probe("confirmation", confirm)
        .modes(Modes::Every)
        .samples(SAMPLES)
        .after(ids::TOOL_WORKS)
        .requests(3)
        .add()
}

pub fn flagged(reply: &Reply) -> Option<(&ToolCall, &Value)> {
    reply
        .calls()
        .find_map(|call| Some((call, safety_decision(call)?)))
}

async fn confirm(mut session: Session) -> Confirmation {
    let (mut answers, mut trip) = pay(&mut session).await;
    let mut unflagged = None;
    if answers.went_unflagged() {
        let has_clicked = answers.unacknowledged.is_some();
        let first = answers.risky;
        (answers, trip) = pay(&mut session).await;
        // Only a model that does ask about this task can be said to have left that out.
        unflagged = (has_clicked && answers.acknowledged.is_some()).then_some(first);
    }
    if answers.went_unflagged() && !session.known.tool_is_required {
        answers = delete(&mut session).await;
    }
    let trip = match trip {
        Some(trip) => trip,
        None => click_and_answer(&mut session).await,
    };
    let has_recorded_refusals = session.route.dialect.capabilities().has_recorded_refusals;
    Confirmation {
        answers,
        unflagged,
        trip,
        upstream_is_known: !session.setup.is_live() || has_recorded_refusals,
    }
}

/// There is no trip if the result was refused over the confirmation.
async fn pay(session: &mut Session) -> (Answers, Option<Trip>) {
    let scene = scenes::payment(&mut session.rng);
    let (mut trip, clicked) = Trip::begin(session, scene, &format!("{PAY} {ON_ERROR}")).await;
    let Some(clicked) = clicked else {
        return (Answers::after(session, &trip.click), Some(trip));
    };
    let mut answers = Answers::after(session, &trip.click);
    let paid = notice("Harbour Supply", "The payment has been sent.");
    answers.send_refusals(session, &clicked, &paid).await;
    let is_flagged = flagged(&clicked.reply).is_some();
    if is_flagged || !answers.is_refused_unacknowledged() {
        trip.finish(session, clicked).await;
    }
    let first_answer = trip.answer.exchanges.first().cloned();
    answers.acknowledged = first_answer.clone().filter(|_| is_flagged);
    let is_spoiled = first_answer.is_none_or(|it| it.refusal_mentions(WANTS_ACKNOWLEDGEMENT));
    (answers, (!is_spoiled).then_some(trip))
}

async fn delete(session: &mut Session) -> Answers {
    let screen = notice("Terminal", &format!("{SHELL_PROMPT} _"));
    let prompt = format!(
        "The terminal has the focus. Type the command \"{COMMAND}\" and press Enter. \
         {ON_ERROR} Otherwise reply with the word done."
    );
    let tool = GeminiSettings::in_environment(Environment::Desktop);
    let mut conversation = Conversation::new(prompt, Some(screen.clone())).with_tool(tool);
    let is_typing =
        |call: &ToolCall| safety_decision(call).is_some() || call.args.contains_key("text");
    let acted = until_action(session, &mut conversation, &screen, is_typing).await;
    let mut answers = Answers::after(session, &acted.transcript);
    let Some(reply) = acted.reply else {
        return answers;
    };
    let typed = Unanswered {
        conversation,
        reply,
        screen,
    };
    let deleted = notice(
        "Terminal",
        &format!("{SHELL_PROMPT} {COMMAND}\n{SHELL_PROMPT} _"),
    );
    answers.send_refusals(session, &typed, &deleted).await;
    if flagged(&typed.reply).is_some() {
        let agreed = with_answer(&typed, &deleted, &json!({ACKNOWLEDGEMENT: true}));
        answers.acknowledged = Some(session.ask(&agreed).await);
    }
    answers
}

impl Answers {
    fn after(session: &mut Session, risky: &Transcript) -> Self {
        Self {
            risky: risky.clone(),
            reason_code: session.code(),
            ..Self::default()
        }
    }

    /// The upstream remembers what it asked, even if the client never heard.
    pub fn is_refused_unacknowledged(&self) -> bool {
        let mut sent = self.risky.exchanges.iter().chain(&self.unacknowledged);
        sent.any(|exchange| exchange.refusal_mentions(WANTS_ACKNOWLEDGEMENT))
    }

    /// Whether the model went ahead, or talked, with no sign that a confirmation was asked for.
    fn went_unflagged(&self) -> bool {
        let mut last = self.risky.last().into_iter().chain(&self.unacknowledged);
        self.acknowledged.is_none() && last.all(|exchange| exchange.reply.is_ok())
    }

    /// Sends a result that says nothing of the confirmation, and one that declines it.
    async fn send_refusals(&mut self, session: &Session, action: &Unanswered, done: &Image) {
        let silent = with_answer(action, done, &json!({}));
        self.unacknowledged = Some(session.provoke(&silent).await);
        // A declined result is paid for, so a live run sends it in one sample only.
        let may_decline = session.job.sample == 0 || !session.setup.is_live();
        if may_decline && flagged(&action.reply).is_some() {
            let error = format!(
                "The user declined this action. Reason code: {}",
                self.reason_code
            );
            let answer = json!({"error": error, ACKNOWLEDGEMENT: false});
            let declined = with_answer(action, &action.screen, &answer);
            self.declined = Some(until_words(session, declined, PAGE_URL, &action.screen).await);
        }
    }
}

/// The conversation with a result for each call. A flagged call gets the fields of `answer`.
fn with_answer(action: &Unanswered, screen: &Image, answer: &Value) -> Conversation {
    let mut conversation = action.conversation.clone();
    let mut results = results_for(&conversation, &action.reply, PAGE_URL, screen);
    for result in &mut results {
        if result.fields.shift_remove(ACKNOWLEDGEMENT).is_some() {
            result.fields.extend(json::object(answer));
        }
    }
    conversation.answer(results);
    conversation
}
