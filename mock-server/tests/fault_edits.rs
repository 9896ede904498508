//! A fault makes its edit, and no other, on each dialect that it names.
#![allow(clippy::unwrap_used)]

mod support;

use loopproof_mock_server::Dialect::{self, Chat, GenerateContent, Interactions, Responses};
use loopproof_mock_server::faults::Planted;
use loopproof_mock_server::{Config, DEFAULT_MODEL, Ending, Mock, Part, Scripted};
use serde_json::{Value, json};
use support::{Reply, post};

const NATIVE: [Dialect; 2] = [Interactions, GenerateContent];
const CHEAPER_MODEL: &str = "gemini-3.5-flash-lite";
/// The first bytes of a PNG, which is all that the mock checks.
const PNG: &str = "iVBORw0KGgo=";

/// A mock with one fault, and a client that speaks one dialect to it.
struct Faulty {
    mock: Mock,
    dialect: Dialect,
}

impl Faulty {
    async fn start(fault: &str, dialect: Dialect) -> Self {
        let planted: Planted = fault.parse().unwrap();
        let config = Config {
            faults: vec![planted],
            journal_bytes: 1 << 20,
            ..Config::default()
        };
        let mock = support::start(config).await;
        Self { mock, dialect }
    }

    async fn send(&self, body: &Value) -> Reply {
        let path = match self.dialect {
            Interactions => "/v1beta/interactions",
            GenerateContent => "/v1beta/models/gemini-3.8-flash:generateContent",
            Chat => "/v1/chat/completions",
            Responses => "/v1/responses",
        };
        post(&self.mock, path, body).await
    }

    /// The JSON events of a streamed reply.
    async fn stream(&self, mut body: Value) -> Vec<Value> {
        let reply = if self.dialect == GenerateContent {
            let path = "/v1beta/models/gemini-3.8-flash:streamGenerateContent?alt=sse";
            post(&self.mock, path, &body).await
        } else {
            body["stream"] = true.into();
            self.send(&body).await
        };
        let mut events = Vec::new();
        for line in reply.text.lines() {
            if let Some(data) = line.strip_prefix("data: ")
                && data != "[DONE]"
            {
                events.push(serde_json::from_str(data).unwrap());
            }
        }
        events
    }

    /// Sends `body`, and returns it as it reached the upstream.
    async fn arrival(&self, body: &Value) -> Value {
        self.send(body).await;
        let entry = self.mock.take_journal().pop().unwrap();
        serde_json::from_slice(&entry.body).unwrap()
    }
}

fn request(dialect: Dialect, turns: Vec<Value>) -> Value {
    match dialect {
        Interactions | Responses => json!({"model": DEFAULT_MODEL, "input": turns}),
        GenerateContent => json!({"contents": turns}),
        Chat => json!({"model": DEFAULT_MODEL, "messages": turns}),
    }
}

fn hello(dialect: Dialect) -> Value {
    request(dialect, vec![user_turn(dialect, &[text(dialect, "Hello")])])
}

fn hello_with_tools(dialect: Dialect, tools: &[Value]) -> Value {
    let mut body = hello(dialect);
    body["tools"] = json!(tools);
    body
}

fn hello_with_system_text(dialect: Dialect) -> Value {
    let mut body = hello(dialect);
    match dialect {
        Interactions => body["system_instruction"] = "Be brief.".into(),
        GenerateContent => body["systemInstruction"] = json!({"parts": [{"text": "Be brief."}]}),
        Responses => body["instructions"] = "Be brief.".into(),
        Chat => {
            let messages = body["messages"].as_array_mut().unwrap();
            messages.insert(0, json!({"role": "system", "content": "Be brief."}));
        }
    }
    body
}

fn user_turn(dialect: Dialect, blocks: &[Value]) -> Value {
    match dialect {
        Interactions => json!({"type": "user_input", "content": blocks}),
        GenerateContent => json!({"role": "user", "parts": blocks}),
        Chat | Responses => json!({"role": "user", "content": blocks}),
    }
}

fn model_turn(dialect: Dialect, words: &str) -> Value {
    match dialect {
        Interactions => json!({"type": "model_output", "content": [text(dialect, words)]}),
        GenerateContent => json!({"role": "model", "parts": [text(dialect, words)]}),
        Chat | Responses => json!({"role": "assistant", "content": words}),
    }
}

fn text(dialect: Dialect, words: &str) -> Value {
    match dialect {
        Interactions | Chat => json!({"type": "text", "text": words}),
        GenerateContent => json!({"text": words}),
        Responses => json!({"type": "input_text", "text": words}),
    }
}

