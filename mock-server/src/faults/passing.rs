//! What a fault can see and change while a request passes through the layer.

use std::collections::HashMap;

use parking_lot::Mutex;
use serde_json::Value;

use crate::dialects;
use crate::http::{Incoming, Outgoing};
use crate::refusal::Refusal;
use crate::route::{Operation, RequestTarget};

/// A request on its way through the layer.
pub struct Passing<'a> {
    /// Its body stays as it arrived until every fault has seen the request. Edit `body` instead.
    pub request: Incoming,
    pub target: RequestTarget,
    /// The request's body if it is a JSON object, and otherwise null.
    pub body: Value,
    /// The key that the upstream accepts.
    pub upstream_key: &'a str,
    pub memory: &'a Mutex<Memory>,
}

impl Passing<'_> {
    /// An error in the form of the request's dialect.
    pub fn refuse(&self, status: u16, message: &str) -> Outgoing {
        dialects::render_refusal(&self.target, &Refusal::new(status, message))
    }

    pub fn is_streamed(&self) -> bool {
        let in_path = matches!(
            self.target.operation,
            Operation::Generate { stream: true, .. }
        );
        in_path || self.body["stream"] == true
    }
}

/// What faults carry from one request to the next.
#[derive(Default)]
pub struct Memory {
    pub cached_replies: HashMap<String, Value>,
    pub has_quoted_key: bool,
    pub last_image: Option<Vec<u8>>,
    pub last_reply_id: Option<String>,
}
