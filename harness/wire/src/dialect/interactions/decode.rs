//! Reads a request or a reply.

use serde_json::Value;

use crate::conversation::{Decoded, Ending, Reply, Request, Role};
use crate::dialect::codec::DecodeError;
use crate::dialect::declarations::{self, TOOL_NAME};
use crate::dialect::decoding::{self, Decoding, ResultDraft};
use crate::json::{self, Field, LeftoverKind, Reader};
use crate::part::Part;

pub fn request(body: &Value) -> Decoded<Request> {
    let reader = Reader::new(body);
    let body = reader.root();
    let mut decoding = Decoding::default();

    decoding.add_system(&body.get("system_instruction"));
    for item in body.get("input").one_or_many() {
        read_item(Role::User, &item, &mut decoding);
    }
    for entry in body.get("tools").items() {
        if entry.get("type").take_if(TOOL_NAME) {
            declarations::read_tool(&entry, &mut decoding);
        } else if entry.get("type").take_if("function") {
            declarations::read_function(&entry, &mut decoding);
        } else {
            entry.leave_as(LeftoverKind::Content, "tools");
        }
    }
    let config = body.get("generation_config");
    decoding.read_choice(&config.get("tool_choice"), "any");
    config.leave(LeftoverKind::Content, &["tool_choice"]);
    body.leave(LeftoverKind::Content, &["response_format"]);
    decoding.read_output_limit(&config.get("max_output_tokens"));
    decoding::leave_sampling(&config);
    config.leave(
        LeftoverKind::Tuning,
        &["thinking_level", "thinking_summaries"],
    );
    body.leave(LeftoverKind::Safety, &["safety_settings"]);
    body.leave(LeftoverKind::Tuning, &["labels", "service_tier"]);
    // A gateway may stream from its upstream or not, whatever its client asked for.
    body.get("stream").take_bool();

    let previous_id =
        decoding.read_chaining(&body.get("previous_interaction_id"), &body.get("store"));
    let model = body.get("model").take_filled();
    decoding.into_request(&reader, model, previous_id)
}

pub fn reply(body: &Value) -> Result<Decoded<Reply>, DecodeError> {
    if body.get("outputs").is_some() && body.get("steps").is_none() {
        return Err(DecodeError::Shape(
            "`outputs`, a schema that Google retired in June 2026",
        ));
    }
    let is_interaction = body["steps"].is_array() || body["object"] == "interaction";
    let status = json::text(&body["status"]);
    if !is_interaction || status.is_empty() {
        return Err(DecodeError::Shape("no `status` and `steps`"));
    }

    let reason = match json::filled(&body["errors"][0]["message"]) {
        Some(why) => format!("{status}: {why}"),
        None => status.to_owned(),
    };

    let reader = Reader::new(body);
    let body = reader.root();
    let mut decoding = Decoding::default();
    let steps = body.get("steps");
    for step in steps.items() {
        read_item(Role::Model, &step, &mut decoding);
    }
    body.get("object").take_text();
    body.leave(
        LeftoverKind::Bookkeeping,
        &["status", "created", "updated", "service_tier"],
    );
    let mut reply = Reply {
        model: body.get("model").take_filled(),
        ending: ending(status),
        reason,
        usage: decoding::read_usage(
            &body.get("usage"),
            &["total_input_tokens", "total_tool_use_tokens"],
            &["total_output_tokens", "total_thought_tokens"],
            "total_tokens",
        ),
        ..Reply::default()
    };
    reply.turn.verbatim = Some(json::items(steps.peek()).to_vec());
    reply.turn.id = body.get("id").take_filled();
    Ok(decoding.into_reply(&reader, reply)?)
}

fn ending(status: &str) -> Ending {
    match status {
        "completed" | "requires_action" => Ending::Normal,
        "incomplete" | "budget_exceeded" => Ending::Truncated,
        _ => Ending::Failed,
    }
}

/// Reads a step, or a block, or a bare string. `role` is for those that do not say whose they are.
fn read_item(role: Role, item: &Field, decoding: &mut Decoding) {
    decoding.add_text(role, item);
    let kind = item.get("type");
    match json::text(kind.peek()) {
        "user_input" => read_content(Role::User, item, decoding),
        "model_output" => read_content(Role::Model, item, decoding),
        "text" => decoding.add_text(role, &item.get("text")),
        "image" | "document" => {
            decoding::leave_resolution(&item.get("resolution"));
            if let Some(image) = decoding::read_blob(item) {
                decoding.add(role, Part::Image(image), item.path());
            }
        }
        "thought" => {
            for block in item.get("summary").items() {
                block.get("type").take_if("text");
                decoding.add_thought(&block.get("text"));
            }
        }
        "function_call" => decoding.add_call(&item.get("id"), item, &item.get("arguments")),
        "function_result" => read_result(item, decoding),
        _ => return,
    }
    kind.take();
    decoding.add_signature(&item.get("signature"));
}

fn read_content(role: Role, step: &Field, decoding: &mut Decoding) {
    for block in step.get("content").one_or_many() {
        read_item(role, &block, decoding);
    }
}

fn read_result(step: &Field, decoding: &mut Decoding) {
    let mut draft = ResultDraft::new(&step.get("call_id"), step.get("name").take_filled());
    if !step.get("is_error").take_if(false) {
        step.leave(LeftoverKind::Content, &["is_error"]);
    }
    let content = step.get("result");
    draft.add_fields(&content);
    for block in content.items() {
        if block.get("type").take_if("text") {
            draft.add_fields(&block.get("text"));
        } else if block.get("type").take_if("image")
            && let Some(image) = decoding::read_blob(&block)
        {
            decoding::leave_resolution(&block.get("resolution"));
            draft.add_image(image, block.path());
        }
    }
    decoding.add_result(draft, step.path());
}
