//! Gemini's Interactions API.

mod decode;
mod encode;
mod stream;

use serde_json::Value;

use super::capabilities::{Capabilities, Chaining};
use super::codec::{Codec, DecodeError, StreamShape, WireRequest};
use super::encoding::Encoding;
use crate::conversation::{Conversation, Decoded, Reply, Request};

const CAPABILITIES: Capabilities = Capabilities {
    name: "interactions",
    chaining: Some(Chaining {
        is_usual: true,
        id_prefix: "v1_",
    }),
    has_recorded_refusals: false,
    has_done_event: true,
    ..Capabilities::GEMINI
};

pub struct Interactions;

impl Codec for Interactions {
    fn capabilities(&self) -> &'static Capabilities {
        &CAPABILITIES
    }

    fn own_fields(&self) -> &'static str {
        include_str!("fields.json")
    }

    fn encode(&self, conversation: &Conversation, encoding: &Encoding) -> WireRequest {
        encode::request(conversation, encoding)
    }

    fn decode_request(&self, _path: &str, body: &Value) -> Decoded<Request> {
        decode::request(body)
    }

    fn decode_reply(&self, body: &Value) -> Result<Decoded<Reply>, DecodeError> {
        decode::reply(body)
    }

    fn adds_to_reply(&self, event: &Value) -> bool {
        stream::adds_to_reply(event)
    }

    fn ends_reply(&self, event: &Value) -> bool {
        stream::ends_reply(event)
    }

    fn assemble(&self, events: &[Value], shape: &mut StreamShape) -> Value {
        stream::assemble(events, shape)
    }
}
