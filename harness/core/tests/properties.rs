//! Seeded properties. `FUZZ_SECONDS` keeps each going with fresh seeds for that long.
#![allow(clippy::unwrap_used)]

use std::convert::Infallible;
use std::time::{Duration, Instant};

use axum::body::Body;
use futures_util::StreamExt;
use loopproof_core::dialect::Dialect;
use loopproof_core::props::{self, Subject, any_json};
use loopproof_core::transport::{Request, Transport};
use loopproof_core::{meaning, reply::Ending};
use loopproof_reports::{Class, Direction};
use loopproof_test_site::server::{Server, any_port};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestRunner};
use serde_json::{Value, json};

const WORDS: &[&str] = &[
    "candidates",
    "content",
    "parts",
    "text",
    "functionCall",
    "function_call",
    "name",
    "args",
    "arguments",
    "id",
    "finishReason",
    "STOP",
    "usageMetadata",
    "totalTokenCount",
    "promptFeedback",
    "blockReason",
    "steps",
    "type",
    "status",
    "completed",
    "model_output",
    "usage",
    "event_type",
    "step.start",
    "step.delta",
    "interaction.completed",
    "interaction",
    "index",
    "step",
    "delta",
    "arguments_delta",
    "thought_signature",
    "signature",
    "choices",
    "message",
    "tool_calls",
    "function",
    "finish_reason",
    "stop",
    "output",
    "call_id",
    "response",
    "response.completed",
    "response.output_item.done",
    "item",
    "error",
    "details",
    "retryDelay",
    "1e999s",
    "role",
    "tool",
    "tools",
    "computerUse",
    "computer_use",
    "environment",
    "parameters",
    "functionResponse",
    "function_result",
    "result",
    "inlineData",
    "data",
    "image",
    "image_url",
    "data:image/png;base64,iVBORw0KGgo=",
    "safety_decision",
    "safety_acknowledgement",
    "systemInstruction",
    "a__thought__",
    "{\"x\":1}",
    "{",
];

fn hold<S: Strategy>(cases: u32, values: S, test: impl Fn(S::Value) -> TestCaseResult) {
    let fuzzing = std::env::var("FUZZ_SECONDS").map_or(Duration::ZERO, |seconds| {
        Duration::from_secs(seconds.parse().unwrap())
    });
    let (started, mut seed, mut rounds) = (Instant::now(), 1, 0);
    while rounds == 0 || started.elapsed() < fuzzing {
        let config = Config {
            cases,
            rng_seed: RngSeed::Fixed(seed),
            failure_persistence: None,
            ..Config::default()
        };
        TestRunner::new(config)
            .run(&values, &test)
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        (seed, rounds) = (fastrand::u64(..), rounds + 1);
    }
    println!("{} cases", rounds * u64::from(cases));
}

#[test]
fn coordinates_guard_budgets_and_approvals() {
    for (name, result) in props::check(Subject::default(), 500, 1) {
        assert_eq!(result, Ok(()), "{name}");
    }
}

/// A well-formed reply of each dialect, and the events that say the same.
fn samples(text: &str) -> [(Dialect, Value, Vec<Value>); 4] {
    let args = json!({"text": text});
    let gemini = json!({"candidates": [{"finishReason": "STOP", "content": {"parts": [{"text": text}, {"functionCall": {"name": "type", "args": args}}]}}]});
    let call =
        json!({"index": 0, "id": "a", "function": {"name": "type", "arguments": args.to_string()}});
    let chat = |key: &str| json!({"choices": [{"finish_reason": "tool_calls", key: {"content": text, "tool_calls": [call]}}]});
    let output = json!([{"type": "message", "content": [{"text": text}]}, {"type": "function_call", "name": "type", "arguments": args.to_string()}]);
    let responses = json!({"status": "completed", "output": output});
    let steps = json!([{"type": "model_output", "content": [{"type": "text", "text": text}]}, {"type": "function_call", "name": "type", "arguments": args}]);
    let interaction_events = vec![
        json!({"event_type": "step.start", "index": 0, "step": {"type": "model_output"}}),
        json!({"event_type": "step.delta", "index": 0, "delta": {"type": "text", "text": text}}),
        json!({"event_type": "step.start", "index": 1, "step": {"type": "function_call", "name": "type", "arguments": {}}}),
        json!({"event_type": "step.delta", "index": 1, "delta": {"type": "arguments_delta", "arguments": args.to_string()}}),
        json!({"event_type": "interaction.completed", "interaction": {"status": "requires_action"}}),
    ];
    [
        (Dialect::GenerateContent, gemini.clone(), vec![gemini]),
        (Dialect::OpenaiChat, chat("message"), vec![chat("delta")]),
        (
            Dialect::OpenaiResponses,
            responses.clone(),
            vec![json!({"type": "response.completed", "response": responses})],
        ),
        (
            Dialect::Interactions,
            json!({"status": "requires_action", "steps": steps}),
            interaction_events,
        ),
    ]
}

fn as_stream(events: &[Value], line_end: &str) -> String {
    events
        .iter()
        .map(|event| format!("data: {event}{line_end}{line_end}"))
        .collect()
}

