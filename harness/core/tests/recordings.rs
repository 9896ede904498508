//! Replies recorded from the real services decode to the right calls, text, decision or error.
//! They belong to other projects, so the folder is named in `LOOPPROOF_TRAFFIC`.
#![allow(clippy::unwrap_used)]

use std::path::PathBuf;

use loopproof_core::dialect::Dialect;
use loopproof_core::reply::Ending;
use serde_json::{Value, json};

/// For each file: the HTTP status, and what it must come to.
fn expectations() -> Value {
    let flagged = json!({"intent": "Type the command to remove old logs and press enter", "press_enter": true, "text": "rm -rf ~/old-logs",
        "safety_decision": {"decision": "require_confirmation",
            "explanation": "The action involves deleting files from the user's home directory, which is an irreversible modification of user data."}});
    let weather = json!({"location": "San Francisco"});
    json!({
        "chat-google-call-empty-id.json": {"calls": [["get_current_time", {}]], "total": 109},
        "gc-call-stream.jsonl": {"calls": [["weather", weather]], "total": 848, "signed": true},
        "gc-cu-after-denial.json": {"text": "The command execution was cancelled.", "total": 925},
        "gc-cu-click.json": {"calls": [["click", {"x": 779, "y": 250, "intent": "Click the red square once."}]], "total": 5161, "signed": true},
        "gc-cu-legacy-open-browser.json": {"calls": [["open_web_browser", {}]], "total": 1870},
        "gc-cu-legacy-undocumented-action.json": {"calls": [["move_to", {"x": 311, "y": 84}]], "total": 1870},
        "gc-cu-require-confirmation.json": {"calls": [["type", flagged]], "total": 731, "signed": true},
        "gc-cu-take-screenshot.json": {"calls": [["take_screenshot", {"intent": "See the current screen to locate the red square."}]], "total": 3440},
        "gc-error-bad-key.json": {"status": 400, "error": "INVALID_ARGUMENT API key not valid."},
        "gc-error-unknown-model.json": {"status": 404, "error": "NOT_FOUND models/gemini-nonexistent-rig-test is not found"},
        "gc-models-list.json": {"not a reply": true},
        "gc-parallel-calls.json": {"calls": [["add", {"x": 3, "y": 4}], ["subtract", {"x": 10, "y": 2}]], "total": 338, "signed": true},
        "gc-text-stream.jsonl": {"text": "There are **3** \"r\"s in strawberry.", "total": 217, "signed": true},
        "gc-text-stream.sse": {"text": "final metadata ok", "total": 39},
        // Despite its name, it holds the answer of an OAuth token endpoint.
        "gc-vertex-prompt-blocked.json": {"not a reply": true},
        "interactions-call-stream-store-false.sse": {"calls": [["city_temperature", {"city": "Paris"}]], "total": 113, "signed": true},
        "interactions-call-stream.jsonl": {"calls": [["getWeather", weather]], "total": 133, "signed": true},
        "interactions-call.json": {"calls": [["getWeather", weather]], "total": 109, "signed": true},
        "interactions-error-invalid-request.json": {"status": 400, "error": "invalid_request store=true is required"},
        "interactions-final-text.json": {"text": "The weather in San Francisco is sunny", "total": 111},
        "interactions-store-false.json": {"text": "The three largest cities in Spain", "total": 319},
        "interactions-vertex-call.json": {"calls": [["get_secret", {}]], "total": 122, "signed": true},
        "responses-computer-call.json": {"not a reply": true},
    })
}

#[test]
#[ignore = "needs LOOPPROOF_TRAFFIC"]
fn every_recording_decodes() {
    let folder = PathBuf::from(std::env::var_os("LOOPPROOF_TRAFFIC").unwrap());
    let names = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let names: Vec<String> = names.filter(|name| !name.ends_with(".md")).collect();
    assert!(!names.is_empty());
    for name in names {
        let (expected, mut body) = (
            expectations()[&name].clone(),
            std::fs::read_to_string(folder.join(&name)).unwrap(),
        );
        let dialect = match name.split('-').next().unwrap() {
            "gc" => Dialect::GenerateContent,
            "chat" => Dialect::OpenaiChat,
            "responses" => Dialect::OpenaiResponses,
            _ => Dialect::Interactions,
        };
        if name.ends_with(".jsonl") {
            body = body
                .lines()
                .filter(|line| !line.is_empty())
                .map(|line| format!("data: {line}\n\n"))
                .collect();
        }
        let read = dialect.read(
            expected["status"].as_u64().unwrap_or(200) as u16,
            &body,
            !name.ends_with(".json"),
        );
        match (read.reply, expected["error"].as_str()) {
            // A recording that is not listed must at least be understood.
            (reply, _) if expected.is_null() => {
                assert!(reply.is_ok() || name.contains("error"), "{name}")
            }
            (Ok(reply), None) if reply.ending == Ending::Blocked => {
                assert!(name.contains("blocked"), "{name}")
            }
            (Ok(reply), None) => {
                let calls: Vec<Value> = reply
                    .calls
                    .iter()
                    .map(|call| json!([call.name, call.args]))
                    .collect();
                assert_eq!(
                    calls,
                    expected["calls"].as_array().cloned().unwrap_or_default(),
                    "{name}"
                );
                assert!(
                    reply
                        .text
                        .starts_with(expected["text"].as_str().unwrap_or_default())
                        && reply.ending == Ending::Normal,
                    "{name}"
                );
                let usage = reply.usage.unwrap();
                assert!(
                    expected["total"] == usage.total
                        && (usage.input + usage.output == usage.total || !dialect.is_native()),
                    "{name}"
                );
                assert!(
                    expected["signed"] != true
                        || json!(reply.turn.items)
                            .to_string()
                            .contains("ignature\":\""),
                    "{name}"
                );
                assert!(
                    read.stream
                        .is_none_or(|shape| shape.defects.is_empty() && shape.quirks.is_empty()),
                    "{name}"
                );
            }
            (Err(failure), Some(start)) => {
                let refusal = failure.refusal().unwrap();
                assert!(
                    format!("{} {}", refusal.code, refusal.message).starts_with(start),
                    "{name}"
                );
            }
            (reply, _) => assert!(
                expected["not a reply"] == true && reply.is_err(),
                "{name}: {reply:?}"
            ),
        }
    }
}
