//! OpenAI's Chat Completions, in front of Gemini.

use serde_json::{Value, json};

use super::{StreamShape, Wire, gemini_ending, tools};
use crate::conversation::{Conversation, Image, ToolResult, Turn};
use crate::json::{self, Object, items, text};
use crate::reply::{Call, Ending, Reply, Usage};
use crate::route::{Mode, ResultForm, Route};

pub struct Chat;

/// How far back a fragment is matched. It keeps assembly linear in the length of the stream.
const OPEN_CALLS: usize = 64;

fn message<'a>(
    role: &str,
    text: Option<&str>,
    images: impl IntoIterator<Item = &'a Image>,
) -> Value {
    let image = |image: &Image| {
        let mut part = json!({"type": "image_url", "image_url": {}});
        part["image_url"]["url"] = image.data_url().into();
        part
    };
    let images: Vec<Value> = images.into_iter().map(image).collect();
    let mut message = json!({"role": role});
    message["content"] = match (text, images.is_empty()) {
        (Some(text), true) => text.into(),
        _ => text
            .map(|text| json!({"type": "text", "text": text}))
            .into_iter()
            .chain(images)
            .collect(),
    };
    message
}

fn results(results: &[ToolResult], form: ResultForm) -> Vec<Value> {
    let answer = |result: &ToolResult| {
        let mut answer = message(
            "tool",
            Some(&result.text()),
            result.image.iter().filter(|_| form == ResultForm::Inline),
        );
        answer["tool_call_id"] = result.call_id.clone().unwrap_or_default().into();
        answer
    };
    let images: Vec<&Image> = results
        .iter()
        .flat_map(|result| &result.image)
        .filter(|_| form == ResultForm::FollowUp)
        .collect();
    results
        .iter()
        .map(answer)
        .chain((!images.is_empty()).then(|| message("user", None, images)))
        .collect()
}

impl Wire for Chat {
    fn path(&self, _: &str, _: bool) -> String {
        "chat/completions".into()
    }

    fn encode(&self, conversation: &Conversation, route: &Route, mode: Mode) -> Value {
        let system = conversation
            .system
            .iter()
            .map(|system| message("system", Some(system), None));
        let turns = conversation.turns.iter().flat_map(|turn| match turn {
            Turn::User { text, images } => vec![message("user", Some(text), images)],
            Turn::Said(text) => vec![message("assistant", Some(text), None)],
            Turn::Model(turn) => turn.items.clone(),
            Turn::Results(given) => results(given, route.result_form),
        });
        let mut body = json!({"model": route.model});
        body["messages"] = system.chain(turns).collect();
        tools::declare_openai(
            &mut body,
            conversation,
            route.spelling,
            tools::nested_function,
        );
        if let Some(most) = conversation.max_output_tokens {
            body["max_tokens"] = most.into();
        }
        if mode.stream {
            (body["stream"], body["stream_options"]) =
                (true.into(), json!({"include_usage": true}));
        }
        body
    }

    fn decode(&self, body: &Value) -> Result<Reply, String> {
        let choice = body["choices"].get(0).ok_or("it has no `choices`")?;
        let (message, usage) = (&choice["message"], &body["usage"]);
        let reason = text(&choice["finish_reason"]);
        let native = choice["native_finish_reason"]
            .as_str()
            .or(choice["provider_specific_fields"]["native_finish_reason"].as_str());
        let ending = match reason {
            "stop" => native.map_or(Ending::Normal, gemini_ending),
            "tool_calls" | "function_call" => Ending::Normal,
            "length" => Ending::Truncated,
            "content_filter" => Ending::Blocked,
            other => gemini_ending(other),
        };
        let call = |(at, call): (usize, &Value)| {
            let path = format!("choices[0].message.tool_calls[{at}].function.arguments");
            Call::read(
                &call["id"],
                &call["function"]["name"],
                &call["function"]["arguments"],
                path,
            )
        };
        let parts = items(&message["content"])
            .iter()
            .map(|part| text(&part["text"]));
        let mut reply = Reply {
            model: json::filled(&body["model"]),
            text: parts.chain([text(&message["content"])]).collect(),
            calls: items(&message["tool_calls"])
                .iter()
                .enumerate()
                .map(call)
                .collect::<Result<_, _>>()?,
            ending,
            reason: reason.into(),
            usage: Usage::of(
                &[&usage["prompt_tokens"]],
                &[&usage["completion_tokens"]],
                &usage["total_tokens"],
            ),
            ..Reply::default()
        };
        reply
            .turn
            .items
            .extend(message.is_object().then(|| message.clone()));
        Ok(reply)
    }

