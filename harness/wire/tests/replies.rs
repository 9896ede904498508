//! Replies and streams: what is read from good ones, and that no bad one makes a decoder panic.
#![allow(clippy::unwrap_used)]

mod support;

use loopproof_wire::dialect::{Dialect, StreamShape};
use loopproof_wire::diff::{Dialects, diff_replies, diff_requests};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};
use support::{conversations, hold};

use self::Edit::{Delay, Remove, Repeat, Set};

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
    match dialect {
        Dialect::GenerateContent => generate_content_sample(text),
        Dialect::OpenaiChat => chat_sample(text),
        Dialect::OpenaiResponses => responses_sample(text),
        Dialect::Interactions => interactions_sample(text),
    }
}

fn generate_content_sample(text: &str) -> (Value, Vec<Value>) {
    let call = json!({"name": "type", "args": {"text": text}});
    let content = json!({"role": "model", "parts": [{"text": text}, {"functionCall": call}]});
    let events = vec![
        json!({"candidates": [{"content": content}]}),
        json!({"candidates": [{"finishReason": "STOP"}]}),
    ];
    let reply = json!({"candidates": [{"finishReason": "STOP", "content": content}]});
    (reply, events)
}

fn chat_sample(text: &str) -> (Value, Vec<Value>) {
    let function = json!({"name": "type", "arguments": json!({"text": text}).to_string()});
    let call = json!({"index": 0, "id": "a", "type": "function", "function": function});
    let message = json!({"role": "assistant", "content": text, "tool_calls": [call]});
    let chunk = |choice| json!({"object": "chat.completion.chunk", "choices": [choice]});
    let events = vec![
        chunk(json!({"index": 0, "delta": message})),
        chunk(json!({"index": 0, "finish_reason": "tool_calls"})),
    ];
    let reply = json!({"choices": [{"finish_reason": "tool_calls", "message": message}]});
    (reply, events)
}

/// It has a second call, with which the first can be mixed up. The events are numbered for the
/// tests that edit them.
fn responses_sample(text: &str) -> (Value, Vec<Value>) {
    let part = |text| json!({"type": "output_text", "text": text});
    let message = |parts| json!({"type": "message", "id": "item0", "content": parts});
    let call = |index: usize, arguments: &str| {
        json!({
            "type": "function_call",
            "id": format!("item{index}"),
            "call_id": format!("call{index}"),
            "name": "type",
            "arguments": arguments,
        })
    };
    let event = |kind: &str, index: usize, key: &str, value: Value| {
        json!({
            "type": format!("response.{kind}"),
            "item_id": format!("item{index}"),
            "output_index": index,
            "content_index": 0,
            key: value,
        })
    };
    let first = json!({"text": text}).to_string();
    let second = json!({"text": "second"}).to_string();
    let output = [
        message(json!([part(text)])),
        call(1, &first),
        call(2, &second),
    ];
    let reply = json!({"id": "r", "model": "m", "status": "completed", "output": output});
    let events = vec![
        // 0
        json!({"type": "response.created", "response": {"id": "r", "model": "m"}}),
        // 1 to 6
        event("output_item.added", 0, "item", message(json!([]))),
        event("content_part.added", 0, "part", part("")),
        event("output_text.delta", 0, "delta", json!(text)),
        event("output_text.done", 0, "text", json!(text)),
        event("content_part.done", 0, "part", part(text)),
        event("output_item.done", 0, "item", output[0].clone()),
        // 7 to 10
        event("output_item.added", 1, "item", call(1, "")),
        event("function_call_arguments.delta", 1, "delta", json!(first)),
        event("function_call_arguments.done", 1, "arguments", json!(first)),
        event("output_item.done", 1, "item", output[1].clone()),
        // 11 and 12
        event("output_item.added", 2, "item", call(2, "")),
        event("output_item.done", 2, "item", output[2].clone()),
        // 13
        json!({"type": "response.completed", "response": reply}),
    ];
    (reply, events)
}

