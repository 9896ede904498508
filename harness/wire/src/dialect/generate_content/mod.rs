//! Gemini's `generateContent`.

mod decode;
mod encode;
mod stream;

use serde_json::Value;

use super::capabilities::{Capabilities, Thinking};
use super::codec::{Codec, DecodeError, StreamShape, WireRequest};
use super::encoding::Encoding;
use crate::conversation::{Conversation, Decoded, Reply, Request};

const CAPABILITIES: Capabilities = Capabilities {
    name: "generate-content",
    thinking: Some(Thinking {
        budget: "generationConfig.thinkingConfig.thinkingBudget",
        level: "generationConfig.thinkingConfig.thinkingLevel",
    }),
    // The last is Vertex's express mode.
    base_paths: &["/v1beta", "/v1", "/v1/publishers/google"],
    has_two_key_cases: true,
    has_array_streams: true,
    ..Capabilities::GEMINI
};

pub struct GenerateContent;

impl Codec for GenerateContent {
    fn capabilities(&self) -> &'static Capabilities {
        &CAPABILITIES
    }

    fn own_fields(&self) -> &'static str {
        include_str!("fields.json")
    }

    fn encode(&self, conversation: &Conversation, encoding: &Encoding) -> WireRequest {
        encode::request(conversation, encoding)
    }

    fn decode_request(&self, path: &str, body: &Value) -> Decoded<Request> {
        decode::request(path, body)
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
