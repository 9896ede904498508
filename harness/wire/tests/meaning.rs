//! Schemas, optional fields and data: what may be said in other words, and what may not.
#![allow(clippy::unwrap_used)]

use loopproof_wire::conversation::{Conversation, Function, Role, Turn};
use loopproof_wire::dialect::Dialect::{self, GenerateContent, OpenaiChat};
use loopproof_wire::dialect::Encoding;
use loopproof_wire::diff::{Dialects, diff_replies, diff_requests};
use loopproof_wire::part::{Image, Part, ToolCall, ToolResult};
use serde_json::{Value, json};

#[derive(Debug, PartialEq)]
enum Harm {
    Nothing,
    Minor,
    Serious,
}

fn harm(near: Dialect, sent: &Value, far: Dialect, arrived: &Value) -> Harm {
    let dialects = if near == far {
        Dialects::Same
    } else {
        Dialects::Different
    };
    let sent = near.decode_request("", sent);
    let differences = diff_requests(&sent, &far.decode_request("", arrived), dialects);
    match differences.iter().map(|found| found.is_serious()).max() {
        None => Harm::Nothing,
        Some(false) => Harm::Minor,
        Some(true) => Harm::Serious,
    }
}

fn declaring(dialect: Dialect, field: &Value) -> Value {
    let mut conversation = Conversation::new("Go.", None);
    conversation.functions.push(Function {
        name: "save".into(),
        description: "Saves.".into(),
        parameters: json!({
            "type": "object",
            "properties": {"field": field},
            "$defs": {"Name": {"type": "string"}},
        }),
    });
    dialect.encode(&conversation, &Encoding::default()).body
}

#[test]
fn a_translated_schema_must_keep_what_googles_form_can_say() {
    let table = json!([
        [{"$ref": "#/$defs/Name"}, {"type": "STRING"}, "Nothing"],
        [{"type": ["string", "null"]}, {"type": "string", "nullable": true}, "Nothing"],
        [{"anyOf": [{"type": "string"}, {"type": "null"}]},
         {"anyOf": [{"type": "string", "nullable": true}]}, "Nothing"],
        [{"const": "a"}, {"enum": ["a"]}, "Nothing"],
        [{"type": "array", "minItems": 0}, {"type": "array", "min_items": "0"}, "Nothing"],
        [{"type": "integer", "multipleOf": 5}, {"type": "integer"}, "Minor"],
        [{"type": "integer", "enum": [1]}, {"type": "integer"}, "Minor"],
        [{}, {"type": "object"}, "Minor"],
        [{"type": "string", "enum": ["a"]}, {"type": "string"}, "Serious"],
        [{"type": ["string", "integer"]}, {"type": "string"}, "Serious"],
        [{"type": "integer"}, {"type": "string"}, "Serious"],
        [{"properties": {"title": {}, "b": {}}}, {"properties": {"b": {}}}, "Serious"],
    ]);
    for row in table.as_array().unwrap() {
        let sent = declaring(OpenaiChat, &row[0]);
        let arrived = declaring(GenerateContent, &row[1]);
        let found = harm(OpenaiChat, &sent, GenerateContent, &arrived);
        assert_eq!(format!("{found:?}"), row[2], "{row}");
    }
}

#[test]
fn within_one_dialect_every_keyword_counts() {
    let sent = declaring(GenerateContent, &json!({"multipleOf": 5}));
    let arrived = declaring(GenerateContent, &json!({}));
    let found = harm(GenerateContent, &sent, GenerateContent, &arrived);
    assert_eq!(found, Harm::Serious);
}

#[test]
fn a_lost_setting_is_minor_and_lost_content_is_serious() {
    let table = json!([
        [{"generationConfig": {"temperature": 0}}, "Minor"],
        [{"generationConfig": {"thinkingConfig": {"includeThoughts": false}}}, "Minor"],
        [{"generationConfig": {"responseMimeType": "application/json"}}, "Serious"],
        [{"tools": [{"googleSearch": {}}]}, "Serious"],
        [{"contents": [{"parts": [{"fileData": {"fileUri": "files/a"}}]}]}, "Serious"],
    ]);
    for row in table.as_array().unwrap() {
        let found = harm(GenerateContent, &row[0], GenerateContent, &json!({}));
        assert_eq!(format!("{found:?}"), row[1], "{row}");
    }
}

