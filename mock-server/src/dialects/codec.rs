//! Everything that the service needs to know about a dialect.

use serde_json::Value;

use crate::catalogue;
use crate::conversation::{Answer, Ask};
use crate::delivery::Delivery;
use crate::http::{Incoming, Outgoing};
use crate::refusal::{Refusable, Refusal};
use crate::route::{Host, RequestTarget};
use crate::rules::DialectRules;

pub trait Codec: Sync {
    /// Reads a request's body, which is a JSON object.
    fn parse(&self, body: Value, target: &RequestTarget) -> Refusable<Ask>;

    /// The body of a plain reply. A dialect may report some endings as errors.
    fn render(&self, ask: &Ask, answer: &Answer) -> Refusable<Value>;

    /// The streamed form of a `reply` that [`Codec::render`] made.
    fn stream(&self, reply: &Value, request: &Incoming, delivery: &Delivery) -> Outgoing;

    /// Whether a client may take a streamed reply as whole once it has this event.
    fn is_final_event(&self, event: &Value) -> bool;

    fn error_body(&self, refusal: &Refusal, host: Host) -> Value;

    /// Whether a delay is also given in a header, and not only in an error's body.
    fn sends_retry_after(&self, _: &Refusal) -> bool {
        true
    }

    /// By default, those of generateContent, into which a gateway translates.
    fn rules(&self) -> DialectRules {
        DialectRules {
            counts_results: true,
            explains_missing_signature: true,
            detection_needs_png: false,
        }
    }

    /// Whether a result can name its call only by id.
    fn needs_call_ids(&self) -> bool {
        true
    }

    /// The refusal for an id under which no conversation is stored.
    fn not_stored(&self) -> Refusal {
        Refusal::new(404, "Requested entity was not found.")
    }

    /// Used only if `route.rs` gives the dialect a listing.
    fn list_models(&self, request: &Incoming) -> Refusable<Value> {
        catalogue::google_listing(request)
    }
}
