//! Writes a request.

use serde_json::{Value, json};

use crate::conversation::{Conversation, Role, Turn};
use crate::dialect::codec::WireRequest;
use crate::dialect::declarations;
use crate::dialect::encoding::Encoding;
use crate::part::{Image, Part, ToolResult};

pub fn request(conversation: &Conversation, encoding: &Encoding) -> WireRequest {
    let (previous, turns) = conversation.split_for_chaining(encoding.mode.chained);
    let mut body = json!({"model": encoding.model});
    body["input"] = match Turn::lone_prompt(turns) {
        Some(prompt) if encoding.short_forms => prompt.into(),
        _ => turns
            .iter()
            .flat_map(|turn| steps(turn, encoding))
            .collect(),
    };
    if let Some(previous) = previous {
        body["previous_interaction_id"] = json!(previous.id);
    }
    if !encoding.mode.chained {
        body["store"] = false.into();
    }
    if encoding.mode.stream {
        body["stream"] = true.into();
    }
    // Only the history is inherited, so all that follows is sent on every turn.
    if let Some(system) = &conversation.system {
        body["system_instruction"] = json!(system);
    }
    let mut tools = Vec::new();
    if let Some(tool) = &conversation.tool {
        tools.push(declarations::typed_tool(tool));
    }
    tools.extend(
        conversation
            .functions
            .iter()
            .map(declarations::typed_function),
    );
    if !tools.is_empty() {
        body["tools"] = tools.into();
    }
    if let Some(choice) = conversation.options.choice {
        body["generation_config"]["tool_choice"] = choice.to_string().into();
    }
    if let Some(limit) = conversation.options.max_output_tokens {
        body["generation_config"]["max_output_tokens"] = limit.into();
    }
    WireRequest::new("interactions", body)
}

fn steps(turn: &Turn, encoding: &Encoding) -> Vec<Value> {
    if let Some(verbatim) = &turn.verbatim {
        return verbatim.clone();
    }
    let mut steps = Vec::new();
    for part in &turn.parts {
        match part {
            Part::Text(text) => add_block(&mut steps, turn.role, text_block(text)),
            Part::Image(image) => add_block(&mut steps, turn.role, image_block(image)),
            Part::Thought(text) => {
                steps.push(json!({"type": "thought", "summary": [text_block(text)]}))
            }
            Part::Signature(signature) => {
                steps.push(json!({"type": "thought", "signature": signature.0}))
            }
            Part::Call(call) => steps.push(json!({
                "type": "function_call",
                "id": call.id,
                "name": call.name,
                "arguments": call.args,
            })),
            Part::Result(result) => steps.push(result_step(result, encoding)),
        }
    }
    steps
}

/// Text and images that follow one another share a step.
fn add_block(steps: &mut Vec<Value>, role: Role, block: Value) {
    let open_step = steps.last_mut().and_then(|step| step.get_mut("content"));
    if let Some(Value::Array(blocks)) = open_step {
        blocks.push(block);
        return;
    }
    let kind = match role {
        Role::User => "user_input",
        Role::Model => "model_output",
    };
    let mut step = json!({"type": kind});
    step["content"] = vec![block].into();
    steps.push(step);
}

fn result_step(result: &ToolResult, encoding: &Encoding) -> Value {
    // The guide puts the text first, but Google is reported to refuse that with injection
    // detection on.
    let mut blocks: Vec<Value> = result.images.iter().map(image_block).collect();
    blocks.push(text_block(&result.fields_text()));
    let mut step = json!({"type": "function_result"});
    step["result"] = if encoding.short_forms && result.images.is_empty() {
        result.fields.clone().into()
    } else {
        blocks.into()
    };
    step["call_id"] = result.call_id.as_deref().unwrap_or_default().into();
    step["name"] = json!(result.name);
    step
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn image_block(image: &Image) -> Value {
    json!({"type": "image", "mime_type": image.media_type, "data": *image.base64})
}
