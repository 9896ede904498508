//! An error that an endpoint reported, in any envelope.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde_json::Value;

use crate::json::{self, items, text};

/// The pattern for markup is quadratic on unclosed tags, and the start of a page says enough.
const PAGE_CHARS_READ: usize = 16_000;

static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?is)<(script|style).*?</(script|style)>|<[^>]*>").expect("the pattern is valid")
});

#[derive(Clone, Debug, Default)]
pub struct ApiError {
    /// 200 for an error inside a stream.
    pub status: u16,
    /// Google's `status`, or a string `code` or `type`.
    pub code: String,
    pub message: String,
    /// The body was JSON with a message in it.
    pub readable: bool,
    pub retry_after: Option<Duration>,
}

impl ApiError {
    /// Reads Google's envelope, in an array or not, or OpenAI's.
    pub fn from_json(status: u16, body: &Value) -> Option<Self> {
        let body = items(body).first().unwrap_or(body);
        let places = [&body["error"], &body["detail"]["error"], &body["detail"]];
        let error = places.into_iter().find(|place| !place.is_null());
        let error = error.unwrap_or(body);
        let message = error.as_str().or(error["message"].as_str())?;
        if message.trim().is_empty() {
            return None;
        }
        let code = ["status", "code", "type"]
            .iter()
            .find_map(|key| json::filled(&error[key]));
        let delay = items(&error["details"])
            .iter()
            .find_map(|detail| text(&detail["retryDelay"]).strip_suffix('s'));
        Some(Self {
            status,
            code: code.unwrap_or_default(),
            message: message.to_owned(),
            readable: true,
            retry_after: delay.and_then(parse_seconds),
        })
    }

    /// For a body that is in no known envelope, such as a proxy's page.
    pub fn unreadable(status: u16, body: &str) -> Self {
        Self {
            status,
            message: describe_body(body),
            ..Self::default()
        }
    }

    /// Whether the message holds any of `phrases`, which are in lower case.
    pub fn mentions(&self, phrases: &[&str]) -> bool {
        let message = self.message.to_lowercase();
        phrases.iter().any(|phrase| message.contains(phrase))
    }

    /// The status or, for an error inside a stream, the one that its code stands for.
    pub fn real_status(&self) -> u16 {
        if self.status != 200 {
            return self.status;
        }
        match self.code.as_str() {
            "RESOURCE_EXHAUSTED" | "rate_limit_exceeded" | "too_many_requests" | "429" => 429,
            "UNAVAILABLE" | "service_unavailable" | "503" => 503,
            "DEADLINE_EXCEEDED" | "deadline_exceeded" | "504" => 504,
            "INTERNAL" | "api_error" | "500" => 500,
            _ => self.status,
        }
    }

    /// Overload, a rate limit or a gateway's lost upstream: nothing about the request itself.
    pub fn is_transient(&self) -> bool {
        matches!(self.real_status(), 408 | 429 | 502..=504 | 520..=529) && !self.denies_access()
    }

    /// A 429 or 503 that means "not for this key", which no wait will change.
    fn denies_access(&self) -> bool {
        self.mentions(&[
            "limit: 0",
            "no available channel",
            "无可用渠道",
            "insufficient_quota",
        ])
    }
}

impl std::fmt::Display for ApiError {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.status {
            200 => write!(out, "an error under HTTP 200: {}", self.message),
            status => write!(out, "HTTP {status}: {}", self.message),
        }
    }
}

impl std::error::Error for ApiError {}

/// A delay such as `1.5`.
pub fn parse_seconds(text: &str) -> Option<Duration> {
    let seconds = text.trim().parse().ok()?;
    Duration::try_from_secs_f64(seconds).ok()
}

/// Says what a body that is not the expected JSON is instead.
pub fn describe_body(body: &str) -> String {
    let body = body.trim();
    if body.is_empty() {
        return "an empty body".into();
    }
    if !body.starts_with('<') {
        return body.to_owned();
    }
    let start: String = body.chars().take(PAGE_CHARS_READ).collect();
    let text = MARKUP.replace_all(&start, " ");
    let words: Vec<&str> = text.split_whitespace().collect();
    format!("an HTML page: {}", words.join(" "))
}
