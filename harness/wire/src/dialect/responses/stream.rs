//! Reads a stream, which tells the reply three times: in deltas, in finished items, and whole in
//! its last event. Each client reads one of the three, so all must say the same.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use crate::dialect::codec::StreamShape;
use crate::json::{self, items, text};

const ENDINGS: [&str; 3] = [
    "response.completed",
    "response.incomplete",
    "response.failed",
];
const CREATED: &str = "response.created";
const ITEM_ADDED: &str = "response.output_item.added";
const ITEM_DONE: &str = "response.output_item.done";
const TEXT_DELTA: &str = "response.output_text.delta";
const ARGUMENTS_DELTA: &str = "response.function_call_arguments.delta";
const ARGUMENTS_DONE: &str = "response.function_call_arguments.done";

pub fn adds_to_reply(event: &Value) -> bool {
    [ITEM_DONE, TEXT_DELTA, ARGUMENTS_DELTA].contains(&text(&event["type"]))
}

pub fn ends_reply(event: &Value) -> bool {
    ENDINGS.contains(&text(&event["type"]))
}

pub fn assemble(events: &[Value], shape: &mut StreamShape) -> Value {
    let end = events.iter().find(|event| ends_reply(event));
    let mut body = json::object(&end.unwrap_or(&Value::Null)["response"]);
    let finished: Vec<Value> = of_type(events, ITEM_DONE)
        .map(|event| event["item"].clone())
        .collect();
    let output = body.entry("output").or_insert(json!([]));
    if json::is_empty(output) && !finished.is_empty() {
        shape.quirk("the final response has no output, so the SDKs' stream helpers return none");
        *output = finished.clone().into();
    }
    let output = items(output);

    if calls(&finished) != calls(output) {
        shape.defect(
            "the calls in `response.output_item.done` events are not those of the final response",
        );
    }
    let streamed_text = joined_deltas(events, TEXT_DELTA);
    if !streamed_text.is_empty() && streamed_text != whole_text(output) {
        shape.defect(
            "the text in `response.output_text.delta` events is not that of the final response",
        );
    }
    check_streamed_arguments(events, output, shape);
    check_announcements(events, shape);
    body.into()
}

fn check_streamed_arguments(events: &[Value], output: &[Value], shape: &mut StreamShape) {
    let mut joined: HashMap<(&str, Option<u64>), String> = HashMap::new();
    for event in of_type(events, ARGUMENTS_DELTA) {
        let call = (text(&event["item_id"]), json::whole(&event["output_index"]));
        joined
            .entry(call)
            .or_default()
            .push_str(text(&event["delta"]));
    }
    let whole = of_type(events, ARGUMENTS_DONE).map(|event| text(&event["arguments"]));
    let mut streamed = joined.values().map(String::as_str).chain(whole);

    let final_calls = calls(output).into_iter();
    let final_arguments: HashSet<Option<Value>> =
        final_calls.map(|(_, arguments)| arguments).collect();
    let is_final =
        |arguments: &str| final_arguments.contains(&serde_json::from_str(arguments).ok());
    if streamed.any(|arguments| !arguments.is_empty() && !is_final(arguments)) {
        shape.defect(
            "the arguments in `response.function_call_arguments` events are not those of the \
             final response",
        );
    }
}

/// The SDKs' stream helpers add each delta to an item that an earlier event announced.
fn check_announcements(events: &[Value], shape: &mut StreamShape) {
    if events.first().is_some_and(|first| first["type"] != CREATED) {
        shape
            .defect("the first event is not `response.created`, so the SDKs' stream helpers throw");
    }
    let mut announced: Vec<&str> = Vec::new();
    for event in events {
        let needed = match text(&event["type"]) {
            ITEM_ADDED => {
                announced.push(text(&event["item"]["type"]));
                continue;
            }
            TEXT_DELTA => "message",
            ARGUMENTS_DELTA => "function_call",
            _ => continue,
        };
        let index = json::whole(&event["output_index"]);
        let item = index.and_then(|index| announced.get(index as usize));
        if item != Some(&needed) {
            shape.defect(
                "a delta's `output_index` is not that of an item of its kind that was added, \
                 so the SDKs' stream helpers throw",
            );
            return;
        }
    }
}

fn of_type<'a>(events: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    events.iter().filter(move |event| event["type"] == kind)
}

fn joined_deltas(events: &[Value], kind: &str) -> String {
    of_type(events, kind)
        .map(|event| text(&event["delta"]))
        .collect()
}

/// Each call's name and arguments. Arguments that do not parse are reported by the decoder.
fn calls(output: &[Value]) -> Vec<(&Value, Option<Value>)> {
    let mut calls = Vec::new();
    for call in of_type(output, "function_call") {
        let arguments = serde_json::from_str(text(&call["arguments"])).ok();
        calls.push((&call["name"], arguments));
    }
    calls
}

fn whole_text(output: &[Value]) -> String {
    let blocks = of_type(output, "message").flat_map(|message| items(&message["content"]));
    blocks.map(|block| text(&block["text"])).collect()
}
