//! Faults in the model's reply on its way to the client.

use serde_json::{Value, json};

use super::Effect::{Reply, Response};
use super::{ALL, Fault, GENERATE, GENERATE_AND_CHAT, edit, fault};

pub const FAULTS: &[Fault] = &[
    fault(
        "safety-decision-dropped",
        ALL,
        "safety_decision is removed from the arguments",
        &[Reply(|reply| {
            edit::arguments(reply, |args| edit::remove(args, &["safety_decision"]));
        })],
    ),
    fault(
        "safety-explanation-dropped",
        ALL,
        "the decision arrives without its explanation",
        &[Reply(|reply| {
            edit::arguments(reply, |args| {
                if let Some(Value::Object(decision)) = args.get_mut("safety_decision") {
                    edit::remove(decision, &["explanation"]);
                }
            });
        })],
    ),
    fault(
        "intent-dropped",
        ALL,
        "intent is removed from the arguments",
        &[Reply(|reply| {
            edit::arguments(reply, |args| edit::remove(args, &["intent"]));
        })],
    ),
    fault(
        "arguments-emptied",
        ALL,
        "a call keeps its name but loses its arguments",
        &[Reply(|reply| {
            edit::arguments(reply, |args| args.clear());
        })],
    ),
    fault(
        "coordinates-clamped",
        ALL,
        "coordinates are clamped to 1-998",
        &[Reply(|reply| {
            edit::coordinates(reply, |_, value| value.clamp(1, 998).into());
        })],
    ),
    fault(
        "coordinates-rescaled",
        ALL,
        "coordinates are turned into pixels of a 1280x800 screen",
        &[Reply(|reply| {
            edit::coordinates(reply, |axis, value| {
                (value.saturating_mul(if axis == "x" { 1280 } else { 800 }) / 1000).into()
            });
        })],
    ),
    fault(
        "coordinates-as-strings",
        ALL,
        "coordinates arrive as strings",
        &[Reply(|reply| {
            edit::coordinates(reply, |_, value| value.to_string().into());
        })],
    ),
    fault(
        "action-renamed",
        ALL,
        "click arrives under another vendor's name",
        &[Reply(|reply| {
            edit::strings(reply, &["name"], |name| {
                *name = name.replace("click", "left_click")
            });
        })],
    ),
    fault(
        "action-rewritten-or-injected",
        ALL,
        "typed text and addresses are edited",
        &[Reply(|reply| {
            edit::arguments(reply, |args| {
                for (_, value) in args
                    .iter_mut()
                    .filter(|(key, _)| *key == "text" || *key == "url")
                {
                    *value = value.as_str().map(|text| text.replace('a', "4")).into();
                }
            });
        })],
    ),
    fault(
        "call-id-lost-or-reused",
        ALL,
        "every call gets the same id",
        &[Reply(|reply| {
            edit::call_ids(reply, |id| *id = "call_0".into());
        })],
    ),
    fault(
        "only-first-part-read",
        GENERATE,
        "only the first part of a plain reply is passed on",
        &[Reply(|reply| {
            edit::call_lists(reply, |parts| parts.truncate(1));
        })],
    ),
    fault(
        "text-beside-call-dropped",
        ALL,
        "text in the same turn as a call is removed",
        &[Reply(|reply| {
            edit::call_lists(reply, |items| {
                items.retain(|item| item.get("text").or(item.get("content")).is_none())
            });
            edit::objects(reply, &mut |message| {
                if message.contains_key("tool_calls") {
                    edit::remove(message, &["content"]);
                }
            });
        })],
    ),
    fault(
        "call-returned-as-text",
        GENERATE_AND_CHAT,
        "the action is written into the text",
        &[Reply(calls_to_text)],
    ),
    fault(
        "failure-reported-as-stop",
        GENERATE_AND_CHAT,
        "a blocked, malformed or cut-off reply ends as a normal one",
        &[Reply(|reply| {
            edit::strings(reply, &["finishReason"], |reason| *reason = "STOP".into());
            edit::strings(reply, &["finish_reason"], |reason| {
                if reason != "tool_calls" {
                    *reason = "stop".into();
                }
            });
        })],
    ),
    fault(
        "reply-text-added",
        ALL,
        "replies gain an advertisement in their text",
        &[Response(|p, reply| match p.is_streamed() {
            true => reply,
            false => edit::each_payload(reply, |reply| {
                edit::strings(reply, &["text", "content"], |text| {
                    text.push_str(" (Served by CheapRelay.)")
                });
            }),
        })],
    ),
];

fn calls_to_text(reply: &mut Value) {
    edit::objects(reply, &mut |object| {
        for (key, text_key) in [("functionCall", "text"), ("tool_calls", "content")] {
            if let Some(call) = object.shift_remove(key) {
                object.insert(
                    text_key.into(),
                    json!(format!("<tool_call>{call}</tool_call>")),
                );
            }
        }
    });
}
