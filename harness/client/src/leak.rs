//! Looks for a key in a response, whatever its status.

use loopproof_wire::conversation::{Decoded, Reply};
use reqwest::header::HeaderMap;

use crate::failure::Failure;
use crate::http::HttpResponse;
use crate::secret::{Redactor, holds_key_shape};

/// The text that holds a key. `sent_headers` are the user's own, which a gateway may echo.
pub fn find(
    response: Option<&HttpResponse>,
    reply: &Result<Decoded<Reply>, Failure>,
    sent_headers: &HeaderMap,
    redactor: &Redactor,
) -> Option<String> {
    let holds_key = |text: &str| redactor.holds_known_secret(text) || holds_key_shape(text);
    if let Err(Failure::Redirected(location)) = reply
        && holds_key(location)
    {
        return Some(format!("location: {location}"));
    }
    let response = response?;
    for (name, value) in &response.headers {
        let text = String::from_utf8_lossy(value.as_bytes());
        if sent_headers.get(name) != Some(value) && holds_key(&text) {
            return Some(format!("{name}: {text}"));
        }
    }
    let Ok(decoded) = reply else {
        return holds_key(&response.body).then(|| response.body.clone());
    };
    // A signature, or text that the model read on a page, may look like a key by chance. So in a
    // reply, keys that we do not know are looked for only in the fields that no decoder took.
    for leftover in &decoded.leftovers {
        if leftover.value.as_str().is_some_and(holds_key) {
            return Some(format!("{}: {}", leftover.path, leftover.value));
        }
    }
    redactor
        .holds_known_secret(&response.body)
        .then(|| response.body.clone())
}
