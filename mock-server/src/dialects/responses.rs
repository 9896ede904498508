//! OpenAI's Responses.
//!
//! Google does not serve it, so the mapping is this project's own: actions are function calls,
//! and the signature is the `encrypted_content` of a reasoning item.

use serde_json::{Value, json};

use super::codec::Codec;
use super::openai;
use super::reading::{items, optional_text, text};
use super::writing::unix_time;
use crate::conversation::{Answer, Ask, Ending, Part, Role};
use crate::delivery::Delivery;
use crate::http::{Frame, Incoming, Outgoing};
use crate::refusal::{Refusable, Refusal};
use crate::route::{Host, RequestTarget};

const FINAL_EVENTS: [&str; 3] = [
    "response.completed",
    "response.incomplete",
    "response.failed",
];

pub struct Responses;

impl Codec for Responses {
    fn parse(&self, body: Value, _: &RequestTarget) -> Refusable<Ask> {
        let mut ask = openai::read_settings(&body)?;
        ask.system = text(&body["instructions"]).into();
        ask.store = body["store"] != false;
        ask.previous_id = optional_text(&body["previous_response_id"]);
        if let Some(words) = body["input"].as_str() {
            ask.open_turn(Role::User).add_text(words);
        }
        for item in items(&body["input"]) {
            read_item(item, &mut ask)?;
        }
        Ok(ask)
    }

    fn render(&self, ask: &Ask, answer: &Answer) -> Refusable<Value> {
        let mut reply = json!({
            "id": format!("resp_{}", answer.id),
            "object": "response",
            "created_at": unix_time(),
            "completed_at": unix_time(),
            "previous_response_id": ask.previous_id,
            "model": answer.model,
            "status": "completed",
            "error": null,
            "incomplete_details": null,
            "output": render_output(answer),
            "parallel_tool_calls": true,
            "tool_choice": "auto",
            "tools": [],
            "store": ask.store,
            "usage": render_usage(answer),
        });
        add_usual_settings(&mut reply);
        set_ending(&mut reply, answer.ending);
        Ok(reply)
    }

    fn stream(&self, reply: &Value, _: &Incoming, delivery: &Delivery) -> Outgoing {
        let mut events = Events::default();
        let opening = in_progress(reply);
        events.push("created", json!({"response": opening}));
        events.push("in_progress", json!({"response": opening}));
        for (index, item) in items(&reply["output"]).iter().enumerate() {
            events.push_item(index, item, delivery);
        }
        events.push(text(&reply["status"]), json!({"response": reply}));
        Outgoing::events(events.frames)
    }

    fn is_final_event(&self, event: &Value) -> bool {
        FINAL_EVENTS.contains(&text(&event["type"]))
    }

    fn error_body(&self, refusal: &Refusal, host: Host) -> Value {
        openai::error_body(refusal, host)
    }

    fn not_stored(&self) -> Refusal {
        Refusal::invalid("Previous response not found.").with_code("previous_response_not_found")
    }
}

// Requests

fn read_item(item: &Value, ask: &mut Ask) -> Refusable<()> {
    let call_id = text(&item["call_id"]);
    match text(&item["type"]) {
        "" | "message" => openai::read_message(item, ask),
        "reasoning" => {
            ask.open_turn(Role::Model).signature = optional_text(&item["encrypted_content"]);
            Ok(())
        }
        "function_call" => openai::read_call(call_id, item, ask.open_turn(Role::Model)),
        "function_call_output" => openai::read_result(call_id, &item["output"], ask),
        other => {
            let message = format!("The item type '{other}' is not supported.");
            Err(Refusal::invalid(message))
        }
    }
}

// Replies

/// The public schema requires each of these, so they have their default values.
fn add_usual_settings(reply: &mut Value) {
    let settings = json!({
        "instructions": null,
        "truncation": "disabled",
        "text": {"format": {"type": "text"}},
        "top_p": 1,
        "presence_penalty": 0,
        "frequency_penalty": 0,
        "top_logprobs": 0,
        "temperature": 1,
        "reasoning": null,
        "max_output_tokens": null,
        "max_tool_calls": null,
        "background": false,
        "service_tier": "default",
        "metadata": {},
        "safety_identifier": null,
        "prompt_cache_key": null,
    });
    for (key, value) in settings.as_object().into_iter().flatten() {
        reply[key] = value.clone();
    }
}

