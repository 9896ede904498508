//! Joins a stream's deltas into one message.

use serde_json::{Value, json};

use crate::dialect::codec::StreamShape;
use crate::json::{self, Object, items};

/// How far back a fragment is matched. It keeps assembly linear in the length of the stream.
const OPEN_CALLS: usize = 64;
/// The fields whose text comes in pieces. Any other string replaces the one before it.
const STREAMED_TEXT: [&str; 5] = [
    "content",
    "arguments",
    "reasoning_content",
    "reasoning",
    "refusal",
];

pub fn adds_to_reply(event: &Value) -> bool {
    let delta = &event["choices"][0]["delta"];
    !json::is_empty(&delta["content"]) || !json::is_empty(&delta["tool_calls"])
}

pub fn ends_reply(event: &Value) -> bool {
    !json::text(&event["choices"][0]["finish_reason"]).is_empty()
}

pub fn assemble(events: &[Value], shape: &mut StreamShape) -> Value {
    let mut body = Object::new();
    let mut choice = Object::new();
    let mut message = Object::new();
    let mut calls: Vec<Object> = Vec::new();
    for event in events {
        json::overlay(&mut body, event);
    }
    for piece in choices(events) {
        json::overlay(&mut choice, piece);
        for fragment in items(&piece["delta"]["tool_calls"]) {
            add_fragment(&mut calls, fragment);
        }
        let mut delta = json::object(&piece["delta"]);
        delta.shift_remove("tool_calls");
        merge(&mut message, delta);
    }
    if !calls.is_empty() {
        remove_indexes(&mut calls, shape);
        let lacks_type = |call: &Object| call.get("type").is_none_or(json::is_empty);
        if calls.iter().any(lacks_type) {
            shape.quirk("a streamed call has no `type`, so SDKs send it back without one");
        }
        if choice.get("finish_reason") == Some(&json!("stop")) {
            shape.quirk(
                "a streamed call finishes with `stop`, not `tool_calls`; \
                 Google's own endpoint does this too",
            );
        }
        message.insert("tool_calls".into(), calls.into());
    }
    if !message.contains_key("role") {
        shape.quirk("no delta gives the role, so SDKs build a message that cannot be sent back");
        message.insert("role".into(), "assistant".into());
    }
    check_chunks(events, shape);
    choice.shift_remove("delta");
    choice.insert("message".into(), message.into());
    body.insert("choices".into(), json!([choice]));
    body.into()
}

/// The SDKs merge every choice of a chunk, and not only the first.
fn choices(events: &[Value]) -> impl Iterator<Item = &Value> {
    events.iter().flat_map(|event| items(&event["choices"]))
}

fn check_chunks(events: &[Value], shape: &mut StreamShape) {
    let indexes = || choices(events).map(|choice| json::whole(&choice["index"]));
    if indexes().flatten().any(|index| index != 0) {
        shape.defect("a delta's choice has an `index` other than 0, so SDKs split the reply");
    }
    if indexes().any(|index| index.is_none()) {
        shape.defect("a delta's choice has no `index`, so the SDKs' stream helpers throw");
    }
    let is_needed = |event: &&Value| adds_to_reply(event) || ends_reply(event);
    let mut needed = events.iter().filter(is_needed);
    if needed.any(|event| event["object"] != "chat.completion.chunk") {
        shape.defect(
            "a chunk's `object` is not `chat.completion.chunk`, \
             so the Python SDK's stream helper skips it",
        );
    }
}

/// An index belongs to the stream and not to the call, so it is judged and then removed.
fn remove_indexes(calls: &mut [Object], shape: &mut StreamShape) {
    let mut indexes = Vec::new();
    for call in calls.iter_mut() {
        let index = call.shift_remove("index");
        indexes.push(index.as_ref().and_then(json::whole));
    }
    indexes.sort();
    indexes.dedup();
    if indexes.contains(&None) {
        shape.quirk(
            "streamed calls have no `index`, on which strict SDKs fail; \
             Google's own endpoint does this too",
        );
    } else if indexes.len() < calls.len() {
        shape.defect("parallel calls share one `index`, so SDKs join their arguments");
    } else if indexes.last() != Some(&Some(calls.len() as u64 - 1)) {
        shape.defect("the calls' `index` does not count from 0, so the SDKs' stream helpers throw");
    }
}

fn add_fragment(calls: &mut Vec<Object>, fragment: &Value) {
    let mut open_calls = calls.iter_mut().rev().take(OPEN_CALLS);
    match open_calls.find(|call| continues(fragment, call)) {
        Some(call) => merge(call, json::object(fragment)),
        None => calls.push(json::object(fragment)),
    }
}

/// A fragment continues a call that it does not contradict by id or index.
fn continues(fragment: &Value, call: &Object) -> bool {
    let mut is_anonymous = true;
    for key in ["id", "index"] {
        if json::is_empty(&fragment[key]) {
            continue;
        }
        if call.get(key) != Some(&fragment[key]) {
            return false;
        }
        is_anonymous = false;
    }
    // With neither id nor index, only a second name shows that a new call has begun.
    let has_name = |function: &Value| !json::is_empty(&function["name"]);
    let is_second_name =
        has_name(&fragment["function"]) && call.get("function").is_some_and(has_name);
    !(is_anonymous && is_second_name)
}

/// Merges a delta, unknown fields included, since one of them may carry the signature.
fn merge(into: &mut Object, delta: Object) {
    for (key, value) in delta {
        let is_streamed = STREAMED_TEXT.contains(&key.as_str());
        match (into.get_mut(&key), value) {
            (Some(Value::String(text)), Value::String(piece)) if is_streamed => {
                text.push_str(&piece)
            }
            (Some(Value::Object(inner)), Value::Object(more)) => merge(inner, more),
            (Some(Value::Array(list)), Value::Array(more)) => list.extend(more),
            (Some(_), empty) if json::is_empty(&empty) => {}
            (_, value) => {
                into.insert(key, value);
            }
        }
    }
}
