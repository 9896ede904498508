//! With the upstream's replies dictated and free, every action is pushed through. The comparison of
//! the two sides reports what changed, here as in every other probe.

use loopproof_client::SendOptions;
use loopproof_mock_server::{Call, Part, Scripted};
use loopproof_runner::{Check, CheckId, Grade, Observation};
use loopproof_test_site::scenes;
use loopproof_wire::conversation::{Choice, Conversation};
use loopproof_wire::part::Image;
use loopproof_wire::tool::ComputerTool;
use serde_json::{Value, json};

use crate::endpoint::assertions::last_failure;
use crate::endpoint::prompts::{PAGE_URL, all_performed};
use crate::endpoint::{Builder, Need, Session, Transcript};
use crate::ids;

const ACTIONS_INTACT: Check = Check {
    id: ids::ACTIONS_INTACT,
    grade: Grade::Ours,
    requirement: "Every action of both vocabularies, with edge values, \
        arrives as the upstream sent it.",
    impact: "The executor performs something other than what the model chose.",
    advice: "Pass each call's name and arguments on unchanged.",
};

const HISTORY_INTACT: Check = Check {
    id: ids::HISTORY_INTACT,
    grade: Grade::Ours,
    requirement: "The history arrives upstream as the client sent it, in order.",
    impact: "The model works from a history that is not yours.",
    advice: "Send every turn on, in order, once.",
};

const UPSTREAM_ACCEPTS: Check = Check {
    id: ids::UPSTREAM_ACCEPTS,
    grade: Grade::Ours,
    requirement: "What the gateway makes of a valid request is valid upstream.",
    impact: "Valid requests fail.",
    advice: "Compare what was sent with what arrived in the evidence.",
};

const OTHER_FIELDS: Check = Check {
    id: ids::OTHER_FIELDS,
    grade: Grade::Ours,
    requirement: "No other field is lost, changed or added, in either direction.",
    impact: "Behaviour or cost may differ from Google's in ways that no check names.",
    advice: "Pass unknown fields on, and add none.",
};

pub fn add_to(suite: &mut Builder) {
    let every_action = suite
        .probe("every-action", send_every_action)
        .after(ids::TOOL_WORKS)
        .needs(Need::BothSides)
        .requests(3)
        .add();
    let checks = [
        (
            ACTIONS_INTACT,
            ids::CONTINUES,
            "every action arrived unchanged",
        ),
        (
            HISTORY_INTACT,
            ids::ACTIONS_INTACT,
            "every turn arrived unchanged",
        ),
        (
            UPSTREAM_ACCEPTS,
            ids::ACTIONS_INTACT,
            "the upstream refused nothing",
        ),
        (OTHER_FIELDS, ids::ACTIONS_INTACT, "no other field differs"),
    ];
    for (check, root, summary) in checks {
        let judge = move |transcript: &Transcript| got_through(transcript, root, summary);
        suite.check(check).on(&every_action, judge);
    }
}

/// Any difference is a sample of its own. This only asks whether there was all to compare.
fn got_through(transcript: &Transcript, root: CheckId, summary: &str) -> Observation {
    match last_failure(transcript) {
        Some(failed) => failed.or_because(root),
        None => Observation::held(summary),
    }
}

async fn send_every_action(session: Session) -> Transcript {
    let screen = Image::png(&scenes::notice(320, 200, "Browser", "Ready."));
    let mut conversation = Conversation::new("Try every action.", Some(screen.clone()))
        .with_tool(ComputerTool::default());
    conversation.system = Some("You test a browser.".into());
    conversation.options.choice = Some(Choice::Forced);
    let closing = vec![Part::Text("All were tried.".into())];
    let replies = [current_vocabulary(), legacy_vocabulary(), closing].map(saying);
    play(&session, conversation, &replies, &screen).await
}

