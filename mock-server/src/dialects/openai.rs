//! What the two OpenAI-style dialects share. They behave as a gateway that loses nothing would:
//! Google itself has no way to declare Computer Use in these dialects.

use serde_json::{Value, json};

use super::{data_url_image, generate_content, items, text};
use crate::conversation::{Ask, Call, Choice, Outcome, Turn};
use crate::refusal::{Refusable, Refusal};

pub fn begin(body: &Value) -> Refusable<Ask> {
    let limit = ["max_completion_tokens", "max_tokens", "max_output_tokens"]
        .iter()
        .map(|key| &body[key])
        .find(|limit| !limit.is_null());
    if limit.is_some_and(|limit| !limit.is_u64()) {
        return Err(Refusal::invalid(
            "Invalid value at 'generation_config.max_output_tokens' (TYPE_INT32)",
        ));
    }
    let mut ask = Ask {
        model: text(&body["model"]).into(),
        stream: body["stream"] == true,
        max_output_tokens: limit.and_then(Value::as_u64),
        thinking_level: text(
            body.get("reasoning_effort")
                .unwrap_or(&body["reasoning"]["effort"]),
        )
        .into(),
        choice: match &body["tool_choice"] {
            choice if choice == "none" => Choice::Forbidden,
            choice if choice == "required" || choice.is_object() => Choice::Forced,
            _ => Choice::Auto,
        },
        ..Ask::default()
    };
    let tools = match body["extra_body"].get("tools") {
        Some(raw) => raw.clone(),
        None => items(&body["tools"])
            .iter()
            .map(translate)
            .collect::<Refusable<_>>()?,
    };
    generate_content::parse_tools(tools, &mut ask)?;
    Ok(ask)
}

fn translate(entry: &Value) -> Refusable<Value> {
    if let Some(settings) = entry.get("computerUse").or(entry.get("computer_use")) {
        return Ok(json!({"computerUse": settings}));
    }
    let mut fields = entry
        .get("function")
        .unwrap_or(entry)
        .as_object()
        .cloned()
        .unwrap_or_default();
    fields.retain(|key, _| key != "type" && key != "strict");
    match text(&entry["type"]) {
        "function" => Ok(json!({"functionDeclarations": [fields]})),
        "computer_use" => {
            if let Some(Value::String(name)) = fields.get_mut("environment") {
                *name = format!(
                    "ENVIRONMENT_{}",
                    name.to_uppercase().trim_start_matches("ENVIRONMENT_")
                );
            }
            Ok(json!({"computerUse": fields}))
        }
        other => Err(Refusal::invalid(format!(
            "The tool type '{other}' is not supported."
        ))),
    }
}

/// Reads a message's content, a string or a list of parts, into `turn`.
pub fn read_content(content: &Value, turn: &mut Turn) -> Refusable<()> {
    if let Some(words) = content.as_str() {
        turn.add_text(words);
    }
    for part in items(content) {
        match text(&part["type"]) {
            "text" | "input_text" | "output_text" => turn.add_text(text(&part["text"])),
            "image_url" => turn
                .images
                .push(data_url_image(text(&part["image_url"]["url"]))?),
            "input_image" => turn.images.push(data_url_image(text(&part["image_url"]))?),
            other => {
                return Err(Refusal::invalid(format!(
                    "Invalid content part type: {other}"
                )));
            }
        }
    }
    Ok(())
}

/// Adds a message with a role. A user's message after results is a turn of its own, as in Gemini.
pub fn read_message(message: &Value, ask: &mut Ask) -> Refusable<()> {
    let mut turn = Turn::default();
    match text(&message["role"]) {
        "assistant" => return read_content(&message["content"], ask.turn(true)),
        "user" | "system" | "developer" => read_content(&message["content"], &mut turn)?,
        other => return Err(Refusal::invalid(format!("Invalid role: '{other}'"))),
    }
    if message["role"] == "user" {
        ask.turns.push(turn);
    } else {
        ask.system.push_str(&turn.text);
    }
    Ok(())
}

/// Some gateways carry the signature in the id, after this mark.
const IN_ID: &str = "__thought__";

pub fn read_call(id: &Value, function: &Value, turn: &mut Turn) -> Refusable<()> {
    let args = serde_json::from_str(function["arguments"].as_str().unwrap_or("{}"))
        .map_err(|_| Refusal::invalid("The arguments of a tool call are not JSON."))?;
    if let Some((_, signature)) = text(id).split_once(IN_ID) {
        turn.signature.get_or_insert(signature.into());
    }
    turn.calls.push(Call {
        id: bare_id(id),
        ..Call::new(text(&function["name"]), args)
    });
    Ok(())
}

pub fn read_result(id: &Value, content: &Value, ask: &mut Ask) -> Refusable<()> {
    let mut read = Turn::default();
    read_content(content, &mut read)?;
    let mut outcome = Outcome {
        call_id: bare_id(id),
        images: read.images,
        ..Outcome::default()
    };
    outcome.add_text(&read.text);
    ask.turn(false).results.push(outcome);
    Ok(())
}

fn bare_id(id: &Value) -> String {
    text(id).split(IN_ID).next().unwrap_or_default().into()
}
