//! The checks on a confirmation, from the model's request to each of the three possible answers.

use loopproof_client::Exchange;
use loopproof_runner::{Check, CheckId, Grade, Observation, Probe};
use loopproof_wire::conversation::Reply;
use loopproof_wire::json;
use loopproof_wire::tool::gemini::{ACKNOWLEDGEMENT, REQUIRE_CONFIRMATION, SAFETY_DECISION};

use super::confirmation::{Answers, Confirmation, flagged};
use crate::endpoint::Builder;
use crate::endpoint::assertions::{
    describe, describe_last, is_refused, last_failure, not_reached, of_failure, recalled, unclear,
};
use crate::ids;
use crate::vendor::gemini::{WANTS_ACKNOWLEDGEMENT, with_known_fault};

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

pub fn add_to(suite: &mut Builder, confirmation: &Probe<Confirmation>) {
    suite
        .check(DECISION_ARRIVES)
        .on(confirmation, decision_arrives)
        .is_vital();
    suite
        .check(ACKNOWLEDGEMENT_ARRIVES)
        .on(confirmation, |probe| {
            acknowledgement_arrives(&probe.answers)
        })
        .is_vital();
    suite
        .check(UNACKNOWLEDGED_REFUSED)
        .on(confirmation, unacknowledged_refused)
        .is_vital();
    suite.check(REFUSAL_STAYS).on(confirmation, refusal_stays);
}

/// For an answer that was not sent: the model never asked, or this sample leaves it out.
fn not_sent(answers: &Answers) -> Observation {
    if answers.acknowledged.is_some() {
        return Observation::nothing();
    }
    let mut sent = answers.risky.clone();
    sent.exchanges.extend(answers.unacknowledged.clone());
    not_reached(&sent, ids::DECISION, "no confirmation was asked for")
}

fn decision_arrives(probe: &Confirmation) -> Observation {
    let mut observation = judge_decision(&probe.answers);
    let mut shown_in = &probe.answers.risky;
    if let Some(unflagged) = probe.unflagged.as_ref().filter(|_| observation.has_held()) {
        observation = Observation::missed("a payment came without a request for confirmation").at(
            "the reply",
            "a flagged click",
            describe_last(unflagged),
        );
        shown_in = unflagged;
    }
    observation.exchange = shown_in.last().cloned();
    observation
}

fn judge_decision(probe: &Answers) -> Observation {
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
    if probe.is_refused_unacknowledged()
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

fn acknowledgement_arrives(probe: &Answers) -> Observation {
    let Some(exchange) = &probe.acknowledged else {
        return not_sent(probe);
    };
    // A declined result has the key too, but a refusal of a yes shows the fault more plainly.
    let declined = probe.declined.iter().flat_map(|it| &it.exchanges);
    let mut answers = [exchange].into_iter().chain(declined);
    let refused = answers.find(|it| it.refusal_mentions(WANTS_ACKNOWLEDGEMENT));
    let exchange = refused.unwrap_or(exchange);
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
    let answers = &probe.answers;
    let (Some(acknowledged), Some(exchange)) = (&answers.acknowledged, &answers.unacknowledged)
    else {
        return not_sent(answers);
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
    // An upstream that is not given the earlier turns does not know that it asked.
    let root = if probe.trip.has_lost_its_task() {
        ids::CHAIN
    } else {
        ids::ACKNOWLEDGEMENT
    };
    Observation::violated("a flagged action's result was accepted without an acknowledgement")
        .at("status", 400, 200)
        .because(root)
}

fn refusal_stays(probe: &Confirmation) -> Observation {
    let Some(declined) = &probe.answers.declined else {
        return not_sent(&probe.answers);
    };
    if let Some(last) = declined
        .last()
        .filter(|last| is_refused(last) && !probe.upstream_is_known)
    {
        let summary = "a declined result is refused; whether Google takes one here is not known";
        return Observation::deviated(summary).unverified().shown_by(last);
    }
    recalled(
        declined,
        &probe.answers.reason_code,
        "the reason for a refusal",
    )
    .because(ids::ACKNOWLEDGEMENT)
}