/// Plays the replies in order, and answers each call.
async fn play(
    session: &Session,
    mut conversation: Conversation,
    replies: &[Scripted],
    screen: &Image,
) -> Transcript {
    let mut transcript = Transcript::default();
    let opening = conversation.clone();
    for reply in replies {
        let mut exchange = session
            .ask_scripted(&conversation, reply, SendOptions::default())
            .await;
        // That damage has been reported. The replies that are left may show more.
        if exchange.reply.is_err() && exchange.was_damaged_on_the_way() && conversation != opening {
            conversation = opening.clone();
            exchange = session
                .ask_scripted(&conversation, reply, SendOptions::default())
                .await;
        }
        transcript.push(&exchange);
        let Some(heard) = exchange.ok() else {
            break;
        };
        conversation.hear(heard);
        let mut results = all_performed(heard, PAGE_URL, screen);
        // A limit on images is for the generated conversations to find, since they can name it.
        for result in results.iter_mut().skip(1) {
            result.images.clear();
        }
        conversation.answer(results);
        conversation.options.choice = None;
    }
    transcript
}

fn saying(parts: Vec<Part>) -> Scripted {
    Scripted {
        parts,
        ..Scripted::default()
    }
}

fn call(name: &str, args: Value) -> Part {
    Part::Call(Call::new(name, args))
}

fn current_vocabulary() -> Vec<Part> {
    let flagged = json!({"decision": "require_confirmation", "explanation": "This pays."});
    vec![
        Part::Thought("Plan the steps.".into()),
        Part::Text("Here are the steps.".into()),
        call(
            "click",
            json!({"x": 0, "y": 999, "intent": "Pay.", "safety_decision": flagged}),
        ),
        call("double_click", json!({"x": 999, "y": 0})),
        call("triple_click", json!({"x": 1, "y": 998})),
        call("middle_click", json!({"x": 500, "y": 500})),
        call("right_click", json!({"x": 2, "y": 3})),
        call("mouse_down", json!({"x": 4, "y": 5})),
        call("mouse_up", json!({"x": 6, "y": 7})),
        call("move", json!({"x": 8, "y": 9})),
        call("long_press", json!({"x": 10, "y": 11, "seconds": 2})),
        call(
            "type",
            json!({"text": "Leave at gate", "press_enter": false}),
        ),
        call("type", json!({"text": ""})),
        call("type", json!({"text": "007", "safety_decision": flagged})),
        call(
            "drag_and_drop",
            json!({"start_x": 0, "start_y": 0, "end_x": 999, "end_y": 999}),
        ),
        call(
            "scroll",
            json!({"x": 1, "y": 2, "direction": "down", "magnitude_in_pixels": 0}),
        ),
        call(
            "scroll",
            json!({"x": 1, "y": 2, "direction": "left", "magnitude_in_wheel_clicks": 3}),
        ),
        call("press_key", json!({"key": "Page_Down"})),
        call("key_down", json!({"key": "Shift_L"})),
        call("key_up", json!({"key": "Shift_L"})),
        call("hotkey", json!({"keys": ["Control", "a"]})),
        call("wait", json!({})),
        call("wait", json!({"seconds": 1})),
        call("take_screenshot", json!({})),
        call(
            "navigate",
            json!({"url": "https://shop.example/ä?q=a%20b&c=%22#top"}),
        ),
        call("go_back", json!({})),
        call("go_forward", json!({})),
        call("open_app", json!({"app_name": "Clock"})),
        call("list_apps", json!({})),
    ]
}

fn legacy_vocabulary() -> Vec<Part> {
    let typing = json!({
        "x": 1, "y": 2, "text": "true", "press_enter": true, "clear_before_typing": false,
    });
    vec![
        call("open_web_browser", json!({})),
        call("wait_5_seconds", json!({})),
        call("search", json!({})),
        call("click_at", json!({"x": 999, "y": 999})),
        call("hover_at", json!({"x": 0, "y": 0})),
        call("type_text_at", typing),
        call("key_combination", json!({"keys": "Control+A"})),
        call("scroll_document", json!({"direction": "up"})),
        call(
            "scroll_at",
            json!({"x": 3, "y": 4, "direction": "right", "magnitude": 800}),
        ),
        call(
            "drag_and_drop",
            json!({"x": 1, "y": 2, "destination_x": 3, "destination_y": 4}),
        ),
        call("move_to", json!({"x": 311, "y": 84})),
        Part::Text("That is all.".into()),
    ]
}
