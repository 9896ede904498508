//! Responses. Google does not serve it, so the mapping is this project's own: actions are function
//! calls, and the signature is the `encrypted_content` of a reasoning item.

use serde_json::{Value, json};

use super::openai::{begin, read_call, read_message, read_result};
use super::{items, pieces, text, unix_time};
use crate::conversation::{Answer, Ask, Ending, Part};
use crate::http::Frame;
use crate::refusal::{Refusable, Refusal};

pub fn parse(body: Value) -> Refusable<Ask> {
    let mut ask = begin(&body)?;
    ask.system = text(&body["instructions"]).into();
    ask.store = body["store"] != false;
    ask.previous = body["previous_response_id"].as_str().map(str::to_owned);
    if let Some(words) = body["input"].as_str() {
        ask.turn(false).add_text(words);
    }
    for item in items(&body["input"]) {
        match text(&item["type"]) {
            "" | "message" => read_message(item, &mut ask)?,
            "reasoning" => {
                ask.turn(true).signature = item["encrypted_content"].as_str().map(str::to_owned)
            }
            "function_call" => read_call(&item["call_id"], item, ask.turn(true))?,
            "function_call_output" => read_result(&item["call_id"], &item["output"], &mut ask)?,
            other => {
                return Err(Refusal::invalid(format!(
                    "The item type '{other}' is not supported."
                )));
            }
        }
    }
    Ok(ask)
}

pub fn render(ask: &Ask, answer: &Answer) -> Value {
    let id = &answer.id;
    let reasoning = |signature| json!({"type": "reasoning", "id": format!("rs_{id}"), "summary": [], "encrypted_content": signature});
    let mut output: Vec<Value> = answer.signature.iter().map(reasoning).collect();
    for (at, part) in answer.parts.iter().enumerate() {
        output.push(match part {
            Part::Thought(_) => continue,
            Part::Text(words) => {
                json!({"type": "message", "id": format!("msg_{id}{at}"), "role": "assistant", "status": "completed",
                "content": [{"type": "output_text", "text": words, "annotations": []}]})
            }
            Part::Call(call) => {
                json!({"type": "function_call", "id": format!("fc_{id}{at}"), "call_id": call.id, "name": call.name,
                "arguments": json!(call.args).to_string(), "status": "completed"})
            }
        });
    }
    let (status, incomplete, error) = match answer.ending {
        Ending::Stop => ("completed", None, None),
        Ending::Length => (
            "incomplete",
            Some(json!({"reason": "max_output_tokens"})),
            None,
        ),
        Ending::BlockedPrompt | Ending::BlockedReply => (
            "incomplete",
            Some(json!({"reason": "content_filter"})),
            None,
        ),
        Ending::MalformedCall => (
            "failed",
            None,
            Some(json!({"code": "server_error", "message": "MALFORMED_FUNCTION_CALL"})),
        ),
    };
    json!({"id": format!("resp_{id}"), "object": "response", "created_at": unix_time(), "model": answer.model, "status": status,
        "error": error, "incomplete_details": incomplete, "output": output, "parallel_tool_calls": true, "tool_choice": "auto",
        "tools": [], "store": ask.store,
        "usage": {"input_tokens": answer.input_tokens, "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": answer.output_tokens + answer.thought_tokens,
            "output_tokens_details": {"reasoning_tokens": answer.thought_tokens}, "total_tokens": answer.total_tokens()}})
}

pub fn events(reply: &Value) -> Vec<Frame> {
    let mut frames = Vec::new();
    let mut emit = |kind: &str, mut data: Value| {
        let kind = format!("response.{kind}");
        (data["type"], data["sequence_number"]) = (kind.as_str().into(), frames.len().into());
        frames.push(Frame::Event {
            name: Some(kind),
            data,
        });
    };
    let mut opening = reply.clone();
    (opening["status"], opening["output"]) = ("in_progress".into(), json!([]));
    (
        opening["usage"],
        opening["error"],
        opening["incomplete_details"],
    ) = (Value::Null, Value::Null, Value::Null);
    emit("created", json!({"response": opening}));
    emit("in_progress", json!({"response": opening}));
    for (index, item) in items(&reply["output"]).iter().enumerate() {
        let within = |key: &str, value: Value| json!({"item_id": item["id"], "output_index": index, "content_index": 0, key: value});
        let mut empty = item.clone();
        let mut inside = Vec::new();
        if item["type"] == "function_call" {
            empty["arguments"] = "".into();
            inside.push((
                "function_call_arguments.delta",
                within("delta", item["arguments"].clone()),
            ));
            inside.push((
                "function_call_arguments.done",
                within("arguments", item["arguments"].clone()),
            ));
        } else if item["type"] == "message" {
            let part = &item["content"][0];
            empty["content"] = json!([]);
            inside.push((
                "content_part.added",
                within(
                    "part",
                    json!({"type": "output_text", "text": "", "annotations": []}),
                ),
            ));
            inside.extend(
                pieces(text(&part["text"]))
                    .into_iter()
                    .map(|piece| ("output_text.delta", within("delta", piece.into()))),
            );
            inside.push(("output_text.done", within("text", part["text"].clone())));
            inside.push(("content_part.done", within("part", part.clone())));
        }
        emit(
            "output_item.added",
            json!({"output_index": index, "item": empty}),
        );
        inside.into_iter().for_each(|(kind, data)| emit(kind, data));
        emit(
            "output_item.done",
            json!({"output_index": index, "item": item}),
        );
    }
    emit(text(&reply["status"]), json!({"response": reply}));
    frames
}
