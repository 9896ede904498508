//! What working endpoints are seen to do. None of it may fail a run.

use heck::ToSnakeCase;
use serde_json::{Value, json};

use super::edit::calls::{each_arguments, each_call_id, each_chat_call, each_coordinate};
use super::edit::json::{each_object, has_text, remove};
use super::edit::request::{each_result_blocks, is_image, is_tool};
use super::edit::response::{each_frame, each_frame_text, halves};
use super::fault::Effect::{Event, Intercept, Reply, RequestBody, Response};
use super::fault::{ALL, Fault, OPENAI};
use super::passing::Passing;
use crate::http::{Body, Frame, Outgoing};
use crate::route::Dialect::{Chat, GenerateContent, Interactions};
use crate::rules;

pub const VARIATIONS: &[Fault] = &[
    Fault {
        name: "sse-comments",
        dialects: ALL,
        about: "comment lines stand between and above events",
        effects: &[Response(add_comments)],
    },
    Fault {
        name: "crlf-line-endings",
        dialects: ALL,
        about: "lines end in CRLF, split across writes",
        effects: &[Response(end_lines_in_crlf)],
    },
    Fault {
        name: "any-chunking",
        dialects: ALL,
        about: "arguments come in fragments, and events in several writes",
        effects: &[Response(fragment_stream)],
    },
    Fault {
        name: "reordered-keys",
        dialects: ALL,
        about: "object keys are sorted",
        effects: &[Reply(sort_keys)],
    },
    Fault {
        name: "snake-or-camel-case",
        dialects: &[GenerateContent],
        about: "replies use snake_case keys",
        effects: &[Reply(use_snake_case)],
    },
    Fault {
        name: "whole-number-floats",
        dialects: ALL,
        about: "450 is written 450.0",
        effects: &[Reply(turn_coordinates_into_floats)],
    },
    Fault {
        name: "rewritten-call-ids",
        dialects: ALL,
        about: "the gateway issues call ids of its own",
        effects: &[RequestBody(remove_id_prefix), Reply(add_id_prefix)],
    },
    Fault {
        name: "extra-fields",
        dialects: ALL,
        about: "replies carry fields that no client knows",
        effects: &[Reply(add_unknown_field)],
    },
    Fault {
        name: "null-or-absent",
        dialects: ALL,
        about: "optional fields are null, and empty arguments are left out",
        effects: &[Reply(swap_null_and_absent)],
    },
    Fault {
        name: "metadata-only-events",
        dialects: &[GenerateContent, Chat],
        about: "some events have no choices or candidates",
        effects: &[Response(add_empty_events)],
    },
    Fault {
        name: "gzip-body",
        dialects: ALL,
        about: "replies are compressed",
        effects: &[Response(compress)],
    },
    Fault {
        name: "signature-carriers",
        dialects: &[Chat],
        about: "the signature travels inside the call id",
        effects: &[Reply(move_signature_into_id)],
    },
    Fault {
        name: "only-first-call-signed",
        dialects: ALL,
        about: "of parallel calls only the first is signed; the mock always does this",
        effects: &[],
    },
    Fault {
        name: "native-stop-with-call",
        dialects: &[GenerateContent],
        about: "a turn with a call ends in STOP; the mock always does this",
        effects: &[],
    },
    Fault {
        name: "call-delta-without-index",
        dialects: &[Chat],
        about: "streamed calls have no index",
        effects: &[Event(drop_call_indexes)],
    },
    Fault {
        name: "gateway-specific-tool-spelling",
        dialects: OPENAI,
        about: "the tool must be declared as a function named computer_use",
        effects: &[RequestBody(take_tool_only_as_function)],
    },
    Fault {
        name: "image-after-result",
        dialects: &[Chat],
        about: "an image inside a tool message is refused; in a following user message it works",
        effects: &[Intercept(refuse_image_in_result)],
    },
    Fault {
        name: "bad-key-status",
        dialects: ALL,
        about: "a wrong or missing key gets 401",
        effects: &[Response(use_401_for_bad_keys)],
    },
    Fault {
        name: "no-safety-decision",
        dialects: ALL,
        about: "an allowed action has no safety_decision; the mock always does this",
        effects: &[],
    },
    Fault {
        name: "google-image-order",
        dialects: &[Interactions],
        about: "as reported of Google: with detection on, a result whose text comes first is \
            refused",
        effects: &[Intercept(refuse_text_before_image)],
    },
];

const ID_PREFIX: &str = "gw-";

fn add_comments(_: &Passing, reply: Outgoing) -> Outgoing {
    each_frame_text(reply, |text| {
        vec![format!(": keep-alive\n\n: attached\n{text}")]
    })
}

fn end_lines_in_crlf(_: &Passing, reply: Outgoing) -> Outgoing {
    each_frame_text(reply, |text| {
        let text = text.replace('\n', "\r\n");
        text.split_inclusive('\r').map(str::to_owned).collect()
    })
}

fn fragment_stream(_: &Passing, reply: Outgoing) -> Outgoing {
    let reply = each_frame(reply, fragment_arguments);
    each_frame_text(reply, |text| {
        let (first, second) = halves(&text);
        vec![first.into(), second.into()]
    })
}

/// Sends the arguments of a streamed call in two deltas.
fn fragment_arguments(frame: Frame) -> Vec<Frame> {
    if let Frame::Event { name, data } = &frame
        && let Some(fragments) = split_interactions_delta(data).or_else(|| split_chat_delta(data))
    {
        let as_frame = |data| Frame::Event {
            name: name.clone(),
            data,
        };
        return fragments.map(as_frame).into();
    }
    vec![frame]
}

