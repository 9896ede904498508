//! Joins a stream's events, which build each step from deltas.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::dialect::codec::StreamShape;
use crate::json::{self, Object, text};

pub fn adds_to_reply(event: &Value) -> bool {
    matches!(text(&event["event_type"]), "step.start" | "step.delta")
}

pub fn ends_reply(event: &Value) -> bool {
    event["event_type"] == "interaction.completed"
}

pub fn assemble(events: &[Value], shape: &mut StreamShape) -> Value {
    if events.iter().any(|event| event.get("event_type").is_none()) {
        shape.defect("an event has no `event_type`, so the Python SDK takes it for an error");
    }
    check_steps(events, shape);
    check_opening(events, shape);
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

/// The SDKs hand on each event as it is. Their callers collect a step's deltas from its start, and
/// act on it at its stop.
fn check_steps(events: &[Value], shape: &mut StreamShape) {
    let mut steps: BTreeMap<Option<u64>, Vec<&str>> = BTreeMap::new();
    for event in events.iter().take_while(|event| !ends_reply(event)) {
        let kind = text(&event["event_type"]);
        if matches!(kind, "step.start" | "step.delta" | "step.stop") {
            let index = json::whole(&event["index"]);
            steps.entry(index).or_default().push(kind);
        }
    }
    let is_whole = |kinds: &Vec<&str>| match kinds.as_slice() {
        ["step.start", deltas @ .., "step.stop"] => deltas.iter().all(|kind| *kind == "step.delta"),
        _ => false,
    };
    if !steps.values().all(is_whole) {
        shape.quirk(
            "a step is not one `step.start`, its deltas and one `step.stop`, \
             so clients that act on those miss it or take it twice",
        );
    }
}

/// A client may take the id that it chains to from any event that has one.
fn check_opening(events: &[Value], shape: &mut StreamShape) {
    let find = |kind: &str| {
        let event = events.iter().find(|event| event["event_type"] == kind);
        &event.unwrap_or(&Value::Null)["interaction"]
    };
    let created = find("interaction.created");
    let completed = find("interaction.completed");
    if !created.is_object() {
        shape.quirk("no `interaction.created` event announces the interaction");
        return;
    }
    let id = text(&completed["id"]);
    let mut mentions = events.iter().map(|event| text(&event["interaction_id"]));
    if text(&created["id"]) != id || mentions.any(|other| !other.is_empty() && other != id) {
        shape.quirk("the events disagree about the interaction's `id`");
    }
    if let Some(first) = json::filled(&created["model"])
        && let Some(last) = json::filled(&completed["model"])
        && first != last
    {
        shape.quirk("the interaction's `model` changes within the stream");
    }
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
