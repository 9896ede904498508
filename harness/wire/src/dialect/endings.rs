//! The ways in which Gemini says that a reply did not end normally.

use crate::conversation::{ApiError, Ending};

const BLOCK_REASONS: [&str; 10] = [
    "SAFETY",
    "RECITATION",
    "LANGUAGE",
    "BLOCKLIST",
    "PROHIBITED_CONTENT",
    "SPII",
    "ESCALATION",
    "PUP_LIMITED_DISABLED",
    "MODEL_ARMOR",
    "IMAGE_SAFETY",
];
const BLOCK_CODES: [&str; 8] = [
    "safety",
    "jailbreak",
    "prohibited_content",
    "blocklist",
    "spii",
    "recitation",
    "content_blocked",
    "content_filter",
];
const BLOCK_PHRASES: [&str; 2] = ["blocked due to safety", "input blocked:"];
const BAD_GENERATION_CODES: [&str; 4] = [
    "malformed_function_call",
    "malformed_tool_call",
    "unexpected_tool_call",
    "too_many_tool_calls",
];

/// Gateways also pass these finish reasons on, in fields of their own.
pub fn of_finish_reason(reason: &str) -> Ending {
    match reason.to_uppercase().as_str() {
        "STOP" | "" => Ending::Normal,
        "MAX_TOKENS" => Ending::Truncated,
        reason if BLOCK_REASONS.contains(&reason) => Ending::Blocked,
        _ => Ending::Failed,
    }
}

/// Interactions reports a block or a bad generation as an error, where the other dialects have a
/// finish reason.
pub fn of_error(error: &ApiError) -> Option<Ending> {
    let code = error.code.as_str();
    if BLOCK_CODES.contains(&code) || error.mentions(&BLOCK_PHRASES) {
        return Some(Ending::Blocked);
    }
    BAD_GENERATION_CODES
        .contains(&code)
        .then_some(Ending::Failed)
}
