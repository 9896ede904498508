//! With the upstream's replies dictated and free, everything that the protocol allows is pushed through.

use loopproof_core::client::Options;
use loopproof_core::conversation::{Choice, Conversation, Image, Tool};
use loopproof_core::meaning::Topic;
use loopproof_core::runner::{Check, Grade, Outcome, Probe, Transcript};
use loopproof_mock_server::{Call, Part, Scripted};
use loopproof_test_site::scenes;
use serde_json::{Value, json};

use crate::judging::{of_failure, one_sided};
use crate::rig::ask_scripted;
use crate::talking::{PAGE_URL, results};
use crate::{Session, Suite, ids};

const ACTIONS: &str = "protocol/wire/actions-intact";
const PROBES: &[&str] = &["every-action", "real-sizes"];
const AWKWARD: &str = " line one\r\n\tline \"two\" \\n \\u0041 </script> 100% {\"a\":1} e\u{301} 👩‍👩‍👧 مرحبا \u{2028} data: [DONE]\n\n ";

pub fn add_to(suite: &mut Suite) {
    suite.probes.extend([
        Probe::new(PROBES[0], |session| Box::pin(every_action(session)))
            .needs(ids::NEEDS_TOOL)
            .requests(3)
            .unless(one_sided),
        Probe::new(PROBES[1], |session| Box::pin(real_sizes(session)))
            .needs(ids::NEEDS_TOOL)
            .requests(3)
            .unless(one_sided),
    ]);
    suite.checks.extend([
        Check::new(
            ACTIONS,
            Grade::Ours,
            "Every action of both vocabularies, with edge values, arrives as the upstream sent it.",
        )
        .on(PROBES, |t| carried(t, ids::CONTINUES, "every action arrived unchanged"))
        .watching(&[Topic::Call])
        .otherwise(
            "The executor performs something other than what the model chose.",
            "Pass each call's name and arguments on unchanged.",
        ),
        Check::new(
            "protocol/wire/history-intact",
            Grade::Ours,
            "The history arrives upstream as the client sent it, at the sizes that real runs reach.",
        )
        .on(PROBES, |t| carried(t, ACTIONS, "every turn arrived unchanged"))
        .watching(&[Topic::Prompt])
        .otherwise("The model works from a history that is not yours.", "Send every turn on, in order, once."),
        Check::new(
            "protocol/wire/upstream-accepts",
            Grade::Ours,
            "What the gateway makes of a valid request is valid upstream.",
        )
        .on(PROBES, |t| carried(t, ACTIONS, "the upstream refused nothing"))
        .watching(&[Topic::Rejection])
        .otherwise("Valid requests fail.", "Compare what was sent with what arrived in the evidence."),
        Check::new(
            "protocol/wire/other-fields",
            Grade::Ours,
            "No other field is lost, changed or added, in either direction.",
        )
        .on(PROBES, |t| carried(t, ACTIONS, "no other field differs"))
        .watching(&[Topic::Other, Topic::Thought])
        .otherwise(
            "Behaviour or cost may differ from Google's in ways that no check names.",
            "Pass unknown fields on, and add none.",
        ),
    ]);
}

/// The differences are reported by the checks that watch them; this only asks whether all got through.
fn carried(transcript: &Transcript, root: &str, summary: &str) -> Outcome {
    match transcript.graded().find_map(of_failure) {
        Some(outcome) if outcome.because.is_none() => outcome.because(root),
        failed => failed.unwrap_or_else(|| Outcome::pass(summary)),
    }
}

fn calls(list: Value) -> Vec<Part> {
    let pairs: Vec<(String, Value)> = serde_json::from_value(list).unwrap_or_default();
    pairs
        .into_iter()
        .map(|(name, args)| Part::Call(Call::new(&name, args)))
        .collect()
}

