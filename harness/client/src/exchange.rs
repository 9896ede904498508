//! One HTTP attempt and all that came of it.

use std::sync::Arc;

use bytes::Bytes;
use loopproof_wire::conversation::{ApiError, Conversation, Decoded, Reply, Request};
use loopproof_wire::dialect::{Dialect, ReadError, StreamShape};
use loopproof_wire::diff::{Difference, Topic};
use url::Url;

use crate::endpoint::Endpoint;
use crate::failure::Failure;
use crate::http::HttpResponse;
use crate::leak::Leak;
use crate::route::Route;
use crate::secret::Key;

/// It is handed out in an `Arc`, so nobody can edit it. A retry is another exchange.
#[derive(Debug)]
pub struct Exchange {
    pub purpose: Purpose,
    pub endpoint: Arc<Endpoint>,
    pub route: Route,
    /// Without the key.
    pub url: Url,
    pub credential: Credential,
    /// `None` for a GET.
    pub conversation: Option<Arc<Conversation>>,
    /// The bytes that were sent. Empty for a GET.
    pub body: Bytes,
    pub response: Option<HttpResponse>,
    pub stream: Option<StreamShape>,
    /// For a GET that succeeded, an empty reply.
    pub reply: Result<Reply, Failure>,
    pub leak: Option<Leak>,
    /// When both sides are seen, what reached the upstream because of this request.
    pub arrivals: Vec<Arrival>,
    pub differences: Vec<Difference>,
}

/// Why a request is sent. Invariants are judged on every exchange, whatever its purpose.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Purpose {
    /// A valid request on the route that is graded.
    #[default]
    Graded,
    /// A valid request on a route that is only tried. It is graded if that route is chosen.
    Trial,
    /// A valid request with content that may set off a fault. Its probe searches for what did.
    Varied,
    /// A request that is wrong on purpose.
    Provoked,
    /// A valid request that the upstream was told to fail.
    UpstreamFails,
}

#[derive(Clone, Debug, Default)]
pub enum Credential {
    #[default]
    Real,
    Wrong(Key),
    Missing,
}

/// A request as the upstream received it, with its answer.
#[derive(Clone, Debug)]
pub struct Arrival {
    pub path: String,
    pub body: Bytes,
    pub status: u16,
    /// The answer's body. A streamed one is given in its unstreamed form.
    pub said: String,
    /// `None` unless it asked a model for a reply.
    pub dialect: Option<Dialect>,
    pub request: Option<Decoded<Request>>,
}

impl Credential {
    /// Whether an extra header is left out, since the user may have given the key in it once more.
    pub fn leaves_out(&self, header: &str) -> bool {
        const KEY_HEADERS: [&str; 4] = ["authorization", "x-goog-api-key", "x-api-key", "api-key"];
        !matches!(self, Self::Real) && KEY_HEADERS.contains(&header.to_lowercase().as_str())
    }
}

impl Exchange {
    /// Whether the request that reached the upstream meant something else than the one sent.
    pub fn was_damaged_on_the_way(&self) -> bool {
        self.differences.iter().any(|difference| {
            difference.came_before_the_reply()
                && difference.topic != Topic::Rejection
                && difference.is_serious()
        })
    }

    pub fn ok(&self) -> Option<&Reply> {
        self.reply.as_ref().ok()
    }

    pub fn failure(&self) -> Option<&Failure> {
        self.reply.as_ref().err()
    }

    pub fn refusal(&self) -> Option<&ApiError> {
        self.failure()?.refusal()
    }

    /// Whether it was refused with a message that holds any of `phrases`, which are in lower case.
    pub fn refusal_mentions(&self, phrases: &[&str]) -> bool {
        self.refusal().is_some_and(|error| error.mentions(phrases))
    }

    pub fn reached_upstream(&self) -> bool {
        !self.arrivals.is_empty()
    }
}

impl Arrival {
    pub fn new(
        dialect: Option<Dialect>,
        path: String,
        body: Bytes,
        status: u16,
        said: String,
    ) -> Self {
        let request = dialect.map(|dialect| {
            // A body that is not JSON decodes to nothing, so all that was sent shows as lost.
            let json = serde_json::from_slice(&body).unwrap_or_default();
            dialect.decode_request(&path, &json)
        });
        Self {
            path,
            body,
            status,
            said,
            dialect,
            request,
        }
    }

    /// The model that the upstream was asked for.
    pub fn model(&self) -> Option<&str> {
        self.request.as_ref()?.value.model.as_deref()
    }

    /// What the upstream answered, if it was asked for a model's reply.
    pub fn reply(&self) -> Option<Result<Decoded<Reply>, ReadError>> {
        Some(self.dialect?.read_plain(self.status, &self.said).reply)
    }
}
