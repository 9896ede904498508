//! Errors, in the envelope of each API.

use serde_json::{Value, json};

use crate::http::Outgoing;
use crate::route::{Dialect, Host, RequestTarget};

#[derive(Clone, Debug)]
pub struct Refusal {
    pub status: u16,
    pub message: String,
    /// The string code of Interactions and the OpenAI style, where the status does not imply it.
    code: Option<&'static str>,
    details: Vec<Value>,
    /// Raised by Google's front end, before the API sees the request.
    at_front: bool,
    retry_after: Option<u64>,
}

pub type Refusable<T> = Result<T, Refusal>;

impl Refusal {
    pub fn new(status: u16, message: impl Into<String>) -> Self {
        Self {
            status,
            message: message.into(),
            code: None,
            details: Vec::new(),
            at_front: status == 429,
            retry_after: None,
        }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(400, message)
    }

    pub fn code(self, code: &'static str) -> Self {
        Self {
            code: Some(code),
            ..self
        }
    }

    pub fn at_front(self) -> Self {
        Self {
            at_front: true,
            ..self
        }
    }

    pub fn detail(mut self, kind: &str, mut detail: Value) -> Self {
        detail["@type"] = format!("type.googleapis.com/google.rpc.{kind}").into();
        self.details.push(detail);
        self
    }

    pub fn retry_after(self, seconds: u64) -> Self {
        Self {
            retry_after: Some(seconds),
            ..self
        }
        .detail("RetryInfo", json!({"retryDelay": format!("{seconds}s")}))
    }

    pub fn render(&self, route: &RequestTarget) -> Outgoing {
        let (status_name, usual_code) = match self.status {
            400 | 413 => ("INVALID_ARGUMENT", "invalid_request"),
            401 => ("UNAUTHENTICATED", "authentication"),
            403 => ("PERMISSION_DENIED", "permission_denied"),
            404 => ("NOT_FOUND", "not_found"),
            429 => ("RESOURCE_EXHAUSTED", "rate_limit_exceeded"),
            503 => ("UNAVAILABLE", "service_unavailable"),
            504 => ("DEADLINE_EXCEEDED", "deadline_exceeded"),
            _ => ("INTERNAL", "api_error"),
        };
        let code = self.code.unwrap_or(usual_code);
        let mut google =
            json!({"error": {"code": self.status, "message": self.message, "status": status_name}});
        if !self.details.is_empty() {
            google["error"]["details"] = self.details.clone().into();
        }
        let body = match (route.host, route.dialect) {
            (Host::Gateway, _) => {
                let kind = if self.status < 500 {
                    "invalid_request_error"
                } else {
                    "server_error"
                };
                json!({"error": {"message": self.message, "type": kind, "param": null, "code": code}})
            }
            (_, Dialect::GenerateContent) => google,
            (_, Dialect::Interactions) if !self.at_front => {
                json!({"error": {"message": self.message, "code": code}})
            }
            _ => json!([google]),
        };
        let mut reply = Outgoing::json(self.status, body);
        reply.headers.extend(
            self.retry_after
                .map(|seconds| ("retry-after", seconds.to_string())),
        );
        reply
    }
}
