//! The fields of a body that the model of a conversation has no place for.

use serde_json::Value;

use super::path::JsonPath;

/// One value that no decoder took. It is compared like any other.
#[derive(Clone, Debug, PartialEq)]
pub struct Leftover {
    /// Its keys in snake case, without list positions. Two sides are matched by it.
    pub name: String,
    pub path: JsonPath,
    pub value: Value,
    pub kind: LeftoverKind,
}

/// What a decoder knows about a field that it leaves. A field that it says nothing about is
/// `Unknown` and is judged strictly, so forgetting one cannot hide a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeftoverKind {
    Unknown,
    /// Something that the model is given or held to, such as a file or a schema for its reply.
    Content,
    /// A content filter's setting.
    Safety,
    /// It changes the model's style, speed or cost, and not what the model is told.
    Tuning,
    /// An id, a time, a count or a setting that other dialects lack. It is compared only within its dialect.
    Bookkeeping,
}

/// Whether neither order nor a repeat means anything in the list with this name.
pub(super) fn is_a_set(name: &str) -> bool {
    const SETS: [&str; 5] = [
        "stop_sequences",
        "safety_settings",
        "response_modalities",
        "allowed_function_names",
        "allowed_tools.tools",
    ];
    SETS.iter().any(|set| name.ends_with(set))
}
