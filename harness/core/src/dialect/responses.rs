//! OpenAI's Responses, in front of Gemini.

use serde_json::{Value, json};

use super::{StreamShape, Wire, tools};
use crate::conversation::{Conversation, Image, ToolResult, Turn};
use crate::json::{self, items, text};
use crate::reply::{Call, Ending, Reply, Usage};
use crate::route::{Mode, ResultForm, Route};

pub struct Responses;

fn blocks<'a>(text: Option<&str>, images: impl IntoIterator<Item = &'a Image>) -> Value {
    let image = |image: &Image| {
        let mut block = json!({"type": "input_image", "detail": "auto"});
        block["image_url"] = image.data_url().into();
        block
    };
    text.map(|text| json!({"type": "input_text", "text": text}))
        .into_iter()
        .chain(images.into_iter().map(image))
        .collect()
}

fn from_user(content: Value) -> Value {
    let mut message = json!({"role": "user"});
    message["content"] = content;
    message
}

fn results(results: &[ToolResult], form: ResultForm) -> Vec<Value> {
    let output = |result: &ToolResult| {
        let mut item = json!({"type": "function_call_output", "call_id": result.call_id.clone().unwrap_or_default()});
        item["output"] = match (&result.image, form) {
            (Some(image), ResultForm::Inline) => blocks(Some(&result.text()), [image]),
            _ => result.text().into(),
        };
        item
    };
    let images: Vec<&Image> = results
        .iter()
        .flat_map(|result| &result.image)
        .filter(|_| form == ResultForm::FollowUp)
        .collect();
    results
        .iter()
        .map(output)
        .chain((!images.is_empty()).then(|| from_user(blocks(None, images))))
        .collect()
}

impl Wire for Responses {
    fn path(&self, _: &str, _: bool) -> String {
        "responses".into()
    }

    fn encode(&self, conversation: &Conversation, route: &Route, mode: Mode) -> Value {
        let (previous, turns) = conversation.unsent(mode.chained);
        let input = turns.iter().flat_map(|turn| match turn {
            Turn::User { text, images } => vec![from_user(blocks(Some(text), images))],
            Turn::Said(text) => vec![json!({"role": "assistant", "content": text})],
            Turn::Model(turn) => turn.items.clone(),
            Turn::Results(given) => results(given, route.result_form),
        });
        let mut body = json!({"model": route.model, "store": mode.chained});
        body["input"] = input.collect();
        tools::declare_openai(
            &mut body,
            conversation,
            route.spelling,
            tools::flat_function,
        );
        if let Some(id) = previous {
            body["previous_response_id"] = id.into();
        }
        if let Some(system) = &conversation.system {
            body["instructions"] = system.as_str().into();
        }
        if let Some(most) = conversation.max_output_tokens {
            body["max_output_tokens"] = most.into();
        }
        if mode.stream {
            body["stream"] = true.into();
        }
        body
    }

    fn decode(&self, body: &Value) -> Result<Reply, String> {
        let output = body["output"].as_array().ok_or("it has no `output`")?;
        let (status, why) = (
            text(&body["status"]),
            text(&body["incomplete_details"]["reason"]),
        );
        let (ending, reason) = match status {
            "completed" | "" => (Ending::Normal, status),
            "incomplete" if why == "content_filter" => (Ending::Blocked, why),
            "incomplete" => (Ending::Truncated, status),
            _ => (
                Ending::Failed,
                body["error"]["message"].as_str().unwrap_or(status),
            ),
        };
        let usage = &body["usage"];
        let usage = Usage::of(
            &[&usage["input_tokens"]],
            &[&usage["output_tokens"]],
            &usage["total_tokens"],
        );
        let mut reply = Reply {
            model: json::filled(&body["model"]),
            ending,
            reason: reason.into(),
            usage,
            ..Reply::default()
        };
        for (at, item) in output.iter().enumerate() {
            match text(&item["type"]) {
                "function_call" => reply.calls.push(Call::read(
                    &item["call_id"],
                    &item["name"],
                    &item["arguments"],
                    format!("output[{at}].arguments"),
                )?),
                "message" => reply.text.extend(
                    items(&item["content"])
                        .iter()
                        .map(|part| text(&part["text"])),
                ),
                "computer_call" => {
                    return Err(
                        "it has a `computer_call`, which is OpenAI's own tool and not Gemini's"
                            .into(),
                    );
                }
                _ => {}
            }
        }
        (reply.turn.items, reply.turn.id) = (output.clone(), json::filled(&body["id"]));
        Ok(reply)
    }

    fn assemble(&self, events: &[Value], shape: &mut StreamShape) -> Option<Value> {
        let of_type = |kind: &'static str| events.iter().filter(move |event| event["type"] == kind);
        let end = [
            "response.completed",
            "response.incomplete",
            "response.failed",
        ]
        .into_iter()
        .flat_map(of_type)
        .next()?;
        let mut body = json::object(&end["response"]);
        let done: Vec<Value> = of_type("response.output_item.done")
            .map(|event| event["item"].clone())
            .collect();
        let output = body.entry("output").or_insert(json!([]));
        if json::is_empty(output) {
            *output = done.clone().into();
        }
        // Clients read either the items as they finish or the last event, so both must say the same.
        let calls = |items: &[Value]| -> Vec<(Value, Option<Value>)> {
            let calls = items.iter().filter(|item| item["type"] == "function_call");
            calls
                .map(|call| {
                    (
                        call["name"].clone(),
                        serde_json::from_str(text(&call["arguments"])).ok(),
                    )
                })
                .collect()
        };
        if calls(&done) != calls(items(output)) {
            shape
                .defects
                .push("the calls in `response.output_item.done` events are not those of the final response".into());
        }
        Some(body.into())
    }
}