fn render_output(answer: &Answer) -> Vec<Value> {
    let id = &answer.id;
    let mut output = Vec::new();
    if let Some(signature) = &answer.signature {
        output.push(json!({
            "type": "reasoning",
            "id": format!("rs_{id}"),
            "summary": [],
            "encrypted_content": signature,
        }));
    }
    for (index, part) in answer.parts.iter().enumerate() {
        match part {
            Part::Thought(_) => {}
            Part::Text(words) => output.push(json!({
                "type": "message",
                "id": format!("msg_{id}{index}"),
                "role": "assistant",
                "status": "completed",
                "content": [output_text(words)],
            })),
            Part::Call(call) => output.push(json!({
                "type": "function_call",
                "id": format!("fc_{id}{index}"),
                "call_id": call.id,
                "name": call.name,
                "arguments": openai::arguments_text(call),
                "status": "completed",
            })),
        }
    }
    output
}

fn output_text(words: &str) -> Value {
    json!({"type": "output_text", "text": words, "annotations": [], "logprobs": []})
}

fn render_usage(answer: &Answer) -> Value {
    json!({
        "input_tokens": answer.input_tokens,
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens": answer.output_tokens + answer.thought_tokens,
        "output_tokens_details": {"reasoning_tokens": answer.thought_tokens},
        "total_tokens": answer.total_tokens(),
    })
}

fn set_ending(reply: &mut Value, ending: Ending) {
    match ending {
        Ending::Stop => {}
        Ending::Length => {
            reply["status"] = "incomplete".into();
            reply["incomplete_details"] = json!({"reason": "max_output_tokens"});
        }
        Ending::BlockedPrompt | Ending::BlockedReply => {
            reply["status"] = "incomplete".into();
            reply["incomplete_details"] = json!({"reason": "content_filter"});
        }
        Ending::MalformedCall => {
            reply["status"] = "failed".into();
            reply["error"] = json!({"code": "server_error", "message": "MALFORMED_FUNCTION_CALL"});
        }
    }
}

// Streams

/// The reply as it is before the model has produced anything.
fn in_progress(reply: &Value) -> Value {
    let mut opening = reply.clone();
    opening["status"] = "in_progress".into();
    opening["output"] = json!([]);
    for key in ["usage", "error", "incomplete_details", "completed_at"] {
        opening[key] = Value::Null;
    }
    opening
}

/// The output item as it is before its first delta.
fn empty_item(item: &Value) -> Value {
    let mut empty = item.clone();
    match text(&item["type"]) {
        "function_call" => empty["arguments"] = "".into(),
        "message" => empty["content"] = json!([]),
        _ => {}
    }
    empty
}

/// The events of one stream, which are numbered as they are added.
#[derive(Default)]
struct Events {
    frames: Vec<Frame>,
}

impl Events {
    fn push(&mut self, kind: &str, mut data: Value) {
        let name = format!("response.{kind}");
        data["type"] = name.as_str().into();
        data["sequence_number"] = self.frames.len().into();
        self.frames.push(Frame::named(&name, data));
    }

    fn push_item(&mut self, index: usize, item: &Value, delivery: &Delivery) {
        let added = json!({"output_index": index, "item": empty_item(item)});
        self.push("output_item.added", added);
        self.push_item_content(index, item, delivery);
        let done = json!({"output_index": index, "item": item});
        self.push("output_item.done", done);
    }

    fn push_item_content(&mut self, index: usize, item: &Value, delivery: &Delivery) {
        let mut push = |kind: &str, key: &str, value: Value| {
            let mut data = json!({
                "item_id": item["id"],
                "output_index": index,
                "content_index": 0,
                key: value,
            });
            if kind.starts_with("output_text") {
                data["logprobs"] = json!([]);
            }
            self.push(kind, data);
        };
        if item["type"] == "function_call" {
            let arguments = &item["arguments"];
            for piece in delivery.argument_pieces(text(arguments)) {
                push("function_call_arguments.delta", "delta", piece.into());
            }
            push(
                "function_call_arguments.done",
                "arguments",
                arguments.clone(),
            );
        } else if item["type"] == "message" {
            let part = &item["content"][0];
            push("content_part.added", "part", output_text(""));
            for piece in delivery.text_pieces(text(&part["text"])) {
                push("output_text.delta", "delta", piece.into());
            }
            push("output_text.done", "text", part["text"].clone());
            push("content_part.done", "part", part.clone());
        }
    }
}
