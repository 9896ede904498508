//! Looks for a key in a response, whatever its status.

use loopproof_wire::conversation::{Decoded, Reply};
use reqwest::header::HeaderMap;

use crate::failure::Failure;
use crate::http::HttpResponse;
use crate::secret::{Redactor, Sighting};

/// A text of a response that holds a key.
#[derive(Clone, Debug)]
pub struct Leak {
    pub text: String,
    /// Otherwise the key is an ordinary word, which may be there by chance.
    pub is_sure: bool,
}

/// The surest leak. `sent_headers` are the user's own, which a gateway may echo.
pub fn find(
    response: Option<&HttpResponse>,
    reply: &Result<Decoded<Reply>, Failure>,
    sent_headers: &HeaderMap,
    redactor: &Redactor,
) -> Option<Leak> {
    let mut leaks = Vec::new();
    let mut look_at = |text: &str, least: Sighting| {
        let sighting = redactor.sighting_in(text.as_bytes());
        if sighting >= Some(least) {
            leaks.push(Leak {
                text: text.to_owned(),
                is_sure: sighting > Some(Sighting::Word),
            });
        }
    };
    if let Err(Failure::Redirected(location)) = reply {
        look_at(&format!("location: {location}"), Sighting::Word);
    }
    if let Some(response) = response {
        for (name, value) in &response.headers {
            if sent_headers.get(name) != Some(value) {
                let text = String::from_utf8_lossy(value.as_bytes());
                look_at(&format!("{name}: {text}"), Sighting::KeyShape);
            }
        }
        // A signature, or text that the model read on a page, may look like a key by chance. So in
        // a reply, keys that we do not know count only in the fields that no decoder took.
        match reply {
            Ok(decoded) => {
                for leftover in &decoded.leftovers {
                    let text = format!("{}: {}", leftover.path, leftover.value);
                    look_at(&text, Sighting::KeyShape);
                }
                look_at(&response.body, Sighting::Key);
            }
            Err(_) => look_at(&response.body, Sighting::Word),
        }
    }
    leaks.into_iter().min_by_key(|leak| !leak.is_sure)
}