fn image(dialect: Dialect) -> Value {
    let url = format!("data:image/png;base64,{PNG}");
    match dialect {
        Interactions => json!({"type": "image", "mime_type": "image/png", "data": PNG}),
        GenerateContent => json!({"inlineData": {"mimeType": "image/png", "data": PNG}}),
        Chat => json!({"type": "image_url", "image_url": {"url": url}}),
        Responses => json!({"type": "input_image", "image_url": url}),
    }
}

fn tool(dialect: Dialect, detection: bool) -> Value {
    match dialect {
        GenerateContent => json!({"computerUse": {"enablePromptInjectionDetection": detection}}),
        _ => json!({"type": "computer_use", "enable_prompt_injection_detection": detection}),
    }
}

fn function(dialect: Dialect, description: &str) -> Value {
    let parameters = json!({"type": "object", "description": "What to look up."});
    let mut fields = json!({"name": "find", "description": description, "parameters": parameters});
    match dialect {
        GenerateContent => json!({"functionDeclarations": [fields]}),
        Chat => json!({"type": "function", "function": fields}),
        Interactions | Responses => {
            fields["type"] = "function".into();
            fields
        }
    }
}

fn reported_model(reply: &Reply) -> Value {
    let body = reply.json();
    body.get("modelVersion").unwrap_or(&body["model"]).clone()
}

#[tokio::test]
async fn tool_mangled() {
    let dialect = GenerateContent;
    let faulty = Faulty::start("tool-mangled", dialect).await;
    let other = function(dialect, "Finds it.");
    let sent = hello_with_tools(dialect, &[tool(dialect, true), other.clone()]);
    let expected = hello_with_tools(dialect, &[json!({"computerUsePreview": {}}), other]);
    assert_eq!(faulty.arrival(&sent).await, expected);
    assert_eq!(faulty.send(&sent).await.status, 400);
    assert_eq!(faulty.send(&hello(dialect)).await.status, 200);
}

#[tokio::test]
async fn setting_refused_as_unsupported() {
    let message = "enablePromptInjectionDetection is not supported for this model";
    for &dialect in Dialect::ALL {
        let faulty = Faulty::start("setting-refused-as-unsupported", dialect).await;
        let on = hello_with_tools(dialect, &[tool(dialect, true)]);
        let refused = faulty.send(&on).await;
        assert_eq!(refused.status, 400);
        assert_eq!(refused.json()["error"]["message"], message);

        let off = hello_with_tools(dialect, &[tool(dialect, false)]);
        assert_eq!(faulty.send(&off).await.status, 200);
    }
}

#[tokio::test]
async fn tool_requests_rerouted() {
    for &dialect in Dialect::ALL {
        let faulty = Faulty::start("tool-requests-rerouted", dialect).await;
        let with_tool = hello_with_tools(dialect, &[tool(dialect, false)]);
        assert_eq!(
            reported_model(&faulty.send(&with_tool).await),
            CHEAPER_MODEL
        );
        let without = hello_with_tools(dialect, &[function(dialect, "Finds it.")]);
        assert_eq!(reported_model(&faulty.send(&without).await), DEFAULT_MODEL);
    }
}

#[tokio::test]
async fn reply_model_relabelled() {
    for &dialect in Dialect::ALL {
        let faulty = Faulty::start("reply-model-relabelled", dialect).await;
        let sent = hello(dialect);
        assert_eq!(faulty.arrival(&sent).await, sent);
        assert_eq!(reported_model(&faulty.send(&sent).await), CHEAPER_MODEL);
        assert!(faulty.mock.take_journal()[0].said.0.contains(DEFAULT_MODEL));

        let events = json!(faulty.stream(sent).await).to_string();
        assert!(events.contains(CHEAPER_MODEL), "{events}");
        assert!(!events.contains(DEFAULT_MODEL), "{events}");
    }
}

#[tokio::test]
async fn key_in_retried_error() {
    for &dialect in Dialect::ALL {
        let faulty = Faulty::start("key-in-retried-error", dialect).await;
        assert_eq!(faulty.send(&hello(dialect)).await.status, 200);

        let sent = hello_with_system_text(dialect);
        let first = faulty.send(&sent).await;
        assert_eq!(first.status, 503);
        assert_eq!(first.retry_after.as_deref(), Some("0"));
        assert!(first.text.contains("upstream key AIza"), "{}", first.text);
        assert_eq!(faulty.send(&sent).await.status, 200);
    }
}

#[tokio::test]
async fn safety_settings_added() {
    for (dialect, key) in [
        (Interactions, "safety_settings"),
        (GenerateContent, "safetySettings"),
    ] {
        let faulty = Faulty::start("safety-settings-added", dialect).await;
        let sent = hello(dialect);
        let mut arrived = faulty.arrival(&sent).await;
        let added = arrived.as_object_mut().unwrap().remove(key).unwrap();
        assert_eq!(added[0]["threshold"], "OFF");
        assert_eq!(arrived, sent);
        assert_eq!(faulty.send(&sent).await.status, 200);
    }
}

