//! On generated conversations, the codecs lose nothing and the comparison misses nothing.
#![allow(clippy::unwrap_used)]

mod support;

use loopproof_wire::conversation::Conversation;
use loopproof_wire::dialect::{Encoding, Spelling};
use loopproof_wire::diff::{Dialects, diff_requests};
use loopproof_wire::json::JsonPath;
use loopproof_wire::part::Part;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};
use strum::VariantArray;
use support::{conversations, decoded, dialects, hold};

fn without_paths(mut conversation: Conversation) -> Conversation {
    for part in conversation
        .turns
        .iter_mut()
        .flat_map(|turn| &mut turn.parts)
    {
        if let Part::Call(call) = part {
            call.path = JsonPath::default();
        }
    }
    conversation
}

#[test]
fn decoding_an_encoded_conversation_gives_it_back() {
    let choices = (dialects(), select(Spelling::VARIANTS), any::<bool>());
    hold(
        300,
        (conversations(), choices),
        |(conversation, (dialect, spelling, snake_case))| {
            let encoding = Encoding {
                model: "some-model".into(),
                spelling,
                snake_case,
                ..Encoding::default()
            };
            let request = dialect.encode(&conversation, &encoding);
            let read = dialect.decode_request(&request.path, &request.body);
            prop_assert_eq!(read.value.model, Some(encoding.model));
            prop_assert_eq!(without_paths(read.value.conversation), conversation);
            prop_assert!(
                read.leftovers
                    .iter()
                    .all(|leftover| leftover.name == "store"),
                "{:?}",
                read.leftovers
            );
            Ok(())
        },
    );
}

#[test]
fn a_faithful_translation_has_no_differences() {
    hold(
        300,
        (conversations(), dialects(), dialects()),
        |(conversation, near, far)| {
            let sent = decoded(near, &conversation);
            let arrived = decoded(far, &conversation);
            let differences = diff_requests(&sent, &arrived, Dialects::Different);
            prop_assert!(differences.is_empty(), "{:?}", differences);
            Ok(())
        },
    );
}

/// The JSON pointer of every value in `body`, the body itself included.
fn pointers(body: &Value, pointer: String, found: &mut Vec<String>) {
    match body {
        Value::Object(fields) => {
            for (key, value) in fields {
                pointers(value, format!("{pointer}/{key}"), found);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                pointers(item, format!("{pointer}/{index}"), found);
            }
        }
        _ => {}
    }
    found.push(pointer);
}

/// Signatures are followed apart, and the model's name is judged by a check.
fn is_judged_elsewhere(pointer: &str) -> bool {
    let ends = ["signature", "Signature", "encrypted_content", "/model"];
    ends.iter().any(|end| pointer.ends_with(end))
}

fn edited(body: &Value, pointer: &str) -> Value {
    let mut body = body.clone();
    match body.pointer_mut(pointer).unwrap() {
        Value::Object(fields) => {
            fields.insert("smuggled".into(), json!("orders"));
        }
        Value::Array(items) => items.push(json!({"smuggled": "orders"})),
        Value::String(text) => text.insert(0, 'Q'),
        Value::Bool(flag) => *flag = !*flag,
        other => *other = json!(123_456_789_012u64),
    }
    body
}

#[test]
fn no_value_of_a_request_can_change_unnoticed_and_no_field_can_be_added() {
    hold(
        40,
        (conversations(), dialects()),
        |(conversation, dialect)| {
            let request = dialect.encode(&conversation, &Encoding::default());
            let sent = dialect.decode_request(&request.path, &request.body);
            let mut missed = Vec::new();
            pointers(&request.body, String::new(), &mut missed);
            missed.retain(|pointer| {
                let arrived =
                    dialect.decode_request(&request.path, &edited(&request.body, pointer));
                !is_judged_elsewhere(pointer)
                    && diff_requests(&sent, &arrived, Dialects::Same).is_empty()
            });
            prop_assert_eq!(missed, [""; 0]);
            Ok(())
        },
    );
}

#[test]
fn no_two_parts_of_a_history_can_change_places_unnoticed() {
    let choices = (dialects(), any::<Index>(), any::<Index>());
    hold(
        400,
        (conversations(), choices),
        |(conversation, (dialect, first, second))| {
            let sent = decoded(dialect, &conversation);
            let mut arrived = sent.clone();
            let turns = &mut arrived.value.conversation.turns;
            let mut parts: Vec<&mut Part> =
                turns.iter_mut().flat_map(|turn| &mut turn.parts).collect();
            parts.retain(|part| matches!(part, Part::Text(_) | Part::Image(_)));
            let first = first.index(parts.len());
            let second = second.index(parts.len());
            let is_changed = parts[first] != parts[second];
            if let Ok([first, second]) = parts.get_disjoint_mut([first, second]) {
                std::mem::swap(*first, *second);
            }
            let differences = diff_requests(&sent, &arrived, Dialects::Same);
            prop_assert_eq!(
                differences.iter().any(|found| found.is_serious()),
                is_changed
            );
            Ok(())
        },
    );
}
