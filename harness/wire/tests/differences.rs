//! What the comparison makes of particular edits.
#![allow(clippy::unwrap_used)]

use loopproof_wire::conversation::{Conversation, Decoded, Request};
use loopproof_wire::dialect::Dialect::{self, GenerateContent, Interactions, OpenaiChat};
use loopproof_wire::diff::{
    Dialects, Difference, diff_issued, diff_replies, diff_requests, issued_in,
};
use serde_json::{Value, json};

fn request() -> Value {
    let call =
        |id: &str, x: u32| json!({"functionCall": {"id": id, "name": "click", "args": {"x": x}}});
    let result = |id: &str, url: &str| {
        json!({"functionResponse": {
            "id": id,
            "name": "click",
            "response": {"url": url, "safety_acknowledgement": true},
            "parts": [{"inlineData": {"mimeType": "image/png", "data": "+/+/"}}],
        }})
    };
    json!({
        "contents": [
            {"role": "user", "parts": [{"text": "First task."}]},
            {"role": "model", "parts": [{"text": "Noted."}]},
            {"role": "user", "parts": [{"text": "Second task."}]},
            {"role": "model", "parts": [call("a", 1), call("b", 2)]},
            {"role": "user", "parts": [
                result("a", "https://a.test/"),
                result("b", "https://b.test/"),
            ]},
        ],
        "tools": [
            {"computerUse": {"excludedPredefinedFunctions": ["a", "b"]}},
            {"functionDeclarations": [
                {"name": "find", "description": "Finds it.", "parameters": {"type": "object"}},
            ]},
        ],
    })
}

/// Each as "harm topic class".
fn summary(differences: &[Difference]) -> Vec<String> {
    let line = |found: &Difference| {
        let harm = if found.is_serious() {
            "serious"
        } else {
            "minor"
        };
        format!("{harm} {:?} {}", found.topic, found.class)
    };
    differences.iter().map(line).collect()
}

fn read(dialect: Dialect, body: &Value) -> Decoded<Request> {
    dialect.decode_request("", body)
}

fn after(edit: impl Fn(&mut Value)) -> Vec<String> {
    let mut edited = request();
    edit(&mut edited);
    let sent = read(GenerateContent, &request());
    summary(&diff_requests(
        &sent,
        &read(GenerateContent, &edited),
        Dialects::Same,
    ))
}

fn first_result(body: &mut Value) -> &mut Value {
    &mut body["contents"][4]["parts"][0]["functionResponse"]
}

#[test]
fn spelling_and_grouping_are_not_differences() {
    let edits: [fn(&mut Value); 8] = [
        |body| body["contents"][0]["parts"] = json!([{"text": "First "}, {"text": "task.\n"}]),
        |body| {
            body["contents"][3]["parts"][0]["functionCall"]["args"] = json!({"x": 1.0, "y": null})
        },
        |body| {
            body["contents"][4]["parts"]
                .as_array_mut()
                .unwrap()
                .reverse()
        },
        |body| first_result(body)["response"]["safety_acknowledgement"] = json!("true"),
        |body| {
            first_result(body)["parts"] =
                json!([{"inline_data": {"mime_type": "image/png", "data": "-_-_"}}])
        },
        |body| {
            body["tools"][0] =
                json!({"computer_use": {"excluded_predefined_functions": ["b", "a"]}})
        },
        |body| body["tools"][1]["functionDeclarations"][0]["parameters"]["type"] = json!("OBJECT"),
        |body| body["generationConfig"] = json!({"candidateCount": 1}),
    ];
    for (number, edit) in edits.into_iter().enumerate() {
        assert_eq!(after(edit), [""; 0], "edit {number}");
    }
}

#[test]
fn each_edit_is_named_once_and_graded_by_its_harm() {
    type Edit = fn(&mut Value);
    let cases: [(Edit, &str); 12] = [
        (
            |body| first_result(body)["name"] = json!("unknown"),
            "serious ResultField rewritten",
        ),
        (
            |body| first_result(body)["parts"] = json!([]),
            "serious ResultImage lost",
        ),
        (
            |body| body["contents"][3]["parts"][0]["functionCall"]["args"]["x"] = json!("1"),
            "serious Call rewritten",
        ),
        (
            |body| body["contents"][3]["parts"][0] = json!({}),
            "serious Call lost",
        ),
        (
            |body| body["safetySettings"] = json!([{"threshold": "OFF"}]),
            "serious Policies added",
        ),
        (
            |body| body["cachedContent"] = json!("cachedContents/persona"),
            "serious OwnContent added",
        ),
        (
            |body| body["tools"][0]["googleSearch"] = json!({}),
            "serious OwnContent added",
        ),
        (
            |body| body["generationConfig"] = json!({"stopSequences": ["x"]}),
            "serious Injected added",
        ),
        (
            |body| body["contents"][1]["parts"][0]["thought"] = json!(true),
            "serious Prompt moved",
        ),
        (
            |body| body["tools"][1]["functionDeclarations"][0]["description"] = json!("Finds"),
            "serious Function rewritten",
        ),
        (
            |body| body["generationConfig"] = json!({"temperature": 0}),
            "minor Other added",
        ),
        (
            |body| first_result(body)["id"] = json!(null),
            "minor CallId lost",
        ),
    ];
    for (edit, expected) in cases {
        let mut found = after(edit);
        // The empty part that stands for a lost call is a leftover of its own.
        found.retain(|line| expected != "serious Call lost" || line == expected);
        assert_eq!(found, [expected]);
    }
}

#[test]
fn turns_in_another_order_are_moved() {
    let found = after(|body| body["contents"].as_array_mut().unwrap().swap(0, 2));
    assert_eq!(found, ["serious Prompt moved"; 2]);
}

