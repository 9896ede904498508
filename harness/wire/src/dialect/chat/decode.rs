//! Reads a request or a reply.

use serde_json::Value;

use crate::conversation::{Decoded, Ending, Reply, Request, Role};
use crate::dialect::codec::DecodeError;
use crate::dialect::decoding::{self, Decoding};
use crate::dialect::{endings, openai};
use crate::json::{self, Field, LeftoverKind, Reader};

pub fn request(body: &Value) -> Decoded<Request> {
    let reader = Reader::new(body);
    let body = reader.root();
    let mut decoding = Decoding::default();

    for message in body.get("messages").items() {
        let role = message.get("role");
        if role.take_if("tool") {
            let call_id = message.get("tool_call_id");
            openai::read_result(&message, &call_id, &message.get("content"), &mut decoding);
        } else if role.take_if("assistant") {
            read_assistant_message(&message, &mut decoding);
        } else {
            openai::read_message(&message, &mut decoding);
        }
    }
    decoding.read_output_limit(&body.get("max_tokens"));
    decoding.read_output_limit(&body.get("max_completion_tokens"));
    body.get("n").take_if(1);
    body.get("reasoning_effort")
        .leave_as(LeftoverKind::Tuning, "thinking_level");
    body.get("stop")
        .leave_as(LeftoverKind::Unknown, "stop_sequences");
    body.leave(LeftoverKind::Tuning, &["store"]);
    let model = openai::read_settings(&body, &mut decoding);
    decoding.into_request(&reader, model, None)
}

pub fn reply(body: &Value) -> Result<Decoded<Reply>, DecodeError> {
    let reader = Reader::new(body);
    let body = reader.root();
    let choice = body.get("choices").first();
    if !choice.is_present() {
        return Err(DecodeError::Shape("no `choices`"));
    }
    let mut decoding = Decoding::default();
    let message = choice.get("message");
    message.get("role").take_if("assistant");
    read_assistant_message(&message, &mut decoding);

    let reason = json::text(choice.get("finish_reason").peek());
    let mut reply = Reply {
        model: body.get("model").take_filled(),
        ending: ending(reason, &choice),
        reason: reason.to_owned(),
        usage: decoding::read_usage(
            &body.get("usage"),
            &["prompt_tokens"],
            &["completion_tokens"],
            "total_tokens",
        ),
        ..Reply::default()
    };
    if message.peek().is_object() {
        reply.turn.verbatim = Some(vec![message.peek().clone()]);
    }
    choice.get("index").take_if(0);
    choice.leave(LeftoverKind::Bookkeeping, &["finish_reason"]);
    // Nothing refers to this id, and each gateway makes its own.
    body.get("id").take_text();
    body.get("object").take_text();
    body.leave(LeftoverKind::Bookkeeping, &["created", "service_tier"]);
    Ok(decoding.into_reply(&reader, reply)?)
}

fn ending(reason: &str, choice: &Field) -> Ending {
    // Some gateways say `stop`, and give Gemini's reason in a field of their own.
    let on_choice = choice.get("native_finish_reason").take_text();
    let extra = choice.get("provider_specific_fields");
    let native = on_choice.or(extra.get("native_finish_reason").take_text());
    match reason {
        "stop" => endings::of_finish_reason(native.unwrap_or(reason)),
        "tool_calls" | "function_call" => Ending::Normal,
        "length" => Ending::Truncated,
        "content_filter" => Ending::Blocked,
        other => endings::of_finish_reason(other),
    }
}

fn read_assistant_message(message: &Field, decoding: &mut Decoding) {
    if let Some(thought) = message.get_any(&["reasoning_content", "reasoning"]) {
        decoding.add_thought(&thought);
    }
    openai::read_content(Role::Model, &message.get("content"), decoding);
    for call in message.get("tool_calls").items() {
        let function = call.get("function");
        call.get("type").take_if("function");
        call.get("index").take_whole();
        decoding.add_call(&call.get("id"), &function, &function.get("arguments"));
        openai::read_signatures(&call, decoding);
        openai::read_signatures(&function, decoding);
    }
    openai::read_signatures(message, decoding);
    let details = message.get("reasoning_details");
    details.leave_as(LeftoverKind::Bookkeeping, "reasoning_details");
    for detail in details.items() {
        decoding.add_signature(&detail.get("data"));
        decoding.add_signature(&detail.get("signature"));
    }
}
