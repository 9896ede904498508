//! Reads the requests in the mock's journal, whatever their dialect.

use loopproof_mock_server::Entry;
use loopproof_wire::conversation::{Reply, Request};
use loopproof_wire::part::Part;
use loopproof_wire::tool::gemini::ACKNOWLEDGEMENT;

use crate::endpoint::upstream::arrival;

/// Empty unless the entry asked a model for a reply.
pub fn request(entry: &Entry) -> Request {
    match arrival(entry).request {
        Some(decoded) => decoded.value,
        None => Request::default(),
    }
}

/// `None` if the mock refused the request.
pub fn reply(entry: &Entry) -> Option<Reply> {
    let decoded = arrival(entry).reply()?.ok()?;
    Some(decoded.value)
}

/// The bytes of the last image in a request.
pub fn last_screenshot(entry: &Entry) -> Option<Vec<u8>> {
    let conversation = request(entry).conversation;
    let last = conversation.parts().flat_map(Part::images).next_back()?;
    last.bytes()
}

/// Whether any result in a request has an acknowledgement that says yes.
pub fn is_acknowledged(entry: &Entry) -> bool {
    let conversation = request(entry).conversation;
    let results = conversation.parts().filter_map(Part::as_result);
    let mut answers = results.filter_map(|result| result.fields.get(ACKNOWLEDGEMENT));
    // Google's own agent sends it as a string.
    answers.any(|answer| *answer == true || *answer == "true")
}
