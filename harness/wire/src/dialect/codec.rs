//! What each dialect's folder provides.

use serde_json::Value;

use super::capabilities::Capabilities;
use super::encoding::Encoding;
use crate::conversation::{Conversation, Decoded, Reply, Request};
use crate::part::BadArguments;

pub trait Codec {
    fn capabilities(&self) -> &'static Capabilities;
    /// The text of its `fields.json`.
    fn own_fields(&self) -> &'static str;
    fn encode(&self, conversation: &Conversation, encoding: &Encoding) -> WireRequest;
    fn decode_request(&self, path: &str, body: &Value) -> Decoded<Request>;
    fn decode_reply(&self, body: &Value) -> Result<Decoded<Reply>, DecodeError>;
    /// Whether `event` brings a piece of the reply's text or calls.
    fn adds_to_reply(&self, event: &Value) -> bool;
    /// Whether a client may take the reply as whole once it has `event`.
    fn ends_reply(&self, event: &Value) -> bool;
    /// The unstreamed reply that `events` add up to. One of them ends the reply.
    fn assemble(&self, events: &[Value], shape: &mut StreamShape) -> Value;
}

#[derive(Clone, Debug)]
pub struct WireRequest {
    /// Under the route's base.
    pub path: String,
    pub query: &'static [(&'static str, &'static str)],
    pub body: Value,
}

/// How a stream departs from what the official SDKs expect.
#[derive(Clone, Debug, Default)]
pub struct StreamShape {
    /// What makes an SDK throw or misread.
    pub defects: Vec<String>,
    /// What tolerant clients take in their stride.
    pub quirks: Vec<String>,
}

/// Why a body is not a reply of its dialect.
#[derive(Clone, Debug, thiserror::Error)]
pub enum DecodeError {
    #[error("it has {0}")]
    Shape(&'static str),
    #[error(transparent)]
    Arguments(#[from] BadArguments),
}

impl WireRequest {
    pub(super) fn new(path: &str, body: Value) -> Self {
        Self {
            path: path.to_owned(),
            query: &[],
            body,
        }
    }
}

impl StreamShape {
    pub(super) fn defect(&mut self, what: &str) {
        self.defects.push(what.to_owned());
    }

    pub(super) fn quirk(&mut self, what: &str) {
        self.quirks.push(what.to_owned());
    }
}
