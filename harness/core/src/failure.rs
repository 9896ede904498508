//! The ways in which a request can end without a reply.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde_json::Value;

use crate::json::{items, text};

#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    #[error("cannot connect: {0}")]
    Unreachable(String),
    #[error("no whole reply within the deadline of {} s", .0.as_secs_f32())]
    Timeout(Duration),
    #[error("the connection broke: {0}")]
    Broken(String),
    #[error("the reply is larger than the limit of {0} MiB")]
    TooLarge(usize),
    #[error(
        "redirected to {0}; a key is never sent after a redirect, so use that URL if you trust it"
    )]
    Redirected(String),
    #[error("{0}")]
    Refused(Refusal),
    #[error("{0}")]
    BadReply(String),
    #[error("{0}")]
    BadStream(String),
    /// The harness did not send the request.
    #[error("not sent: {0}")]
    Withheld(String),
}

/// An error that the endpoint reported.
#[derive(Clone, Debug, Default)]
pub struct Refusal {
    /// 200 for an error inside a stream.
    pub status: u16,
    /// Google's `status`, or a string `code` or `type`.
    pub code: String,
    pub message: String,
    /// The body was JSON with a message in it.
    pub readable: bool,
    pub retry_after: Option<Duration>,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.status {
            200 => write!(out, "an error under HTTP 200: {}", self.message),
            status => write!(out, "HTTP {status}: {}", self.message),
        }
    }
}

impl Refusal {
    /// Reads an error body in any envelope: Google's, in an array or not, OpenAI's, an SSE event or a page.
    pub fn read(status: u16, body: &str) -> Self {
        let event = || {
            crate::sse::parse(body)
                .data
                .iter()
                .find_map(|data| serde_json::from_str(data).ok())
        };
        let parsed: Option<Value> = serde_json::from_str(body).ok().or_else(event);
        parsed
            .and_then(|json| Self::from_json(status, &json))
            .unwrap_or_else(|| Self {
                status,
                message: describe(body),
                ..Self::default()
            })
    }

    pub(crate) fn from_json(status: u16, body: &Value) -> Option<Self> {
        let body = items(body).first().unwrap_or(body);
        let error = [&body["error"], &body["detail"]["error"], &body["detail"]]
            .into_iter()
            .find(|error| !error.is_null())
            .unwrap_or(body);
        let message = error
            .as_str()
            .or(error["message"].as_str())
            .filter(|message| !message.trim().is_empty())?;
        let code = ["status", "code", "type"]
            .iter()
            .map(|key| text(&error[key]))
            .find(|code| !code.is_empty());
        let delay = items(&error["details"])
            .iter()
            .find_map(|detail| detail["retryDelay"].as_str()?.strip_suffix('s'));
        Some(Self {
            status,
            code: code.unwrap_or_default().into(),
            message: message.into(),
            readable: true,
            retry_after: delay.and_then(seconds),
        })
    }

    /// Whether the message holds any of `phrases`, which are in lower case.
    pub fn mentions(&self, phrases: &[&str]) -> bool {
        let message = self.message.to_lowercase();
        phrases.iter().any(|phrase| message.contains(phrase))
    }

    /// A 429 or 503 that means "not for this key", which no wait will change.
    pub fn denies_access(&self) -> bool {
        self.mentions(&[
            "limit: 0",
            "no available channel",
            "无可用渠道",
            "insufficient_quota",
        ])
    }

    /// The status or, for an error inside a stream, the one that its code stands for.
    pub fn real_status(&self) -> u16 {
        match (self.status, self.code.as_str()) {
            (200, "RESOURCE_EXHAUSTED" | "rate_limit_exceeded" | "too_many_requests" | "429") => {
                429
            }
            (200, "UNAVAILABLE" | "service_unavailable" | "503") => 503,
            (200, "DEADLINE_EXCEEDED" | "deadline_exceeded" | "504") => 504,
            (200, "INTERNAL" | "api_error" | "500") => 500,
            (status, _) => status,
        }
    }

    /// Overload, a rate limit or a gateway's lost upstream: nothing about the request itself.
    pub fn is_transient(&self) -> bool {
        matches!(self.real_status(), 408 | 429 | 502..=504 | 520..=529) && !self.denies_access()
    }
}

pub(crate) fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

/// Says what a body that is not the expected JSON is instead.
pub(crate) fn describe(body: &str) -> String {
    static MARKUP: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?is)<(script|style).*?</(script|style)>|<[^>]*>").ok());
    match (body.trim(), MARKUP.as_ref()) {
        ("", _) => "an empty body".into(),
        (page, Some(markup)) if page.starts_with('<') => {
            // The pattern is quadratic on unclosed tags, and the start of a page says enough.
            let start: String = page.chars().take(16_000).collect();
            format!(
                "an HTML page: {}",
                markup
                    .replace_all(&start, " ")
                    .split_whitespace()
                    .collect::<Vec<_>>()
                    .join(" ")
            )
        }
        (other, _) => other.into(),
    }
}

impl Failure {
    pub fn refusal(&self) -> Option<&Refusal> {
        if let Self::Refused(refusal) = self {
            Some(refusal)
        } else {
            None
        }
    }

    /// Whether it leaves open what the endpoint would have done with the request.
    pub fn shows_nothing(&self) -> bool {
        match self {
            Self::Unreachable(_)
            | Self::Timeout(_)
            | Self::Broken(_)
            | Self::Redirected(_)
            | Self::Withheld(_) => true,
            Self::Refused(refusal) => refusal.is_transient(),
            Self::TooLarge(_) | Self::BadReply(_) | Self::BadStream(_) => false,
        }
    }
}
