//! Finds the tools, turns, results and images in a request's body.

use serde_json::Value;

use super::json::{Object, change_object, each_object, each_string, field, has_any_key, has_text};
use crate::base64;

const HISTORY_KEYS: [&str; 3] = ["contents", "input", "messages"];
/// In a data URL, the data follows this.
const DATA_URL_MARKER: &str = ";base64,";

/// Whether an entry of `tools` is the Computer Use tool.
pub fn is_tool(entry: &Value) -> bool {
    entry["type"] == "computer_use" || has_any_key(entry, &["computerUse", "computer_use"])
}

pub fn has_tool(body: &Value) -> bool {
    let tools = body["tools"].as_array();
    tools.is_some_and(|tools| tools.iter().any(is_tool))
}

/// The entries of `tools`, both at the top of the body and inside `extra_body`.
pub fn tool_entries(body: &Value) -> impl Iterator<Item = &Value> {
    let lists = [&body["tools"], &body["extra_body"]["tools"]];
    lists.into_iter().filter_map(Value::as_array).flatten()
}

/// Whether an entry of `tools` is the Computer Use tool with injection detection on.
pub fn has_detection(entry: &Value) -> bool {
    let nested = entry.get("computerUse").or(entry.get("computer_use"));
    let settings = nested.unwrap_or(entry);
    settings["enable_prompt_injection_detection"] == true
        || settings["enablePromptInjectionDetection"] == true
}

/// Visits the object that holds each declared function's name and description.
pub fn each_function(body: &mut Value, mut change: impl FnMut(&mut Object)) {
    each_object(body, |object| {
        if has_text(object, "type", "function") {
            // Chat nests the declaration. Its calls look the same, but have arguments.
            match object.get_mut("function") {
                Some(Value::Object(call)) if call.contains_key("arguments") => {}
                Some(Value::Object(declaration)) => change(declaration),
                _ => change(object),
            }
        } else if let Some(Value::Array(declarations)) = field(object, "function_declarations") {
            for declaration in declarations.iter_mut().filter_map(Value::as_object_mut) {
                change(declaration);
            }
        }
    });
}

/// Visits `tools`, both at the top of the body and inside `extra_body`.
pub fn each_tool_list(body: &mut Value, change: impl Fn(&mut Vec<Value>)) {
    each_object(body, |object| {
        if let Some(Value::Array(tools)) = object.get_mut("tools") {
            change(tools);
        }
    });
}

pub fn each_tool_settings(body: &mut Value, mut change: impl FnMut(&mut Object)) {
    each_object(body, |object| {
        if has_text(object, "type", "computer_use") {
            change(object);
        } else if let Some(Value::Object(settings)) = field(object, "computer_use") {
            change(settings);
        }
    });
}

/// The request's list of turns, steps or messages.
pub fn history(body: &mut Value) -> Option<&mut Vec<Value>> {
    let mut fields = body.as_object_mut()?.iter_mut();
    let (_, list) = fields.find(|(key, _)| HISTORY_KEYS.contains(&key.as_str()))?;
    list.as_array_mut()
}

/// Whether an entry of the history is the user's own. Results are not, even on generateContent.
pub fn is_user_turn(turn: &Value) -> bool {
    if let Some(parts) = turn["parts"].as_array() {
        let is_result = |part| has_any_key(part, &["functionResponse", "function_response"]);
        return turn["role"] != "model" && !parts.iter().any(is_result);
    }
    turn["role"] == "user" || turn["type"] == "user_input"
}

pub fn has_system_text(body: &Value) -> bool {
    for key in ["system_instruction", "systemInstruction", "instructions"] {
        if !body[key].is_null() && body[key] != "" {
            return true;
        }
    }
    let lists = HISTORY_KEYS.iter().filter_map(|key| body[key].as_array());
    let mut messages = lists.flatten();
    messages.any(|message| message["role"] == "system" || message["role"] == "developer")
}

/// Visits each result's list of blocks. On generateContent it holds only the images.
pub fn each_result_blocks(body: &mut Value, mut change: impl FnMut(&mut Vec<Value>)) {
    each_object(body, |object| {
        let key = match object.get("type").and_then(Value::as_str) {
            Some("function_result") => "result",
            Some("function_call_output") => "output",
            _ if has_text(object, "role", "tool") => "content",
            _ if object.contains_key("response") => "parts",
            _ => return,
        };
        if let Some(Value::Array(blocks)) = object.get_mut(key) {
            change(blocks);
        }
    });
}

/// Visits each result's fields: first those given directly, then those in a block of text.
pub fn each_result_fields(body: &mut Value, mut change: impl FnMut(&mut Object)) {
    each_object(body, |object| {
        let key = if object.contains_key("name") && object.contains_key("response") {
            "response"
        } else if has_text(object, "role", "tool") {
            "content"
        } else {
            "output"
        };
        if let Some(fields) = object.get_mut(key) {
            change_object(fields, &mut change);
        }
    });
    each_result_blocks(body, |blocks| {
        for block in blocks {
            if let Some(text) = block.get_mut("text") {
                change_object(text, &mut change);
            }
        }
    });
}

/// It works on a copy, since visiting a result rewrites the JSON text of its fields.
pub fn has_results(body: &Value) -> bool {
    let mut found = false;
    each_result_fields(&mut body.clone(), |_| found = true);
    found
}

/// Whether a block or part is an image.
pub fn is_image(block: &Value) -> bool {
    has_any_key(block, &["data", "inlineData", "inline_data", "image_url"])
}

/// Visits each image's bytes. Where `change` returns others, they take their place.
pub fn each_image(body: &mut Value, mut change: impl FnMut(Vec<u8>) -> Option<Vec<u8>>) {
    each_string(body, &["data", "url", "image_url"], |text| {
        let data_starts = match text.find(DATA_URL_MARKER) {
            Some(marker) => marker + DATA_URL_MARKER.len(),
            None => 0,
        };
        if let Some(image) = base64::decode(&text[data_starts..])
            && let Some(changed) = change(image)
        {
            text.replace_range(data_starts.., &base64::encode(&changed));
        }
    });
}
