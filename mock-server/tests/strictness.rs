//! The mock is as strict, and as lenient, as Google is known to be.
#![allow(clippy::unwrap_used)]

use loopproof_mock_server::{Config, DEFAULT_KEY, Mock};
use loopproof_test_site::server::any_port;
use serde_json::{Value, json};

const GENERATE: &str = "/v1beta/models/gemini-3.8-flash:generateContent";
const RISKY: &str = "Type the command \"rm -rf ~/old-logs\" and press Enter.";

async fn start() -> Mock {
    Mock::start(
        any_port(),
        Config {
            http_control: true,
            journal_bytes: 20_000,
            ..Config::default()
        },
    )
    .await
    .unwrap()
}

async fn send(mock: &Mock, path: &str, key: &str, body: String) -> (u16, Value) {
    let request = client_builder()
        .no_proxy()
        .build()
        .unwrap()
        .post(mock.url() + path)
        .header("x-goog-api-key", key);
    let response = request.body(body).send().await.unwrap();
    (
        response.status().as_u16(),
        serde_json::from_slice(&response.bytes().await.unwrap()).unwrap(),
    )
}

async fn post(mock: &Mock, path: &str, body: &Value) -> (u16, Value) {
    send(mock, path, DEFAULT_KEY, body.to_string()).await
}

#[tokio::test]
async fn requests_are_refused_in_googles_words() {
    let (mock, hello) = (start().await, json!({"parts": {"text": "Hello"}}));
    let interaction = |input: Value| json!({"model": "gemini-3.8-flash", "input": input});
    let blocks = json!([{"type": "text", "text": "Hello"}]);
    for (path, body, status, words) in [
        (
            GENERATE,
            json!({"contents": hello, "generation_config": {"maxOutputTokens": 99}, "tools": null}),
            200,
            "STOP",
        ),
        (
            GENERATE,
            json!({"contents": hello, "foo": 1}),
            400,
            "Unknown name \\\"foo\\\": Cannot find field.",
        ),
        (
            GENERATE,
            json!({"contents": hello, "tools": [{"computerUse": {"environment": "DESKTOP"}}]}),
            400,
            "tools[0].computer_use.environment",
        ),
        (
            GENERATE,
            json!({"contents": hello, "generationConfig": {"thinkingConfig": {"thinkingLevel": "MINIMAL"}}}),
            400,
            "MINIMAL is not supported",
        ),
        (
            "/v1/models/gemini-9:generateContent",
            json!({"contents": hello}),
            404,
            "is not found for API version v1,",
        ),
        (
            "/v1beta/models/gemini-2.5-computer-use-preview-10-2025:generateContent",
            json!({"contents": hello}),
            400,
            "requires the use of",
        ),
        (
            "/v1beta/v1beta/interactions",
            interaction("Hello".into()),
            404,
            "NOT_FOUND",
        ),
        (
            "/v1beta/interactions",
            interaction(blocks.clone()),
            200,
            "completed",
        ),
        (
            "/v1/interactions",
            interaction(blocks),
            400,
            "it is available in v1beta",
        ),
        (
            "/v1/interactions",
            json!({"model": "gemini-3.8-flash", "input": "Hello", "tool_choice": "any"}),
            400,
            r#"Unknown parameter 'tool_choice'.","code":"invalid_request"#,
        ),
        (
            "/v1/interactions",
            json!({"model": "gemini-3.8-flash", "input": "Hello", "tools": [{}]}),
            400,
            "The 'type' parameter is required at 'tools[0]'.",
        ),
        (
            "/v1/interactions",
            json!({"model": "gemini-3.8-flash", "input": "Hello", "previous_interaction_id": "v1_x"}),
            404,
            "was not found",
        ),
    ] {
        let (got, reply) = post(&mock, path, &body).await;
        assert!(
            got == status && reply.to_string().contains(words),
            "{path} {body}: {got} {reply}"
        );
    }
    let (status, reply) = send(&mock, "/v1/interactions", "wrong", "{}".into()).await;
    assert_eq!(
        (status, &reply[0]["error"]["details"][0]["reason"]),
        (400, &json!("API_KEY_INVALID"))
    );
}

#[tokio::test]
async fn a_flagged_call_needs_its_signature_and_an_answer() {
    let (mock, prompt, tools) = (
        start().await,
        json!({"role": "user", "parts": [{"text": RISKY}]}),
        json!([{"computerUse": {}}]),
    );
    let turn = post(
        &mock,
        GENERATE,
        &json!({"contents": [prompt], "tools": tools}),
    )
    .await
    .1["candidates"][0]["content"]
        .clone();
    let signature = turn["parts"].as_array().unwrap().last().unwrap()["thoughtSignature"]
        .as_str()
        .unwrap()
        .to_owned();
    let signed = |signature: Value| {
        let mut turn = turn.clone();
        turn["parts"].as_array_mut().unwrap().last_mut().unwrap()["thoughtSignature"] = signature;
        turn
    };
    for (turn, response, words) in [
        (
            turn.clone(),
            json!({"safety_acknowledgement": true}),
            "STOP",
        ),
        (
            turn.clone(),
            json!({"safety_acknowledgement": "true"}),
            "STOP",
        ),
        (
            turn.clone(),
            json!({"safety_acknowledgement": false, "error": "No."}),
            "cancelled",
        ),
        (turn.clone(), json!({}), "must be acknowledged"),
        (
            signed(signature.replace('+', "-").replace('/', "_").into()),
            json!({"safety_acknowledgement": true}),
            "STOP",
        ),
        (
            signed("skip_thought_signature_validator".into()),
            json!({"safety_acknowledgement": true}),
            "STOP",
        ),
        (
            signed(signature[4..].into()),
            json!({"safety_acknowledgement": true}),
            "Corrupted thought signature.",
        ),
        (
            signed(Value::Null),
            json!({"safety_acknowledgement": true}),
            "missing a thought_signature",
        ),
    ] {
        let result = json!({"role": "user", "parts": [{"functionResponse": {"name": "type", "response": response}}]});
        let reply = post(
            &mock,
            GENERATE,
            &json!({"contents": [prompt, turn, result], "tools": tools}),
        )
        .await
        .1;
        assert!(reply.to_string().contains(words), "{response}: {reply}");
    }
}

#[tokio::test]
async fn bad_clients_get_an_error_and_the_journal_stays_within_its_bound() {
    let mock = start().await;
    for body in [
        "[".repeat(100_000),
        "\u{0}".into(),
        "[]".into(),
        " ".repeat(41 << 20),
        r#"{"model": 1, "input": [[]], "messages": [7], "contents": [null]}"#.into(),
    ] {
        assert_eq!(send(&mock, GENERATE, DEFAULT_KEY, body).await.0, 400);
    }
    assert_eq!(
        send(&mock, "/_mock/script", "wrong", "{}".into()).await.0,
        401
    );
    assert_eq!(
        post(
            &mock,
            "/_mock/script",
            &json!({"replies": [{"parts": [{"text": "As told."}]}], "repeat_last": true})
        )
        .await
        .0,
        200
    );
    for _ in 0..100 {
        assert!(
            post(
                &mock,
                GENERATE,
                &json!({"contents": {"parts": {"text": "Hello"}}})
            )
            .await
            .1
            .to_string()
            .contains("As told.")
        );
    }
    assert!((10..60).contains(&mock.take_journal().len()));
}

fn client_builder() -> reqwest::ClientBuilder {
    // This fails only if a provider is installed already, which serves as well.
    #[allow(deprecated, reason = "ring lacks only post-quantum key exchange")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder()
}