fn interactions_sample(text: &str) -> (Value, Vec<Value>) {
    let args = json!({"text": text});
    let block = json!({"type": "text", "text": text});
    let call = json!({"type": "function_call", "name": "type", "arguments": args});
    let steps = json!([{"type": "model_output", "content": [block]}, call]);
    let delta = json!({"type": "arguments_delta", "arguments": args.to_string()});
    let opened_call = json!({"type": "function_call", "name": "type", "arguments": {}});
    let ended = json!({"id": "i", "model": "m", "status": "requires_action"});
    let events = vec![
        json!({"event_type": "interaction.created", "interaction": {"id": "i", "model": "m"}}),
        json!({"event_type": "interaction.status_update", "interaction_id": "i"}),
        // 2 to 4
        json!({"event_type": "step.start", "index": 0, "step": {"type": "model_output"}}),
        json!({"event_type": "step.delta", "index": 0, "delta": block}),
        json!({"event_type": "step.stop", "index": 0}),
        // 5 to 7
        json!({"event_type": "step.start", "index": 1, "step": opened_call}),
        json!({"event_type": "step.delta", "index": 1, "delta": delta}),
        json!({"event_type": "step.stop", "index": 1}),
        json!({"event_type": "interaction.completed", "interaction": ended}),
    ];
    (json!({"status": "requires_action", "steps": steps}), events)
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
                let shape = streamed.stream.unwrap();
                prop_assert_eq!(shape.defects, [""; 0]);
                prop_assert_eq!(shape.quirks, [""; 0]);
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

/// One thing done to a sample's events. A pointer begins with the number of the event.
#[derive(Clone, Copy, Debug)]
enum Edit {
    /// Sets the value at a pointer to some JSON.
    Set(&'static str, &'static str),
    Remove(usize),
    Repeat(usize),
    /// Sends an event after the next one.
    Delay(usize),
}

fn shape_after(dialect: Dialect, edits: &[Edit]) -> StreamShape {
    let (_, mut events) = sample(dialect, "some text");
    for edit in edits {
        match *edit {
            Set(pointer, json) => {
                let (number, rest) = pointer.split_at(pointer.find('/').unwrap_or(pointer.len()));
                let event = &mut events[number.parse::<usize>().unwrap()];
                *event.pointer_mut(rest).unwrap() = serde_json::from_str(json).unwrap();
            }
            Remove(number) => drop(events.remove(number)),
            Repeat(number) => events.insert(number, events[number].clone()),
            Delay(number) => events.swap(number, number + 1),
        }
    }
    let read = dialect.read_stream(200, &as_stream(&events, "\n"));
    read.stream.unwrap()
}

/// Each edit gives a defect with the words beside it.
fn assert_defects(dialect: Dialect, cases: &[(Edit, &str)]) {
    for &(edit, words) in cases {
        let shape = shape_after(dialect, &[edit]);
        assert!(
            shape.defects.concat().contains(words),
            "{edit:?}: {shape:?}"
        );
    }
}

/// Each edit gives a quirk with the words beside it, and no defect.
fn assert_quirks(dialect: Dialect, cases: &[(Edit, &str)]) {
    for &(edit, words) in cases {
        let shape = shape_after(dialect, &[edit]);
        assert!(shape.quirks.concat().contains(words), "{edit:?}: {shape:?}");
        assert_eq!(shape.defects, [""; 0], "{edit:?}");
    }
}

#[test]
fn an_ending_that_comes_twice_is_a_quirk_in_every_dialect() {
    for dialect in Dialect::ALL {
        let (_, events) = sample(*dialect, "some text");
        assert_quirks(*dialect, &[(Repeat(events.len() - 1), "comes twice")]);
    }
}

#[test]
fn every_telling_of_a_streamed_response_must_say_the_same() {
    let of_second_call = r#""{\"text\":\"second\"}""#;
    let cases = [
        (Set("2/part/text", r#""x""#), "of the message"),
        (Set("3/delta", r#""x""#), "output_text.delta"),
        (Set("4/text", r#""x""#), "of the message"),
        (Set("5/part/text", r#""x""#), "of the message"),
        (Set("6/item/content/0/text", r#""x""#), "output_item.done"),
        (Set("7/item/name", r#""x""#), "another name"),
        (Set("8/delta", of_second_call), "function_call_arguments"),
        (Repeat(8), "function_call_arguments"),
        (
            Set("9/arguments", of_second_call),
            "function_call_arguments",
        ),
        (Set("9/arguments", "null"), "function_call_arguments"),
        (
            Set("13/response/output/1/call_id", r#""x""#),
            "the calls in",
        ),
    ];
    assert_defects(Dialect::OpenaiResponses, &cases);
}

#[test]
fn a_streamed_response_is_defective_where_the_stream_helpers_throw() {
    let cases = [
        (Remove(0), "response.created"),
        (Set("0/response", "null"), "response.created"),
        (Set("0/response/id", r#""x""#), "`id` changes"),
        (Repeat(1), "two items"),
        (Set("1/item/content", "null"), "without a list"),
        (Remove(2), "content_index"),
        (Set("2/part/type", r#""x""#), "content_index"),
        (Set("4/content_index", "1"), "content_index"),
        (Remove(7), "output_index"),
        (Set("7/item/arguments", "null"), "not a string"),
        (Set("7/item/call_id", r#""x""#), "another type or id"),
        (Set("7/item/id", r#""x""#), "another type or id"),
        (Set("8/output_index", "0"), "output_index"),
        (Set("8/delta", "null"), "not a string"),
        (Set("13/response/output/1/id", r#""x""#), "another `id`"),
    ];
    assert_defects(Dialect::OpenaiResponses, &cases);

    let never_done = [Set("1/item/id", r#""x""#), Remove(6)];
    let shape = shape_after(Dialect::OpenaiResponses, &never_done);
    assert!(shape.defects[0].contains("neither done nor"));
}

#[test]
fn what_the_stream_helpers_bear_in_a_response_is_a_quirk() {
    let cases = [
        (Set("0/response/model", r#""x""#), "`model` changes"),
        (Repeat(2), "content_part"),
        (Remove(3), "show none"),
        (Set("5/part/type", r#""x""#), "content_part"),
        (Remove(4), "one `.done` event"),
        (Set("7/item/name", "null"), "without its name"),
        (Set("8/item_id", r#""x""#), "item_id"),
        (Delay(8), "one `.done` event"),
        (Repeat(9), "one `.done` event"),
        (Set("12/output_index", "3"), "output_index"),
        (Set("13/response/status", r#""x""#), "`status` disagree"),
        (Set("13/response/output/0/id", r#""x""#), "another id"),
        (Set("6/item/content/0/type", r#""x""#), "type of content"),
    ];
    assert_quirks(Dialect::OpenaiResponses, &cases);
}

#[test]
fn the_items_of_a_response_may_overlap_and_a_call_may_get_its_id_late() {
    let edits = [Set("7/item/id", "null"), Delay(6), Delay(7), Delay(10)];
    let shape = shape_after(Dialect::OpenaiResponses, &edits);
    assert_eq!([shape.defects, shape.quirks].concat(), [""; 0]);
}

#[test]
fn a_final_response_may_have_null_for_no_output() {
    let events = [
        json!({"type": "response.created", "response": {}}),
        json!({"type": "response.completed", "response": {"output": null}}),
    ];
    let read = Dialect::OpenaiResponses.read_stream(200, &as_stream(&events, "\n"));
    assert!(read.reply.is_ok());
}

#[test]
fn an_interaction_is_announced_and_each_step_starts_and_stops_once() {
    let quirks = [
        (Remove(0), "interaction.created"),
        (Set("0/interaction/id", r#""x""#), "`id`"),
        (Set("0/interaction/model", r#""x""#), "`model` changes"),
        (Set("1/interaction_id", r#""x""#), "`id`"),
        (Repeat(5), "step.start"),
        (Remove(7), "step.stop"),
        (Repeat(7), "step.stop"),
        (Delay(7), "step.stop"),
        (Set("7/index", "0"), "step.stop"),
    ];
    assert_quirks(Dialect::Interactions, &quirks);
    assert_defects(Dialect::Interactions, &[(Set("1", "{}"), "event_type")]);
}

#[test]
fn a_chat_stream_has_what_the_stream_helpers_need() {
    let defects = [
        (Set("0/object", r#""chat.completion""#), "`object`"),
        (Set("1/choices/0/index", "1"), "other than 0"),
        (Set("1/choices/0/index", "null"), "no `index`"),
        (Set("0/choices/0/delta/tool_calls/0/index", "1"), "from 0"),
    ];
    assert_defects(Dialect::OpenaiChat, &defects);
    let untyped = Set("0/choices/0/delta/tool_calls/0/type", "null");
    assert_quirks(Dialect::OpenaiChat, &[(untyped, "no `type`")]);
}

#[test]
fn every_choice_of_a_chat_chunk_is_merged() {
    let (_, mut events) = sample(Dialect::OpenaiChat, "some text");
    let more = json!({"index": 0, "delta": {"content": " and more"}});
    events[0]["choices"].as_array_mut().unwrap().push(more);
    let read = Dialect::OpenaiChat.read_stream(200, &as_stream(&events, "\n"));
    assert_eq!(read.reply.unwrap().value.text(), "some text and more");
}

#[test]
fn a_streamed_candidate_is_alone_and_has_a_role() {
    let two = r#"[{"finishReason": "STOP"}, {}]"#;
    let cases = [
        (Set("0/candidates/0/content/role", "null"), "role"),
        (Set("1/candidates", two), "several candidates"),
    ];
    assert_quirks(Dialect::GenerateContent, &cases);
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
