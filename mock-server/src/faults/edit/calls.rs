//! Finds the calls in a reply, an event or a request's history.

use serde_json::Value;

use super::json::{Object, change_object, each_object, has_any_key, has_text};

/// The keys under which the dialects carry a thought signature.
pub const SIGNATURE_KEYS: &[&str] = &[
    "thoughtSignature",
    "thought_signature",
    "signature",
    "encrypted_content",
];

pub fn is_call(item: &Value) -> bool {
    item["type"] == "function_call" || has_any_key(item, &["functionCall", "function"])
}

/// Visits each list that holds a call: parts, steps, output items or tool calls.
pub fn each_call_list(reply: &mut Value, change: impl Fn(&mut Vec<Value>)) {
    each_object(reply, |object| {
        for value in object.values_mut() {
            if let Value::Array(list) = value
                && list.iter().any(is_call)
            {
                change(list);
            }
        }
    });
}

/// Visits each tool call of Chat Completions, whose lists of calls hold nothing else.
pub fn each_chat_call(reply: &mut Value, change: impl Fn(&mut Object)) {
    each_call_list(reply, |calls| {
        for call in calls.iter_mut().filter_map(Value::as_object_mut) {
            change(call);
        }
    });
}

pub fn each_arguments(reply: &mut Value, mut change: impl FnMut(&mut Object)) {
    each_object(reply, |object| {
        let is_delta = has_text(object, "type", "response.function_call_arguments.delta");
        for (key, value) in object {
            if key == "args" || key == "arguments" || (is_delta && key == "delta") {
                change_object(value, &mut change);
            }
        }
    });
}

/// Replaces each `x` and `y` argument with what `change` makes of its axis and its value.
pub fn each_coordinate(reply: &mut Value, change: impl Fn(&str, i64) -> Value) {
    each_arguments(reply, |args| {
        for axis in ["x", "y"] {
            if let Some(value) = args.get_mut(axis)
                && let Some(number) = value.as_i64()
            {
                *value = change(axis, number);
            }
        }
    });
}

/// Visits the id of each call, and the id by which each result names its call.
pub fn each_call_id(value: &mut Value, change: impl Fn(&mut String)) {
    each_object(value, |object| {
        let key = if object.contains_key("call_id") {
            "call_id"
        } else if object.contains_key("tool_call_id") {
            "tool_call_id"
        } else if object.contains_key("name") || object.contains_key("function") {
            "id"
        } else {
            return;
        };
        if let Some(Value::String(id)) = object.get_mut(key) {
            change(id);
        }
    });
}
