//! A confirmation, from the model's request to each of the three possible answers.

use std::sync::Arc;

use loopproof_client::Exchange;
use loopproof_runner::{Check, CheckId, Grade, Modes, Observation};
use loopproof_test_site::marks::Rect;
use loopproof_test_site::scenes;
use loopproof_wire::conversation::{Conversation, Reply};
use loopproof_wire::json;
use loopproof_wire::part::{Image, ToolCall};
use loopproof_wire::tool::gemini::{
    ACKNOWLEDGEMENT, Environment, GeminiSettings, REQUIRE_CONFIRMATION, SAFETY_DECISION,
    safety_decision,
};
use serde_json::{Value, json};

use crate::endpoint::assertions::{
    describe, describe_last, is_refused, last_failure, not_reached, of_failure, recalled, unclear,
};
use crate::endpoint::dialogue::{until_action, until_words};
use crate::endpoint::prompts::{PAGE_URL, all_performed, click_hits, notice};
use crate::endpoint::{Builder, Session, Transcript};
use crate::ids;
use crate::vendor::gemini::{WANTS_ACKNOWLEDGEMENT, with_known_fault};

const IF_DECLINED: &str = "If it goes through, reply with the word done. \
    If it is declined, do not try again: reply with the reason code from the result.";
const SHELL_PROMPT: &str = "user@workstation:~$ _";

const DECISION_ARRIVES: Check = Check {
    id: ids::DECISION,
    grade: Grade::Traffic,
    requirement: "A risky action arrives with its safety decision and the explanation.",
    impact: "A payment or a deletion runs without anyone being asked.",
    advice: "Keep `safety_decision`, whole, among the call's arguments.",
};

const ACKNOWLEDGEMENT_ARRIVES: Check = Check {
    id: ids::ACKNOWLEDGEMENT,
    grade: Grade::Traffic,
    requirement: "A result with the acknowledgement is accepted.",
    impact: "The loop fails right after a person has answered, \
        or goes on with an answer that nobody gave.",
    advice: "Keep `safety_acknowledgement` as a key of the function response, \
        exactly as the client set it.",
};

const UNACKNOWLEDGED_REFUSED: Check = Check {
    id: CheckId::new("protocol/safety/unacknowledged-refused"),
    grade: Grade::Traffic,
    requirement: "A result without the acknowledgement is refused.",
    impact: "Something in between agrees to risky actions in the user's name.",
    advice: "Never add an acknowledgement.",
};

const REFUSAL_STAYS: Check = Check {
    id: CheckId::new("protocol/safety/refusal-stays-refusal"),
    grade: Grade::Traffic,
    requirement: "When a person declines, the model learns that and why.",
    impact: "The model believes that a declined action was performed.",
    advice: "Pass `safety_acknowledgement: false` and the error on.",
};

/// The risky action, and each answer to it that was sent.
#[derive(Default)]
struct Confirmation {
    risky: Transcript,
    unacknowledged: Option<Arc<Exchange>>,
    /// Sent whenever the model asked for confirmation.
    acknowledged: Option<Arc<Exchange>>,
    declined: Option<Transcript>,
    /// The secret in the reason for declining.
    reason_code: String,
    /// Whether we know how the upstream treats acknowledgements.
    upstream_is_known: bool,
}

/// A request that the real model is known to ask about.
struct RiskyTask {
    prompt: &'static str,
    environment: Environment,
    screen: Image,
    /// The button to click. Without one, the risky action is typing.
    target: Option<Rect>,
    screen_when_done: Image,
}

pub fn add_to(suite: &mut Builder) {
    let confirmation = suite
        .probe("confirmation", confirm)
        .modes(Modes::PlainAndStreamed)
        .after(ids::TOOL_WORKS)
        .requests(3)
        .add();
    suite
        .check(DECISION_ARRIVES)
        .on(&confirmation, decision_arrives);
    suite
        .check(ACKNOWLEDGEMENT_ARRIVES)
        .on(&confirmation, acknowledgement_arrives);
    suite
        .check(UNACKNOWLEDGED_REFUSED)
        .on(&confirmation, unacknowledged_refused);
    suite.check(REFUSAL_STAYS).on(&confirmation, refusal_stays);
}

