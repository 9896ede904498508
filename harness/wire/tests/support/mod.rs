//! Runs seeded properties, and generates what they are about.
#![allow(dead_code, clippy::unwrap_used)]

use std::time::{Duration, Instant};

use loopproof_wire::conversation::{
    Choice, Conversation, Decoded, Function, Options, Request, Role, Turn,
};
use loopproof_wire::dialect::{Dialect, Encoding};
use loopproof_wire::json::Object;
use loopproof_wire::part::{Image, Part, Signature, ToolCall, ToolResult};
use loopproof_wire::tool::gemini::{Environment, GeminiSettings};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestRunner};
use serde_json::{Value, json};
use strum::VariantArray;

/// `FUZZ_SECONDS` keeps the property going with fresh seeds for that long.
pub fn hold<S: Strategy>(cases: u32, values: S, test: impl Fn(S::Value) -> TestCaseResult) {
    let fuzzing = match std::env::var("FUZZ_SECONDS") {
        Ok(seconds) => Duration::from_secs(seconds.parse().unwrap()),
        Err(_) => Duration::ZERO,
    };
    let started = Instant::now();
    let mut seed = 1;
    loop {
        let config = Config {
            cases,
            rng_seed: RngSeed::Fixed(seed),
            failure_persistence: None,
            ..Config::default()
        };
        if let Err(error) = TestRunner::new(config).run(&values, &test) {
            panic!("seed {seed}: {error}");
        }
        if started.elapsed() >= fuzzing {
            return;
        }
        seed = fastrand::u64(..);
    }
}

/// Writes `conversation` in `dialect`, and reads it again.
pub fn decoded(dialect: Dialect, conversation: &Conversation) -> Decoded<Request> {
    let request = dialect.encode(conversation, &Encoding::default());
    dialect.decode_request(&request.path, &request.body)
}

pub fn dialects() -> impl Strategy<Value = Dialect> {
    select(Dialect::ALL)
}

/// Text with something in it besides white space.
fn words() -> impl Strategy<Value = String> {
    "[a-z](?s:.{0,8})[a-z]"
}

fn images() -> impl Strategy<Value = Image> {
    vec(any::<u8>(), 1..12).prop_map(|bytes| Image::png(&bytes))
}

fn objects() -> impl Strategy<Value = Object> {
    let values = prop_oneof![
        any::<i32>().prop_map(Value::from),
        any::<bool>().prop_map(Value::from),
        "(?s).{0,6}".prop_map(Value::from),
        any::<u8>().prop_map(|number| json!({"list": [number, ""]})),
    ];
    vec(("[a-zA-Z_]{1,6}", values), 0..3).prop_map(Object::from_iter)
}

fn tools() -> impl Strategy<Value = GeminiSettings> {
    let names = || vec("[a-z_]{1,6}", 0..3);
    (
        select(Environment::VARIANTS),
        names(),
        any::<bool>(),
        names(),
    )
        .prop_map(
            |(environment, excluded, injection_detection, disabled_policies)| GeminiSettings {
                excluded,
                injection_detection,
                disabled_policies,
                ..GeminiSettings::in_environment(environment)
            },
        )
}

fn functions() -> impl Strategy<Value = Function> {
    ("[a-z]{1,6}", words(), "[a-z]{1,4}").prop_map(|(name, description, parameter)| Function {
        name,
        description,
        parameters: json!({"type": "object", "properties": {parameter: {"type": "string"}}}),
    })
}

/// A model's turn and the user's answer to it, in a shape that every dialect can hold.
#[derive(Clone, Debug)]
struct Round {
    thought: Option<String>,
    remark: String,
    /// Each call's name and arguments, with its result's fields and images.
    calls: Vec<(String, Object, Object, Vec<Image>)>,
    answer: String,
}

fn rounds() -> impl Strategy<Value = Round> {
    let calls = vec(
        ("[a-z]{1,6}", objects(), objects(), vec(images(), 0..2)),
        0..3,
    );
    (option::of(words()), words(), calls, words()).prop_map(|(thought, remark, calls, answer)| {
        Round {
            thought,
            remark,
            calls,
            answer,
        }
    })
}

impl Round {
    fn into_turns(self, number: usize) -> [Turn; 2] {
        let mut said = Vec::new();
        let mut answered = Vec::new();
        if let Some(thought) = self.thought {
            said.push(Part::Thought(thought));
        }
        said.push(Part::Text(self.remark));
        for (index, (name, args, fields, images)) in self.calls.into_iter().enumerate() {
            let call = ToolCall {
                id: Some(format!("call-{number}-{index}")),
                ..ToolCall::new(&name, &args.into())
            };
            let result = ToolResult::new(&call, &fields.into(), None);
            answered.push(Part::Result(ToolResult { images, ..result }));
            said.push(Part::Call(call));
            if index == 0 {
                said.push(Part::Signature(Signature(format!("signature {number}"))));
            }
        }
        answered.push(Part::Text(self.answer));
        [
            Turn::new(Role::Model, said),
            Turn::new(Role::User, answered),
        ]
    }
}

pub fn conversations() -> impl Strategy<Value = Conversation> {
    let choices = option::of(select(&[Choice::Forced, Choice::Forbidden][..]));
    let options =
        (choices, option::of(0..5000u64)).prop_map(|(choice, max_output_tokens)| Options {
            choice,
            max_output_tokens,
            own_fields: Vec::new(),
        });
    let settings = (
        option::of(words()),
        option::of(tools()),
        vec(functions(), 0..3),
        options,
    );
    (settings, words(), option::of(images()), vec(rounds(), 0..4)).prop_map(
        |((system, tool, functions, options), task, image, rounds)| {
            let mut conversation = Conversation {
                system,
                tool: tool.map(Into::into),
                functions,
                options,
                ..Conversation::new(task, image)
            };
            for (number, round) in rounds.into_iter().enumerate() {
                conversation.turns.extend(round.into_turns(number));
            }
            conversation
        },
    )
}
