//! An error that the mock answers with, before a dialect has given it its form.

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Refusal {
    pub status: u16,
    pub message: String,
    /// Whether Google's front end raises it, before the API sees the request.
    pub is_from_front_end: bool,
    /// In seconds.
    pub retry_after: Option<u64>,
    /// Set where the status does not imply the code.
    code: Option<&'static str>,
    details: Vec<Value>,
}

pub type Refusable<T> = Result<T, Refusal>;

impl Refusal {
    pub fn new(status: u16, message: impl Into<String>) -> Self {
        Self {
            status,
            message: message.into(),
            is_from_front_end: false,
            retry_after: None,
            code: None,
            details: Vec::new(),
        }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(400, message)
    }

    pub fn with_code(mut self, code: &'static str) -> Self {
        self.code = Some(code);
        self
    }

    pub fn at_front_end(mut self) -> Self {
        self.is_from_front_end = true;
        self
    }

    /// Adds `detail`, an object, as a `google.rpc` message of the type `kind`.
    pub fn with_detail(mut self, kind: &str, mut detail: Value) -> Self {
        detail["@type"] = format!("type.googleapis.com/google.rpc.{kind}").into();
        self.details.push(detail);
        self
    }

    pub fn with_retry_after(mut self, seconds: u64) -> Self {
        self.retry_after = Some(seconds);
        self.with_detail("RetryInfo", json!({"retryDelay": format!("{seconds}s")}))
    }

    /// The code in words, which Interactions and the OpenAI-style dialects give.
    pub fn code(&self) -> &'static str {
        self.code.unwrap_or(match self.status {
            400 | 413 => "invalid_request",
            401 => "authentication",
            403 => "permission_denied",
            404 => "not_found",
            429 => "rate_limit_exceeded",
            503 => "service_unavailable",
            504 => "deadline_exceeded",
            _ => "api_error",
        })
    }

    /// The error in the form that Google's APIs share.
    pub fn google_body(&self) -> Value {
        let mut error = json!({
            "code": self.status,
            "message": self.message,
            "status": self.google_status(),
        });
        if !self.details.is_empty() {
            error["details"] = self.details.clone().into();
        }
        json!({"error": error})
    }

    fn google_status(&self) -> &'static str {
        match self.status {
            400 | 413 => "INVALID_ARGUMENT",
            401 => "UNAUTHENTICATED",
            403 => "PERMISSION_DENIED",
            404 => "NOT_FOUND",
            429 => "RESOURCE_EXHAUSTED",
            503 => "UNAVAILABLE",
            504 => "DEADLINE_EXCEEDED",
            _ => "INTERNAL",
        }
    }
}
