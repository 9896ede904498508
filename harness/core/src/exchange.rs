//! One request and all that came of it.

use std::sync::Arc;

use bytes::Bytes;
use serde_json::Value;
use url::Url;

use crate::dialect::{Dialect, StreamShape};
use crate::failure::{Failure, Refusal};
use crate::meaning::Difference;
use crate::reply::Reply;
use crate::route::{Mode, Route};
use crate::transport::Response;

#[derive(Clone, Debug)]
pub struct Exchange {
    /// What the probe calls this request.
    pub label: &'static str,
    pub route: Route,
    pub mode: Mode,
    /// Without the key.
    pub url: Url,
    pub credential: Credential,
    /// Empty for a GET.
    pub body: Bytes,
    pub response: Option<Response>,
    pub stream: Option<StreamShape>,
    /// The reply's JSON; a stream's is assembled into the unstreamed form.
    pub json: Value,
    pub reply: Result<Reply, Failure>,
    /// The response was an error that held a key.
    pub leaks_secret: bool,
    /// In a `through` run, what reached the upstream because of this request.
    pub arrivals: Vec<Arrival>,
    pub differences: Vec<Difference>,
    /// A trial or a deliberate mistake, which says nothing about the route that is graded.
    pub aside: bool,
}

#[derive(Clone, Debug, Default)]
pub enum Credential {
    #[default]
    Real,
    Wrong(String),
    Missing,
}

/// A request as the upstream received it, with its answer.
#[derive(Clone, Debug)]
pub struct Arrival {
    pub path: String,
    /// `None` unless it asked a model for a reply.
    pub dialect: Option<Dialect>,
    pub body: Bytes,
    pub status: u16,
    pub said: Value,
}

impl Arrival {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// The model that the upstream was asked for.
    pub fn model(&self) -> Option<String> {
        let in_path = self
            .path
            .rsplit_once("/models/")
            .and_then(|(_, method)| method.split(':').next());
        in_path
            .map(str::to_owned)
            .or_else(|| crate::json::filled(&self.json()["model"]))
    }
}

/// The far side of a gateway.
pub trait Upstream: Send + Sync {
    /// What has arrived since the last call. It also ends any script.
    fn take_arrivals(&self) -> Vec<Arrival>;
    /// Every credential that has arrived.
    fn credentials(&self) -> Vec<String>;
    /// Held around each request. With one in flight at a time, what arrives meanwhile belongs to it,
    /// whatever headers the gateway drops.
    fn turnstile(&self) -> Arc<tokio::sync::Mutex<()>>;
}

impl Exchange {
    pub fn failure(&self) -> Option<&Failure> {
        self.reply.as_ref().err()
    }

    pub fn refusal(&self) -> Option<&Refusal> {
        self.failure()?.refusal()
    }
}
