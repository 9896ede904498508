//! Writes a request.

use serde_json::{Value, json};

use crate::conversation::{Conversation, Function, Role, Turn};
use crate::dialect::codec::WireRequest;
use crate::dialect::declarations;
use crate::dialect::encoding::{Encoding, ResultForm};
use crate::dialect::openai::{self, Block, UserTurn};
use crate::json::{self, Object};
use crate::part::Part;

pub fn request(conversation: &Conversation, encoding: &Encoding) -> WireRequest {
    let mut messages = Vec::new();
    if let Some(system) = &conversation.system {
        messages.push(message("system", &[Block::Text(system)]));
    }
    for turn in &conversation.turns {
        match (&turn.verbatim, turn.role) {
            (Some(verbatim), _) => messages.extend_from_slice(verbatim),
            (None, Role::Model) => messages.push(assistant_message(turn)),
            (None, Role::User) => messages.extend(user_messages(turn, encoding.result_form)),
        }
    }
    let mut body = json!({"model": encoding.model});
    body["messages"] = messages.into();
    openai::declare_tools(&mut body, conversation, encoding.spelling, wrap_function);
    if let Some(limit) = conversation.options.max_output_tokens {
        body["max_tokens"] = limit.into();
    }
    if encoding.mode.stream {
        body["stream"] = true.into();
        body["stream_options"] = json!({"include_usage": true});
    }
    WireRequest::new("chat/completions", body)
}

fn wrap_function(function: &Function) -> Value {
    json!({"type": "function", "function": declarations::bare_function(function)})
}

fn user_messages(turn: &Turn, form: ResultForm) -> Vec<Value> {
    let turn = UserTurn::of(turn, form);
    let mut messages = Vec::new();
    for (result, images) in turn.results {
        let text = result.fields_text();
        let mut blocks = vec![Block::Text(&text)];
        blocks.extend(images.iter().map(Block::Image));
        let mut answer = message("tool", &blocks);
        answer["tool_call_id"] = result.call_id.as_deref().unwrap_or_default().into();
        messages.push(answer);
    }
    if !turn.message.is_empty() {
        messages.push(message("user", &turn.message));
    }
    messages
}

fn assistant_message(turn: &Turn) -> Value {
    let mut message = json::object(&json!({"role": "assistant"}));
    let mut calls: Vec<Object> = Vec::new();
    for part in &turn.parts {
        match part {
            Part::Text(text) => json::append(&mut message, "content", text),
            Part::Thought(text) => json::append(&mut message, "reasoning_content", text),
            Part::Call(call) => calls.push(json::object(&json!({
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments_text()},
            }))),
            Part::Signature(signature) => {
                let signed = calls.last_mut().unwrap_or(&mut message);
                let extra = json!({"google": {"thought_signature": signature.0}});
                signed.insert("extra_content".into(), extra);
            }
            // An assistant's message has no place for these.
            Part::Image(_) | Part::Result(_) => {}
        }
    }
    if !calls.is_empty() {
        message.insert("tool_calls".into(), calls.into());
    }
    message.into()
}

fn message(role: &str, blocks: &[Block]) -> Value {
    let mut message = json!({"role": role});
    message["content"] = match blocks {
        [Block::Text(text)] => json!(text),
        _ => blocks.iter().map(block).collect(),
    };
    message
}

fn block(block: &Block) -> Value {
    match block {
        Block::Text(text) => json!({"type": "text", "text": text}),
        Block::Image(image) => {
            // Assigned, because `json!` would copy the image.
            let mut block = json!({"type": "image_url", "image_url": {}});
            block["image_url"]["url"] = image.data_url().into();
            block
        }
    }
}
