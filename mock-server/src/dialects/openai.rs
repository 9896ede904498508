//! What the two OpenAI-style dialects share.
//!
//! They behave as a gateway that loses nothing would. Google itself has no way to declare
//! Computer Use in them.

use bytes::Bytes;
use serde_json::{Map, Value, json};

use super::generate_content;
use super::reading::{items, read_image, text};
use crate::conversation::{Ask, Call, CallResult, Role, ToolChoice, Turn};
use crate::refusal::{Refusable, Refusal};
use crate::route::Host;

/// Some gateways carry the signature in a call's id, after this separator.
const SIGNATURE_IN_ID: &str = "__thought__";
const TOKEN_LIMIT_KEYS: [&str; 3] = ["max_completion_tokens", "max_tokens", "max_output_tokens"];
const BAD_TOKEN_LIMIT: &str = "Invalid value at 'generation_config.max_output_tokens' (TYPE_INT32)";

/// Reads everything but the messages.
pub fn read_settings(body: &Value) -> Refusable<Ask> {
    let effort = match body.get("reasoning_effort") {
        Some(effort) => effort,
        None => &body["reasoning"]["effort"],
    };
    let mut ask = Ask {
        model: text(&body["model"]).into(),
        stream: body["stream"] == true,
        max_output_tokens: read_token_limit(body)?,
        thinking_level: text(effort).into(),
        tool_choice: read_tool_choice(&body["tool_choice"]),
        ..Ask::default()
    };
    generate_content::parse_tools(native_tools(body)?, &mut ask)?;
    Ok(ask)
}

fn read_token_limit(body: &Value) -> Refusable<Option<u64>> {
    let Some(key) = TOKEN_LIMIT_KEYS.iter().find(|key| !body[key].is_null()) else {
        return Ok(None);
    };
    match body[key].as_u64() {
        Some(limit) => Ok(Some(limit)),
        None => Err(Refusal::invalid(BAD_TOKEN_LIMIT)),
    }
}

fn read_tool_choice(choice: &Value) -> ToolChoice {
    if choice == "none" {
        ToolChoice::Forbidden
    } else if choice == "required" || choice.is_object() {
        ToolChoice::Forced
    } else {
        ToolChoice::Auto
    }
}

/// The request's tools in the form of generateContent. Those in `extra_body` have it already.
fn native_tools(body: &Value) -> Refusable<Value> {
    if let Some(tools) = body["extra_body"].get("tools") {
        return Ok(tools.clone());
    }
    items(&body["tools"]).iter().map(translate_tool).collect()
}

fn translate_tool(entry: &Value) -> Refusable<Value> {
    if let Some(settings) = entry.get("computerUse").or(entry.get("computer_use")) {
        return Ok(json!({"computerUse": settings}));
    }
    let mut fields = tool_fields(entry);
    match text(&entry["type"]) {
        "function" => {
            if let Some(schema) = fields.shift_remove("parameters") {
                fields.insert("parametersJsonSchema".into(), schema);
            }
            Ok(json!({"functionDeclarations": [fields]}))
        }
        "computer_use" => {
            if let Some(Value::String(environment)) = fields.get_mut("environment") {
                let upper_case = environment.to_uppercase();
                let name = upper_case.trim_start_matches("ENVIRONMENT_");
                *environment = format!("ENVIRONMENT_{name}");
            }
            Ok(json!({"computerUse": fields}))
        }
        other => {
            let message = format!("The tool type '{other}' is not supported.");
            Err(Refusal::invalid(message))
        }
    }
}

/// A tool's fields, without those that only OpenAI knows. Chat nests them under `function`.
fn tool_fields(entry: &Value) -> Map<String, Value> {
    let Value::Object(fields) = entry.get("function").unwrap_or(entry) else {
        return Map::new();
    };
    let mut fields = fields.clone();
    fields.retain(|key, _| key != "type" && key != "strict");
    fields
}

/// Reads a message that has a role.
pub fn read_message(message: &Value, ask: &mut Ask) -> Refusable<()> {
    let content = &message["content"];
    match text(&message["role"]) {
        "assistant" => read_content(content, ask.open_turn(Role::Model))?,
        // As in Gemini, it is a turn of its own even when it follows results.
        "user" => ask.turns.push(content_as_turn(content)?),
        "system" | "developer" => ask.system.push_str(&content_as_turn(content)?.text),
        other => return Err(Refusal::invalid(format!("Invalid role: '{other}'"))),
    }
    Ok(())
}

fn content_as_turn(content: &Value) -> Refusable<Turn> {
    let mut turn = Turn::new(Role::User);
    read_content(content, &mut turn)?;
    Ok(turn)
}

/// Reads a message's content, which is a string or a list of parts, into `turn`.
fn read_content(content: &Value, turn: &mut Turn) -> Refusable<()> {
    if let Some(words) = content.as_str() {
        turn.add_text(words);
    }
    for part in items(content) {
        match text(&part["type"]) {
            "text" | "input_text" | "output_text" => turn.add_text(text(&part["text"])),
            "image_url" => turn.images.push(read_data_url(&part["image_url"]["url"])?),
            "input_image" => turn.images.push(read_data_url(&part["image_url"])?),
            other => {
                let message = format!("Invalid content part type: {other}");
                return Err(Refusal::invalid(message));
            }
        }
    }
    Ok(())
}

fn read_data_url(url: &Value) -> Refusable<Bytes> {
    match text(url).split_once(";base64,") {
        Some((_, data)) => read_image(data),
        None => Err(Refusal::invalid("Only base64 data URLs are served.")),
    }
}

/// Reads a call into `turn`. `function` holds its name and arguments.
pub fn read_call(id: &str, function: &Value, turn: &mut Turn) -> Refusable<()> {
    let arguments = function["arguments"].as_str().unwrap_or("{}");
    let Ok(arguments) = serde_json::from_str(arguments) else {
        return Err(Refusal::invalid(
            "The arguments of a tool call are not JSON.",
        ));
    };
    let (id, signature) = split_id(id);
    if turn.signature.is_none() {
        turn.signature = signature.map(str::to_owned);
    }
    let call = Call::new(text(&function["name"]), arguments);
    turn.calls.push(call.with_id(id));
    Ok(())
}

pub fn read_result(call_id: &str, content: &Value, ask: &mut Ask) -> Refusable<()> {
    let content = content_as_turn(content)?;
    let (call_id, _) = split_id(call_id);
    let mut result = CallResult::new(call_id);
    result.add_text(&content.text);
    result.images = content.images;
    ask.open_turn(Role::User).results.push(result);
    Ok(())
}

/// The id itself, and the signature if the id carries one.
fn split_id(id: &str) -> (&str, Option<&str>) {
    match id.split_once(SIGNATURE_IN_ID) {
        Some((id, signature)) => (id, Some(signature)),
        None => (id, None),
    }
}

/// These dialects send a call's arguments as JSON inside a string.
pub fn arguments_text(call: &Call) -> String {
    json!(call.args).to_string()
}

/// Only a gateway gives errors in OpenAI's form. Google gives its own, inside a list.
pub fn error_body(refusal: &Refusal, host: Host) -> Value {
    if host != Host::Gateway {
        return json!([refusal.google_body()]);
    }
    let kind = match refusal.status {
        500.. => "server_error",
        _ => "invalid_request_error",
    };
    json!({
        "error": {"message": refusal.message, "type": kind, "param": null, "code": refusal.code()},
    })
}
