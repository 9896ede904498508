//! Finds a request's key, and checks it as each host does.

use serde_json::json;

use crate::http::Incoming;
use crate::refusal::{Refusable, Refusal};
use crate::route::Host;

const KEY_PARAMETERS: [&str; 2] = ["key", "access_token"];
const KEY_HEADERS: [&str; 4] = [
    "x-goog-api-key",
    "x-api-key",
    "api-key",
    "proxy-authorization",
];

const NO_KEY: &str = "Method doesn't allow unregistered callers (callers without established \
    identity). Please use API Key or other form of API consumer identity to call this API.";
const NOT_OAUTH: &str = "Request had invalid authentication credentials. Expected OAuth 2 access \
    token, login cookie or other valid authentication credential.";

/// Every credential in the request, including those in places where no host looks.
pub fn credentials(request: &Incoming) -> Vec<&str> {
    let mut found = Vec::new();
    if let Some(token) = bearer_token(request) {
        found.push(token);
    }
    for name in KEY_PARAMETERS {
        if let Some(key) = request.parameter(name) {
            found.push(key);
        }
    }
    for name in KEY_HEADERS {
        if let Some(key) = request.header(name) {
            found.push(key);
        }
    }
    found
}

/// Refuses a request that has no valid key where `host` looks for one.
pub fn check(request: &Incoming, host: Host, is_valid: impl Fn(&str) -> bool) -> Refusable<()> {
    let key = match host {
        Host::Gemini => api_key(request),
        Host::Vertex => bearer_token(request).or(api_key(request)),
        Host::GoogleOpenAi | Host::Gateway => bearer_token(request),
    };
    let refusal = match key {
        Some(key) if is_valid(key) => return Ok(()),
        Some(_) => wrong_key(host),
        None => missing_key(request, host),
    };
    Err(refusal.at_front_end())
}

fn bearer_token(request: &Incoming) -> Option<&str> {
    let value = request.header("authorization")?;
    Some(value.strip_prefix("Bearer ").unwrap_or(value))
}

fn api_key(request: &Incoming) -> Option<&str> {
    let in_header = request.header("x-goog-api-key");
    in_header.or(request.parameter("key"))
}

fn wrong_key(host: Host) -> Refusal {
    match host {
        Host::Gemini => {
            let reason = json!({"reason": "API_KEY_INVALID", "domain": "googleapis.com"});
            Refusal::invalid("API key not valid. Please pass a valid API key.")
                .with_detail("ErrorInfo", reason)
        }
        Host::Vertex => Refusal::new(401, NOT_OAUTH),
        Host::GoogleOpenAi => Refusal::invalid("Please pass a valid API key"),
        Host::Gateway => gateway_refusal(),
    }
}

fn missing_key(request: &Incoming, host: Host) -> Refusal {
    match host {
        Host::Gemini if bearer_token(request).is_none() => Refusal::new(403, NO_KEY),
        // Gemini takes a bearer token for an OAuth token, even if it is a valid API key.
        Host::Gemini | Host::Vertex => Refusal::new(401, NOT_OAUTH),
        Host::GoogleOpenAi => Refusal::invalid("Missing or invalid Authorization header."),
        Host::Gateway => gateway_refusal(),
    }
}

fn gateway_refusal() -> Refusal {
    Refusal::new(401, "Missing or incorrect API key.").with_code("invalid_api_key")
}
