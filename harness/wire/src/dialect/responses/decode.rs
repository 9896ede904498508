//! Reads a request or a reply.

use serde_json::Value;

use crate::conversation::{Decoded, Ending, Reply, Request, Role};
use crate::dialect::codec::DecodeError;
use crate::dialect::decoding::{self, Decoding};
use crate::dialect::openai;
use crate::json::{self, Field, LeftoverKind, Reader};

const BOOKKEEPING: &[&str] = &[
    "status",
    "created_at",
    "completed_at",
    "service_tier",
    "error",
    "incomplete_details",
];
/// A reply repeats these settings of its request.
const ECHOES: &[&str] = &[
    "tools",
    "tool_choice",
    "parallel_tool_calls",
    "temperature",
    "top_p",
    "top_logprobs",
    "presence_penalty",
    "frequency_penalty",
    "background",
    "text",
    "reasoning",
    "truncation",
    "instructions",
    "max_output_tokens",
    "metadata",
    "user",
    "store",
    "previous_response_id",
];

pub fn request(body: &Value) -> Decoded<Request> {
    let reader = Reader::new(body);
    let body = reader.root();
    let mut decoding = Decoding::default();

    decoding.add_system(&body.get("instructions"));
    let input = body.get("input");
    decoding.add_text(Role::User, &input);
    for item in input.items() {
        match json::text(item.get("type").peek()) {
            "" | "message" => openai::read_message(&item, &mut decoding),
            "function_call_output" => {
                openai::read_result(
                    &item,
                    &item.get("call_id"),
                    &item.get("output"),
                    &mut decoding,
                );
            }
            "reasoning" => read_reasoning(&item, &mut decoding),
            "function_call" => read_call(&item, &mut decoding),
            _ => continue,
        }
        take_item_frame(&item);
    }
    decoding.read_output_limit(&body.get("max_output_tokens"));
    let reasoning = body.get("reasoning");
    reasoning.leave_as(LeftoverKind::Tuning, "reasoning");
    reasoning
        .get("effort")
        .leave_as(LeftoverKind::Tuning, "thinking_level");
    body.leave(LeftoverKind::Bookkeeping, &["include"]);

    let previous_id = decoding.read_chaining(&body.get("previous_response_id"), &body.get("store"));
    let model = openai::read_settings(&body, &mut decoding);
    decoding.into_request(&reader, model, previous_id)
}

pub fn reply(body: &Value) -> Result<Decoded<Reply>, DecodeError> {
    let Some(output) = body["output"].as_array() else {
        return Err(DecodeError::Shape("no `output`"));
    };
    let (ending, reason) = ending(body);
    let reader = Reader::new(body);
    let body = reader.root();
    let mut decoding = Decoding::default();
    for item in body.get("output").items() {
        match json::text(item.get("type").peek()) {
            "message" => {
                item.get("role").take_if("assistant");
                openai::read_content(Role::Model, &item.get("content"), &mut decoding);
            }
            "reasoning" => read_reasoning(&item, &mut decoding),
            "function_call" => read_call(&item, &mut decoding),
            "computer_call" => {
                return Err(DecodeError::Shape(
                    "a `computer_call`, which is OpenAI's own tool and not Gemini's",
                ));
            }
            _ => continue,
        }
        take_item_frame(&item);
    }
    body.get("object").take_text();
    body.leave(LeftoverKind::Bookkeeping, BOOKKEEPING);
    body.leave(LeftoverKind::Bookkeeping, ECHOES);
    let mut reply = Reply {
        model: body.get("model").take_filled(),
        ending,
        reason: reason.to_owned(),
        usage: decoding::read_usage(
            &body.get("usage"),
            &["input_tokens"],
            &["output_tokens"],
            "total_tokens",
        ),
        ..Reply::default()
    };
    reply.turn.verbatim = Some(output.clone());
    reply.turn.id = body.get("id").take_filled();
    Ok(decoding.into_reply(&reader, reply)?)
}

/// How the reply ended, and the word for it on the wire.
fn ending(body: &Value) -> (Ending, &str) {
    let status = json::text(&body["status"]);
    let why = json::text(&body["incomplete_details"]["reason"]);
    match status {
        "completed" | "" => (Ending::Normal, status),
        "incomplete" if why == "content_filter" => (Ending::Blocked, why),
        "incomplete" => (Ending::Truncated, status),
        _ => (
            Ending::Failed,
            body["error"]["message"].as_str().unwrap_or(status),
        ),
    }
}

/// Every item has these. Its `id` names it within a stream; a result refers to `call_id`.
fn take_item_frame(item: &Field) {
    item.get("type").take_text();
    item.get("id").take_text();
    item.leave(LeftoverKind::Bookkeeping, &["status"]);
}

fn read_reasoning(item: &Field, decoding: &mut Decoding) {
    item.get("role").take_if("assistant");
    for key in ["summary", "content"] {
        for text in openai::texts(&item.get(key)) {
            decoding.add_thought(&text);
        }
    }
    decoding.add_signature(&item.get("encrypted_content"));
}

fn read_call(item: &Field, decoding: &mut Decoding) {
    decoding.add_call(&item.get("call_id"), item, &item.get("arguments"));
    openai::read_signatures(item, decoding);
}
