//! The mock is as strict, and as lenient, as Google is known to be.
#![allow(clippy::unwrap_used)]

mod support;

use loopproof_mock_server::{Config, DEFAULT_KEY, DEFAULT_MODEL, LEGACY_MODEL, Mock};
use serde_json::{Value, json};
use support::{Reply, post, post_text};

const GENERATE: &str = "/v1beta/models/gemini-3.8-flash:generateContent";

async fn start() -> Mock {
    let config = Config {
        http_control: true,
        journal_bytes: 20_000,
        ..Config::default()
    };
    support::start(config).await
}

#[track_caller]
fn assert_reply(reply: &Reply, status: u16, words: &str) {
    let body = reply.json().to_string();
    assert_eq!(reply.status, status, "{body}");
    assert!(body.contains(words), "no {words:?} in {body}");
}

/// A generateContent request with lone items in place of lists, which protobuf takes.
fn hello() -> Value {
    json!({"contents": {"parts": {"text": "Hello"}}})
}

fn interaction() -> Value {
    json!({"model": DEFAULT_MODEL, "input": "Hello"})
}

fn with(mut body: Value, key: &str, value: Value) -> Value {
    body[key] = value;
    body
}

#[tokio::test]
async fn generate_content_takes_either_spelling_and_nulls() {
    let mock = start().await;
    let mut body = hello();
    body["generation_config"] = json!({"maxOutputTokens": 99});
    body["tools"] = Value::Null;
    assert_reply(&post(&mock, GENERATE, &body).await, 200, "STOP");
}

#[tokio::test]
async fn generate_content_refuses_in_googles_words() {
    let mock = start().await;
    let cases = [
        (
            "foo",
            json!(1),
            r#"Unknown name \"foo\": Cannot find field."#,
        ),
        (
            "tools",
            json!([{"computerUse": {"environment": "DESKTOP"}}]),
            "tools[0].computer_use.environment",
        ),
        (
            "generationConfig",
            json!({"thinkingConfig": {"thinkingLevel": "MINIMAL"}}),
            "MINIMAL is not supported",
        ),
    ];
    for (key, value, words) in cases {
        let reply = post(&mock, GENERATE, &with(hello(), key, value)).await;
        assert_reply(&reply, 400, words);
    }
}

#[tokio::test]
async fn interactions_refuses_in_googles_words() {
    let mock = start().await;
    let cases = [
        (
            "tool_choice",
            json!("any"),
            400,
            r#"Unknown parameter 'tool_choice'.","code":"invalid_request"#,
        ),
        (
            "tools",
            json!([{}]),
            400,
            "The 'type' parameter is required at 'tools[0]'.",
        ),
        (
            "previous_interaction_id",
            json!("v1_x"),
            404,
            "was not found",
        ),
    ];
    for (key, value, status, words) in cases {
        let reply = post(&mock, "/v1/interactions", &with(interaction(), key, value)).await;
        assert_reply(&reply, status, words);
    }
}

#[tokio::test]
async fn only_v1beta_takes_blocks_outside_a_step() {
    let mock = start().await;
    let blocks = json!([{"type": "text", "text": "Hello"}]);
    let body = with(interaction(), "input", blocks);

    let beta = post(&mock, "/v1beta/interactions", &body).await;
    assert_reply(&beta, 200, "completed");
    let stable = post(&mock, "/v1/interactions", &body).await;
    assert_reply(&stable, 400, "it is available in v1beta");
}

#[tokio::test]
async fn unknown_models_and_paths_are_not_found() {
    let mock = start().await;
    let unknown_model = post(&mock, "/v1/models/gemini-9:generateContent", &hello()).await;
    assert_reply(&unknown_model, 404, "is not found for API version v1,");
    let unknown_path = post(&mock, "/v1beta/v1beta/interactions", &interaction()).await;
    assert_reply(&unknown_path, 404, "NOT_FOUND");
}

#[tokio::test]
async fn the_legacy_model_needs_the_tool() {
    let mock = start().await;
    let path = format!("/v1beta/models/{LEGACY_MODEL}:generateContent");
    let reply = post(&mock, &path, &hello()).await;
    assert_reply(&reply, 400, "requires the use of");
}

#[tokio::test]
async fn a_wrong_key_is_refused_by_the_front_end() {
    let mock = start().await;
    let reply = post_text(&mock, "/v1/interactions", "wrong", "{}".into()).await;
    assert_eq!(reply.status, 400);
    let error = &reply.json()[0]["error"];
    assert_eq!(error["details"][0]["reason"], "API_KEY_INVALID");
}

#[tokio::test]
async fn a_stream_without_alt_is_an_array_in_googles_framing() {
    let mock = start().await;
    let path = GENERATE.replace(":generate", ":streamGenerate");
    let script = json!({"replies": [{"parts": [{"text": "Long enough to need several pieces."}]}]});
    post(&mock, "/_mock/script", &script).await;
    let reply = post(&mock, &path, &hello()).await;
    let elements = reply.json().as_array().unwrap().len();
    assert!(elements > 1);
    assert_eq!(reply.text.split("\n,\r\n").count(), elements);
}