    fn assemble(&self, events: &[Value], shape: &mut StreamShape) -> Option<Value> {
        let (mut body, mut choice, mut message) = (Object::new(), Object::new(), Object::new());
        let mut calls: Vec<Object> = Vec::new();
        for event in events {
            let piece = &event["choices"][0];
            json::overlay(&mut body, event);
            json::overlay(&mut choice, piece);
            let mut delta = json::object(&piece["delta"]);
            let fragments = delta.shift_remove("tool_calls").unwrap_or_default();
            items(&fragments)
                .iter()
                .for_each(|fragment| add_fragment(&mut calls, json::object(fragment)));
            merge(&mut message, delta);
        }
        let reason = json::filled(choice.get("finish_reason")?)?;
        let mut indexes: Vec<Option<u64>> = calls
            .iter_mut()
            .map(|call| json::whole(&call.shift_remove("index")?))
            .collect();
        indexes.dedup();
        if indexes.contains(&None) {
            shape.quirks.push(
                "streamed calls have no `index`, on which strict SDKs fail; Google's own endpoint does this too".into(),
            );
        } else if indexes.len() < calls.len() {
            shape
                .defects
                .push("parallel calls share one `index`, so SDKs join their arguments".into());
        }
        if !calls.is_empty() {
            if reason == "stop" {
                shape.quirks.push(
                    "a streamed call finishes with `stop`, not `tool_calls`; Google's own endpoint does this too"
                        .into(),
                );
            }
            message.insert("tool_calls".into(), calls.into());
        }
        message.entry("role").or_insert("assistant".into());
        choice.shift_remove("delta");
        choice.insert("message".into(), message.into());
        body.insert("choices".into(), json!([choice]));
        Some(body.into())
    }
}

/// A fragment continues the latest call that it does not contradict by id or index.
fn add_fragment(calls: &mut Vec<Object>, fragment: Object) {
    let agrees = |call: &Object, key: &str| {
        fragment
            .get(key)
            .is_none_or(|value| json::is_empty(value) || call.get(key) == Some(value))
    };
    let named = |call: &Object| {
        call.get("function")
            .is_some_and(|function| !json::is_empty(&function["name"]))
    };
    // With neither id nor index, only a second name shows that a new call has begun.
    let anonymous = ["id", "index"]
        .iter()
        .all(|key| fragment.get(*key).is_none_or(json::is_empty));
    let continues = |call: &&mut Object| {
        agrees(call, "id")
            && agrees(call, "index")
            && !(anonymous && named(call) && named(&fragment))
    };
    match calls.iter_mut().rev().take(OPEN_CALLS).find(continues) {
        Some(call) => merge(call, fragment),
        None => calls.push(fragment),
    }
}

/// Merges a delta, unknown fields included, since one of them may carry the signature.
fn merge(into: &mut Object, delta: Object) {
    for (key, value) in delta {
        let streamed = [
            "content",
            "arguments",
            "reasoning_content",
            "reasoning",
            "refusal",
        ]
        .contains(&key.as_str());
        match (into.get_mut(&key), value) {
            (Some(Value::String(text)), Value::String(piece)) if streamed => text.push_str(&piece),
            (Some(Value::Object(inner)), Value::Object(more)) => merge(inner, more),
            (Some(Value::Array(list)), Value::Array(more)) => list.extend(more),
            (Some(_), empty) if json::is_empty(&empty) => {}
            (_, value) => drop(into.insert(key, value)),
        }
    }
}
