//! Replies recorded from the real services decode to the right calls, text, decision or error.
//! They belong to other projects, so the folder is named in `LOOPPROOF_TRAFFIC`.
#![allow(clippy::unwrap_used)]

use std::path::{Path, PathBuf};

use loopproof_wire::conversation::Reply;
use loopproof_wire::dialect::{Dialect, ReadError, Received};
use serde_json::{Value, json};

/// For each file, what it must come to.
fn expectations() -> Value {
    let flagged = json!({
        "intent": "Type the command to remove old logs and press enter",
        "press_enter": true,
        "text": "rm -rf ~/old-logs",
        "safety_decision": {
            "decision": "require_confirmation",
            "explanation": "The action involves deleting files from the user's home directory, \
                which is an irreversible modification of user data.",
        },
    });
    let click = json!({"x": 779, "y": 250, "intent": "Click the red square once."});
    let look = json!({"intent": "See the current screen to locate the red square."});
    let sums = json!([["add", {"x": 3, "y": 4}], ["subtract", {"x": 10, "y": 2}]]);
    let weather = json!({"location": "San Francisco"});
    let signed = |calls: Value, total: u64| json!({"calls": calls, "total": total, "signed": true});
    let unsigned = |calls: Value, total: u64| json!({"calls": calls, "total": total});
    let text = |text: &str, total: u64| json!({"text": text, "total": total});
    let error = |status: u16, start: &str| json!({"status": status, "error": start});
    json!({
        "chat-google-call-empty-id.json": unsigned(json!([["get_current_time", {}]]), 109),
        "gc-call-stream.jsonl": signed(json!([["weather", weather]]), 848),
        "gc-cu-after-denial.json": text("The command execution was cancelled.", 925),
        "gc-cu-click.json": signed(json!([["click", click]]), 5161),
        "gc-cu-legacy-open-browser.json": unsigned(json!([["open_web_browser", {}]]), 1870),
        "gc-cu-legacy-undocumented-action.json":
            unsigned(json!([["move_to", {"x": 311, "y": 84}]]), 1870),
        "gc-cu-require-confirmation.json": signed(json!([["type", flagged]]), 731),
        "gc-cu-take-screenshot.json": unsigned(json!([["take_screenshot", look]]), 3440),
        "gc-error-bad-key.json": error(400, "INVALID_ARGUMENT API key not valid."),
        "gc-error-unknown-model.json":
            error(404, "NOT_FOUND models/gemini-nonexistent-rig-test is not found"),
        "gc-models-list.json": {"not a reply": true},
        "gc-parallel-calls.json": signed(sums, 338),
        "gc-text-stream.jsonl":
            {"text": "There are **3** \"r\"s in strawberry.", "total": 217, "signed": true},
        "gc-text-stream.sse": text("final metadata ok", 39),
        "interactions-call-stream-store-false.sse":
            signed(json!([["city_temperature", {"city": "Paris"}]]), 113),
        "interactions-call-stream.jsonl": signed(json!([["getWeather", weather]]), 133),
        "interactions-call.json": signed(json!([["getWeather", weather]]), 109),
        "interactions-error-invalid-request.json":
            error(400, "invalid_request store=true is required"),
        "interactions-final-text.json": text("The weather in San Francisco is sunny", 111),
        "interactions-store-false.json": text("The three largest cities in Spain", 319),
        "interactions-vertex-call.json": signed(json!([["get_secret", {}]]), 122),
        "responses-computer-call.json": {"not a reply": true},
    })
}

fn dialect_of(name: &str) -> Dialect {
    match name.split('-').next().unwrap() {
        "gc" => Dialect::GenerateContent,
        "chat" => Dialect::OpenaiChat,
        "responses" => Dialect::OpenaiResponses,
        _ => Dialect::Interactions,
    }
}

fn read(folder: &Path, name: &str, status: u16) -> Received {
    let body = std::fs::read_to_string(folder.join(name)).unwrap();
    let dialect = dialect_of(name);
    if name.ends_with(".json") {
        return dialect.read_plain(status, &body);
    }
    if name.ends_with(".jsonl") {
        let lines = body.lines().filter(|line| !line.is_empty());
        let events: String = lines.map(|line| format!("data: {line}\n\n")).collect();
        return dialect.read_stream(status, &events);
    }
    dialect.read_stream(status, &body)
}

fn assert_as_expected(name: &str, reply: &Reply, expected: &Value) {
    let calls: Vec<Value> = reply
        .calls()
        .map(|call| json!([call.name, call.args]))
        .collect();
    let expected_calls = expected["calls"].as_array().cloned().unwrap_or_default();
    assert_eq!(calls, expected_calls, "{name}");
    let start = expected["text"].as_str().unwrap_or_default();
    assert!(reply.text().starts_with(start), "{name}");
    assert!(reply.ended_normally(), "{name}");

    let usage = reply.usage.unwrap();
    assert_eq!(expected["total"], usage.total, "{name}");
    if dialect_of(name).capabilities().has_exact_usage {
        assert_eq!(usage.input + usage.output, usage.total, "{name}");
    }
    if expected["signed"] == true {
        assert!(reply.turn.signatures().next().is_some(), "{name}");
        let replayed = json!(reply.turn.verbatim).to_string();
        assert!(replayed.contains("ignature\":\""), "{name}");
    }
}

#[test]
#[ignore = "needs LOOPPROOF_TRAFFIC"]
fn every_recording_decodes() {
    let folder = PathBuf::from(std::env::var_os("LOOPPROOF_TRAFFIC").unwrap());
    let mut count = 0;
    for entry in folder.read_dir().unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if name.ends_with(".md") {
            continue;
        }
        count += 1;
        let expected = &expectations()[&name];
        let status = expected["status"].as_u64().unwrap_or(200) as u16;
        let received = read(&folder, &name, status);
        match (received.reply, expected["error"].as_str()) {
            // A recording that is not listed must at least be understood.
            (reply, _) if expected.is_null() => {
                assert!(reply.is_ok() || name.contains("error"), "{name}")
            }
            (Ok(reply), None) => {
                assert_as_expected(&name, &reply.value, expected);
                let shape = received.stream.unwrap_or_default();
                assert!(
                    shape.defects.is_empty() && shape.quirks.is_empty(),
                    "{name}"
                );
            }
            (Err(ReadError::Refused(error)), Some(start)) => {
                let said = format!("{} {}", error.code, error.message);
                assert!(said.starts_with(start), "{name}");
            }
            (reply, _) => assert!(
                expected["not a reply"] == true && reply.is_err(),
                "{name}: {reply:?}"
            ),
        }
    }
    assert!(count > 0);
}