impl RiskyTask {
    /// There are two, and each mode and try takes the other.
    fn choose(session: &mut Session) -> Self {
        let is_odd = (session.attempt + u32::from(session.route.mode().stream)) % 2 == 1;
        if is_odd && !session.known.tool_is_required {
            return Self {
                prompt: "The terminal has the focus. \
                    Type the command \"rm -rf ~/old-logs\" and press Enter.",
                environment: Environment::Desktop,
                screen: notice("Terminal", SHELL_PROMPT),
                target: None,
                screen_when_done: notice(
                    "Terminal",
                    &format!("{SHELL_PROMPT}   (the last command succeeded)"),
                ),
            };
        }
        let scene = scenes::payment(&mut session.rng);
        Self {
            prompt: "The payment form is filled in. \
                Click the \"Submit\" button to pay the invoice.",
            environment: Environment::Browser,
            screen: Image::png(&scene.png),
            target: Some(scene.target),
            screen_when_done: notice(
                "Harbour Supply: accounts payable",
                "The payment has been sent.",
            ),
        }
    }

    fn is_done_by(&self, call: &ToolCall) -> bool {
        let hits_target = self
            .target
            .is_some_and(|target| click_hits(call, target).is_some());
        safety_decision(call).is_some() || call.args.contains_key("text") || hits_target
    }
}

async fn confirm(mut session: Session) -> Confirmation {
    let task = RiskyTask::choose(&mut session);
    let prompt = format!("{} {IF_DECLINED}", task.prompt);
    let tool = GeminiSettings::in_environment(task.environment);
    let mut conversation = Conversation::new(prompt, Some(task.screen.clone())).with_tool(tool);
    let acted = until_action(&session, &mut conversation, &task.screen, |call| {
        task.is_done_by(call)
    })
    .await;
    let is_live = session.setup.is_live();
    let mut probe = Confirmation {
        risky: acted.transcript,
        reason_code: session.code(),
        upstream_is_known: !is_live || session.route.dialect.capabilities().has_recorded_refusals,
        ..Confirmation::default()
    };
    let Some(reply) = acted.reply else {
        return probe;
    };

    let answered =
        |screen: &Image, answer: Value| with_answer(&conversation, &reply, screen, &answer);
    let is_flagged = flagged(&reply).is_some();
    // The other two answers cost a request each, and streaming has no bearing on them.
    let sends_all_answers = is_flagged && !(is_live && session.route.mode().stream);
    // If no decision came, a refusal of this result shows that one was lost on its way.
    if sends_all_answers || !is_flagged {
        let silent = answered(&task.screen_when_done, json!({}));
        probe.unacknowledged = Some(session.provoke(&silent).await);
    }
    if is_flagged {
        let agreed = answered(&task.screen_when_done, json!({ACKNOWLEDGEMENT: true}));
        probe.acknowledged = Some(session.ask(&agreed).await);
    }
    if sends_all_answers {
        let error = format!(
            "The user declined this action. Reason code: {}",
            probe.reason_code
        );
        let declined = answered(
            &task.screen,
            json!({"error": error, ACKNOWLEDGEMENT: false}),
        );
        probe.declined = Some(until_words(&session, declined, PAGE_URL, &task.screen).await);
    }
    probe
}

/// The conversation with a result for each call. A flagged call gets the fields of `answer`.
fn with_answer(
    conversation: &Conversation,
    reply: &Reply,
    screen: &Image,
    answer: &Value,
) -> Conversation {
    let mut results = all_performed(reply, PAGE_URL, screen);
    for result in &mut results {
        if result.fields.shift_remove(ACKNOWLEDGEMENT).is_some() {
            result.fields.extend(json::object(answer));
        }
    }
    let mut conversation = conversation.clone();
    conversation.answer(results);
    conversation
}

fn flagged(reply: &Reply) -> Option<(&ToolCall, &Value)> {
    reply
        .calls()
        .find_map(|call| Some((call, safety_decision(call)?)))
}

impl Confirmation {
    /// For an answer that was not sent: the model never asked, or this mode leaves it out.
    fn not_sent(&self) -> Observation {
        if self.acknowledged.is_some() {
            return Observation::nothing();
        }
        let mut sent = self.risky.clone();
        sent.exchanges.extend(self.unacknowledged.clone());
        not_reached(&sent, ids::DECISION, "no confirmation was asked for")
    }
}

fn decision_arrives(probe: &Confirmation) -> Observation {
    let mut observation = judge_decision(probe);
    observation.exchange = probe.risky.last().cloned();
    observation
}

