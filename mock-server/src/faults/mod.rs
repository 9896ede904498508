//! Faults and harmless variations, planted in a layer in front of the correct mock. Each changes one thing.

mod conversation;
mod edit;
mod entry;
mod harmless;
mod replies;
mod requests;
mod streams;

use std::collections::HashMap;
use std::str::FromStr;

use parking_lot::Mutex;
use serde_json::Value;

use crate::http::{Incoming, Outgoing};
use crate::refusal::Refusal;
use crate::route::{Dialect, Operation, RequestTarget};
use crate::server::Stack;

const ALL: &[Dialect] = &[
    Dialect::Interactions,
    Dialect::GenerateContent,
    Dialect::Chat,
    Dialect::Responses,
];
const NATIVE: &[Dialect] = &[Dialect::Interactions, Dialect::GenerateContent];
const OPENAI: &[Dialect] = &[Dialect::Chat, Dialect::Responses];
const STORING: &[Dialect] = &[Dialect::Interactions, Dialect::Responses];
const INTERACTIONS: &[Dialect] = &[Dialect::Interactions];
const GENERATE: &[Dialect] = &[Dialect::GenerateContent];
const CHAT: &[Dialect] = &[Dialect::Chat];
const GENERATE_AND_CHAT: &[Dialect] = &[Dialect::GenerateContent, Dialect::Chat];

#[derive(Debug)]
pub struct Fault {
    pub name: &'static str,
    /// The dialects on which it has an effect.
    pub dialects: &'static [Dialect],
    pub about: &'static str,
    effects: &'static [Effect],
}

#[derive(Debug)]
enum Effect {
    /// Changes the request.
    Request(fn(&mut Passing)),
    /// Answers in the upstream's place.
    Answer(fn(&Passing) -> Option<Outgoing>),
    /// Changes a successful reply, or each event of a stream.
    Reply(fn(&mut Value)),
    /// Changes each event of a stream, and leaves plain replies alone.
    Event(fn(&mut Value)),
    /// Changes the response as a whole.
    Response(fn(&Passing, Outgoing) -> Outgoing),
    /// Decides to send the request once more.
    Resend(fn(&Outgoing) -> bool),
}

const fn fault(
    name: &'static str,
    dialects: &'static [Dialect],
    about: &'static str,
    effects: &'static [Effect],
) -> Fault {
    Fault {
        name,
        dialects,
        about,
        effects,
    }
}

/// Everything that a harness should catch.
pub fn faults() -> impl Iterator<Item = &'static Fault> {
    [
        entry::FAULTS,
        requests::FAULTS,
        conversation::FAULTS,
        replies::FAULTS,
        streams::FAULTS,
    ]
    .into_iter()
    .flatten()
}

/// What working endpoints do, and a harness must let pass.
pub fn variations() -> impl Iterator<Item = &'static Fault> {
    harmless::VARIATIONS.iter()
}

/// A fault and the share of requests that it strikes: `NAME` or `NAME=0.3`.
#[derive(Clone, Copy, Debug)]
pub struct Planted {
    pub fault: &'static Fault,
    pub rate: f64,
}

/// Why a text is not a [`Planted`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParsePlantedError {
    #[error("there is no fault named `{0}`")]
    UnknownFault(String),
    #[error("the rate must be between 0 and 1")]
    BadRate,
}

impl FromStr for Planted {
    type Err = ParsePlantedError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, rate) = text.split_once('=').unwrap_or((text, "1"));
        let mut known = faults().chain(variations());
        let Some(fault) = known.find(|fault| fault.name == name) else {
            return Err(ParsePlantedError::UnknownFault(name.into()));
        };
        match rate.parse() {
            Ok(rate) if (0.0..=1.0).contains(&rate) => Ok(Self { fault, rate }),
            _ => Err(ParsePlantedError::BadRate),
        }
    }
}

/// A request on its way through the layer.
struct Passing<'a> {
    request: Incoming,
    route: RequestTarget,
    body: Value,
    /// The key that the upstream accepts.
    key: &'a str,
    memory: &'a Mutex<HashMap<String, Value>>,
}

impl Passing<'_> {
    fn refuse(&self, status: u16, message: &str) -> Option<Outgoing> {
        Some(Refusal::new(status, message).render(&self.route))
    }

    fn is_streamed(&self) -> bool {
        self.body["stream"] == true
            || matches!(
                self.route.operation,
                Operation::Generate { stream: true, .. }
            )
    }

    fn remember(&self, key: String, value: Value) -> Option<Value> {
        const MOST_REMEMBERED: usize = 64;
        let mut memory = self.memory.lock();
        if memory.len() == MOST_REMEMBERED {
            memory.clear();
        }
        memory.insert(key, value)
    }
}

pub(crate) struct Layer {
    planted: Vec<Planted>,
    memory: Mutex<HashMap<String, Value>>,
}

impl Layer {
    pub fn new(planted: Vec<Planted>) -> Self {
        Self {
            planted,
            memory: Mutex::default(),
        }
    }

    pub async fn handle(&self, stack: &Stack, request: Incoming) -> Outgoing {
        let Some(route) = RequestTarget::of(&request).filter(|_| !self.planted.is_empty()) else {
            return stack.upstream(request).await;
        };
        let mut rng = stack.service.rng();
        let striking = self.planted.iter().filter(|planted| {
            planted.fault.dialects.contains(&route.dialect) && rng.f64() < planted.rate
        });
        let effects: Vec<&Effect> = striking.flat_map(|planted| planted.fault.effects).collect();
        let body = serde_json::from_slice(&request.body)
            .ok()
            .filter(Value::is_object)
            .unwrap_or_default();
        let mut passing = Passing {
            request,
            route,
            body,
            key: &stack.service.config.key,
            memory: &self.memory,
        };

        for effect in &effects {
            match effect {
                Effect::Request(change) => change(&mut passing),
                Effect::Answer(answer) => {
                    if let Some(reply) = answer(&passing) {
                        return reply;
                    }
                }
                _ => {}
            }
        }
        if passing.body.is_object() {
            passing.request.body = serde_json::to_vec(&passing.body).unwrap_or_default().into();
        }
        let mut reply = stack.upstream(passing.request.clone()).await;
        for effect in effects {
            reply = match effect {
                Effect::Resend(wanted) if wanted(&reply) => {
                    stack.upstream(passing.request.clone()).await
                }
                Effect::Reply(change) => edit::each_payload(reply, *change),
                Effect::Event(change) if passing.is_streamed() => {
                    edit::each_payload(reply, *change)
                }
                Effect::Response(change) => change(&passing, reply),
                _ => reply,
            };
        }
        reply
    }
}