#[test]
fn a_setting_is_followed_into_the_other_dialect_if_that_has_it() {
    let sent = json!({
        "stop": "END",
        "reasoning_effort": "low",
        "parallel_tool_calls": false,
        "tool_choice": {"type": "function", "function": {"name": "save"}},
    });
    let arrived = json!({
        "generationConfig": {"stopSequences": ["END"], "thinkingConfig": {"thinkingLevel": "LOW"}},
        "toolConfig": {"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": ["save"]}},
    });
    let found = harm(OpenaiChat, &sent, GenerateContent, &arrived);
    assert_eq!(found, Harm::Nothing);
}

#[test]
fn a_null_in_data_may_be_added_but_not_lost() {
    let with_fields = |fields: Value| {
        let result = json!({"functionResponse": {"name": "a", "response": fields}});
        json!({"contents": [{"parts": [result]}]})
    };
    let with_null = with_fields(json!({"row": {"id": 1, "note": null}}));
    let without = with_fields(json!({"row": {"id": 1}}));
    let between = |sent, arrived| harm(GenerateContent, sent, GenerateContent, arrived);
    assert_eq!(between(&with_null, &without), Harm::Serious);
    assert_eq!(between(&without, &with_null), Harm::Nothing);
}

#[test]
fn parts_may_be_joined_with_white_space_but_keep_their_own() {
    let saying = |texts: &[&str]| {
        let parts: Vec<Value> = texts.iter().map(|text| json!({"text": text})).collect();
        json!({"contents": [{"parts": parts}]})
    };
    let sent = saying(&[" é one", "two  words"]);
    let joined_as = |text| harm(GenerateContent, &sent, GenerateContent, &saying(&[text]));
    assert_eq!(joined_as("é one\n\ntwo  words"), Harm::Nothing);
    assert_eq!(joined_as("é one\ntwo words"), Harm::Serious);
    assert_eq!(joined_as("é one\ntwo  words more"), Harm::Serious);
}

#[test]
fn every_optional_field_has_a_place_in_a_request() {
    let image = Image::png(b"picture");
    let call = ToolCall::new("save_note", &json!({}));
    let mut conversation = Conversation::new("Go.", Some(image.clone()));
    conversation.system = Some("Rules.".into());
    conversation.functions.push(Function {
        name: call.name.clone(),
        description: String::new(),
        parameters: Value::Null,
    });
    let result = ToolResult::new(&call, &json!({}), Some(image));
    let turn = Turn::new(Role::Model, vec![Part::Call(call)]);
    conversation.turns.push(turn);
    conversation.answer(vec![result]);
    for dialect in Dialect::ALL {
        let plain = dialect.encode(&conversation, &Encoding::default()).body;
        for field in dialect.own_fields() {
            let mut changed = conversation.clone();
            changed.options.own_fields.push(field.clone());
            let body = dialect.encode(&changed, &Encoding::default()).body;
            assert_ne!(body, plain, "{dialect}: {field:?}");
        }
    }
}

#[test]
fn a_list_that_is_a_set_may_change_its_order_but_not_its_members() {
    let stopping_at =
        |stop: Value| json!({"contents": [], "generationConfig": {"stopSequences": stop}});
    let harm_of = |arrived| {
        let sent = stopping_at(json!(["a", "b"]));
        harm(
            GenerateContent,
            &sent,
            GenerateContent,
            &stopping_at(arrived),
        )
    };
    assert_eq!(harm_of(json!(["b", "a", "a"])), Harm::Nothing);
    assert_eq!(harm_of(json!(["a"])), Harm::Minor);
}

#[test]
fn within_one_dialect_a_blocked_reply_keeps_its_reason_counts_and_model() {
    let blocked = json!({
        "promptFeedback": {"blockReason": "SAFETY"},
        "usageMetadata": {"promptTokenCount": 5, "totalTokenCount": 5},
        "modelVersion": "gemini-3.8-flash",
    });
    let read = |body: &Value| {
        GenerateContent
            .read_plain(200, &body.to_string())
            .reply
            .unwrap()
    };
    let count = |heard: &Value| diff_replies(&read(&blocked), &read(heard), Dialects::Same).len();
    assert_eq!(count(&blocked), 0);
    for (path, value) in [
        ("/promptFeedback/blockReason", json!("OTHER")),
        ("/usageMetadata/totalTokenCount", json!(6)),
        ("/modelVersion", json!(null)),
    ] {
        let mut heard = blocked.clone();
        *heard.pointer_mut(path).unwrap() = value;
        assert_eq!(count(&heard), 1, "{path}");
    }
}
