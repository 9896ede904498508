//! Follows the tokens that the upstream issues: signatures, call ids and the ids of stored turns.
//!
//! A gateway may hold one, show the client another and put the first back. So these are compared
//! with what the upstream issued, and not with what the client sent.

use std::collections::HashSet;

use super::changes::{Changes, Spot};
use super::difference::{Class, Difference, Direction, Topic};
use super::sides::Dialects;
use crate::conversation::{Conversation, Decoded, Issued, Place, Reply, Request, Turn};
use crate::json::JsonPath;
use crate::part::{Signature, split_id};

/// The tokens in a reply of the upstream.
pub fn issued_in(reply: &Reply, dialects: Dialects) -> Issued {
    // Not every dialect has a place for the signature of a turn without calls.
    let has_a_place = reply.has_calls() || dialects == Dialects::Same;
    let signature = reply.turn.signatures().next().filter(|_| has_a_place);
    Issued {
        id: reply.turn.id.clone(),
        signature: signature.cloned(),
        call_ids: reply.calls().filter_map(|call| call.id.clone()).collect(),
    }
}

/// `conversation` is the client's whole conversation, and `chained` says how it was sent.
pub fn diff_issued(
    conversation: &Conversation,
    chained: bool,
    arrived: &Decoded<Request>,
) -> Vec<Difference> {
    let arrived_chained = arrived.value.previous_id.is_some();
    let (previous, turns) = conversation.split_for_chaining(chained && arrived_chained);
    let mut changes = Changes::new(Direction::Request);
    compare_signatures(&mut changes, turns, arrived);
    compare_chain(&mut changes, previous, arrived);
    find_stray_results(&mut changes, previous, arrived);
    let mut differences = changes.finish();
    if turns.iter().all(|turn| turn.signatures().next().is_none()) {
        // The client was shown none, so it had none to send back.
        for difference in &mut differences {
            if difference.topic == Topic::Signature && difference.class == Class::Lost {
                difference.direction = Direction::Reply;
            }
        }
    }
    differences
}

fn compare_signatures(changes: &mut Changes, turns: &[Turn], arrived: &Decoded<Request>) {
    let mut issued = Vec::new();
    let mut replayed = HashSet::new();
    for turn in turns {
        if let Some(Issued {
            signature: Some(signature),
            ..
        }) = &turn.issued
        {
            // Google insists only on the signature of a turn with calls.
            let is_required = turn.calls().next().is_some();
            let topic = if is_required {
                Topic::Signature
            } else {
                Topic::Other
            };
            issued.push((signature.canonical(), topic));
        }
        replayed.extend(turn.signatures().map(Signature::canonical));
    }
    let mut returned = Vec::new();
    let mut foreign = Vec::new();
    for (path, signature) in distinct_signatures(arrived) {
        if issued.iter().any(|(known, _)| *known == signature) {
            returned.push(Spot::new(path, signature));
        } else if !replayed.contains(&signature) {
            foreign.push(Spot::new(path, signature));
        }
    }

    let mut foreign = foreign.into_iter();
    let mut next_in_order = 0;
    for (signature, topic) in issued {
        let place = returned.iter().position(|spot| spot.value == signature);
        let ours = Spot::new(JsonPath::named("thought signature"), signature);
        match place {
            None => changes.compare(topic, Some(ours), foreign.next()),
            Some(place) if place < next_in_order => {
                changes.moved(topic, ours, returned[place].clone())
            }
            Some(place) => next_in_order = place + 1,
        }
    }
    // Gateways put a placeholder on calls that have no signature of their own.
    for extra in foreign {
        changes.compare(Topic::Other, None, Some(extra));
    }
}

/// A gateway may carry one signature in several fields.
fn distinct_signatures(request: &Decoded<Request>) -> Vec<(JsonPath, String)> {
    let mut seen = HashSet::new();
    let mut signatures = Vec::new();
    for (number, part) in request.value.conversation.parts().enumerate() {
        if let Some(signature) = part.as_signature()
            && seen.insert(signature.canonical())
        {
            signatures.push((request.paths.of(Place::Part(number)), signature.canonical()));
        }
    }
    signatures
}

fn compare_chain(changes: &mut Changes, previous: Option<&Turn>, arrived: &Decoded<Request>) {
    // A request that arrives unchained is judged by its history.
    let Some(arrived_id) = &arrived.value.previous_id else {
        return;
    };
    let wanted_id = previous.and_then(|turn| match &turn.issued {
        Some(issued) => issued.id.as_deref(),
        None => turn.id.as_deref(),
    });
    let path = arrived.paths.of(Place::PreviousId);
    let wanted = Spot::unless_null(path.clone(), wanted_id);
    changes.compare(
        Topic::Chain,
        wanted,
        Some(Spot::new(path, arrived_id.as_str())),
    );
}

/// A result's id must be that of a call in the turn before it, wherever calls have ids.
fn find_stray_results(changes: &mut Changes, previous: Option<&Turn>, arrived: &Decoded<Request>) {
    let mut call_ids: Vec<&str> = Vec::new();
    if let Some(Turn {
        issued: Some(issued),
        ..
    }) = previous
    {
        call_ids.extend(issued.call_ids.iter().map(String::as_str));
    }
    let mut is_answered = false;
    for (number, part) in arrived.value.conversation.parts().enumerate() {
        if let Some(call) = part.as_call() {
            if is_answered {
                call_ids.clear();
                is_answered = false;
            }
            if let Some(id) = &call.id {
                call_ids.push(split_id(id).0);
            }
        } else if let Some(result) = part.as_result() {
            is_answered = true;
            if let Some(id) = &result.call_id
                && !call_ids.is_empty()
                && !call_ids.contains(&split_id(id).0)
            {
                let path = arrived.paths.of(Place::Part(number)).key("id");
                let wanted = Spot::new(path.clone(), format!("one of {}", call_ids.join(", ")));
                changes.compare(
                    Topic::StrayResult,
                    Some(wanted),
                    Some(Spot::new(path, id.as_str())),
                );
            }
        }
    }
}
