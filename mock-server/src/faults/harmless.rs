//! What working endpoints are seen to do. None of it may fail a run.

use serde_json::{Value, json};

use super::Effect::{Answer, Event, Reply, Request, Response};
use super::{ALL, CHAT, Fault, GENERATE, GENERATE_AND_CHAT, INTERACTIONS, OPENAI, edit, fault};
use crate::http::{Body, Frame, Outgoing};
use crate::rules;

pub const VARIATIONS: &[Fault] = &[
    fault(
        "sse-comments",
        ALL,
        "comment lines stand between and above events",
        &[Response(|_, reply| {
            edit::each_frame_text(reply, |text| {
                vec![format!(": keep-alive\n\n: attached\n{text}")]
            })
        })],
    ),
    fault(
        "crlf-line-endings",
        ALL,
        "lines end in CRLF, split across writes",
        &[Response(|_, reply| {
            edit::each_frame_text(reply, |text| {
                text.replace('\n', "\r\n")
                    .split_inclusive('\r')
                    .map(str::to_owned)
                    .collect()
            })
        })],
    ),
    fault(
        "any-chunking",
        ALL,
        "arguments come in fragments, and events in several writes",
        &[Response(|_, reply| {
            edit::each_frame_text(edit::each_frame(reply, fragment_arguments), |text| {
                let (first, second) = edit::halves(&text);
                vec![first.into(), second.into()]
            })
        })],
    ),
    fault(
        "reordered-keys",
        ALL,
        "object keys are sorted",
        &[Reply(|reply| {
            edit::arguments(reply, |args| args.sort_keys());
            reply.sort_all_objects();
        })],
    ),
    fault(
        "snake-or-camel-case",
        GENERATE,
        "replies use snake_case keys",
        &[Reply(|reply| {
            edit::objects(reply, &mut |object| {
                *object = std::mem::take(object)
                    .into_iter()
                    .map(|(key, value)| (heck::AsSnakeCase(key).to_string(), value))
                    .collect();
            });
        })],
    ),
    fault(
        "whole-number-floats",
        ALL,
        "450 is written 450.0",
        &[Reply(|reply| {
            edit::coordinates(reply, |_, value| json!(value as f64))
        })],
    ),
    fault(
        "rewritten-call-ids",
        ALL,
        "the gateway issues call ids of its own",
        &[
            Request(|p| {
                edit::call_ids(&mut p.body, |id| *id = id.trim_start_matches("gw-").into())
            }),
            Reply(|reply| edit::call_ids(reply, |id| id.insert_str(0, "gw-"))),
        ],
    ),
    fault(
        "extra-fields",
        ALL,
        "replies carry fields that no client knows",
        &[Reply(|reply| {
            reply
                .as_object_mut()
                .into_iter()
                .for_each(|reply| drop(reply.insert("traffic_type".into(), "ON_DEMAND".into())));
        })],
    ),
    fault(
        "null-or-absent",
        ALL,
        "optional fields are null, and empty arguments are left out",
        &[Reply(|reply| {
            edit::objects(reply, &mut |object| {
                object.retain(|key, value| key != "args" || *value != json!({}));
                if edit::is(object, "role", "assistant") && !object.contains_key("type") {
                    for key in ["content", "tool_calls"] {
                        object.entry(key).or_insert(Value::Null);
                    }
                }
            });
        })],
    ),
    fault(
        "metadata-only-events",
        GENERATE_AND_CHAT,
        "some events have no choices or candidates",
        &[Response(|p, reply| {
            let empty = if p.route.dialect.is_native() {
                json!({"usageMetadata": {}})
            } else {
                json!({"choices": []})
            };
            edit::each_frame(reply, move |frame| match frame {
                Frame::Event { .. } => vec![frame, Frame::data(empty.clone())],
                _ => vec![frame],
            })
        })],
    ),
    fault(
        "gzip-body",
        ALL,
        "replies are compressed",
        &[Response(|p, reply| Outgoing {
            gzip: p
                .request
                .header("accept-encoding")
                .is_some_and(|offer| offer.contains("gzip")),
            ..reply
        })],
    ),
    fault(
        "signature-carriers",
        CHAT,
        "the signature travels inside the call id",
        &[Reply(|reply| {
            edit::call_lists(reply, |calls| {
                for call in calls.iter_mut().filter_map(Value::as_object_mut) {
                    let carrier = call.shift_remove("extra_content").unwrap_or_default();
                    if let (Some(Value::String(id)), Some(signature)) = (
                        call.get_mut("id"),
                        carrier["google"]["thought_signature"].as_str(),
                    ) {
                        id.push_str(&format!("__thought__{signature}"));
                    }
                }
            });
        })],
    ),
    fault(
        "only-first-call-signed",
        ALL,
        "of parallel calls only the first is signed; the mock always does this",
        &[],
    ),
    fault(
        "native-stop-with-call",
        GENERATE,
        "a turn with a call ends in STOP; the mock always does this",
        &[],
    ),
    fault(
        "call-delta-without-index",
        CHAT,
        "streamed calls have no index",
        &[Event(|event| {
            edit::call_lists(event, |calls| {
                calls
                    .iter_mut()
                    .filter_map(Value::as_object_mut)
                    .for_each(|call| edit::remove(call, &["index"]))
            });
        })],
    ),
    fault(
        "gateway-specific-tool-spelling",
        OPENAI,
        "the tool must be declared as a function named computer_use",
        &[Request(|p| {
            let Some(Value::Array(tools)) = p.body.get_mut("tools") else {
                return;
            };
            tools.retain(|entry| !edit::is_tool(entry));
            for entry in tools {
                let function = entry.get("function").unwrap_or(entry);
                if function["name"] == "computer_use" {
                    *entry = json!({"computerUse": function["parameters"]});
                }
            }
        })],
    ),
    fault(
        "image-after-result",
        CHAT,
        "an image inside a tool message is refused; in a following user message it works",
        &[Answer(|p| {
            let mut inside = false;
            edit::result_blocks(&mut p.body.clone(), |blocks| {
                inside |= blocks.iter().any(edit::is_image)
            });
            inside.then(|| p.refuse(400, "Invalid content part type: image_url"))?
        })],
    ),
    fault(
        "bad-key-status",
        ALL,
        "a wrong or missing key gets 401",
        &[Response(|_, reply| match &reply.body {
            Body::Json(body)
                if reply.status == 403 || body.to_string().contains("API_KEY_INVALID") =>
            {
                Outgoing {
                    status: 401,
                    ..reply
                }
            }
            _ => reply,
        })],
    ),
    fault(
        "no-safety-decision",
        ALL,
        "an allowed action has no safety_decision; the mock always does this",
        &[],
    ),
    fault(
        "google-image-order",
        INTERACTIONS,
        "as reported of Google: with detection on, a result whose text comes first is refused",
        &[Answer(|p| {
            let (mut body, mut text_first) = (p.body.clone(), false);
            edit::result_blocks(&mut body, |blocks| {
                text_first |= blocks.len() > 1 && !edit::is_image(&blocks[0])
            });
            let detection = p.body["tools"]
                .to_string()
                .contains("\"enable_prompt_injection_detection\":true");
            (text_first && detection).then(|| p.refuse(400, rules::NEEDS_IMAGE))?
        })],
    ),
];

/// Sends the arguments of a streamed call in two deltas.
fn fragment_arguments(frame: Frame) -> Vec<Frame> {
    const PLACES: [&str; 2] = [
        "/delta/arguments",
        "/choices/0/delta/tool_calls/0/function/arguments",
    ];
    let Frame::Event { name, data } = &frame else {
        return vec![frame];
    };
    let Some((place, whole)) = PLACES
        .into_iter()
        .find_map(|place| Some((place, data.pointer(place)?.as_str()?)))
    else {
        return vec![frame];
    };
    let (first, second) = edit::halves(whole);
    let mut pair = [first, second].map(|fragment| {
        let mut data = data.clone();
        data.pointer_mut(place)
            .into_iter()
            .for_each(|arguments| *arguments = fragment.into());
        data
    });
    if let Some(call) = pair[1].pointer_mut("/choices/0/delta/tool_calls/0") {
        *call = json!({"index": call["index"], "function": {"arguments": second}});
    }
    pair.map(|data| Frame::Event {
        name: name.clone(),
        data,
    })
    .into()
}