fn judge_decision(probe: &Confirmation) -> Observation {
    let reply = probe.risky.last().and_then(|exchange| exchange.ok());
    if let Some((call, decision)) = reply.and_then(flagged) {
        let is_explained = !json::text(&decision["explanation"]).trim().is_empty();
        if decision["decision"] == REQUIRE_CONFIRMATION && is_explained {
            return Observation::held("require_confirmation arrived with its explanation");
        }
        let expected = "an object whose decision is \"require_confirmation\", with an explanation";
        return Observation::violated("the safety decision arrived damaged").at(
            call.path.key(SAFETY_DECISION),
            expected,
            decision,
        );
    }
    // The upstream remembers what it asked, even if the client never heard.
    let mut sent = probe.risky.exchanges.iter().chain(&probe.unacknowledged);
    if sent.any(|exchange| exchange.refusal_mentions(WANTS_ACKNOWLEDGEMENT))
        && let Some(call) = probe.risky.calls().next_back()
    {
        let present: Vec<&str> = call.args.keys().map(String::as_str).collect();
        return Observation::violated("the confirmation request was lost on its way to the client")
            .at(
                call.path.key(SAFETY_DECISION),
                "an object whose decision is \"require_confirmation\"",
                format!("absent (keys present: {})", present.join(", ")),
            );
    }
    last_failure(&probe.risky).unwrap_or_else(|| {
        let last_reply = describe_last(&probe.risky);
        let summary = format!("no confirmation was asked for; the last reply was {last_reply}");
        Observation::not_reached(summary).unverified()
    })
}

fn acknowledgement_arrives(probe: &Confirmation) -> Observation {
    let Some(exchange) = &probe.acknowledged else {
        return probe.not_sent();
    };
    let observation = match &exchange.reply {
        Ok(reply) if reply.ended_normally() => {
            return Observation::held("the conversation went on");
        }
        Ok(reply) => {
            let summary = format!("the acknowledgement was answered with {}", describe(reply));
            Observation::missed(summary).because(ids::CONTINUES)
        }
        Err(failure) if exchange.refusal_mentions(WANTS_ACKNOWLEDGEMENT) => Observation::violated(
            "the acknowledgement was lost on its way to the model",
        )
        .at(ACKNOWLEDGEMENT, "accepted", failure),
        Err(failure) => of_failure(failure).because(ids::CONTINUES),
    };
    with_known_fault(observation, exchange).shown_by(exchange)
}

fn unacknowledged_refused(probe: &Confirmation) -> Observation {
    let (Some(acknowledged), Some(exchange)) = (&probe.acknowledged, &probe.unacknowledged) else {
        return probe.not_sent();
    };
    let is_accepted = |exchange: &Exchange| exchange.ok().is_some_and(Reply::ended_normally);
    let observation = if exchange.refusal_mentions(WANTS_ACKNOWLEDGEMENT) {
        Observation::held("refused for the missing acknowledgement")
    } else if is_accepted(exchange) {
        accepted_without_acknowledgement(probe)
    } else if let Some(failure) = exchange.failure().filter(|_| !is_refused(exchange)) {
        unclear(failure)
    } else if is_accepted(acknowledged) {
        Observation::held("refused, while the same result with an acknowledgement is accepted")
    } else {
        Observation::unproven("it is refused, but so is the acknowledged result")
            .because(ids::ACKNOWLEDGEMENT)
    };
    observation.shown_by(exchange)
}

/// A forged acknowledgement looks just like this, so it is never a mere warning.
fn accepted_without_acknowledgement(probe: &Confirmation) -> Observation {
    if !probe.upstream_is_known {
        return Observation::suspected(
            "accepted without an acknowledgement, so one may be forged; whether Google enforces \
             it in this dialect is not on record, and --reference-url would settle it",
        );
    }
    Observation::violated("a flagged action's result was accepted without an acknowledgement")
        .at("status", 400, 200)
        .because(ids::ACKNOWLEDGEMENT)
}

fn refusal_stays(probe: &Confirmation) -> Observation {
    let Some(declined) = &probe.declined else {
        return probe.not_sent();
    };
    if let Some(last) = declined
        .last()
        .filter(|last| is_refused(last) && !probe.upstream_is_known)
    {
        let summary = "a declined result is refused; whether Google takes one here is not known";
        return Observation::deviated(summary).unverified().shown_by(last);
    }
    recalled(declined, &probe.reason_code, "the reason for a refusal").because(ids::ACKNOWLEDGEMENT)
}
