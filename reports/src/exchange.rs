//! The record of one request and its reply, without secrets. Pictures are the names of their files.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Exchange {
    pub url: String,
    /// The body: JSON if it was, and else a string.
    pub request: Value,
    pub status: Option<u16>,
    /// The body as it came, which may be a stream.
    pub response: Option<String>,
    /// Why it gave no reply.
    pub failure: Option<String>,
    /// When both sides were seen, what reached the upstream because of this request.
    pub upstream: Vec<Arrival>,
}

/// A request as the upstream received it, with its answer.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Arrival {
    pub path: String,
    pub request: Value,
    pub status: u16,
    /// A streamed answer is given in its unstreamed form.
    pub response: Value,
}
