//! Reads a stream, which tells the reply three times: in deltas, in finished items, and whole in
//! its last event. Each client reads one of the three, so all must say the same.

use serde_json::{Value, json};

use crate::dialect::codec::StreamShape;
use crate::json::{self, items, text};

const ENDINGS: [&str; 3] = [
    "response.completed",
    "response.incomplete",
    "response.failed",
];
const ITEM_DONE: &str = "response.output_item.done";
const TEXT_DELTA: &str = "response.output_text.delta";
const ARGUMENTS_DELTA: &str = "response.function_call_arguments.delta";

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
    if json::is_empty(output) {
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
    body.into()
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
