//! Lays what the client sent and heard beside what the upstream received and said.

use std::collections::HashSet;
use std::sync::Arc;

use loopproof_wire::conversation::{Conversation, Decoded, Issued, Reply, Request};
use loopproof_wire::dialect::ReadError;
use loopproof_wire::diff::{self, Class, Dialects, Difference, Direction, Topic};
use loopproof_wire::json::JsonPath;
use loopproof_wire::part::Part;
use serde_json::Value;

use crate::endpoint::Endpoint;
use crate::exchange::Arrival;
use crate::route::Route;

/// The far side of a gateway.
pub trait Upstream: Send + Sync {
    /// What has arrived since the last call. It also ends any script.
    fn take_arrivals(&self) -> Vec<Arrival>;
    /// Every credential that has arrived.
    fn credentials(&self) -> Vec<String>;
    /// Held around each request. With one in flight at a time, what arrives meanwhile belongs to
    /// it, whatever headers the gateway drops.
    fn lock(&self) -> Arc<tokio::sync::Mutex<()>>;
}

/// The client's side of a request for a model's reply.
pub struct Sent<'a> {
    pub endpoint: &'a Endpoint,
    pub route: &'a Route,
    pub conversation: &'a Conversation,
    pub path: &'a str,
    /// With the user's extra fields.
    pub body: &'a Value,
}

#[derive(Default)]
pub struct Paired {
    pub arrivals: Vec<Arrival>,
    pub differences: Vec<Difference>,
    /// The upstream's tokens, which the next request must bring back.
    pub issued: Option<Issued>,
}

pub fn pair(sent: &Sent, heard: Option<&Decoded<Reply>>, arrivals: Vec<Arrival>) -> Paired {
    let mut paired = Paired {
        arrivals: without_strangers(sent.conversation, arrivals),
        ..Paired::default()
    };
    let mut decoded = Vec::new();
    for arrival in &paired.arrivals {
        if let Some(arrived) = &arrival.request {
            decoded.push((arrival, arrived));
        }
    }
    // After retries of the gateway's own, the last arrival is the one that the client heard of.
    let Some(&(arrival, _)) = decoded.last() else {
        if heard.is_some() {
            paired.differences.push(never_arrived());
        }
        return paired;
    };
    // But each of them reached the upstream, and a gateway may change a request only to retry it.
    let mut differences = Vec::new();
    for (attempt, arrived) in decoded {
        let found = sent.differences_from(attempt, arrived);
        if !differences.ends_with(&found) {
            differences.extend(found);
        }
    }

    match (arrival.reply(), heard) {
        (Some(Ok(said)), Some(heard)) => {
            let dialects = sent.dialects(arrival);
            differences.extend(diff::diff_replies(&said, heard, dialects));
            paired.issued = Some(diff::issued_in(&said.value, dialects));
        }
        (Some(Err(ReadError::Refused(error))), _) if (400..=404).contains(&error.status) => {
            differences.push(rejected(&arrival.path, error.to_string()));
        }
        _ => {}
    }
    paired.differences = differences;
    paired
}

impl Sent<'_> {
    fn dialects(&self, arrival: &Arrival) -> Dialects {
        if arrival.dialect == Some(self.route.dialect) {
            Dialects::Same
        } else {
            Dialects::Different
        }
    }

    fn differences_from(&self, arrival: &Arrival, arrived: &Decoded<Request>) -> Vec<Difference> {
        let expected = self.as_it_should_arrive(arrived);
        let is_chained = self.route.mode().chained;
        let mut differences = diff::diff_requests(&expected, arrived, self.dialects(arrival));
        differences.extend(diff::diff_issued(self.conversation, is_chained, arrived));
        differences
    }

    /// The body that was really sent, decoded. But a gateway that keeps the state itself must
    /// turn a chained request into the whole history, and is then held to that.
    fn as_it_should_arrive(&self, arrived: &Decoded<Request>) -> Decoded<Request> {
        let dialect = self.route.dialect;
        let as_sent = dialect.decode_request(self.path, self.body);
        if as_sent.value.previous_id.is_none() || arrived.value.previous_id.is_some() {
            return as_sent;
        }
        let whole = self
            .endpoint
            .encode(&self.route.chained(false), self.conversation);
        let mut expanded = dialect.decode_request(self.path, &whole.body);
        // An unchained request asks not to be stored, which the client did not.
        expanded
            .leftovers
            .retain(|leftover| leftover.name != "store");
        expanded
    }
}

/// Health checks and late retries may arrive in the same moment. They share no words or images
/// with our request.
fn without_strangers(conversation: &Conversation, mut arrivals: Vec<Arrival>) -> Vec<Arrival> {
    if arrivals.len() < 2 {
        return arrivals;
    }
    let ours = contents(conversation);
    let is_related = |arrival: &Arrival| match &arrival.request {
        Some(request) => !contents(&request.value.conversation).is_disjoint(&ours),
        None => false,
    };
    if arrivals.iter().any(is_related) {
        arrivals.retain(is_related);
    }
    arrivals
}

fn contents(conversation: &Conversation) -> HashSet<&str> {
    let mut contents = HashSet::new();
    for part in conversation.parts() {
        contents.extend(part.images().iter().map(|image| &*image.base64));
        if let Part::Text(text) = part {
            contents.insert(text.trim());
        }
        if let Part::Result(result) = part {
            contents.extend(result.fields.values().filter_map(|value| value.as_str()));
        }
    }
    contents
}

fn never_arrived() -> Difference {
    Difference {
        topic: Topic::Prompt,
        direction: Direction::Request,
        class: Class::Lost,
        path: JsonPath::named("the whole body"),
        sent: "a request".into(),
        arrived: "nothing, yet the gateway answered, perhaps from a cache".into(),
    }
}

fn rejected(path: &str, refusal: String) -> Difference {
    Difference {
        topic: Topic::Rejection,
        direction: Direction::Request,
        class: Class::Rejected,
        path: JsonPath::named(path),
        sent: "a valid request".into(),
        arrived: refusal,
    }
}
