//! OpenAI's Chat Completions.

use serde_json::{Value, json};

use super::codec::Codec;
use super::openai;
use super::reading::{items, optional_text, text};
use super::writing::unix_time;
use crate::catalogue;
use crate::conversation::{Answer, Ask, Call, Ending, Role, Turn};
use crate::delivery::Delivery;
use crate::http::{Frame, Incoming, Outgoing};
use crate::refusal::{Refusable, Refusal};
use crate::route::{Host, RequestTarget};

/// Google's own OpenAI-compatible API refuses any other field of a request.
const FIELDS_KNOWN_TO_GOOGLE: &[&str] = &[
    "model",
    "messages",
    "tools",
    "tool_choice",
    "stream",
    "stream_options",
    "max_tokens",
    "max_completion_tokens",
    "temperature",
    "top_p",
    "stop",
    "n",
    "reasoning_effort",
    "response_format",
    "extra_body",
    "parallel_tool_calls",
    "user",
];

pub struct Chat;

impl Codec for Chat {
    fn parse(&self, body: Value, target: &RequestTarget) -> Refusable<Ask> {
        if target.host == Host::GoogleOpenAi {
            refuse_unknown_fields(&body)?;
        }
        let mut ask = openai::read_settings(&body)?;
        ask.omits_usage = ask.stream && body["stream_options"]["include_usage"] != true;
        for message in items(&body["messages"]) {
            if message["role"] == "tool" {
                let call_id = text(&message["tool_call_id"]);
                openai::read_result(call_id, &message["content"], &mut ask)?;
                continue;
            }
            openai::read_message(message, &mut ask)?;
            for call in items(&message["tool_calls"]) {
                read_tool_call(call, ask.open_turn(Role::Model))?;
            }
        }
        Ok(ask)
    }

    fn render(&self, ask: &Ask, answer: &Answer) -> Refusable<Value> {
        let mut reply = json!({
            "id": format!("chatcmpl-{}", answer.id),
            "object": "chat.completion",
            "created": unix_time(),
            "model": answer.model,
            "choices": [{
                "index": 0,
                "finish_reason": finish_reason(answer),
                "message": render_message(answer),
                "logprobs": null,
            }],
            "usage": {
                "prompt_tokens": answer.input_tokens,
                "completion_tokens": answer.output_tokens + answer.thought_tokens,
                "total_tokens": answer.total_tokens(),
                "completion_tokens_details": {"reasoning_tokens": answer.thought_tokens},
            },
        });
        if ask.omits_usage {
            reply["usage"] = Value::Null;
        }
        Ok(reply)
    }

    fn stream(&self, reply: &Value, _: &Incoming, delivery: &Delivery) -> Outgoing {
        let choice = &reply["choices"][0];
        let mut frames = Vec::new();
        for delta in deltas(&choice["message"], delivery) {
            let chunk = chunk(
                reply,
                json!({"index": 0, "delta": delta, "finish_reason": null}),
            );
            frames.push(Frame::data(chunk));
        }
        // The usage shares a chunk with the last choice, as Google's does.
        let ending = json!({"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]});
        let mut last = chunk(reply, ending);
        last["usage"] = reply["usage"].clone();
        frames.push(Frame::data(last));
        frames.push(Frame::Raw("data: [DONE]\n\n".into()));
        Outgoing::events(frames)
    }

    fn is_final_event(&self, event: &Value) -> bool {
        event["choices"][0]["finish_reason"].is_string()
    }

    fn error_body(&self, refusal: &Refusal, host: Host) -> Value {
        openai::error_body(refusal, host)
    }

    fn list_models(&self, _: &Incoming) -> Refusable<Value> {
        Ok(catalogue::openai_listing())
    }
}

// Requests

fn refuse_unknown_fields(body: &Value) -> Refusable<()> {
    for (key, _) in body.as_object().into_iter().flatten() {
        if !FIELDS_KNOWN_TO_GOOGLE.contains(&key.as_str()) {
            return Err(Refusal::invalid(format!(
                "Invalid JSON payload received. Unknown name \"{key}\": Cannot find field."
            )));
        }
    }
    Ok(())
}

fn read_tool_call(call: &Value, turn: &mut Turn) -> Refusable<()> {
    // Google puts the signature in the first of these, and LiteLLM in the second.
    let carriers = [
        &call["extra_content"]["google"],
        &call["provider_specific_fields"],
    ];
    for carrier in carriers {
        if turn.signature.is_none() {
            turn.signature = optional_text(&carrier["thought_signature"]);
        }
    }
    openai::read_call(text(&call["id"]), &call["function"], turn)
}

// Replies

fn finish_reason(answer: &Answer) -> &'static str {
    match answer.ending {
        Ending::Stop if answer.has_calls() => "tool_calls",
        Ending::Stop => "stop",
        Ending::Length => "length",
        Ending::BlockedPrompt | Ending::BlockedReply => "content_filter",
        Ending::MalformedCall => "malformed_function_call",
    }
}

fn render_message(answer: &Answer) -> Value {
    let mut message = json!({"role": "assistant", "content": null, "refusal": null});
    let mut calls: Vec<Value> = answer.calls().map(render_call).collect();
    if let Some(signature) = &answer.signature {
        let signed = calls.first_mut().unwrap_or(&mut message);
        signed["extra_content"] = json!({"google": {"thought_signature": signature}});
    }
    let words = answer.text();
    if !words.is_empty() {
        message["content"] = words.into();
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}

fn render_call(call: &Call) -> Value {
    json!({
        "id": call.id,
        "type": "function",
        "function": {"name": call.name, "arguments": openai::arguments_text(call)},
    })
}

// Streams

fn deltas(message: &Value, delivery: &Delivery) -> Vec<Value> {
    let mut deltas = vec![json!({"role": "assistant"})];
    for piece in delivery.text_pieces(text(&message["content"])) {
        deltas.push(json!({"content": piece}));
    }
    if let Some(extra) = message.get("extra_content") {
        deltas.push(json!({"extra_content": extra}));
    }
    for (index, call) in items(&message["tool_calls"]).iter().enumerate() {
        let pieces = delivery.argument_pieces(text(&call["function"]["arguments"]));
        for (position, piece) in pieces.into_iter().enumerate() {
            let mut fragment = if position == 0 {
                call.clone()
            } else {
                json!({})
            };
            fragment["index"] = index.into();
            fragment["function"]["arguments"] = piece.into();
            deltas.push(json!({"tool_calls": [fragment]}));
        }
    }
    deltas
}

fn chunk(reply: &Value, choice: Value) -> Value {
    json!({
        "id": reply["id"],
        "object": "chat.completion.chunk",
        "created": reply["created"],
        "model": reply["model"],
        "choices": [choice],
    })
}