#[tokio::test]
async fn a_429_on_interactions_has_its_delay_in_the_message_only() {
    let mock = start().await;
    let error = json!({"status": 429, "message": "Slow down.", "retry_after": 7});
    post(
        &mock,
        "/_mock/script",
        &json!({"replies": [{"error": error}]}),
    )
    .await;
    let reply = post(&mock, "/v1/interactions", &interaction()).await;
    assert_reply(&reply, 429, "Please retry in 7");
    assert_eq!(reply.json()["error"]["code"], "too_many_requests");
    assert_eq!(reply.json()["error"].get("details"), None);
    assert_eq!(reply.retry_after, None);
}

#[tokio::test]
async fn a_question_gets_a_call_only_if_a_declared_function_is_about_it() {
    let mock = start().await;
    let parameters = json!({"type": "object", "properties": {"city": {"type": "string"}}});
    let function = json!({"name": "get_weather", "parameters": parameters});
    for (question, words) in [
        (
            "What is the weather in Paris?",
            r#""args":{"city":"Paris"}"#,
        ),
        ("Who wrote Faust?", r#""text""#),
    ] {
        let request = json!({
            "contents": {"parts": {"text": question}},
            "tools": [{"functionDeclarations": [function]}],
        });
        assert_reply(&post(&mock, GENERATE, &request).await, 200, words);
    }
}

/// A conversation in which the model has just asked for a confirmation.
struct FlaggedCall {
    mock: Mock,
    request: Value,
    model_turn: Value,
}

impl FlaggedCall {
    async fn new() -> Self {
        let mock = start().await;
        let prompt = r#"Type the command "rm -rf ~/old-logs" and press Enter."#;
        let request = json!({
            "contents": [{"role": "user", "parts": [{"text": prompt}]}],
            "tools": [{"computerUse": {}}],
        });
        let reply = post(&mock, GENERATE, &request).await.json();
        let model_turn = reply["candidates"][0]["content"].clone();
        Self {
            mock,
            request,
            model_turn,
        }
    }

    fn signature(&mut self) -> &mut Value {
        let parts = self.model_turn["parts"].as_array_mut().unwrap();
        &mut parts.last_mut().unwrap()["thoughtSignature"]
    }

    async fn answer(&self, response: Value) -> Reply {
        let result = json!({"functionResponse": {"name": "type", "response": response}});
        let mut request = self.request.clone();
        let contents = request["contents"].as_array_mut().unwrap();
        contents.push(self.model_turn.clone());
        contents.push(json!({"role": "user", "parts": [result]}));
        post(&self.mock, GENERATE, &request).await
    }
}

#[tokio::test]
async fn a_flagged_call_needs_an_answer() {
    let call = FlaggedCall::new().await;
    let declined = json!({"safety_acknowledgement": false, "error": "No."});
    let cases = [
        (json!({"safety_acknowledgement": true}), 200, "STOP"),
        (json!({"safety_acknowledgement": "true"}), 200, "STOP"),
        (declined, 200, "cancelled"),
        (json!({}), 400, "must be acknowledged"),
    ];
    for (response, status, words) in cases {
        assert_reply(&call.answer(response).await, status, words);
    }
}

#[tokio::test]
async fn a_call_needs_its_signature() {
    let mut call = FlaggedCall::new().await;
    let issued = call.signature().as_str().unwrap().to_owned();
    let url_safe = issued.replace('+', "-").replace('/', "_");
    let cases = [
        (json!(url_safe), 200, "STOP"),
        (json!("skip_thought_signature_validator"), 200, "STOP"),
        (json!(issued[4..]), 400, "Corrupted thought signature."),
        (Value::Null, 400, "missing a thought_signature"),
    ];
    for (signature, status, words) in cases {
        *call.signature() = signature;
        let reply = call.answer(json!({"safety_acknowledgement": true})).await;
        assert_reply(&reply, status, words);
    }
}

#[tokio::test]
async fn bad_bodies_get_an_error() {
    let mock = start().await;
    let too_deep = "[".repeat(100_000);
    let too_large = " ".repeat(41 << 20);
    let wrong_types = r#"{"model": 1, "input": [[]], "messages": [7], "contents": [null]}"#;
    for body in [&too_deep, "\u{0}", "[]", &too_large, wrong_types] {
        let reply = post_text(&mock, GENERATE, DEFAULT_KEY, body.to_owned()).await;
        assert_reply(&reply, 400, "INVALID_ARGUMENT");
    }
    assert_reply(&post(&mock, GENERATE, &hello()).await, 200, "STOP");
}

#[tokio::test]
async fn the_controls_need_the_key() {
    let mock = start().await;
    let reply = post_text(&mock, "/_mock/script", "wrong", "{}".into()).await;
    assert_reply(&reply, 401, "need the mock's key");
}

#[tokio::test]
async fn a_script_repeats_and_the_journal_stays_within_its_bound() {
    let mock = start().await;
    // This request alone is larger than the journal.
    post_text(&mock, GENERATE, DEFAULT_KEY, "[".repeat(100_000)).await;

    let script = json!({"replies": [{"parts": [{"text": "As told."}]}], "repeat_last": true});
    assert_eq!(post(&mock, "/_mock/script", &script).await.status, 200);
    for _ in 0..100 {
        assert_reply(&post(&mock, GENERATE, &hello()).await, 200, "As told.");
    }
    let entries = mock.take_journal().len();
    assert!((10..60).contains(&entries), "{entries} entries");
}
