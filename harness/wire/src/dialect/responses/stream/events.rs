//! The types of event, and what makes two tellings of an output item the same item.

use serde_json::Value;

use crate::json::text;

pub const CREATED: &str = "response.created";
pub const IN_PROGRESS: &str = "response.in_progress";
pub const COMPLETED: &str = "response.completed";
pub const ENDINGS: [&str; 3] = [COMPLETED, "response.incomplete", "response.failed"];
pub const ITEM_ADDED: &str = "response.output_item.added";
pub const ITEM_DONE: &str = "response.output_item.done";
pub const PART_ADDED: &str = "response.content_part.added";
pub const PART_DONE: &str = "response.content_part.done";
pub const TEXT_DELTA: &str = "response.output_text.delta";
pub const TEXT_DONE: &str = "response.output_text.done";
pub const ARGUMENTS_DELTA: &str = "response.function_call_arguments.delta";
pub const ARGUMENTS_DONE: &str = "response.function_call_arguments.done";

/// Serves for events and for items.
pub fn of_type<'a>(values: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    values.iter().filter(move |value| value["type"] == kind)
}

/// The SDKs know a call by its `call_id`, and any other item by its `id`.
pub fn identity(item: &Value) -> (&str, &str) {
    match text(&item["type"]) {
        kind @ "function_call" => (kind, text(&item["call_id"])),
        kind => (kind, text(&item["id"])),
    }
}
