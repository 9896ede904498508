//! Gemini's Interactions API.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{StreamShape, Wire, tools};
use crate::conversation::{Choice, Conversation, Image, ToolResult, Turn};
use crate::json::{self, Object, items, text};
use crate::reply::{Call, Ending, Reply, Usage};
use crate::route::{Mode, Route};

pub struct Interactions;

fn image(image: &Image) -> Value {
    json!({"type": "image", "mime_type": image.media_type, "data": *image.base64})
}

fn words(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn step(kind: &str, key: &str, blocks: impl Iterator<Item = Value>) -> Value {
    let mut step = json!({"type": kind});
    step[key] = blocks.collect();
    step
}

fn result(result: &ToolResult) -> Value {
    // The guide puts the text first, but Google is reported to refuse that with injection detection on.
    let mut step = step(
        "function_result",
        "result",
        result
            .image
            .iter()
            .map(image)
            .chain([words(&result.text())]),
    );
    (step["call_id"], step["name"]) = (
        result.call_id.clone().unwrap_or_default().into(),
        result.name.as_str().into(),
    );
    step
}

impl Wire for Interactions {
    fn path(&self, _: &str, _: bool) -> String {
        "interactions".into()
    }

    fn encode(&self, conversation: &Conversation, route: &Route, mode: Mode) -> Value {
        let (previous, turns) = conversation.unsent(mode.chained);
        let input = turns.iter().flat_map(|turn| match turn {
            Turn::User { text, images } => {
                vec![step(
                    "user_input",
                    "content",
                    [words(text)].into_iter().chain(images.iter().map(image)),
                )]
            }
            Turn::Said(text) => vec![step("model_output", "content", [words(text)].into_iter())],
            Turn::Model(turn) => turn.items.clone(),
            Turn::Results(results) => results.iter().map(result).collect(),
        });
        let mut body = json!({"model": route.model});
        body["input"] = input.collect();
        if let Some(id) = previous {
            body["previous_interaction_id"] = id.into();
        }
        if !mode.chained {
            body["store"] = false.into();
        }
        if mode.stream {
            body["stream"] = true.into();
        }
        // Only the history is inherited, so all that follows is sent on every turn.
        if let Some(system) = &conversation.system {
            body["system_instruction"] = system.as_str().into();
        }
        let tools: Vec<Value> = conversation
            .tool
            .iter()
            .map(tools::typed)
            .chain(conversation.functions.iter().map(tools::flat_function))
            .collect();
        if !tools.is_empty() {
            body["tools"] = tools.into();
        }
        if let Some(choice) = conversation.choice {
            body["generation_config"]["tool_choice"] = if choice == Choice::Forced {
                "any"
            } else {
                "none"
            }
            .into();
        }
        if let Some(most) = conversation.max_output_tokens {
            body["generation_config"]["max_output_tokens"] = most.into();
        }
        body
    }

    fn decode(&self, body: &Value) -> Result<Reply, String> {
        if body.get("outputs").is_some() && body.get("steps").is_none() {
            return Err("it has `outputs`, a schema that Google retired in June 2026".into());
        }
        let is_interaction = body["steps"].is_array() || body["object"] == "interaction";
        let reason = json::filled(&body["status"])
            .filter(|_| is_interaction)
            .ok_or("it has no `status` and `steps`")?;
        let count = |name: &str| &body["usage"][format!("total_{name}tokens")];
        let mut reply = Reply {
            model: json::filled(&body["model"]),
            ending: match reason.as_str() {
                "completed" | "requires_action" => Ending::Normal,
                "incomplete" | "budget_exceeded" => Ending::Truncated,
                _ => Ending::Failed,
            },
            reason,
            usage: Usage::of(
                &[count("input_"), count("tool_use_")],
                &[count("output_"), count("thought_")],
                count(""),
            ),
            ..Reply::default()
        };
        for (at, step) in items(&body["steps"]).iter().enumerate() {
            match text(&step["type"]) {
                "function_call" => reply.calls.push(Call::read(
                    &step["id"],
                    &step["name"],
                    &step["arguments"],
                    format!("steps[{at}].arguments"),
                )?),
                "model_output" => reply.text.extend(
                    items(&step["content"])
                        .iter()
                        .map(|block| text(&block["text"])),
                ),
                _ => {}
            }
        }
        (reply.turn.items, reply.turn.id) =
            (items(&body["steps"]).to_vec(), json::filled(&body["id"]));
        Ok(reply)
    }

    fn assemble(&self, events: &[Value], _: &mut StreamShape) -> Option<Value> {
        let (mut body, mut ended) = (Object::new(), false);
        let mut steps: BTreeMap<u64, Object> = BTreeMap::new();
        for event in events {
            json::overlay(&mut body, &event["interaction"]);
            let index = json::whole(&event["index"]).unwrap_or(0);
            match text(&event["event_type"]) {
                "step.start" => drop(steps.insert(index, json::object(&event["step"]))),
                "step.delta" => apply_delta(steps.entry(index).or_default(), &event["delta"]),
                "interaction.completed" => ended = true,
                _ => {}
            }
        }
        for arguments in steps
            .values_mut()
            .filter_map(|step| step.get_mut("arguments"))
        {
            // Text that does not parse stays, and is reported when the reply is decoded.
            if let Some(parsed) = arguments
                .as_str()
                .and_then(|text| serde_json::from_str(text).ok())
            {
                *arguments = parsed;
            }
        }
        if !steps.is_empty() || !body.contains_key("steps") {
            body.insert("steps".into(), steps.into_values().collect());
        }
        ended.then(|| body.into())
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
    match (blocks.last_mut(), block["text"].as_str()) {
        (Some(Value::Object(last)), Some(piece)) if last.contains_key("text") => {
            json::append(last, "text", piece)
        }
        _ => blocks.push(block.clone()),
    }
}
