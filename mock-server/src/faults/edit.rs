//! Finds the same thing in the JSON of any dialect, so that each fault is written once.

use futures_util::stream::{self, StreamExt};
use heck::ToSnakeCase;
use serde_json::{Map, Value, json};

use crate::http::{Body, Frame, Outgoing, base64, unbase64};

pub type Object = Map<String, Value>;

/// Calls `visit` on every object, outermost first, except those that are the user's data.
pub fn objects(value: &mut Value, visit: &mut dyn FnMut(&mut Object)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| objects(item, visit)),
        Value::Object(object) => {
            visit(object);
            let is_result = object.contains_key("name");
            let is_data = |key: &str| {
                ["args", "arguments", "parameters"].contains(&key)
                    || (is_result && key == "response")
            };
            object
                .iter_mut()
                .filter(|(key, _)| !is_data(key))
                .for_each(|(_, inner)| objects(inner, visit));
        }
        _ => {}
    }
}

/// The field called `name` in either spelling.
pub fn field<'a>(object: &'a mut Object, name: &str) -> Option<&'a mut Value> {
    object
        .iter_mut()
        .find(|(key, _)| key.to_snake_case() == name)
        .map(|(_, value)| value)
}

pub fn remove(object: &mut Object, names: &[&str]) {
    object.retain(|key, _| !names.contains(&key.to_snake_case().as_str()));
}

pub fn remove_everywhere(value: &mut Value, names: &[&str]) {
    objects(value, &mut |object| remove(object, names));
}

pub fn is(object: &Object, key: &str, value: &str) -> bool {
    object.get(key).is_some_and(|given| given == value)
}

pub fn is_tool(entry: &Value) -> bool {
    entry["type"] == "computer_use"
        || entry
            .get("computerUse")
            .or(entry.get("computer_use"))
            .is_some()
}

pub fn has_tool(body: &Value) -> bool {
    body["tools"]
        .as_array()
        .is_some_and(|tools| tools.iter().any(is_tool))
}

pub fn tool_settings(body: &mut Value, change: impl Fn(&mut Object)) {
    objects(body, &mut |object| {
        if is(object, "type", "computer_use") {
            change(object);
        } else if let Some(Value::Object(settings)) = field(object, "computer_use") {
            change(settings);
        }
    });
}

/// The request's list of turns, steps or messages.
pub fn history(body: &mut Value) -> Option<&mut Vec<Value>> {
    let mut fields = body.as_object_mut()?.iter_mut();
    fields
        .find(|(key, _)| ["contents", "input", "messages"].contains(&key.as_str()))?
        .1
        .as_array_mut()
}

/// Each result's list of blocks. On generateContent it holds only the images.
pub fn result_blocks(body: &mut Value, mut change: impl FnMut(&mut Vec<Value>)) {
    objects(body, &mut |object| {
        let key = match object.get("type").and_then(Value::as_str) {
            Some("function_result") => "result",
            Some("function_call_output") => "output",
            _ if is(object, "role", "tool") => "content",
            _ if object.contains_key("response") => "parts",
            _ => return,
        };
        if let Some(Value::Array(blocks)) = object.get_mut(key) {
            change(blocks);
        }
    });
}

/// Each result's fields, whether they are an object or JSON in a string.
pub fn result_fields(body: &mut Value, mut change: impl FnMut(&mut Object)) {
    objects(body, &mut |object| {
        let key = if is(object, "role", "tool") {
            "content"
        } else {
            "output"
        };
        match (object.contains_key("name"), object.contains_key("response")) {
            (true, true) => object
                .get_mut("response")
                .into_iter()
                .for_each(|fields| object_or_json(fields, &mut change)),
            _ => object
                .get_mut(key)
                .into_iter()
                .for_each(|text| object_or_json(text, &mut change)),
        }
    });
    result_blocks(body, |blocks| {
        blocks
            .iter_mut()
            .filter_map(|block| block.get_mut("text"))
            .for_each(|text| object_or_json(text, &mut change));
    });
}

fn object_or_json(value: &mut Value, change: &mut dyn FnMut(&mut Object)) {
    match value {
        Value::Object(object) if !object.is_empty() => change(object),
        Value::String(text) => {
            if let Ok(mut object) = serde_json::from_str::<Object>(text) {
                change(&mut object);
                *text = json!(object).to_string();
            }
        }
        _ => {}
    }
}

