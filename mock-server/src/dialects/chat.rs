//! Chat Completions.

use serde_json::{Value, json};

use super::openai::{begin, read_call, read_message, read_result};
use super::{items, pieces, text, unix_time};
use crate::conversation::{Answer, Ask, Ending};
use crate::http::Frame;
use crate::refusal::{Refusable, Refusal};
use crate::route::{Host, RequestTarget};

const KNOWN_TO_GOOGLE: &str = "model messages tools tool_choice stream stream_options max_tokens max_completion_tokens \
    temperature top_p stop n reasoning_effort response_format extra_body parallel_tool_calls user";

pub fn parse(body: Value, route: &RequestTarget) -> Refusable<Ask> {
    let mut keys = body.as_object().into_iter().flatten().map(|(key, _)| key);
    if let (Host::GoogleOpenAi, Some(key)) = (
        route.host,
        keys.find(|key| !KNOWN_TO_GOOGLE.split(' ').any(|known| known == *key)),
    ) {
        return Err(Refusal::invalid(format!(
            "Invalid JSON payload received. Unknown name \"{key}\": Cannot find field."
        )));
    }
    let mut ask = begin(&body)?;
    for message in items(&body["messages"]) {
        if message["role"] == "tool" {
            read_result(&message["tool_call_id"], &message["content"], &mut ask)?;
            continue;
        }
        read_message(message, &mut ask)?;
        for call in items(&message["tool_calls"]) {
            let turn = ask.turn(true);
            let carriers = [
                &call["extra_content"]["google"],
                &call["provider_specific_fields"],
            ];
            if let Some(signature) = carriers
                .iter()
                .find_map(|carrier| carrier["thought_signature"].as_str())
            {
                turn.signature.get_or_insert(signature.into());
            }
            read_call(&call["id"], &call["function"], turn)?;
        }
    }
    Ok(ask)
}

pub fn render(answer: &Answer) -> Value {
    let mut calls: Vec<Value> = answer
        .calls()
        .map(|call| json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": json!(call.args).to_string()}}))
        .collect();
    let mut message = json!({"role": "assistant"});
    if let Some(signature) = &answer.signature {
        calls.first_mut().unwrap_or(&mut message)["extra_content"] =
            json!({"google": {"thought_signature": signature}});
    }
    let reason = match answer.ending {
        Ending::Stop if calls.is_empty() => "stop",
        Ending::Stop => "tool_calls",
        Ending::Length => "length",
        Ending::BlockedPrompt | Ending::BlockedReply => "content_filter",
        Ending::MalformedCall => "malformed_function_call",
    };
    if !answer.text().is_empty() {
        message["content"] = answer.text().into();
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    json!({"id": format!("chatcmpl-{}", answer.id), "object": "chat.completion", "created": unix_time(), "model": answer.model,
        "choices": [{"index": 0, "finish_reason": reason, "message": message}],
        "usage": {"prompt_tokens": answer.input_tokens, "completion_tokens": answer.output_tokens + answer.thought_tokens,
            "total_tokens": answer.total_tokens(), "completion_tokens_details": {"reasoning_tokens": answer.thought_tokens}}})
}

pub fn events(reply: &Value) -> Vec<Frame> {
    let choice = &reply["choices"][0];
    let message = &choice["message"];
    let chunk = |choices: Value| json!({"id": reply["id"], "object": "chat.completion.chunk", "created": reply["created"], "model": reply["model"], "choices": choices});
    let mut deltas = vec![json!({"role": "assistant"})];
    deltas.extend(
        pieces(text(&message["content"]))
            .into_iter()
            .map(|piece| json!({"content": piece})),
    );
    deltas.extend(
        message
            .get("extra_content")
            .map(|extra| json!({"extra_content": extra})),
    );
    for (index, call) in items(&message["tool_calls"]).iter().enumerate() {
        let mut call = call.clone();
        call["index"] = index.into();
        deltas.push(json!({"tool_calls": [call]}));
    }
    let mut chunks: Vec<Value> = deltas
        .into_iter()
        .map(|delta| chunk(json!([{"index": 0, "delta": delta}])))
        .collect();
    // The last chunk keeps its choice, since clients that did not ask for usage index into it.
    let mut last =
        chunk(json!([{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]));
    last["usage"] = reply["usage"].clone();
    chunks.push(last);
    chunks
        .into_iter()
        .map(Frame::data)
        .chain([Frame::Raw("data: [DONE]\n\n".into())])
        .collect()
}
