//! Writes a request.

use serde_json::{Value, json};

use crate::conversation::{Conversation, Role, Turn};
use crate::dialect::codec::WireRequest;
use crate::dialect::declarations;
use crate::dialect::encoding::Encoding;
use crate::part::{Image, Part, ToolCall, ToolResult};

pub fn request(conversation: &Conversation, encoding: &Encoding) -> WireRequest {
    let method = if encoding.mode.stream {
        "streamGenerateContent"
    } else {
        "generateContent"
    };
    let wants_events = encoding.mode.stream && !encoding.array_stream;
    WireRequest {
        path: format!("models/{}:{method}", encoding.model),
        query: if wants_events { &[("alt", "sse")] } else { &[] },
        body: body(conversation, encoding),
    }
}

fn body(conversation: &Conversation, encoding: &Encoding) -> Value {
    let mut contents = Vec::new();
    for turn in &conversation.turns {
        match &turn.verbatim {
            Some(verbatim) => contents.extend_from_slice(verbatim),
            None => contents.push(content(turn, encoding)),
        }
    }
    // Assigned, because `json!` would copy the images.
    let mut body = json!({});
    body["contents"] = contents.into();
    if let Some(system) = &conversation.system {
        body["systemInstruction"] = json!({"parts": [{"text": system}]});
    }
    let tools = declarations::protobuf_tools(conversation, encoding.snake_case);
    if !tools.is_empty() {
        body["tools"] = tools.into();
    }
    if let Some(choice) = conversation.options.choice {
        let mode = choice.to_string().to_uppercase();
        body["toolConfig"] = json!({"functionCallingConfig": {"mode": mode}});
    }
    if let Some(limit) = conversation.options.max_output_tokens {
        body["generationConfig"] = json!({"maxOutputTokens": limit});
    }
    body
}

fn content(turn: &Turn, encoding: &Encoding) -> Value {
    let mut parts: Vec<Value> = Vec::new();
    for part in &turn.parts {
        match part {
            Part::Text(text) => parts.push(json!({"text": text})),
            Part::Thought(text) => parts.push(json!({"text": text, "thought": true})),
            Part::Image(image) => parts.push(image_part(image, encoding)),
            Part::Call(call) => parts.push(call_part(call)),
            Part::Result(result) => parts.push(result_part(result, encoding)),
            // A signature is a field of the part before it.
            Part::Signature(signature) => match parts.last_mut() {
                Some(signed) => signed["thoughtSignature"] = json!(signature.0),
                None => parts.push(json!({"text": "", "thoughtSignature": signature.0})),
            },
        }
    }
    let role = match turn.role {
        Role::User => "user",
        Role::Model => "model",
    };
    let mut content = json!({"role": role});
    content["parts"] = parts.into();
    content
}

fn image_part(image: &Image, encoding: &Encoding) -> Value {
    if encoding.snake_case {
        json!({"inline_data": {"mime_type": image.media_type, "data": *image.base64}})
    } else {
        json!({"inlineData": {"mimeType": image.media_type, "data": *image.base64}})
    }
}

fn call_part(call: &ToolCall) -> Value {
    let mut part = json!({"functionCall": {"name": call.name, "args": call.args}});
    if let Some(id) = &call.id {
        part["functionCall"]["id"] = json!(id);
    }
    part
}

fn result_part(result: &ToolResult, encoding: &Encoding) -> Value {
    let mut part = json!({"functionResponse": {"name": result.name, "response": result.fields}});
    let response = &mut part["functionResponse"];
    if let Some(id) = &result.call_id {
        response["id"] = json!(id);
    }
    if !result.images.is_empty() {
        let images = result
            .images
            .iter()
            .map(|image| image_part(image, encoding));
        response["parts"] = images.collect();
    }
    part
}
