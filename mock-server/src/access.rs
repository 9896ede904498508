//! Keys, checked as each host checks them.

use serde_json::json;

use crate::http::Incoming;
use crate::refusal::{Refusable, Refusal};
use crate::route::Host;

fn bearer(request: &Incoming) -> Option<&str> {
    let value = request.header("authorization")?;
    Some(value.strip_prefix("Bearer ").unwrap_or(value))
}

fn api_key(request: &Incoming) -> Option<&str> {
    request
        .header("x-goog-api-key")
        .or(request.parameter("key"))
}

/// Every credential in the request, wherever it is.
pub fn credentials(request: &Incoming) -> impl Iterator<Item = &str> {
    let headers = [
        "x-goog-api-key",
        "x-api-key",
        "api-key",
        "proxy-authorization",
    ]
    .map(|name| request.header(name));
    [
        bearer(request),
        request.parameter("key"),
        request.parameter("access_token"),
    ]
    .into_iter()
    .chain(headers)
    .flatten()
}

pub fn check(request: &Incoming, host: Host, is_valid: impl Fn(&str) -> bool) -> Refusable<()> {
    const NO_KEY: &str = "Method doesn't allow unregistered callers (callers without established identity). \
        Please use API Key or other form of API consumer identity to call this API.";
    const NOT_OAUTH: &str = "Request had invalid authentication credentials. Expected OAuth 2 access token, \
        login cookie or other valid authentication credential.";
    let given = match host {
        Host::Gemini => api_key(request),
        Host::Vertex => bearer(request).or(api_key(request)),
        Host::GoogleOpenAi | Host::Gateway => bearer(request),
    };
    let refusal = match (host, given) {
        (_, Some(key)) if is_valid(key) => return Ok(()),
        (Host::Gemini, Some(_)) => {
            Refusal::invalid("API key not valid. Please pass a valid API key.").detail(
                "ErrorInfo",
                json!({"reason": "API_KEY_INVALID", "domain": "googleapis.com"}),
            )
        }
        (Host::Gemini, None) if bearer(request).is_none() => Refusal::new(403, NO_KEY),
        (Host::Gemini | Host::Vertex, _) => Refusal::new(401, NOT_OAUTH),
        (Host::GoogleOpenAi, Some(_)) => Refusal::invalid("Please pass a valid API key"),
        (Host::GoogleOpenAi, None) => Refusal::invalid("Missing or invalid Authorization header."),
        (Host::Gateway, _) => {
            Refusal::new(401, "Missing or incorrect API key.").code("invalid_api_key")
        }
    };
    Err(refusal.at_front())
}