fn split_interactions_delta(event: &Value) -> Option<[Value; 2]> {
    let (start, end) = halves(event["delta"]["arguments"].as_str()?);
    let mut first = event.clone();
    first["delta"]["arguments"] = start.into();
    let mut second = event.clone();
    second["delta"]["arguments"] = end.into();
    Some([first, second])
}

/// The second delta names its call by index alone.
fn split_chat_delta(event: &Value) -> Option<[Value; 2]> {
    const CALL: &str = "/choices/0/delta/tool_calls/0";

    let call = event.pointer(CALL)?;
    let (start, end) = halves(call["function"]["arguments"].as_str()?);
    let mut first = event.clone();
    first.pointer_mut(CALL)?["function"]["arguments"] = start.into();
    let mut second = event.clone();
    *second.pointer_mut(CALL)? = json!({"index": call["index"], "function": {"arguments": end}});
    Some([first, second])
}

fn sort_keys(reply: &mut Value) {
    // Arguments may be JSON in a string, which sorting the reply does not reach.
    each_arguments(reply, |args| args.sort_keys());
    reply.sort_all_objects();
}

fn use_snake_case(reply: &mut Value) {
    each_object(reply, |object| {
        for (key, value) in std::mem::take(object) {
            object.insert(key.to_snake_case(), value);
        }
    });
}

fn turn_coordinates_into_floats(reply: &mut Value) {
    each_coordinate(reply, |_, value| json!(value as f64));
}

fn add_id_prefix(reply: &mut Value) {
    each_call_id(reply, |id| id.insert_str(0, ID_PREFIX));
}

fn remove_id_prefix(body: &mut Value) {
    each_call_id(body, |id| *id = id.trim_start_matches(ID_PREFIX).into());
}

fn add_unknown_field(reply: &mut Value) {
    if let Value::Object(fields) = reply {
        fields.insert("traffic_type".into(), "ON_DEMAND".into());
    }
}

fn swap_null_and_absent(reply: &mut Value) {
    each_object(reply, |object| {
        if object.get("args") == Some(&json!({})) {
            object.shift_remove("args");
        }
        let is_chat_message = has_text(object, "role", "assistant") && !object.contains_key("type");
        if is_chat_message {
            for key in ["content", "tool_calls"] {
                object.entry(key).or_insert(Value::Null);
            }
        }
    });
}

fn add_empty_events(passing: &Passing, reply: Outgoing) -> Outgoing {
    let empty = match passing.target.dialect {
        Chat => json!({"choices": []}),
        _ => json!({"usageMetadata": {}}),
    };
    each_frame(reply, move |frame| match frame {
        Frame::Event { .. } => vec![frame, Frame::data(empty.clone())],
        _ => vec![frame],
    })
}

fn compress(passing: &Passing, mut reply: Outgoing) -> Outgoing {
    let accepted = passing.request.header("accept-encoding");
    reply.gzip = accepted.is_some_and(|encodings| encodings.contains("gzip"));
    reply
}

fn move_signature_into_id(reply: &mut Value) {
    each_chat_call(reply, |call| {
        if let Some(extra) = call.shift_remove("extra_content")
            && let Some(signature) = extra["google"]["thought_signature"].as_str()
            && let Some(Value::String(id)) = call.get_mut("id")
        {
            id.push_str(&format!("__thought__{signature}"));
        }
    });
}

fn drop_call_indexes(event: &mut Value) {
    each_chat_call(event, |call| remove(call, &["index"]));
}

fn take_tool_only_as_function(body: &mut Value) {
    let Some(Value::Array(tools)) = body.get_mut("tools") else {
        return;
    };
    tools.retain(|entry| !is_tool(entry));
    for entry in tools {
        let function = entry.get("function").unwrap_or(entry);
        if function["name"] == "computer_use" {
            *entry = json!({"computerUse": function["parameters"]});
        }
    }
}

fn refuse_image_in_result(passing: &Passing) -> Option<Outgoing> {
    let has_image = any_result(&passing.body, |blocks| blocks.iter().any(is_image));
    has_image.then(|| passing.refuse(400, "Invalid content part type: image_url"))
}

fn use_401_for_bad_keys(_: &Passing, mut reply: Outgoing) -> Outgoing {
    if let Body::Json(body) = &reply.body
        && (reply.status == 403 || body.to_string().contains("API_KEY_INVALID"))
    {
        reply.status = 401;
    }
    reply
}

fn refuse_text_before_image(passing: &Passing) -> Option<Outgoing> {
    let tools = passing.body["tools"].as_array()?;
    let has_detection = |entry: &Value| entry["enable_prompt_injection_detection"] == true;
    let starts_with_text = |blocks: &[Value]| blocks.len() > 1 && !is_image(&blocks[0]);
    let is_refused = tools.iter().any(has_detection) && any_result(&passing.body, starts_with_text);
    is_refused.then(|| passing.refuse(400, rules::NEEDS_IMAGE))
}

/// Whether the blocks of some result pass `test`.
fn any_result(body: &Value, test: impl Fn(&[Value]) -> bool) -> bool {
    let mut found = false;
    each_result_blocks(&mut body.clone(), |blocks| found |= test(blocks));
    found
}
