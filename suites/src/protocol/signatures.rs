//! The thought signature, with which the model resumes its thinking in the next turn.

use std::sync::Arc;

use loopproof_client::Exchange;
use loopproof_reports::Skip;
use loopproof_reports::text::rewrite_strings;
use loopproof_runner::{Check, CheckId, Grade, Modes, Observation};
use loopproof_wire::conversation::{Conversation, Reply, Turn};
use loopproof_wire::part::Part;

use super::round_trip::Trips;
use super::trip::Trip;
use crate::endpoint::assertions::{failure_of, is_refused, not_reached, unclear};
use crate::endpoint::prompts::{PAGE_URL, all_performed, notice};
use crate::endpoint::{Builder, Need, Session};
use crate::ids;

/// Anything shorter is a placeholder.
const SHORTEST_SIGNATURE: usize = 41;
/// Valid base64, put this far from the signature's end.
const DAMAGE: &str = "damaged0";
const DAMAGE_FROM_END: usize = 24;

const SIGNATURE_SURVIVES: Check = Check {
    id: ids::SIGNATURE,
    grade: Grade::Traffic,
    requirement: "The model's thought signature gets back to it.",
    impact: "The second turn fails, or the model loses its reasoning with no error.",
    advice: "Carry thought signatures down and up byte for byte, in streams too.",
};

const DAMAGED_REFUSED: Check = Check {
    id: CheckId::new("protocol/state/damaged-signature-refused"),
    grade: Grade::Account,
    requirement: "A damaged signature is refused, as Google refuses it.",
    impact: "Signatures may be replaced by a placeholder, which costs the model its reasoning.",
    advice: "Send the client's signature on; --upstream shows what really arrives.",
};

enum DamagedSignature {
    ModelNeverActed,
    NoneShown,
    Sent(Arc<Exchange>),
}

pub fn add_to(suite: &mut Builder, trips: &Trips) {
    let damaged = suite
        .probe("damaged-signature", send_damaged)
        .modes(Modes::Own)
        .after(ids::TOOL_WORKS)
        .needs(Need::GeneralModel)
        .add();
    trips.check(suite, SIGNATURE_SURVIVES, signature_survives);
    suite
        .check(DAMAGED_REFUSED)
        .on(&damaged, damaged_refused)
        .controlled_by(ids::SIGNATURE);
}

fn signature_survives(probe: &Trip) -> Observation {
    if let Some(mut refused) = probe.refused_signature().as_ref().and_then(failure_of) {
        let what = if probe.was_shown_signature() {
            "the signature was lost or damaged on its way back"
        } else {
            "no signature reached the client"
        };
        refused.summary = format!("{what}: {}", refused.summary);
        return refused;
    }
    // A chained turn leaves its signature with the endpoint.
    if probe.is_chained {
        return Observation::nothing();
    }
    if probe.tool_is_required {
        return Observation::skipped(
            Skip::NotApplicable,
            "the dedicated browser model signs nothing",
        );
    }
    if probe.continues().has_held() {
        return Observation::held("a turn sent back with its signature was accepted");
    }
    not_reached(
        &probe.whole(),
        ids::CONTINUES,
        "the conversation did not go on",
    )
}

/// It answers the action with which the tool was first seen to work, since that is paid for.
async fn send_damaged(mut session: Session) -> DamagedSignature {
    session.route = session.route.chained(false);
    let mut conversation = match &session.known.first_action {
        Some(conversation) => Conversation::clone(conversation),
        None => return DamagedSignature::ModelNeverActed,
    };
    let mut reply = Reply::default();
    reply.turn = conversation.turns.pop().unwrap_or(reply.turn);
    let mut signatures: Vec<String> = reply
        .turn
        .signatures()
        .map(|signature| signature.0.clone())
        .collect();
    signatures.retain(|signature| signature.len() >= SHORTEST_SIGNATURE && signature.is_ascii());
    if signatures.is_empty() {
        return DamagedSignature::NoneShown;
    }
    for signature in &signatures {
        damage(&mut reply.turn, signature);
    }
    let screen = notice("Harbour Supply", "Setup is complete.");
    conversation.hear(&reply);
    conversation.answer(all_performed(&reply, PAGE_URL, &screen));
    DamagedSignature::Sent(session.provoke(&conversation).await)
}

/// Changes a few characters of `signature`, wherever in the turn a gateway has put it.
fn damage(turn: &mut Turn, signature: &str) {
    let start = signature.len() - DAMAGE_FROM_END;
    let mut damaged = signature.to_owned();
    damaged.replace_range(start..start + DAMAGE.len(), DAMAGE);
    let replace = |text: &str| text.replace(signature, &damaged);
    for item in turn.verbatim.iter_mut().flatten() {
        rewrite_strings(item, &replace);
    }
    // An id that holds the signature has changed with it, and its result must still match it.
    for part in &mut turn.parts {
        if let Part::Call(call) = part {
            call.id = call.id.as_deref().map(replace);
        }
    }
}

fn damaged_refused(probe: &DamagedSignature) -> Observation {
    let exchange = match probe {
        DamagedSignature::Sent(exchange) => exchange,
        DamagedSignature::NoneShown => {
            return Observation::skipped(Skip::NotApplicable, "the client is shown no signature");
        }
        DamagedSignature::ModelNeverActed => {
            return Observation::unproven("the model never acted").because(ids::YIELDS_ACTION);
        }
    };
    match exchange.failure() {
        Some(_) if is_refused(exchange) => Observation::held("it was refused"),
        Some(failure) => unclear(failure),
        // Not proof: a gateway may put the right one back from a store of its own.
        None => {
            let summary =
                "a damaged signature was accepted, so the gateway sends another in its place";
            Observation::deviated(summary).because(ids::SIGNATURE)
        }
    }
}
