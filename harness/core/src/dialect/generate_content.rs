//! Gemini's `generateContent`.

use serde_json::{Value, json};

use super::{StreamShape, Wire, gemini_ending, tools};
use crate::conversation::{Choice, Conversation, Image, ToolResult, Turn};
use crate::json::{self, Object, either, items, text};
use crate::reply::{Call, Ending, Reply, Usage};
use crate::route::{Mode, Route};

pub struct GenerateContent;

fn image(image: &Image, route: &Route) -> Value {
    match route.snake_case {
        true => json!({"inline_data": {"mime_type": image.media_type, "data": *image.base64}}),
        false => json!({"inlineData": {"mimeType": image.media_type, "data": *image.base64}}),
    }
}

fn result(result: &ToolResult, route: &Route) -> Value {
    let mut part = json!({"functionResponse": {"name": result.name, "response": result.fields}});
    if let Some(id) = &result.call_id {
        part["functionResponse"]["id"] = id.as_str().into();
    }
    if let Some(picture) = &result.image {
        part["functionResponse"]["parts"] = vec![image(picture, route)].into();
    }
    part
}

fn content(role: &str, parts: impl Iterator<Item = Value>) -> Value {
    let mut content = json!({"role": role});
    content["parts"] = parts.collect();
    content
}

impl Wire for GenerateContent {
    fn path(&self, model: &str, stream: bool) -> String {
        format!(
            "models/{model}:{}",
            if stream {
                "streamGenerateContent"
            } else {
                "generateContent"
            }
        )
    }

    fn encode(&self, conversation: &Conversation, route: &Route, _: Mode) -> Value {
        let contents = conversation.turns.iter().flat_map(|turn| match turn {
            Turn::User { text, images } => {
                vec![content(
                    "user",
                    [json!({"text": text})]
                        .into_iter()
                        .chain(images.iter().map(|picture| image(picture, route))),
                )]
            }
            Turn::Said(text) => vec![content("model", [json!({"text": text})].into_iter())],
            Turn::Model(turn) => turn.items.clone(),
            Turn::Results(results) => vec![content(
                "user",
                results.iter().map(|given| result(given, route)),
            )],
        });
        let mut body = json!({});
        body["contents"] = contents.collect();
        if let Some(system) = &conversation.system {
            body["systemInstruction"] = json!({"parts": [{"text": system}]});
        }
        let tools = tools::gemini_tools(conversation, route.snake_case);
        if !tools.is_empty() {
            body["tools"] = tools.into();
        }
        if let Some(choice) = conversation.choice {
            body["toolConfig"] = json!({"functionCallingConfig": {"mode": if choice == Choice::Forced { "ANY" } else { "NONE" }}});
        }
        if let Some(most) = conversation.max_output_tokens {
            body["generationConfig"] = json!({"maxOutputTokens": most});
        }
        body
    }

    fn decode(&self, body: &Value) -> Result<Reply, String> {
        let count = |name: &str| either(either(body, "usageMetadata"), name);
        let usage = Usage::of(
            &[count("promptTokenCount"), count("toolUsePromptTokenCount")],
            &[count("candidatesTokenCount"), count("thoughtsTokenCount")],
            count("totalTokenCount"),
        );
        let mut reply = Reply {
            model: json::filled(either(body, "modelVersion")),
            usage,
            ..Reply::default()
        };
        let Some(candidate) = body["candidates"].get(0) else {
            let reason = json::filled(block_reason(body))
                .ok_or("it has neither `candidates` nor a block reason")?;
            return Ok(Reply {
                ending: Ending::Blocked,
                reason,
                ..reply
            });
        };
        reply.reason = text(either(candidate, "finishReason")).into();
        reply.ending = gemini_ending(&reply.reason);
        let parts = items(&candidate["content"]["parts"]);
        for (at, part) in parts.iter().enumerate() {
            let call = either(part, "functionCall");
            if call.is_object() {
                let path = format!("candidates[0].content.parts[{at}].functionCall.args");
                reply
                    .calls
                    .push(Call::read(&call["id"], &call["name"], &call["args"], path)?);
            } else if part["thought"] != true {
                reply.text.push_str(text(&part["text"]));
            }
        }
        if !parts.is_empty() {
            let mut content = json::object(&candidate["content"]);
            content.entry("role").or_insert("model".into());
            reply.turn.items.push(content.into());
        }
        Ok(reply)
    }

    fn assemble(&self, events: &[Value], _: &mut StreamShape) -> Option<Value> {
        let (mut body, mut candidate, mut content) = (Object::new(), Object::new(), Object::new());
        let mut parts: Vec<Object> = Vec::new();
        for event in events {
            let piece = &event["candidates"][0];
            json::overlay(&mut body, event);
            json::overlay(&mut candidate, piece);
            json::overlay(&mut content, &piece["content"]);
            items(&piece["content"]["parts"])
                .iter()
                .for_each(|part| add_part(&mut parts, part));
        }
        let mut body = Value::from(body);
        if candidate.is_empty() {
            return block_reason(&body).is_string().then_some(body);
        }
        content.insert("parts".into(), parts.into());
        candidate.insert("content".into(), content.into());
        body["candidates"] = json!([candidate]);
        json::filled(either(&body["candidates"][0], "finishReason")).map(|_| body)
    }
}

fn block_reason(body: &Value) -> &Value {
    either(either(body, "promptFeedback"), "blockReason")
}

/// Joins pieces of text. A part that looks empty may carry the signature, and is then kept.
fn add_part(parts: &mut Vec<Object>, part: &Value) {
    let plain_text = |part: &Object| {
        part.contains_key("text") && part.keys().all(|key| key == "text" || key == "thought")
    };
    let fields = json::object(part);
    match (parts.last_mut(), part["text"].as_str()) {
        (Some(last), Some(piece))
            if plain_text(last) && last.get("thought") == fields.get("thought") =>
        {
            json::append(last, "text", piece);
            last.extend(fields.into_iter().filter(|(key, _)| key != "text"));
        }
        (_, Some("")) if plain_text(&fields) => {}
        _ => parts.push(fields),
    }
}