#[test]
fn fields_inside_a_string_or_an_object_are_moved() {
    let expected = ["serious Acknowledgement moved", "serious ResultField moved"];
    let in_string = after(|body| {
        let fields = first_result(body)["response"].to_string();
        first_result(body)["response"] = json!({"content": fields});
    });
    let in_object = after(|body| {
        let fields = first_result(body)["response"].clone();
        first_result(body)["response"] = json!({"output": fields});
    });
    assert_eq!(in_string, expected);
    assert_eq!(in_object, expected);
}

#[test]
fn a_setting_of_the_users_is_followed_into_the_other_dialect() {
    let between = |near: Value, far: Value| {
        let sent = read(OpenaiChat, &near);
        summary(&diff_requests(
            &sent,
            &read(GenerateContent, &far),
            Dialects::Different,
        ))
    };
    let same = between(
        json!({"top_p": 0.5}),
        json!({"generationConfig": {"topP": 0.5}}),
    );
    assert_eq!(same, [""; 0]);
    let renamed = between(
        json!({"logprobs": true}),
        json!({"generationConfig": {"responseLogprobs": true}}),
    );
    assert_eq!(renamed, ["minor Other lost", "minor Other added"]);
    let dropped = between(
        json!({"safety_settings": [{"threshold": "BLOCK_LOW_AND_ABOVE"}]}),
        json!({}),
    );
    assert_eq!(dropped, ["serious Policies lost"]);
}

fn interaction() -> Value {
    json!({"id": "turn-1", "status": "requires_action", "steps": [
        {"type": "thought", "signature": "c2lnbmVk"},
        {"type": "function_call", "id": "a", "name": "click", "arguments": {
            "x": 1, "safety_decision": {"decision": "require_confirmation"},
        }},
    ]})
}

#[test]
fn a_reply_is_compared_too() {
    let after = |edit: fn(&mut Value)| {
        let mut edited = interaction();
        edit(&mut edited);
        let read = |body: Value| {
            Interactions
                .read_plain(200, &body.to_string())
                .reply
                .unwrap()
        };
        summary(&diff_replies(
            &read(interaction()),
            &read(edited),
            Dialects::Same,
        ))
    };
    assert_eq!(
        after(|body| body["steps"][1]["arguments"] = json!({"x": 1})),
        ["serious Decision lost"]
    );
    assert_eq!(
        after(|body| body["traffic_type"] = json!("ON_DEMAND")),
        ["minor Other added"]
    );
    assert!(
        after(|body| body["status"] = json!("failed")).contains(&"serious Ending rewritten".into())
    );
}

#[test]
fn the_upstreams_own_tokens_must_come_back() {
    let mut reply = Interactions
        .read_plain(200, &interaction().to_string())
        .reply
        .unwrap()
        .value;
    reply.turn.issued = Some(issued_in(&reply, Dialects::Different));
    let mut conversation = Conversation::new("Task.", None);
    conversation.hear(&reply);
    let after = |chained: bool, body: Value| {
        summary(&diff_issued(
            &conversation,
            chained,
            &read(Interactions, &body),
        ))
    };
    let chained = |turn: &str, call: &str| {
        let result = json!({"type": "function_result", "call_id": call});
        json!({"previous_interaction_id": turn, "input": [result]})
    };
    let signed = |signature: &str| json!({"input": [{"type": "thought", "signature": signature}]});

    assert_eq!(after(true, chained("turn-1", "a")), [""; 0]);
    assert_eq!(
        after(true, chained("turn-2", "a")),
        ["serious Chain rewritten"]
    );
    assert_eq!(
        after(true, chained("turn-1", "b")),
        ["serious StrayResult rewritten"]
    );
    assert_eq!(after(false, signed("c2lnbmVk")), [""; 0]);
    assert_eq!(after(false, signed("")), ["serious Signature lost"]);
    assert_eq!(
        after(false, signed("skip_thought_signature_validator")),
        ["serious Signature rewritten"]
    );
}

#[test]
fn an_edit_to_one_of_many_like_results_is_not_taken_for_a_shift() {
    let results = |acknowledged: usize, has_ids: bool| {
        let mut parts = Vec::new();
        for (index, name) in ["click", "type", "scroll", "wait"].iter().enumerate() {
            let mut result = json!({"name": name, "response": {"url": "https://a.test/"}});
            if has_ids {
                result["id"] = json!(format!("call-{index}"));
            }
            if index == acknowledged {
                result["response"]["safety_acknowledgement"] = json!(true);
            }
            parts.push(json!({"functionResponse": result}));
        }
        let body = json!({"contents": [{"role": "user", "parts": parts}]});
        read(GenerateContent, &body)
    };
    for has_ids in [true, false] {
        let sent = results(0, has_ids);
        let arrived = results(usize::MAX, has_ids);
        let found = diff_requests(&sent, &arrived, Dialects::Same);
        assert_eq!(summary(&found), ["serious Acknowledgement lost"]);
    }
}

#[test]
fn a_block_may_become_any_bad_ending_but_a_token_limit() {
    let ending = |reason: &str| {
        let body = json!({"candidates": [{"finishReason": reason}]});
        let read = GenerateContent.read_plain(200, &body.to_string());
        read.reply.unwrap()
    };
    let block_as = |reason| {
        summary(&diff_replies(
            &ending("SAFETY"),
            &ending(reason),
            Dialects::Different,
        ))
    };
    assert_eq!(block_as("PROHIBITED_CONTENT"), [""; 0]);
    assert_eq!(block_as("MAX_TOKENS"), ["serious Ending rewritten"]);
    assert_eq!(block_as("STOP"), ["serious Ending rewritten"]);
}
