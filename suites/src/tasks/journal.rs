//! Reads the requests in the mock's journal, whatever their dialect.

use loopproof_core::meaning::{self, Fact, Topic};
use loopproof_mock_server::Entry;

/// What a request says. A body that is not JSON says nothing.
pub fn facts(entry: &Entry) -> Vec<Fact> {
    match serde_json::from_slice(&entry.body) {
        Ok(body) => meaning::of_request(&body, false),
        Err(_) => Vec::new(),
    }
}

/// The bytes of the last image in a request.
pub fn last_screenshot(entry: &Entry) -> Option<Vec<u8>> {
    facts(entry).into_iter().rev().find_map(|fact| fact.image)
}

/// Whether any result in a request has a `safety_acknowledgement` of `true`.
pub fn is_acknowledged(entry: &Entry) -> bool {
    facts(entry)
        .iter()
        .any(|fact| fact.topic == Topic::Acknowledgement && fact.value == true)
}