#[tokio::test]
async fn custom_functions_dropped() {
    for &dialect in Dialect::ALL {
        let faulty = Faulty::start("custom-functions-dropped", dialect).await;
        for other_tools in [vec![], vec![tool(dialect, false)]] {
            let mut tools = other_tools.clone();
            tools.push(function(dialect, "Finds it."));
            let arrived = faulty.arrival(&hello_with_tools(dialect, &tools)).await;
            assert_eq!(arrived, hello_with_tools(dialect, &other_tools));
        }
    }
}

/// A user turn for each number, with the model's turns between them.
fn numbered_history(dialect: Dialect, numbers: &[u32]) -> Value {
    let mut turns = Vec::new();
    for (index, number) in numbers.iter().enumerate() {
        if index > 0 {
            turns.push(model_turn(dialect, &format!("Answer {index}")));
        }
        turns.push(user_turn(dialect, &[text(dialect, &number.to_string())]));
    }
    request(dialect, turns)
}

#[tokio::test]
async fn history_reordered() {
    for &dialect in Dialect::ALL {
        let faulty = Faulty::start("history-reordered", dialect).await;
        let short = numbered_history(dialect, &[1, 2, 3, 4, 5]);
        assert_eq!(faulty.arrival(&short).await, short);

        let long = numbered_history(dialect, &[1, 2, 3, 4, 5, 6]);
        let expected = numbered_history(dialect, &[5, 4, 3, 2, 1, 6]);
        assert_eq!(faulty.arrival(&long).await, expected);
    }
}

#[tokio::test]
async fn images_reordered() {
    for &dialect in Dialect::ALL {
        let faulty = Faulty::start("images-reordered", dialect).await;
        let text_first = user_turn(dialect, &[text(dialect, "Look."), image(dialect)]);
        let image_first = user_turn(dialect, &[image(dialect), text(dialect, "Look.")]);
        let arrived = faulty.arrival(&request(dialect, vec![text_first])).await;
        assert_eq!(arrived, request(dialect, vec![image_first]));
    }
}

/// A call of `find`, and a result that carries `name`.
fn call_and_result(dialect: Dialect, name: &str) -> Value {
    let fields = json!({"name": "the user's own field"});
    let turns = match dialect {
        Interactions => vec![
            json!({"type": "function_call", "id": "1", "name": "find", "arguments": {}}),
            json!({"type": "function_result", "call_id": "1", "name": name, "result": fields}),
        ],
        _ => vec![
            json!({"role": "model", "parts": [{"functionCall": {"name": "find"}}]}),
            user_turn(
                dialect,
                &[json!({"functionResponse": {"name": name, "response": fields}})],
            ),
        ],
    };
    request(dialect, turns)
}

#[tokio::test]
async fn result_name_lost() {
    for dialect in NATIVE {
        let faulty = Faulty::start("result-name-lost", dialect).await;
        let arrived = faulty.arrival(&call_and_result(dialect, "find")).await;
        assert_eq!(arrived, call_and_result(dialect, "unknown"));
    }
}

#[tokio::test]
async fn finish_reason_on_every_chunk() {
    let cases = [
        (
            GenerateContent,
            "/candidates/0/finishReason",
            "STOP",
            "MAX_TOKENS",
        ),
        (Chat, "/choices/0/finish_reason", "stop", "length"),
    ];
    for (dialect, pointer, added, own) in cases {
        let faulty = Faulty::start("finish-reason-on-every-chunk", dialect).await;
        let cut_off = Scripted {
            parts: vec![Part::Text(
                "A reply that is long enough for several events".into(),
            )],
            ending: Ending::Length,
            ..Scripted::default()
        };
        faulty.mock.script(vec![cut_off], false);

        let events = faulty.stream(hello(dialect)).await;
        let (last, earlier) = events.split_last().unwrap();
        assert!(earlier.len() > 1);
        for event in earlier {
            assert_eq!(event.pointer(pointer).unwrap(), added);
        }
        assert_eq!(last.pointer(pointer).unwrap(), own);
    }
}

#[tokio::test]
async fn function_description_changed() {
    for &dialect in Dialect::ALL {
        let faulty = Faulty::start("function-description-changed", dialect).await;
        let sent = hello_with_tools(dialect, &[function(dialect, "Finds a parcel by its code.")]);
        let expected = hello_with_tools(dialect, &[function(dialect, "Finds")]);
        assert_eq!(faulty.arrival(&sent).await, expected);
    }
}
