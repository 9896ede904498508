//! Joins a stream's events, each of which looks like a whole reply.

use serde_json::{Value, json};

use crate::dialect::codec::StreamShape;
use crate::json::{self, Object, either, items};

pub fn adds_to_reply(event: &Value) -> bool {
    let parts = items(&event["candidates"][0]["content"]["parts"]);
    parts.iter().any(|part| {
        !json::text(&part["text"]).is_empty() || either(part, "functionCall").is_object()
    })
}

pub fn ends_reply(event: &Value) -> bool {
    let finish_reason = either(&event["candidates"][0], "finishReason");
    let block_reason = either(either(event, "promptFeedback"), "blockReason");
    !json::text(finish_reason).is_empty() || block_reason.is_string()
}

pub fn assemble(events: &[Value], shape: &mut StreamShape) -> Value {
    let mut body = Object::new();
    let mut candidate = Object::new();
    let mut content = Object::new();
    let mut parts: Vec<Object> = Vec::new();
    for event in events {
        let piece = &event["candidates"][0];
        json::overlay(&mut body, event);
        json::overlay(&mut candidate, piece);
        json::overlay(&mut content, &piece["content"]);
        for part in items(&piece["content"]["parts"]) {
            add_part(&mut parts, json::object(part));
        }
    }
    if !parts.is_empty() && content.get("role").is_none_or(json::is_empty) {
        shape.quirk("no event gives the role, so SDKs send the turn back without one");
    }
    let has_several = |event: &Value| items(&event["candidates"]).len() > 1;
    if events.iter().any(has_several) {
        shape.quirk("an event has several candidates, though one was asked for");
    }
    if !candidate.is_empty() {
        content.insert("parts".into(), parts.into());
        candidate.insert("content".into(), content.into());
        body.insert("candidates".into(), json!([candidate]));
    }
    body.into()
}

/// Joins pieces of text. A part that looks empty may carry the signature, and is then kept.
fn add_part(parts: &mut Vec<Object>, mut part: Object) {
    let Some(piece) = part.get("text").and_then(Value::as_str) else {
        parts.push(part);
        return;
    };
    if let Some(last) = parts.last_mut()
        && is_plain_text(last)
        && last.get("thought") == part.get("thought")
    {
        json::append(last, "text", piece);
        part.shift_remove("text");
        last.extend(part);
    } else if !piece.is_empty() || !is_plain_text(&part) {
        parts.push(part);
    }
}

fn is_plain_text(part: &Object) -> bool {
    part.contains_key("text") && part.keys().all(|key| key == "text" || key == "thought")
}