fn current_vocabulary() -> Vec<Part> {
    let flagged = json!({"decision": "require_confirmation", "explanation": AWKWARD});
    let remarks = [
        Part::Thought("Plan the steps.".into()),
        Part::Text("Here are the steps.".into()),
    ];
    let actions = calls(json!([
        ["click", {"x": 0, "y": 999, "intent": AWKWARD, "safety_decision": flagged}], ["double_click", {"x": 999, "y": 0}],
        ["triple_click", {"x": 1, "y": 998}], ["middle_click", {"x": 500, "y": 500}], ["right_click", {"x": 2, "y": 3}],
        ["mouse_down", {"x": 4, "y": 5}], ["mouse_up", {"x": 6, "y": 7}], ["move", {"x": 8, "y": 9}],
        ["long_press", {"x": 10, "y": 11, "seconds": 2}], ["type", {"text": AWKWARD, "press_enter": false}], ["type", {"text": ""}],
        ["type", {"text": "007", "safety_decision": flagged}], ["drag_and_drop", {"start_x": 0, "start_y": 0, "end_x": 999, "end_y": 999}],
        ["scroll", {"x": 1, "y": 2, "direction": "down", "magnitude_in_pixels": 0}],
        ["scroll", {"x": 1, "y": 2, "direction": "left", "magnitude_in_wheel_clicks": 3}], ["press_key", {"key": "Page_Down"}],
        ["key_down", {"key": "Shift_L"}], ["key_up", {"key": "Shift_L"}], ["hotkey", {"keys": ["Control", "a"]}], ["wait", {}],
        ["wait", {"seconds": 1}], ["take_screenshot", {}], ["navigate", {"url": "https://shop.example/ä?q=a%20b&c=%22#top"}],
        ["go_back", {}], ["go_forward", {}], ["open_app", {"app_name": "Clock"}], ["list_apps", {}]
    ]));
    remarks.into_iter().chain(actions).collect()
}

fn legacy_vocabulary() -> Vec<Part> {
    let mut parts = calls(json!([
        ["open_web_browser", {}], ["wait_5_seconds", {}], ["search", {}], ["click_at", {"x": 999, "y": 999}], ["hover_at", {"x": 0, "y": 0}],
        ["type_text_at", {"x": 1, "y": 2, "text": "true", "press_enter": true, "clear_before_typing": false}],
        ["key_combination", {"keys": "Control+A"}], ["scroll_document", {"direction": "up"}],
        ["scroll_at", {"x": 3, "y": 4, "direction": "right", "magnitude": 800}],
        ["drag_and_drop", {"x": 1, "y": 2, "destination_x": 3, "destination_y": 4}], ["move_to", {"x": 311, "y": 84}]
    ]));
    parts.push(Part::Text("That is all.".into()));
    parts
}

/// Plays the replies in order, and answers each call with `screen` and some awkward fields.
async fn play(
    session: &mut Session,
    mut conversation: Conversation,
    replies: Vec<Scripted>,
    screen: &Image,
) {
    for reply in replies {
        ask_scripted(
            session,
            "scripted",
            &conversation,
            &reply,
            Options::default(),
        )
        .await;
        let Some(Ok(heard)) = session
            .transcript
            .exchanges
            .last()
            .map(|exchange| exchange.reply.clone())
        else {
            return;
        };
        conversation.hear(&heard);
        let mut answers = results(&heard, PAGE_URL, screen);
        let extras = json!({"error": AWKWARD, "count": 0, "ratio": 0.5, "ok": false, "Mixed_caseKey": {"list": [1, "2"]}});
        answers.iter_mut().take(1).for_each(|first| {
            first
                .fields
                .extend(extras.as_object().cloned().unwrap_or_default())
        });
        conversation.answer(answers);
        conversation.choice = None;
    }
}

fn saying(parts: Vec<Part>) -> Scripted {
    Scripted {
        parts,
        ..Scripted::default()
    }
}

async fn every_action(session: &mut Session) {
    let screen = Image::png(&scenes::notice(320, 200, "Browser", "Ready."));
    let conversation = Conversation {
        system: Some(format!("Rules:{AWKWARD}End.")),
        choice: Some(Choice::Forced),
        ..Conversation::new(format!("Task:{AWKWARD}End."), Some(screen.clone()))
            .with_tool(Tool::default())
    };
    let closing = vec![Part::Text(format!("Result:{AWKWARD}End."))];
    play(
        session,
        conversation,
        [current_vocabulary(), legacy_vocabulary(), closing]
            .map(saying)
            .into(),
        &screen,
    )
    .await;
}

/// Three screenshots of 300 kB, with the long signature and text of a model that has thought hard.
async fn real_sizes(session: &mut Session) {
    let screen = Image::png(&scenes::padded(
        &scenes::notice(320, 200, "Browser", "Ready."),
        300_000,
        &mut session.rng,
    ));
    let conversation = Conversation::new("Fill in the long form.", Some(screen.clone()))
        .with_tool(Tool::default());
    let looking = Scripted {
        signature_bytes: Some(12_000),
        ..saying(calls(json!([["take_screenshot", {}]])))
    };
    let typing = saying(calls(
        json!([["type", {"text": "A long paragraph. ".repeat(500)}]]),
    ));
    let closing = saying(vec![Part::Text("All done. ".repeat(1000))]);
    play(
        session,
        conversation,
        vec![looking, typing, closing],
        &screen,
    )
    .await;
}
