//! Joins a stream's events, which build each step from deltas.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::json::{self, Object, text};

pub fn adds_to_reply(event: &Value) -> bool {
    matches!(text(&event["event_type"]), "step.start" | "step.delta")
}

pub fn ends_reply(event: &Value) -> bool {
    event["event_type"] == "interaction.completed"
}

pub fn assemble(events: &[Value]) -> Value {
    let mut body = Object::new();
    let mut steps: BTreeMap<u64, Object> = BTreeMap::new();
    for event in events {
        json::overlay(&mut body, &event["interaction"]);
        let index = json::whole(&event["index"]).unwrap_or(0);
        if event["event_type"] == "step.start" {
            steps.insert(index, json::object(&event["step"]));
        } else if event["event_type"] == "step.delta" {
            apply_delta(steps.entry(index).or_default(), &event["delta"]);
        }
    }
    for step in steps.values_mut() {
        parse_arguments(step);
    }
    if !steps.is_empty() || !body.contains_key("steps") {
        body.insert("steps".into(), steps.into_values().collect());
    }
    body.into()
}

fn apply_delta(step: &mut Object, delta: &Value) {
    match text(&delta["type"]) {
        "thought_summary" => add_block(step, "summary", &delta["content"]),
        "arguments_delta" => json::append(step, "arguments", text(&delta["arguments"])),
        "thought_signature" => json::append(step, "signature", text(&delta["signature"])),
        _ => add_block(step, "content", delta),
    }
}

fn add_block(step: &mut Object, key: &str, block: &Value) {
    let Value::Array(blocks) = step.entry(key).or_insert(json!([])) else {
        return;
    };
    if let Some(Value::Object(last)) = blocks.last_mut()
        && last.contains_key("text")
        && let Some(piece) = block["text"].as_str()
    {
        json::append(last, "text", piece);
    } else {
        blocks.push(block.clone());
    }
}

/// Arguments are streamed as text, and sent back as an object.
fn parse_arguments(step: &mut Object) {
    // Text that does not parse stays, and is reported when the reply is decoded.
    if let Some(arguments) = step.get_mut("arguments")
        && let Ok(parsed) = serde_json::from_str(text(arguments))
    {
        *arguments = parsed;
    }
}