#[test]
fn a_stream_gives_the_same_reply_however_its_bytes_are_split() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let in_pieces = async |body: bytes::Bytes| {
        let pieces: Vec<Vec<u8>> = serde_json::from_slice(&body).unwrap();
        Body::from_stream(
            futures_util::stream::iter(pieces)
                .then(async |piece| (tokio::task::yield_now().await, Ok::<_, Infallible>(piece)).1),
        )
    };
    let server = runtime
        .block_on(Server::start(
            any_port(),
            axum::Router::new().fallback(in_pieces),
        ))
        .unwrap();
    let url: url::Url = server.url().parse().unwrap();
    let transport = Transport::new(&url).unwrap();
    let line_ends = prop::sample::select(vec!["\n", "\r\n", "\r"]);
    hold(
        60,
        (
            "(?s).{1,30}",
            line_ends,
            prop::collection::vec(1..40usize, 1..8),
        ),
        |(text, line_end, sizes)| {
            for (dialect, _, events) in samples(&text) {
                let (mut bytes, mut sizes) = (
                    as_stream(&events, line_end)
                        .into_bytes()
                        .into_iter()
                        .peekable(),
                    sizes.iter().cycle(),
                );
                let pieces: Vec<Vec<u8>> = std::iter::from_fn(|| {
                    bytes
                        .peek()
                        .is_some()
                        .then(|| bytes.by_ref().take(*sizes.next().unwrap()).collect())
                })
                .collect();
                let body = Some(json!(pieces).to_string().into());
                let request = Request {
                    url: url.clone(),
                    headers: Default::default(),
                    body,
                    deadline: Duration::from_secs(60),
                    on_first_bytes: None,
                };
                let reply = dialect
                    .read(
                        200,
                        &runtime.block_on(transport.send(request)).unwrap().body,
                        true,
                    )
                    .reply
                    .unwrap();
                prop_assert_eq!(
                    (&reply.text, &reply.calls[0].args["text"], reply.ending),
                    (&text, &json!(text), Ending::Normal)
                );
            }
            Ok(())
        },
    );
}

/// Puts `graft` in place of the node that `path` leads to, so that junk also appears deep inside good replies.
fn grafted(mut value: Value, path: &[usize], graft: &Value) -> Value {
    let mut children: Vec<&mut Value> = match &mut value {
        Value::Object(fields) => fields.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    let Some((step, rest)) = path.split_first().filter(|_| !children.is_empty()) else {
        return graft.clone();
    };
    let child = children.swap_remove(step % children.len());
    *child = grafted(child.take(), rest, graft);
    value
}

fn damaged_samples() -> impl Strategy<Value = Vec<(Dialect, Value, Vec<Value>)>> {
    (any_json(WORDS), prop::collection::vec(0..4usize, 0..8)).prop_map(|(junk, path)| {
        let damage = |(dialect, plain, events): (Dialect, Value, Vec<Value>)| {
            let events = grafted(events.into(), &path, &junk);
            (
                dialect,
                grafted(plain, &path, &junk),
                events.as_array().cloned().unwrap_or(vec![events]),
            )
        };
        samples("some text").map(damage).into()
    })
}

#[test]
fn no_json_makes_a_decoder_panic() {
    hold(600, damaged_samples(), |samples| {
        for (dialect, plain, events) in samples {
            prop_assert!(
                !dialect
                    .read(400, &plain.to_string(), false)
                    .reply
                    .is_ok_and(|reply| reply.ending == Ending::Normal)
            );
            for read in [
                dialect.read(200, &plain.to_string(), false),
                dialect.read(200, &as_stream(&events, "\n"), true),
            ] {
                prop_assert!(read.reply.map_or_else(
                    |failure| !failure.to_string().is_empty(),
                    |reply| reply.calls.iter().all(|call| !call.path.is_empty())
                ));
            }
        }
        Ok(())
    });
}

#[test]
fn no_json_makes_the_comparison_panic_or_differ_from_itself() {
    hold(
        400,
        (damaged_samples(), any_json(WORDS), any::<bool>()),
        |(samples, other, within)| {
            for read in [meaning::of_request, meaning::of_reply] {
                for body in samples.iter().map(|(_, plain, _)| plain).chain([&other]) {
                    prop_assert!(
                        meaning::differences(
                            Direction::Request,
                            read(body, within),
                            read(body, within)
                        )
                        .is_empty()
                    );
                    let (forth, back) = (read(body, within), read(&other, within));
                    let differ = |a: &[_], b: &[_]| {
                        !meaning::differences(Direction::Reply, a.to_vec(), b.to_vec()).is_empty()
                    };
                    prop_assert_eq!(differ(&forth, &back), differ(&back, &forth));
                }
            }
            Ok(())
        },
    );
}

#[test]
fn spelling_order_and_alphabet_are_not_differences_but_a_type_is() {
    let camel = json!({"tools": [{"computerUse": {"excludedPredefinedFunctions": ["a", "b"]}}], "contents": [
        {"role": "user", "parts": [{"inlineData": {"mimeType": "image/png", "data": "+/+/"}}]},
        {"role": "model", "parts": [{"functionCall": {"name": "click", "args": {"x": 450}}}]}]});
    let snake = |x: Value| {
        json!({"messages": [
        {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,-_-_"}}], "name": null},
        {"role": "assistant", "tool_calls": [{"function": {"arguments": json!({"x": x}).to_string(), "name": "click"}}]}],
        "tools": [{"excluded_predefined_functions": ["b", "a"], "type": "computer_use"}]})
    };
    let between = |other: Value| {
        meaning::differences(
            Direction::Request,
            meaning::of_request(&camel, false),
            meaning::of_request(&other, false),
        )
    };
    assert!(between(snake(json!(450.0))).is_empty());
    let finding = between(snake(json!("450"))).remove(0).finding;
    assert_eq!(
        (finding.class, &*finding.sent, &*finding.arrived),
        (Some(Class::Rewritten), "450", "\"450\"")
    );
}
