//! Applies the planted faults to each request and to its response.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

use super::edit::response;
use super::fault::Effect;
use super::passing::{Memory, Passing};
use super::planted::Planted;
use crate::http::{Incoming, Outgoing, json_bytes};
use crate::random::RngSource;
use crate::route::{Dialect, RequestTarget};

pub struct Layer {
    planted: Vec<Planted>,
    upstream_key: String,
    random: Arc<RngSource>,
    memory: Mutex<Memory>,
}

impl Layer {
    pub fn new(planted: Vec<Planted>, upstream_key: String, random: Arc<RngSource>) -> Self {
        Self {
            planted,
            upstream_key,
            random,
            memory: Mutex::default(),
        }
    }

    /// `next` sends a request to whatever stands behind the faults. A fault may cause it to be
    /// called twice, or not at all.
    pub async fn handle<F>(&self, request: Incoming, next: impl Fn(Incoming) -> F) -> Outgoing
    where
        F: Future<Output = Outgoing>,
    {
        if self.planted.is_empty() {
            return next(request).await;
        }
        let Some(target) = RequestTarget::of(&request) else {
            return next(request).await;
        };
        let effects = self.draw_effects(target.dialect);
        let mut passing = Passing {
            body: parse_object(&request.body),
            request,
            target,
            upstream_key: &self.upstream_key,
            memory: &self.memory,
        };

        for effect in &effects {
            if let Some(reply) = apply_to_request(effect, &mut passing) {
                return reply;
            }
        }
        if passing.body.is_object() {
            passing.request.body = json_bytes(&passing.body).into();
        }

        let mut reply = next(passing.request.clone()).await;
        for effect in effects {
            reply = match effect {
                Effect::Resend(wanted) if wanted(&reply) => next(passing.request.clone()).await,
                _ => apply_to_response(effect, &passing, reply),
            };
        }
        reply
    }

    /// The effects of the faults that strike this request.
    fn draw_effects(&self, dialect: Dialect) -> Vec<&'static Effect> {
        let mut rng = self.random.next_rng();
        let mut effects = Vec::new();
        for Planted { fault, rate } in &self.planted {
            if fault.dialects.contains(&dialect) && rng.f64() < *rate {
                effects.extend(fault.effects);
            }
        }
        effects
    }
}

/// Any other body reads as null. It goes on unchanged, for the upstream to refuse.
fn parse_object(body: &[u8]) -> Value {
    match serde_json::from_slice(body) {
        Ok(object @ Value::Object(_)) => object,
        _ => Value::Null,
    }
}

/// Returns a reply if the effect answers in the upstream's place.
fn apply_to_request(effect: &Effect, passing: &mut Passing) -> Option<Outgoing> {
    match effect {
        Effect::Request(change) => change(passing),
        Effect::RequestBody(change) => change(&mut passing.body),
        Effect::Intercept(answer) => return answer(passing),
        _ => {}
    }
    None
}

fn apply_to_response(effect: &Effect, passing: &Passing, reply: Outgoing) -> Outgoing {
    match effect {
        Effect::Reply(change) => response::each_payload(reply, *change),
        Effect::Event(change) if passing.is_streamed() => response::each_payload(reply, *change),
        Effect::Response(change) => change(passing, reply),
        _ => reply,
    }
}
