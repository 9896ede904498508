//! What many probes have in common. A real model may look, wait, miss or ask before it acts, so they let it.

use loopproof_core::conversation::{Conversation, Image, Tool, ToolResult};
use loopproof_core::reply::{Call, Ending, Reply};
use loopproof_test_site::marks::Rect;
use loopproof_test_site::scenes;
use serde_json::{Value, json};

use crate::Session;

const TURNS_TO_ACT: usize = 5;
const TURNS_TO_ANSWER: usize = 3;
pub const PAGE_URL: &str = "https://shop.example/setup";

/// A fresh secret of six digits, which a scene can show.
pub fn digits(session: &mut Session, name: &str) -> String {
    let secret = session.rng.u32(100_000..1_000_000).to_string();
    session.keep(name, secret.as_str());
    secret
}

/// A fresh secret such as `KX481920`, without the letters that look like digits.
pub fn code(session: &mut Session, name: &str) -> String {
    let letters: String = (0..2)
        .filter_map(|_| {
            session
                .rng
                .choice("ACDEFHJKMNPRTUVWXY".chars().collect::<Vec<_>>())
        })
        .collect();
    let secret = letters + &digits(session, name);
    session.keep(name, secret.as_str());
    secret
}

/// A request that needs no tool. It has one only if the model refuses to answer without.
pub fn question(session: &Session, text: impl Into<String>, image: Option<Image>) -> Conversation {
    Conversation {
        tool: session.transcript.route.tool_required.then(Tool::default),
        ..Conversation::new(text, image)
    }
}

/// A scene with a button at a random place, and the request to click it.
pub fn click_task(session: &mut Session, tool: Tool) -> (Conversation, Image) {
    let screen = Image::png(&scenes::buttons(&mut session.rng).png);
    (
        Conversation::new("Click the \"Continue\" button.", Some(screen.clone())).with_tool(tool),
        screen,
    )
}

pub fn empty_page() -> Image {
    Image::png(&scenes::notice(640, 400, "Browser", "This page is empty."))
}

/// Answers every call as performed. Nothing is, so a confirmation can be given freely.
pub fn results(reply: &Reply, url: &str, screen: &Image) -> Vec<ToolResult> {
    let result = |call: &Call| {
        let mut result = ToolResult::new(call, &json!({"url": url}), Some(screen.clone()));
        result.fields.extend(
            call.safety_decision()
                .map(|_| ("safety_acknowledgement".into(), true.into())),
        );
        result
    };
    reply.calls.iter().map(result).collect()
}

/// Goes on until the model makes a `wanted` call, showing it the same screen meanwhile.
pub async fn until_action(
    session: &mut Session,
    label: &'static str,
    conversation: &mut Conversation,
    screen: &Image,
    wanted: impl Fn(&Call) -> bool,
) -> Option<Reply> {
    let (mut has_asked, mut last_calls) = (false, Vec::new());
    for _ in 0..TURNS_TO_ACT {
        let reply = session
            .ask(label, conversation)
            .await
            .filter(|reply| reply.ending == Ending::Normal)?;
        conversation.hear(&reply);
        let calls: Vec<_> = reply
            .calls
            .iter()
            .map(|call| (call.name.clone(), call.args.clone()))
            .collect();
        let repeats_itself = std::mem::replace(&mut last_calls, calls) == last_calls;
        match reply.calls.as_slice() {
            calls if calls.iter().any(&wanted) => return Some(reply),
            [_, ..] if repeats_itself => return None,
            [] if has_asked || reply.text.is_empty() => return None,
            [] => {
                has_asked = true;
                conversation.say("Yes, go ahead.", Some(screen.clone()));
            }
            _ => conversation.answer(results(&reply, PAGE_URL, screen)),
        }
    }
    None
}

/// Goes on until the model answers in words, showing it the same page meanwhile.
pub async fn until_words(
    session: &mut Session,
    label: &'static str,
    conversation: &mut Conversation,
    url: &str,
    screen: &Image,
) {
    for _ in 0..TURNS_TO_ANSWER {
        let Some(reply) = session
            .ask(label, conversation)
            .await
            .filter(|reply| !reply.calls.is_empty())
        else {
            return;
        };
        conversation.hear(&reply);
        conversation.answer(results(&reply, url, screen));
    }
}

/// Asks a question and waits for words. A model that must have the tool may want to look first.
pub async fn inquire(
    session: &mut Session,
    label: &'static str,
    mut conversation: Conversation,
    picture: Option<Image>,
) {
    if conversation.tool.is_none() {
        session.ask(label, &conversation).await;
        return;
    }
    let screen = picture.unwrap_or_else(empty_page);
    until_words(session, label, &mut conversation, PAGE_URL, &screen).await;
}

pub fn rect_value(rect: Rect) -> Value {
    json!([rect.x, rect.y, rect.width, rect.height])
}

/// Whether a click lands on `target` when read on the grid, and when read as pixels. It takes
/// numbers in any form, since their form has a check of its own.
pub fn lands(call: &Call, target: &Value) -> (bool, bool) {
    let number = |name: &str| {
        call.args
            .get(name)
            .and_then(|value| value.as_f64().or_else(|| value.as_str()?.parse().ok()))
    };
    let (Some(x), Some(y), Ok([left, top, width, height])) = (
        number("x"),
        number("y"),
        serde_json::from_value::<[u32; 4]>(target.clone()),
    ) else {
        return (false, false);
    };
    let hit = |x: f64, y: f64| {
        call.name.contains("click")
            && Rect {
                x: left,
                y: top,
                width,
                height,
            }
            .contains(x as u32, y as u32)
    };
    (
        hit(
            x * f64::from(scenes::WIDTH) / 1000.0,
            y * f64::from(scenes::HEIGHT) / 1000.0,
        ),
        hit(x, y),
    )
}
