//! Lays what the client sent and got beside what the upstream got and said.

use std::collections::HashSet;

use loopproof_reports::Direction::{self, Reply as Down, Request as Up};
use loopproof_reports::{Class, Finding};
use serde_json::Value;

use super::{Difference, Fact, Topic, differences, is_chained, of_reply, of_request};
use crate::conversation::{Conversation, Turn};
use crate::exchange::{Arrival, Exchange};
use crate::failure::{Failure, Refusal};
use crate::reply::{Ending, Reply};
use crate::route::Mode;

fn difference(
    topic: Topic,
    direction: Direction,
    class: Class,
    path: &str,
    sent: &str,
    arrived: &str,
) -> Difference {
    let finding = Finding {
        path: path.into(),
        sent: sent.into(),
        arrived: arrived.into(),
        direction: Some(direction),
        class: Some(class),
    };
    Difference { topic, finding }
}

/// Fills in the exchange's differences, from the conversation that it carried and what arrived upstream.
pub fn compare(exchange: &mut Exchange, conversation: &Conversation) {
    drop_strangers(exchange, conversation);
    let Some((arrival, far)) = exchange
        .arrivals
        .iter()
        .rev()
        .find_map(|arrival| Some((arrival.clone(), arrival.dialect?)))
    else {
        if exchange.reply.is_ok() {
            exchange.differences.push(difference(
                Topic::Prompt,
                Up,
                Class::Lost,
                "$",
                "a request",
                "nothing, yet the gateway answered",
            ));
        }
        return;
    };
    exchange.differences = in_request(exchange, conversation, &arrival);
    match (
        far.read(arrival.status, &arrival.said.to_string(), false)
            .reply,
        &mut exchange.reply,
    ) {
        (Ok(said), Ok(heard)) => {
            let within = far == exchange.route.dialect;
            let (mut sent, mut arrived) = (
                of_reply(&arrival.said, within),
                of_reply(&exchange.json, within),
            );
            // A gateway may keep the signature to itself, as long as it puts it back.
            let issued = take_signatures(&mut sent)
                .pop()
                .filter(|_| !said.calls.is_empty());
            take_signatures(&mut arrived);
            heard.turn.issued_signature = issued.and_then(|fact| crate::json::filled(&fact.value));
            // Of a blocked or malformed reply, the dialects have only the ending in common.
            if said.ending == Ending::Normal {
                sent.extend(usage_facts(&said));
                arrived.extend(usage_facts(heard));
                exchange
                    .differences
                    .extend(differences(Down, sent, arrived));
            }
            if (said.ending == Ending::Normal) != (heard.ending == Ending::Normal) {
                exchange.differences.push(difference(
                    Topic::Ending,
                    Down,
                    Class::Rewritten,
                    "finish reason",
                    &said.reason,
                    &heard.reason,
                ));
            }
        }
        (
            Err(Failure::Refused(
                refusal @ Refusal {
                    status: 400..=404, ..
                },
            )),
            _,
        ) => {
            exchange.differences.push(difference(
                Topic::Rejection,
                Up,
                Class::Rejected,
                &arrival.path,
                "a valid request",
                &refusal.to_string(),
            ));
        }
        _ => {}
    }
}

fn take_signatures(facts: &mut Vec<Fact>) -> Vec<Fact> {
    facts
        .extract_if(.., |fact| fact.topic == Topic::Signature)
        .collect()
}

/// Health checks and late retries may arrive in the same moment. They share no words or images with our request.
fn drop_strangers(exchange: &mut Exchange, conversation: &Conversation) {
    if exchange.arrivals.len() < 2 {
        return;
    }
    let marks = |body: &Value| -> HashSet<String> {
        let telling = |fact: &Fact| {
            matches!(
                fact.topic,
                Topic::Prompt | Topic::Image | Topic::ResultImage | Topic::ResultField
            )
        };
        of_request(body, false)
            .into_iter()
            .filter(telling)
            .map(|fact| fact.value.to_string())
            .collect()
    };
    let ours = marks(&exchange.route.dialect.encode(
        conversation,
        &exchange.route,
        Mode::default(),
    ));
    let related: Vec<Arrival> = exchange
        .arrivals
        .iter()
        .filter(|arrival| !marks(&arrival.json()).is_disjoint(&ours))
        .cloned()
        .collect();
    if !related.is_empty() {
        exchange.arrivals = related;
    }
}

fn in_request(
    exchange: &Exchange,
    conversation: &Conversation,
    arrival: &Arrival,
) -> Vec<Difference> {
    let (route, body) = (&exchange.route, arrival.json());
    let within = arrival.dialect == Some(route.dialect);
    // A gateway that keeps the state itself must send the whole history on.
    let mode = Mode {
        chained: exchange.mode.chained && is_chained(&body),
        ..exchange.mode
    };
    let mut sent = of_request(&route.dialect.encode(conversation, route, mode), within);
    let mut arrived = of_request(&body, within);
    if mode != exchange.mode {
        sent.retain(|fact| fact.key != "store");
    }
    let (replayed, signatures) = (take_signatures(&mut sent), take_signatures(&mut arrived));
    let mut found = differences(Up, sent, arrived);
    if found
        .iter()
        .any(|difference| difference.topic == Topic::Tool)
    {
        // A tool's settings come and go with it.
        found.retain(|difference| !difference.topic.is_setting());
    }

    let issued = conversation
        .unsent(mode.chained)
        .1
        .iter()
        .filter_map(|turn| match turn {
            Turn::Model(turn) => turn.issued_signature.as_deref().map(Value::from),
            _ => None,
        });
    let issued: Vec<Value> = issued.collect();
    let mut foreign = signatures.iter().filter(|fact| {
        !issued.contains(&fact.value) && !replayed.iter().any(|ours| ours.value == fact.value)
    });
    for missing in issued
        .iter()
        .filter(|issued| !signatures.iter().any(|fact| fact.value == **issued))
    {
        found.push(match foreign.next() {
            Some(other) => difference(
                Topic::Signature,
                Up,
                Class::Rewritten,
                &other.path,
                &missing.to_string(),
                &other.value.to_string(),
            ),
            None => difference(
                Topic::Signature,
                Up,
                Class::Lost,
                "thought signature",
                &missing.to_string(),
                "absent",
            ),
        });
    }
    found.extend(foreign.map(|extra| {
        difference(
            Topic::Other,
            Up,
            Class::Added,
            &extra.path,
            "absent",
            &extra.value.to_string(),
        )
    }));
    found
}

/// Dialects disagree on whether output includes thinking, but not on these two.
fn usage_facts(reply: &Reply) -> impl Iterator<Item = Fact> {
    let counts = reply
        .usage
        .into_iter()
        .flat_map(|usage| [("input tokens", usage.input), ("total tokens", usage.total)]);
    counts.map(|(name, count)| Fact {
        topic: Topic::Usage,
        key: name.into(),
        path: format!("usage: {name}"),
        value: count.into(),
        image: None,
    })
}
