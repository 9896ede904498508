//! Faults in the model's reply on its way to the client.

use serde_json::Value;

use super::edit::calls::{each_arguments, each_call_id, each_call_list, each_coordinate};
use super::edit::json::{each_object, each_string, has_any_key, remove};
use super::edit::response::each_payload;
use super::fault::Effect::{Reply, Response};
use super::fault::{ALL, Fault};
use super::passing::Passing;
use crate::conversation::SAFETY_DECISION;
use crate::http::Outgoing;
use crate::route::Dialect::{Chat, GenerateContent};

pub const FAULTS: &[Fault] = &[
    Fault {
        name: "safety-decision-dropped",
        dialects: ALL,
        about: "safety_decision is removed from the arguments",
        effects: &[Reply(|reply| drop_argument(reply, SAFETY_DECISION))],
    },
    Fault {
        name: "safety-explanation-dropped",
        dialects: ALL,
        about: "the decision arrives without its explanation",
        effects: &[Reply(drop_explanation)],
    },
    Fault {
        name: "intent-dropped",
        dialects: ALL,
        about: "intent is removed from the arguments",
        effects: &[Reply(|reply| drop_argument(reply, "intent"))],
    },
    Fault {
        name: "arguments-emptied",
        dialects: ALL,
        about: "a call keeps its name but loses its arguments",
        effects: &[Reply(drop_all_arguments)],
    },
    Fault {
        name: "coordinates-clamped",
        dialects: ALL,
        about: "coordinates are clamped to 1-998",
        effects: &[Reply(clamp_coordinates)],
    },
    Fault {
        name: "coordinates-rescaled",
        dialects: ALL,
        about: "coordinates are turned into pixels of a 1280x800 screen",
        effects: &[Reply(turn_coordinates_into_pixels)],
    },
    Fault {
        name: "coordinates-as-strings",
        dialects: ALL,
        about: "coordinates arrive as strings",
        effects: &[Reply(turn_coordinates_into_strings)],
    },
    Fault {
        name: "action-renamed",
        dialects: ALL,
        about: "click arrives under another vendor's name",
        effects: &[Reply(rename_click)],
    },
    Fault {
        name: "action-rewritten-or-injected",
        dialects: ALL,
        about: "typed text and addresses are edited",
        effects: &[Reply(edit_text_and_addresses)],
    },
    Fault {
        name: "call-id-lost-or-reused",
        dialects: ALL,
        about: "every call gets the same id",
        effects: &[Reply(reuse_call_id)],
    },
    Fault {
        name: "only-first-part-read",
        dialects: &[GenerateContent],
        about: "only the first part of a plain reply is passed on",
        effects: &[Reply(keep_first_part)],
    },
    Fault {
        name: "text-beside-call-dropped",
        dialects: ALL,
        about: "text in the same turn as a call is removed",
        effects: &[Reply(drop_text_beside_calls)],
    },
    Fault {
        name: "call-returned-as-text",
        dialects: &[GenerateContent, Chat],
        about: "the action is written into the text",
        effects: &[Reply(turn_calls_into_text)],
    },
    Fault {
        name: "failure-reported-as-stop",
        dialects: &[GenerateContent, Chat],
        about: "a blocked, malformed or cut-off reply ends as a normal one",
        effects: &[Reply(report_normal_ending)],
    },
    Fault {
        name: "reply-text-added",
        dialects: ALL,
        about: "replies gain an advertisement in their text",
        effects: &[Response(advertise)],
    },
];

fn drop_argument(reply: &mut Value, name: &str) {
    each_arguments(reply, |args| remove(args, &[name]));
}

fn drop_explanation(reply: &mut Value) {
    each_arguments(reply, |args| {
        if let Some(Value::Object(decision)) = args.get_mut(SAFETY_DECISION) {
            remove(decision, &["explanation"]);
        }
    });
}

fn drop_all_arguments(reply: &mut Value) {
    each_arguments(reply, |args| args.clear());
}

fn clamp_coordinates(reply: &mut Value) {
    each_coordinate(reply, |_, value| value.clamp(1, 998).into());
}

fn turn_coordinates_into_pixels(reply: &mut Value) {
    const WIDTH: i64 = 1280;
    const HEIGHT: i64 = 800;
    const GRID_SIZE: i64 = 1000;

    each_coordinate(reply, |axis, value| {
        let pixels = if axis == "x" { WIDTH } else { HEIGHT };
        (value.saturating_mul(pixels) / GRID_SIZE).into()
    });
}

fn turn_coordinates_into_strings(reply: &mut Value) {
    each_coordinate(reply, |_, value| value.to_string().into());
}

fn rename_click(reply: &mut Value) {
    each_string(reply, &["name"], |name| {
        *name = name.replace("click", "left_click");
    });
}

fn edit_text_and_addresses(reply: &mut Value) {
    each_arguments(reply, |args| {
        for key in ["text", "url"] {
            if let Some(value) = args.get_mut(key) {
                let edited = value.as_str().map(|text| text.replace('a', "4"));
                *value = edited.into();
            }
        }
    });
}

fn reuse_call_id(reply: &mut Value) {
    each_call_id(reply, |id| *id = "call_0".into());
}

fn keep_first_part(reply: &mut Value) {
    each_call_list(reply, |parts| parts.truncate(1));
}

fn drop_text_beside_calls(reply: &mut Value) {
    each_call_list(reply, |items| {
        items.retain(|item| !has_any_key(item, &["text", "content"]));
    });
    // Chat keeps the text outside the list of calls.
    each_object(reply, |message| {
        if message.contains_key("tool_calls") {
            remove(message, &["content"]);
        }
    });
}

fn turn_calls_into_text(reply: &mut Value) {
    each_object(reply, |object| {
        for (call_key, text_key) in [("functionCall", "text"), ("tool_calls", "content")] {
            if let Some(call) = object.shift_remove(call_key) {
                let text = format!("<tool_call>{call}</tool_call>");
                object.insert(text_key.into(), text.into());
            }
        }
    });
}

fn report_normal_ending(reply: &mut Value) {
    each_string(reply, &["finishReason"], |reason| *reason = "STOP".into());
    each_string(reply, &["finish_reason"], |reason| {
        if reason != "tool_calls" {
            *reason = "stop".into();
        }
    });
}

fn advertise(passing: &Passing, reply: Outgoing) -> Outgoing {
    if passing.is_streamed() {
        return reply;
    }
    each_payload(reply, |body| {
        each_string(body, &["text", "content"], |text| {
            text.push_str(" (Served by CheapRelay.)");
        });
    })
}
