//! Replies and streams: what is read from good ones, and that no bad one makes a decoder panic.
#![allow(clippy::unwrap_used)]

mod support;

use loopproof_wire::dialect::Dialect;
use loopproof_wire::diff::{Dialects, diff_replies, diff_requests};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};
use support::{conversations, hold};

/// The words that the decoders look for, so that junk gets past their first test.
const WORDS: &str = "\
    candidates content parts text functionCall function_call name args arguments id \
    finishReason STOP usageMetadata totalTokenCount promptFeedback blockReason steps type \
    status completed model_output usage event_type step.start step.delta interaction.completed \
    interaction index step delta arguments_delta thought_signature signature choices message \
    tool_calls function finish_reason stop output call_id response response.completed \
    response.output_item.done item error details retryDelay 1e999s role tool tools computerUse \
    computer_use environment parameters functionResponse function_result result inlineData \
    data image image_url data:image/png;base64,iVBORw0KGgo= safety_decision \
    safety_acknowledgement systemInstruction a__thought__ {\"x\":1} {";

/// A well-formed reply with a text and a call, and the events that say the same.
fn sample(dialect: Dialect, text: &str) -> (Value, Vec<Value>) {
    let args = json!({"text": text});
    match dialect {
        Dialect::GenerateContent => {
            let parts = json!([{"text": text}, {"functionCall": {"name": "type", "args": args}}]);
            let reply =
                json!({"candidates": [{"finishReason": "STOP", "content": {"parts": parts}}]});
            let mut first = reply.clone();
            first["candidates"][0]["finishReason"].take();
            (
                reply,
                vec![first, json!({"candidates": [{"finishReason": "STOP"}]})],
            )
        }
        Dialect::OpenaiChat => {
            let function = json!({"name": "type", "arguments": args.to_string()});
            let call = json!({"index": 0, "id": "a", "function": function});
            let message = json!({"content": text, "tool_calls": [call]});
            let events = vec![
                json!({"choices": [{"delta": message}]}),
                json!({"choices": [{"finish_reason": "tool_calls"}]}),
            ];
            (
                json!({"choices": [{"finish_reason": "tool_calls", "message": message}]}),
                events,
            )
        }
        Dialect::OpenaiResponses => {
            let call =
                json!({"type": "function_call", "name": "type", "arguments": args.to_string()});
            let message = json!({"type": "message", "content": [{"text": text}]});
            let reply = json!({"status": "completed", "output": [message, call]});
            let events = vec![
                json!({"type": "response.created"}),
                json!({"type": "response.output_item.added", "item": {"type": "message"}}),
                json!({"type": "response.output_text.delta", "output_index": 0, "delta": text}),
                json!({"type": "response.output_item.added", "item": {"type": "function_call"}}),
                json!({
                    "type": "response.function_call_arguments.delta",
                    "output_index": 1,
                    "delta": args.to_string(),
                }),
                json!({"type": "response.output_item.done", "item": call}),
                json!({"type": "response.completed", "response": reply}),
            ];
            (reply, events)
        }
        Dialect::Interactions => {
            let block = json!({"type": "text", "text": text});
            let call = json!({"type": "function_call", "name": "type", "arguments": args});
            let steps = json!([{"type": "model_output", "content": [block]}, call]);
            let delta = json!({"type": "arguments_delta", "arguments": args.to_string()});
            let opened_call = json!({"type": "function_call", "name": "type", "arguments": {}});
            let events = vec![
                json!({"event_type": "step.start", "index": 0, "step": {"type": "model_output"}}),
                json!({"event_type": "step.delta", "index": 0, "delta": block}),
                json!({"event_type": "step.start", "index": 1, "step": opened_call}),
                json!({"event_type": "step.delta", "index": 1, "delta": delta}),
                json!({
                    "event_type": "interaction.completed",
                    "interaction": {"status": "requires_action"},
                }),
            ];
            (json!({"status": "requires_action", "steps": steps}), events)
        }
    }
}

fn as_stream(events: &[Value], line_end: &str) -> String {
    let frame = |event| format!("data: {event}{line_end}{line_end}");
    events.iter().map(frame).collect()
}

#[test]
fn a_stream_says_what_the_plain_reply_says() {
    hold(
        60,
        ("(?s).{1,30}", select(vec!["\n", "\r\n", "\r"])),
        |(text, line_end)| {
            for dialect in Dialect::ALL {
                let (plain, events) = sample(*dialect, &text);
                let streamed = dialect.read_stream(200, &as_stream(&events, line_end));
                prop_assert_eq!(streamed.stream.unwrap().defects, [""; 0]);
                for read in [
                    dialect.read_plain(200, &plain.to_string()).reply,
                    streamed.reply,
                ] {
                    let reply = read.unwrap().value;
                    prop_assert!(reply.ended_normally());
                    prop_assert_eq!(&reply.text(), &text);
                    prop_assert_eq!(&reply.calls().next().unwrap().args["text"], &json!(text));
                }
            }
            Ok(())
        },
    );
}

