//! Reads a request or a reply.

use serde_json::Value;

use crate::conversation::{Decoded, Ending, Reply, Request, Role};
use crate::dialect::codec::DecodeError;
use crate::dialect::decoding::{self, Decoding, ResultDraft};
use crate::dialect::{declarations, endings};
use crate::json::{self, Field, LeftoverKind, Reader};
use crate::part::Part;

pub fn request(path: &str, body: &Value) -> Decoded<Request> {
    let reader = Reader::new(body);
    let body = reader.root();
    let mut decoding = Decoding::default();

    let system = body.get("system_instruction");
    system.get("role").take_text();
    for part in system.get("parts").one_or_many() {
        decoding.add_system(&part.get("text"));
    }
    for content in body.get("contents").one_or_many() {
        let role = read_role(&content.get("role"));
        read_parts(role, &content, &mut decoding);
    }
    for entry in body.get("tools").one_or_many() {
        declarations::read_protobuf_entry(&entry, &mut decoding);
    }
    let calling = body.get("tool_config").get("function_calling_config");
    decoding.read_choice(&calling.get("mode"), "any");
    calling.leave(LeftoverKind::Content, &[decoding::ALLOWED_FUNCTIONS]);
    body.leave(LeftoverKind::Content, &["cached_content"]);
    read_generation_config(&body.get("generation_config"), &mut decoding);
    body.leave(LeftoverKind::Safety, &["safety_settings"]);
    body.leave(LeftoverKind::Tuning, &["labels", "service_tier"]);
    // Some gateways repeat a name here. The one in the path decides.
    body.get("model").take_text();
    decoding.into_request(&reader, model_in(path), None)
}

pub fn reply(body: &Value) -> Result<Decoded<Reply>, DecodeError> {
    let reader = Reader::new(body);
    let body = reader.root();
    let mut decoding = Decoding::default();
    let mut reply = Reply {
        model: body.get("model_version").take_filled(),
        usage: decoding::read_usage(
            &body.get("usage_metadata"),
            &["prompt_token_count", "tool_use_prompt_token_count"],
            &["candidates_token_count", "thoughts_token_count"],
            "total_token_count",
        ),
        ..Reply::default()
    };
    body.leave(
        LeftoverKind::Bookkeeping,
        &["response_id", "prompt_feedback"],
    );

    let candidate = body.get("candidates").first();
    if candidate.is_present() {
        reply.reason = json::text(candidate.get("finish_reason").peek()).to_owned();
        reply.ending = endings::of_finish_reason(&reply.reason);
        candidate.leave(
            LeftoverKind::Bookkeeping,
            &["finish_reason", "finish_message"],
        );
        candidate.get("index").take_if(0);
        let content = candidate.get("content");
        // Clients send the content back as it came, so another role would spoil the next turn.
        // A blocked reply has a role only when it is streamed.
        if reply.ended_normally() {
            content.leave(LeftoverKind::Bookkeeping, &["role"]);
        }
        let role = content.get("role").take_filled();
        if role.is_some_and(|role| role != "model") {
            return Err(DecodeError::Shape("a role other than `model`"));
        }
        read_parts(Role::Model, &content, &mut decoding);
        reply.turn.verbatim = Some(verbatim(content.peek()));
    } else {
        let feedback = body.get("prompt_feedback");
        reply.reason = json::text(feedback.get("block_reason").peek()).to_owned();
        if reply.reason.is_empty() {
            return Err(DecodeError::Shape(
                "neither `candidates` nor a block reason",
            ));
        }
        reply.ending = Ending::Blocked;
    }
    Ok(decoding.into_reply(&reader, reply)?)
}

fn model_in(path: &str) -> Option<String> {
    let (_, method) = path.rsplit_once("models/")?;
    let method = method.replace("%3A", ":");
    method.split(':').next().map(str::to_owned)
}

fn read_role(role: &Field) -> Role {
    if role.take_if("model") {
        return Role::Model;
    }
    for name in ["user", "function", "tool"] {
        role.take_if(name);
    }
    Role::User
}

fn read_parts(role: Role, content: &Field, decoding: &mut Decoding) {
    for part in content.get("parts").one_or_many() {
        if part.get("thought").take_bool() == Some(true) {
            decoding.add_thought(&part.get("text"));
        } else {
            decoding.add_text(role, &part.get("text"));
        }
        if let Some(image) = decoding::read_blob(&part.get("inline_data")) {
            decoding.add(role, Part::Image(image), part.path());
        }
        part.leave(LeftoverKind::Content, &["file_data"]);
        decoding::leave_resolution(&part.get("media_resolution").get("level"));
        let call = part.get("function_call");
        if call.peek().is_object() {
            decoding.add_call(&call.get("id"), &call, &call.get("args"));
        }
        let response = part.get("function_response");
        if response.peek().is_object() {
            read_result(&response, decoding);
        }
        decoding.add_signature(&part.get("thought_signature"));
    }
}

fn read_result(response: &Field, decoding: &mut Decoding) {
    let mut draft = ResultDraft::new(&response.get("id"), response.get("name").take_filled());
    let fields = response.get("response");
    // Google takes only an object here, and does not parse a string.
    if fields.peek().is_object() {
        draft.add_fields(&fields);
    }
    for part in response.get("parts").one_or_many() {
        if let Some(image) = decoding::read_blob(&part.get("inline_data")) {
            draft.add_image(image, part.path());
        }
    }
    decoding.add_result(draft, response.path());
}

fn read_generation_config(config: &Field, decoding: &mut Decoding) {
    decoding.read_output_limit(&config.get("max_output_tokens"));
    decoding::leave_sampling(config);
    let thinking = ["thinking_level", "thinking_budget", "include_thoughts"];
    config
        .get("thinking_config")
        .leave(LeftoverKind::Tuning, &thinking);
    // These three values are the defaults, written out.
    config.get("candidate_count").take_if(1);
    config.get("response_mime_type").take_if("text/plain");
    config.get("response_modalities").take_if(["TEXT"]);
    config.leave(LeftoverKind::Content, &["response_mime_type"]);
    for key in ["response_schema", "response_json_schema"] {
        config
            .get(key)
            .leave_as(LeftoverKind::Content, "response_schema");
    }
    decoding::leave_resolution(&config.get("media_resolution"));
}

fn verbatim(content: &Value) -> Vec<Value> {
    if json::items(&content["parts"]).is_empty() {
        return Vec::new();
    }
    let mut content = json::object(content);
    content.entry("role").or_insert("model".into());
    vec![content.into()]
}
