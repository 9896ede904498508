//! Compares the tellings of one reply. Another text or call is a defect, since clients would then
//! disagree about what the model said. Other labels on the same text and calls are a quirk.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::events::{
    ARGUMENTS_DELTA, ARGUMENTS_DONE, CREATED, IN_PROGRESS, PART_ADDED, PART_DONE, TEXT_DELTA,
    TEXT_DONE, identity, of_type,
};
use super::replay::StreamedItem;
use crate::dialect::codec::StreamShape;
use crate::json::{self, items, text};

/// Holds the deltas and the `finished` items against the final response's `output`.
pub fn check_output(
    events: &[Value],
    finished: &[Value],
    output: &[Value],
    shape: &mut StreamShape,
) {
    if calls(finished) != calls(output) {
        shape.defect(
            "the calls in `response.output_item.done` events are not those of the final response",
        );
    }
    let final_text = whole_text(output);
    let deltas = of_type(events, TEXT_DELTA);
    let streamed_text: String = deltas.map(|event| text(&event["delta"])).collect();
    if streamed_text.is_empty() && !final_text.is_empty() {
        shape.quirk("no `response.output_text.delta` brings the text, so some clients show none");
    } else if streamed_text != final_text {
        shape.defect(
            "the text in `response.output_text.delta` events is not that of the final response",
        );
    }
    if of_type(finished, "message").next().is_some() && whole_text(finished) != final_text {
        shape.defect(
            "the text in `response.output_item.done` events is not that of the final response",
        );
    }
    let final_items: HashMap<_, _> = output.iter().map(|item| (identity(item), item)).collect();
    let is_kept = |item: &Value| {
        let final_item = final_items.get(&identity(item));
        final_item.is_some_and(|final_item| labels(final_item) == labels(item))
    };
    if !finished.iter().all(is_kept) {
        shape.quirk(
            "an item in `response.output_item.done` has another id, role, signature or type of \
             content than in the final response",
        );
    }
}

/// Holds the events about one item against the item as it was finished.
pub fn check_item(item: &StreamedItem, shape: &mut StreamShape) {
    if item.built.is_null() {
        shape.quirk("an event's `output_index` is not that of an item that was added");
        return;
    }
    let Some(finished) = item.finished else {
        return;
    };
    if !json::is_empty(&item.built["name"]) && item.built["name"] != finished["name"] {
        shape.defect("a call is added under another name than it is done with");
    } else if item.built["name"] != finished["name"] {
        shape.quirk("a call is added without its name");
    }
    if !arguments_agree(item, finished) {
        shape.defect(
            "the arguments in `response.function_call_arguments` events are not those of the \
             call at their `output_index`",
        );
    }
    if !texts_agree(item, finished) {
        shape.defect(
            "the text in `response.output_text` or `response.content_part` events is not that of \
             the message at their `output_index`",
        );
    }
    if !parts_are_in_place(item, finished) {
        shape.quirk("a `response.content_part` event does not fit the part at its `content_index`");
    }
    let names_another = |event: &&Value| event["item_id"] != item.built["id"];
    if !item.built["id"].is_null() && item.pieces.iter().any(names_another) {
        shape.quirk("an event's `item_id` is not the id of the item at its `output_index`");
    }
    if !is_closed_once(item) {
        shape.quirk("deltas are not followed by one `.done` event, on which some clients act");
    }
}

/// Holds what the events say about the response itself against its `end`.
pub fn check_envelope(events: &[Value], end: &Value, shape: &mut StreamShape) {
    let response = &end["response"];
    let status = text(&response["status"]);
    if !status.is_empty() && end["type"] != format!("response.{status}") {
        shape.quirk("the final event's type and its response's `status` disagree");
    }
    let openings = of_type(events, CREATED).chain(of_type(events, IN_PROGRESS));
    let mut models = openings.filter_map(|event| json::filled(&event["response"]["model"]));
    if !json::is_empty(&response["model"]) && models.any(|model| response["model"] != model) {
        shape.quirk("the response's `model` changes within the stream");
    }
}

fn arguments_agree(item: &StreamedItem, finished: &Value) -> bool {
    let mut tellings = Vec::new();
    if has(item, ARGUMENTS_DELTA) {
        tellings.push(&item.built);
    }
    let pieces = item.pieces.iter();
    tellings.extend(pieces.filter(|event| event["type"] == ARGUMENTS_DONE));
    let expected = arguments(finished);
    tellings.iter().all(|told| arguments(told) == expected)
}

fn texts_agree(item: &StreamedItem, finished: &Value) -> bool {
    if finished["type"] != "message" {
        return true;
    }
    if has(item, TEXT_DELTA) && text_of(&item.built) != text_of(finished) {
        return false;
    }
    item.pieces.iter().all(|event| {
        let index = json::whole(&event["content_index"]).unwrap_or(0);
        let part = &finished["content"][index as usize];
        match text(&event["type"]) {
            TEXT_DONE => text(&event["text"]) == text(&part["text"]),
            PART_DONE => text(&event["part"]["text"]) == text(&part["text"]),
            _ => true,
        }
    })
}

fn parts_are_in_place(item: &StreamedItem, finished: &Value) -> bool {
    if finished["type"] != "message" {
        return true;
    }
    let mut added = 0;
    for event in &item.pieces {
        let index = json::whole(&event["content_index"]);
        if event["type"] == PART_ADDED {
            if index != Some(added) {
                return false;
            }
            added += 1;
        } else if event["type"] == PART_DONE {
            let part = index.and_then(|index| finished["content"].get(index as usize));
            if part.is_none_or(|part| part["type"] != event["part"]["type"]) {
                return false;
            }
        }
    }
    true
}

/// A call's arguments, and each text of a message, end with one event that holds the whole.
fn is_closed_once(item: &StreamedItem) -> bool {
    let mut is_open = HashMap::new();
    for event in &item.pieces {
        let (part, opens) = match text(&event["type"]) {
            ARGUMENTS_DELTA => (None, true),
            ARGUMENTS_DONE => (None, false),
            TEXT_DELTA => (json::whole(&event["content_index"]), true),
            TEXT_DONE => (json::whole(&event["content_index"]), false),
            _ => continue,
        };
        if is_open.insert(part, opens) == Some(false) {
            return false;
        }
    }
    !is_open.into_values().any(|is_open| is_open)
}

fn has(item: &StreamedItem, kind: &str) -> bool {
    item.pieces.iter().any(|event| event["type"] == kind)
}

/// What a client must send back with an item, besides its ids, text and arguments.
fn labels(item: &Value) -> Vec<&str> {
    if item["type"] != "message" {
        return vec![text(&item["encrypted_content"])];
    }
    let mut labels = vec![text(&item["role"])];
    for part in items(&item["content"]) {
        labels.push(text(&part["type"]));
    }
    labels
}

fn calls(output: &[Value]) -> Vec<(&str, &Value, Option<Value>)> {
    let mut calls = Vec::new();
    for call in of_type(output, "function_call") {
        calls.push((text(&call["call_id"]), &call["name"], arguments(call)));
    }
    calls
}

/// Arguments that do not parse are reported by the decoder.
fn arguments(holder: &Value) -> Option<Value> {
    match holder["arguments"].as_str()? {
        "" => Some(json!({})),
        arguments => serde_json::from_str(arguments).ok(),
    }
}

fn whole_text(output: &[Value]) -> String {
    of_type(output, "message").map(text_of).collect()
}

fn text_of(message: &Value) -> String {
    let parts = items(&message["content"]).iter();
    parts.map(|part| text(&part["text"])).collect()
}
