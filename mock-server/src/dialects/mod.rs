//! The four wire formats: each parses a request, renders an answer and cuts it into events.

mod chat;
mod generate_content;
mod interactions;
mod openai;
mod responses;
mod shape;

use std::time::SystemTime;

use bytes::Bytes;
use serde_json::Value;

use crate::conversation::{Answer, Ask, Environment, Function, Tool};
use crate::http::{Frame, unbase64};
use crate::refusal::{Refusable, Refusal};
use crate::route::{Dialect, Operation, RequestTarget};

pub fn parse(route: &RequestTarget, body: &[u8]) -> Refusable<Ask> {
    let body: Value = match serde_json::from_slice(body) {
        Ok(body @ Value::Object(_)) => body,
        Ok(_) => {
            return Err(Refusal::invalid(
                "Invalid JSON payload received. Root element must be a message.",
            ));
        }
        Err(error) => {
            return Err(Refusal::invalid(format!(
                "Invalid JSON payload received. {error}"
            )));
        }
    };
    let mut ask = match route.dialect {
        Dialect::GenerateContent => generate_content::parse(body)?,
        Dialect::Interactions => interactions::parse(body, route)?,
        Dialect::Chat => chat::parse(body, route)?,
        Dialect::Responses => responses::parse(body)?,
    };
    if let Operation::Generate {
        model: Some(model),
        stream,
    } = &route.operation
    {
        (ask.model, ask.stream) = (model.clone(), *stream);
    }
    if ask.model.is_empty() {
        return Err(Refusal::invalid("The 'model' parameter is required."));
    }
    ask.model = ask
        .model
        .trim_start_matches("models/")
        .trim_start_matches("google/")
        .into();
    Ok(ask)
}

pub fn render(dialect: Dialect, ask: &Ask, answer: &Answer) -> Refusable<Value> {
    match dialect {
        Dialect::GenerateContent => Ok(generate_content::render(answer)),
        Dialect::Interactions => interactions::render(ask, answer),
        Dialect::Chat => Ok(chat::render(answer)),
        Dialect::Responses => Ok(responses::render(ask, answer)),
    }
}

/// The stream that says what the rendered `reply` says.
pub fn events(dialect: Dialect, reply: &Value) -> Vec<Frame> {
    match dialect {
        Dialect::GenerateContent => generate_content::events(reply),
        Dialect::Interactions => interactions::events(reply),
        Dialect::Chat => chat::events(reply),
        Dialect::Responses => responses::events(reply),
    }
}

/// Whether a client may take the reply as whole once it has this frame.
pub fn ends_stream(frame: &Frame) -> bool {
    let Frame::Event { data, .. } = frame else {
        return false;
    };
    let kind = data["event_type"]
        .as_str()
        .or(data["type"].as_str())
        .unwrap_or_default();
    [
        "interaction.completed",
        "response.completed",
        "response.incomplete",
        "response.failed",
    ]
    .contains(&kind)
        || data["candidates"][0]["finishReason"].is_string()
        || data["choices"][0]["finish_reason"].is_string()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn image(data: &str) -> Refusable<Bytes> {
    let bytes =
        unbase64(data).ok_or_else(|| Refusal::invalid("Expected string, corrupt base64"))?;
    let known = [&b"\x89PNG"[..], b"\xff\xd8", b"RIFF"]
        .iter()
        .any(|magic| bytes.starts_with(magic));
    known
        .then(|| bytes.into())
        .ok_or_else(|| Refusal::invalid("Unable to process input image."))
}

fn data_url_image(url: &str) -> Refusable<Bytes> {
    image(
        url.split_once(";base64,")
            .ok_or_else(|| Refusal::invalid("Only base64 data URLs are served."))?
            .1,
    )
}

/// Reads tool settings whose keys are in snake case and whose values have been checked.
fn tool(settings: &Value) -> Tool {
    let names = |key: &str| {
        items(&settings[key])
            .iter()
            .map(|name| text(name).to_lowercase())
            .collect()
    };
    let environment = match text(&settings["environment"])
        .to_lowercase()
        .trim_start_matches("environment_")
    {
        "mobile" => Environment::Mobile,
        "desktop" => Environment::Desktop,
        _ => Environment::Browser,
    };
    Tool {
        environment,
        excluded: names("excluded_predefined_functions"),
        injection_detection: settings["enable_prompt_injection_detection"] == true,
        disabled_policies: names("disabled_safety_policies"),
    }
}

fn function(declaration: &Value) -> Function {
    let schema = declaration
        .get("parameters")
        .unwrap_or(&declaration["parameters_json_schema"]);
    let first_parameter = schema["properties"]
        .as_object()
        .and_then(|properties| properties.keys().next().cloned());
    Function {
        name: text(&declaration["name"]).into(),
        first_parameter,
    }
}

/// Text in the pieces that a stream delivers.
fn pieces(text: &str) -> Vec<String> {
    let letters: Vec<char> = text.chars().collect();
    letters
        .chunks(letters.len().div_ceil(3).max(12))
        .map(String::from_iter)
        .collect()
}

fn unix_time() -> u64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .map_or(0, |since| since.as_secs())
}