/// The arguments of each call in a reply or event.
pub fn arguments(reply: &mut Value, mut change: impl FnMut(&mut Object)) {
    objects(reply, &mut |object| {
        let delta = is(object, "type", "response.function_call_arguments.delta");
        for (key, value) in object.iter_mut() {
            if key == "args" || key == "arguments" || (delta && key == "delta") {
                object_or_json(value, &mut change);
            }
        }
    });
}

pub fn coordinates(reply: &mut Value, change: impl Fn(&str, i64) -> Value) {
    arguments(reply, |args| {
        for (axis, value) in args
            .iter_mut()
            .filter(|(key, _)| *key == "x" || *key == "y")
        {
            *value = value
                .as_i64()
                .map_or(value.clone(), |number| change(axis, number));
        }
    });
}

/// The text under each key in `names`.
pub fn strings(value: &mut Value, names: &[&str], mut change: impl FnMut(&mut String)) {
    objects(value, &mut |object| {
        for (key, value) in object.iter_mut() {
            if let (true, Value::String(text)) = (names.contains(&key.as_str()), value) {
                change(text);
            }
        }
    });
}

pub const SIGNATURES: &[&str] = &[
    "thoughtSignature",
    "thought_signature",
    "signature",
    "encrypted_content",
];

pub fn is_image(block: &Value) -> bool {
    ["data", "inlineData", "inline_data", "image_url"]
        .iter()
        .any(|key| block.get(key).is_some())
}

pub fn images(value: &mut Value, mut change: impl FnMut(Vec<u8>) -> Option<Vec<u8>>) {
    strings(value, &["data", "url", "image_url"], |text| {
        let start = text.find(";base64,").map_or(0, |at| at + ";base64,".len());
        if let Some(changed) = unbase64(&text[start..]).and_then(&mut change) {
            text.replace_range(start.., &base64(&changed));
        }
    });
}

pub fn is_call(item: &Value) -> bool {
    item["type"] == "function_call" || item.get("functionCall").or(item.get("function")).is_some()
}

/// Each list that holds calls: parts, steps, output items or tool calls.
pub fn call_lists(reply: &mut Value, change: impl Fn(&mut Vec<Value>)) {
    objects(reply, &mut |object| {
        object
            .values_mut()
            .filter_map(Value::as_array_mut)
            .filter(|list| list.iter().any(is_call))
            .for_each(&change);
    });
}

/// The id of each call and of each result.
pub fn call_ids(value: &mut Value, change: impl Fn(&mut String)) {
    objects(value, &mut |object| {
        let names_a_call = object.contains_key("name") || object.contains_key("function");
        let key = ["call_id", "tool_call_id"]
            .into_iter()
            .find(|key| object.contains_key(*key))
            .or(names_a_call.then_some("id"));
        if let Some(Value::String(id)) = key.and_then(|key| object.get_mut(key)) {
            change(id);
        }
    });
}

pub fn each_payload(mut reply: Outgoing, change: fn(&mut Value)) -> Outgoing {
    if let (200, Body::Json(body)) = (reply.status, &mut reply.body) {
        change(body);
    }
    each_frame(reply, move |mut frame| {
        if let Frame::Event { data, .. } = &mut frame {
            change(data);
        }
        vec![frame]
    })
}

pub fn each_frame(
    reply: Outgoing,
    mut change: impl FnMut(Frame) -> Vec<Frame> + Send + 'static,
) -> Outgoing {
    let Body::Events(frames) = reply.body else {
        return reply;
    };
    Outgoing {
        body: Body::Events(
            frames
                .flat_map(move |frame| stream::iter(change(frame)))
                .boxed(),
        ),
        ..reply
    }
}

/// Rewrites the bytes of each frame.
pub fn each_frame_text(reply: Outgoing, change: fn(String) -> Vec<String>) -> Outgoing {
    each_frame(reply, move |frame| match frame {
        Frame::Cut => vec![frame],
        _ => change(frame.text()).into_iter().map(Frame::Raw).collect(),
    })
}

pub fn with_tail(reply: Outgoing, tail: &str) -> Outgoing {
    let Body::Events(frames) = reply.body else {
        return reply;
    };
    Outgoing {
        body: Body::Events(
            frames
                .chain(stream::iter([Frame::Raw(tail.into())]))
                .boxed(),
        ),
        ..reply
    }
}

/// Splits text in two at a character boundary.
pub fn halves(text: &str) -> (&str, &str) {
    text.split_at(
        text.char_indices()
            .nth(text.chars().count() / 2)
            .map_or(0, |(at, _)| at),
    )
}
