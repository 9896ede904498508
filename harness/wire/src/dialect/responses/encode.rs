//! Writes a request.

use serde_json::{Value, json};

use crate::conversation::{Conversation, Role, Turn};
use crate::dialect::codec::WireRequest;
use crate::dialect::declarations;
use crate::dialect::encoding::{Encoding, ResultForm};
use crate::dialect::openai::{self, Block, UserTurn};
use crate::part::Part;

pub fn request(conversation: &Conversation, encoding: &Encoding) -> WireRequest {
    let (previous, turns) = conversation.split_for_chaining(encoding.mode.chained);
    let mut input = Vec::new();
    for turn in turns {
        match (&turn.verbatim, turn.role) {
            (Some(verbatim), _) => input.extend_from_slice(verbatim),
            (None, Role::Model) => input.extend(turn.parts.iter().filter_map(model_item)),
            (None, Role::User) => input.extend(user_items(turn, encoding.result_form)),
        }
    }
    let mut body = json!({"model": encoding.model, "store": encoding.mode.chained});
    body["input"] = match Turn::lone_prompt(turns) {
        Some(prompt) if encoding.short_forms => prompt.into(),
        _ => input.into(),
    };
    openai::declare_tools(
        &mut body,
        conversation,
        encoding.spelling,
        declarations::typed_function,
    );
    if let Some(previous) = previous {
        body["previous_response_id"] = json!(previous.id);
    }
    if let Some(system) = &conversation.system {
        body["instructions"] = json!(system);
    }
    if let Some(limit) = conversation.options.max_output_tokens {
        body["max_output_tokens"] = limit.into();
    }
    if encoding.mode.stream {
        body["stream"] = true.into();
    }
    WireRequest::new("responses", body)
}

fn model_item(part: &Part) -> Option<Value> {
    let item = match part {
        Part::Text(text) => json!({"role": "assistant", "content": text}),
        Part::Thought(text) => json!({
            "type": "reasoning",
            "summary": [{"type": "summary_text", "text": text}],
        }),
        Part::Signature(signature) => json!({
            "type": "reasoning",
            "summary": [],
            "encrypted_content": signature.0,
        }),
        Part::Call(call) => json!({
            "type": "function_call",
            "call_id": call.id,
            "name": call.name,
            "arguments": call.arguments_text(),
        }),
        // A model's output has no place for these.
        Part::Image(_) | Part::Result(_) => return None,
    };
    Some(item)
}

fn user_items(turn: &Turn, form: ResultForm) -> Vec<Value> {
    let turn = UserTurn::of(turn, form);
    let mut items = Vec::new();
    for (result, images) in turn.results {
        let call_id = result.call_id.as_deref().unwrap_or_default();
        let mut item = json!({"type": "function_call_output", "call_id": call_id});
        let text = result.fields_text();
        if images.is_empty() {
            item["output"] = text.into();
        } else {
            let mut blocks = vec![Block::Text(&text)];
            blocks.extend(images.iter().map(Block::Image));
            item["output"] = blocks.iter().map(block).collect();
        }
        items.push(item);
    }
    if !turn.message.is_empty() {
        let mut message = json!({"role": "user"});
        message["content"] = turn.message.iter().map(block).collect();
        items.push(message);
    }
    items
}

fn block(block: &Block) -> Value {
    match block {
        Block::Text(text) => json!({"type": "input_text", "text": text}),
        Block::Image(image) => {
            // Assigned, because `json!` would copy the image.
            let mut block = json!({"type": "input_image", "detail": "auto"});
            block["image_url"] = image.data_url().into();
            block
        }
    }
}
