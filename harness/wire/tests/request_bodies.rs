//! The exact requests that each dialect writes. `UPDATE_BODIES=1` stores them anew.
#![allow(clippy::unwrap_used)]

use loopproof_wire::conversation::{Choice, Conversation, Function, Options, Role, Turn};
use loopproof_wire::dialect::{Dialect, Encoding, Mode, ResultForm, Spelling};
use loopproof_wire::part::{Image, Part, ToolCall, ToolResult};
use loopproof_wire::tool::gemini::{Environment, GeminiSettings, Setting};
use serde_json::json;
use strum::VariantArray;

fn conversation(invalid_setting: Option<Setting>) -> Conversation {
    let image = Image::png(b"png");
    let settings = GeminiSettings {
        excluded: vec!["drag_and_drop".into()],
        injection_detection: true,
        disabled_policies: vec!["data_modification".into()],
        invalid_setting,
        ..GeminiSettings::in_environment(Environment::Desktop)
    };
    let mut conversation = Conversation::new("Task.", Some(image.clone())).with_tool(settings);
    conversation.system = Some("Rules.".into());
    conversation.functions = vec![Function {
        name: "find".into(),
        description: "Finds.".into(),
        parameters: json!({"type": "object"}),
    }];
    conversation.options = Options {
        choice: Some(Choice::Forced),
        max_output_tokens: Some(16),
        own_fields: Vec::new(),
    };
    let noted = vec![Part::Text("Noted.".into())];
    conversation.turns.push(Turn::new(Role::Model, noted));
    conversation.say("Go on.", None);
    conversation.turns.push(Turn {
        verbatim: Some(vec![json!({"as": "it came"})]),
        id: Some("turn-1".into()),
        ..Turn::default()
    });
    let call = ToolCall {
        id: Some("call-1".into()),
        ..ToolCall::new("click", &json!({}))
    };
    let result = ToolResult::new(&call, &json!({"url": "https://a.test/"}), Some(image));
    conversation.answer(vec![result]);
    conversation
}

fn encodings(dialect: Dialect) -> Vec<(String, Encoding)> {
    let usual = Encoding {
        model: "m".into(),
        ..Encoding::default()
    };
    let mut encodings = vec![("usual".to_owned(), usual.clone())];
    let mut add = |name: String, change: &dyn Fn(&mut Encoding)| {
        let mut encoding = usual.clone();
        change(&mut encoding);
        encodings.push((name, encoding));
    };
    let streamed_and_chained = Mode {
        stream: true,
        chained: true,
    };
    add("streamed, chained".into(), &|encoding| {
        encoding.mode = streamed_and_chained
    });
    if dialect.capabilities().has_two_key_cases {
        add("snake case".into(), &|encoding| encoding.snake_case = true);
    }
    if !dialect.capabilities().has_standard_tool {
        add("follow-up".into(), &|encoding| {
            encoding.result_form = ResultForm::FollowUp
        });
        for spelling in &Spelling::VARIANTS[1..] {
            add(spelling.to_string(), &|encoding| {
                encoding.spelling = *spelling
            });
        }
    }
    encodings
}

#[test]
fn each_dialect_writes_the_stored_requests() {
    let settings = [
        Setting::Environment,
        Setting::ExcludedPredefinedFunctions,
        Setting::EnablePromptInjectionDetection,
        Setting::DisabledSafetyPolicies,
    ];
    let mut written = String::new();
    for dialect in Dialect::ALL {
        for (name, encoding) in encodings(*dialect) {
            let request = dialect.encode(&conversation(None), &encoding);
            written += &format!("{dialect}, {name}: {}\n{}\n", request.path, request.body);
        }
        for setting in settings {
            let request = dialect.encode(&conversation(Some(setting)), &Encoding::default());
            written += &format!(
                "{dialect}, invalid {setting}:\n{}\n",
                request.body["tools"][0]
            );
        }
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/request_bodies.txt");
    if std::env::var_os("UPDATE_BODIES").is_some() {
        std::fs::write(path, &written).unwrap();
    }
    let stored = std::fs::read_to_string(path).unwrap();
    for (written, stored) in written.lines().zip(stored.lines()) {
        assert_eq!(written, stored);
    }
    assert_eq!(written.lines().count(), stored.lines().count());
}