#[test]
fn a_stream_that_goes_on_after_its_end_is_defective_in_every_dialect() {
    for dialect in Dialect::ALL {
        let (_, mut events) = sample(*dialect, "some text");
        events.insert(0, events.last().unwrap().clone());
        let shape = dialect.read_stream(200, &as_stream(&events, "\n")).stream;
        assert!(
            shape.unwrap().defects[0].contains("goes on after"),
            "{dialect}"
        );
    }
}

#[test]
fn nothing_after_the_done_event_counts() {
    let (_, events) = sample(Dialect::OpenaiChat, "some text");
    let body = format!("data: [DONE]\n\n{}", as_stream(&events, "\n"));
    assert!(Dialect::OpenaiChat.read_stream(200, &body).reply.is_err());
}

#[test]
fn every_telling_of_a_streamed_response_must_be_readable_and_say_the_same() {
    type Edit = fn(&mut Vec<Value>);
    let cases: [(Edit, &str); 7] = [
        (
            |events| events[2]["delta"] = json!("other"),
            "output_text.delta",
        ),
        (
            |events| events[4]["delta"] = json!("{}"),
            "function_call_arguments",
        ),
        (
            |events| events.insert(4, events[4].clone()),
            "function_call_arguments",
        ),
        (
            |events| {
                let kind = "response.function_call_arguments.done";
                events.insert(5, json!({"type": kind, "arguments": "{}"}));
            },
            "function_call_arguments",
        ),
        (|events| drop(events.remove(0)), "response.created"),
        (|events| drop(events.remove(3)), "output_index"),
        (
            |events| events[4]["output_index"] = json!(0),
            "output_index",
        ),
    ];
    for (edit, expected) in cases {
        let (_, mut events) = sample(Dialect::OpenaiResponses, "some text");
        edit(&mut events);
        let read = Dialect::OpenaiResponses.read_stream(200, &as_stream(&events, "\n"));
        let defects = read.stream.unwrap().defects;
        assert!(
            defects.concat().contains(expected),
            "{expected}: {defects:?}"
        );
    }
}

#[test]
fn a_chat_stream_keeps_to_one_choice() {
    let (_, mut events) = sample(Dialect::OpenaiChat, "some text");
    events[1]["choices"][0]["index"] = json!(1);
    let read = Dialect::OpenaiChat.read_stream(200, &as_stream(&events, "\n"));
    assert!(read.stream.unwrap().defects[0].contains("other than 0"));
}

#[test]
fn a_candidate_speaks_as_the_model() {
    let (mut reply, _) = sample(Dialect::GenerateContent, "some text");
    for (role, is_valid) in [("model", true), ("user", false), ("assistant", false)] {
        reply["candidates"][0]["content"]["role"] = json!(role);
        let read = Dialect::GenerateContent.read_plain(200, &reply.to_string());
        assert_eq!(read.reply.is_ok(), is_valid, "{role}");
    }
}

fn junk() -> impl Strategy<Value = Value> {
    let words = || select(WORDS.split(' ').collect::<Vec<_>>());
    let leaves = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        words().prop_map(Value::from),
    ];
    leaves.prop_recursive(5, 40, 4, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::from),
            vec((words(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

/// Puts `graft` in place of the node that `path` leads to, so that junk also appears deep inside.
fn grafted(mut value: Value, path: &[usize], graft: &Value) -> Value {
    let mut children: Vec<&mut Value> = match &mut value {
        Value::Object(fields) => fields.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    if path.is_empty() || children.is_empty() {
        return graft.clone();
    }
    let child = children.swap_remove(path[0] % children.len());
    *child = grafted(child.take(), &path[1..], graft);
    value
}

#[test]
fn no_json_makes_a_reply_panic_or_differ_from_itself() {
    hold(500, (junk(), vec(0..4usize, 0..8)), |(junk, path)| {
        for dialect in Dialect::ALL {
            let (plain, events) = sample(*dialect, "some text");
            let plain = grafted(plain, &path, &junk).to_string();
            let events = match grafted(events.into(), &path, &junk) {
                Value::Array(events) => events,
                other => vec![other],
            };
            let as_error = dialect.read_plain(400, &plain).reply;
            prop_assert!(!as_error.is_ok_and(|reply| reply.value.ended_normally()));
            let streamed = dialect.read_stream(200, &as_stream(&events, "\n"));
            for read in [dialect.read_plain(200, &plain).reply, streamed.reply] {
                match read {
                    Ok(reply) => {
                        prop_assert!(diff_replies(&reply, &reply, Dialects::Same).is_empty())
                    }
                    Err(error) => prop_assert!(!error.to_string().is_empty()),
                }
            }
        }
        Ok(())
    });
}

#[test]
fn no_json_makes_a_request_panic_or_differ_from_itself() {
    hold(
        300,
        (conversations(), junk(), vec(0..6usize, 0..8)),
        |(conversation, junk, path)| {
            for dialect in Dialect::ALL {
                let body = dialect.encode(&conversation, &Default::default()).body;
                let whole = dialect.decode_request("", &body);
                let damaged = dialect.decode_request("", &grafted(body, &path, &junk));
                prop_assert!(diff_requests(&damaged, &damaged, Dialects::Same).is_empty());
                // Between two sides that differ, it only has to end.
                diff_requests(&whole, &damaged, Dialects::Different);
            }
            Ok(())
        },
    );
}
