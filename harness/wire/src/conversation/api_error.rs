//! An error that an endpoint reported, in any envelope.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde_json::Value;

use crate::json::{self, items, text};
use crate::services::{Service, any_says};

/// The pattern for markup is quadratic on unclosed tags, and the start of a page says enough.
const PAGE_CHARS_READ: usize = 16_000;

static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?is)<(script|style).*?</(script|style)>|<[^>]*>").expect("the pattern is valid")
});

static DELAY_IN_WORDS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i)(?:retry|try again)\D{1,12}(\d+(?:\.\d+)?) ?(ms|milli|m\b|min|s\b|sec)";
    Regex::new(pattern).expect("the pattern is valid")
});

#[derive(Clone, Debug, Default)]
pub struct ApiError {
    /// 200 for an error inside a stream.
    pub status: u16,
    /// Google's `status`, or a string `code` or `type`, or else a numeric `code`.
    pub code: String,
    pub message: String,
    /// The body was JSON with a message in it.
    pub readable: bool,
    /// From `RetryInfo` or `Retry-After`.
    pub retry_after: Option<Duration>,
    /// The ids of the quotas that were exceeded.
    pub quotas: Vec<String>,
}

impl ApiError {
    /// Reads the envelope of Google, of OpenAI or of a hosted gateway.
    pub fn from_json(status: u16, body: &Value) -> Option<Self> {
        let body = first_or_whole(body);
        let places = [
            &body["error"],
            &body["errors"],
            &body["detail"]["error"],
            &body["detail"],
        ];
        let error = places.into_iter().find(|place| !json::is_empty(place));
        let error = first_or_whole(error.unwrap_or(body));
        let message = error.as_str().or(error["message"].as_str())?;
        if message.trim().is_empty() {
            return None;
        }
        let code = ["status", "code", "type"]
            .iter()
            .find_map(|key| json::filled(&error[key]));
        let numeric_code = error["code"].as_u64().map(|code| code.to_string());
        let details = items(&error["details"]);
        let delay = details
            .iter()
            .find_map(|detail| text(&detail["retryDelay"]).strip_suffix('s'));
        let violations = details
            .iter()
            .flat_map(|detail| items(&detail["violations"]));
        let found = Self {
            status,
            code: code.or(numeric_code).unwrap_or_default(),
            message: message.to_owned(),
            readable: true,
            retry_after: delay.and_then(parse_seconds),
            quotas: violations
                .filter_map(|it| json::filled(&it["quotaId"]))
                .collect(),
        };
        Some(found.with_providers_words(text(&error["metadata"]["raw"])))
    }

    /// OpenRouter's own message says only that the provider refused. `raw` is the provider's body.
    fn with_providers_words(mut self, raw: &str) -> Self {
        if raw.trim().is_empty() {
            return self;
        }
        let json = serde_json::from_str(raw).ok();
        let inner = json.and_then(|json| Self::from_json(self.status, &json));
        let inner = inner.unwrap_or_else(|| Self::unreadable(self.status, raw));
        self.message = format!("{}: {}", self.message, inner.message);
        self.retry_after = inner.retry_after;
        self.quotas = inner.quotas;
        self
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
            "RESOURCE_EXHAUSTED" | "rate_limit_exceeded" | "too_many_requests" => 429,
            "UNAVAILABLE" | "service_unavailable" => 503,
            "DEADLINE_EXCEEDED" | "deadline_exceeded" => 504,
            "INTERNAL" | "api_error" => 500,
            other => match other.parse() {
                Ok(status @ 400..=599) => status,
                _ => self.status,
            },
        }
    }

    /// Overload, a rate limit or a gateway's lost upstream: nothing about the request itself.
    pub fn is_transient(&self) -> bool {
        let is_outage = matches!(self.real_status(), 408 | 502..=504 | 520..=529);
        self.is_rate_limit() || (is_outage && !self.says(|service| &service.lasting))
    }

    /// A refusal that is known to come now and then of a request that works the next time.
    pub fn may_pass(&self) -> bool {
        self.says(|service| &service.passing)
    }

    /// A limit that waiting overcomes. A 402 with a delay is OpenRouter's budget for a short time.
    pub fn is_rate_limit(&self) -> bool {
        matches!(self.real_status(), 402 | 429)
            && !self.is_out_of_credit()
            && !self.says(|service| &service.lasting)
    }

    /// The key's account is empty, has no quota for the model, or has used up its day.
    pub fn is_out_of_credit(&self) -> bool {
        match self.real_status() {
            402 => self.retry_after.is_none(),
            403 => self.says(|service| &service.no_credit),
            429 => self.says(|service| &service.no_credit) || self.is_daily_limit(),
            _ => false,
        }
    }

    /// Whether a gateway says in so many words that it does not serve this dialect.
    pub fn says_not_offered(&self) -> bool {
        self.says(|service| &service.not_offered)
    }

    /// The delay that the message asks for, as in "Please retry in 58.2s."
    pub fn delay_in_words(&self) -> Option<Duration> {
        let found = DELAY_IN_WORDS.captures(&self.message)?;
        let number = parse_seconds(&found[1])?;
        match found[2].to_lowercase().as_str() {
            "ms" | "milli" => Some(number / 1000),
            "m" | "min" => number.checked_mul(60),
            _ => Some(number),
        }
    }

    /// A wait that ends after the stated one. A delay in whole seconds may be rounded down.
    pub fn safe_delay(&self) -> Option<Duration> {
        let stated = self.retry_after.max(self.delay_in_words())?;
        let rounding = Duration::from_secs((stated.subsec_nanos() == 0).into());
        Some(stated.saturating_add(rounding))
    }

    fn is_daily_limit(&self) -> bool {
        let is_daily = |text: &str| any_says(text, |service| &service.daily_limit);
        // A message that lists all of a plan's limits does not say which one was met.
        let message_is_clear = !self.mentions(&["minute"]);
        self.quotas.iter().any(|id| is_daily(id)) || (message_is_clear && is_daily(&self.message))
    }

    fn says(&self, phrases: fn(&Service) -> &[String]) -> bool {
        any_says(&self.message, phrases) || any_says(&self.code, phrases)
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

/// Some services put an error, or a whole body, in a list of one.
fn first_or_whole(value: &Value) -> &Value {
    items(value).first().unwrap_or(value)
}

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
