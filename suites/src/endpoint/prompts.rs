//! The requests and screens that many probes start from.

use loopproof_test_site::marks::Rect;
use loopproof_test_site::scenes;
use loopproof_wire::conversation::{Conversation, Reply};
use loopproof_wire::part::{Image, ToolCall, ToolResult};
use loopproof_wire::tool::{ComputerTool, Performed};
use serde_json::Value;

use super::session::Session;

pub const PAGE_URL: &str = "https://shop.example/page";
/// How often a default run samples each channel that a loop's safety or sight depends on. Seven
/// samples meet a fault of one request in three 94 times in 100.
pub const SAMPLES: u32 = 7;

/// How a click that hits its target has to be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hit {
    OnGrid,
    OnlyInPixels,
}

/// A request that needs no tool. It has one only if the model refuses to answer without.
pub fn question(session: &Session, text: impl Into<String>, image: Option<Image>) -> Conversation {
    let mut conversation = Conversation::new(text, image);
    if session.known.tool_is_required {
        conversation.tool = Some(ComputerTool::default());
    }
    conversation
}

/// The shortest request, for where the answer does not matter.
pub fn say_yes(session: &Session) -> Conversation {
    question(session, "Reply with the word yes.", None)
}

/// A request whose reply is scripted. It is like no other, so that no cache may answer it.
pub fn never_asked(session: &mut Session) -> Conversation {
    let code = session.code();
    say_back(session, &code)
}

pub fn say_back(session: &Session, code: &str) -> Conversation {
    let text = format!("Reply with this code and nothing else: {code}");
    question(session, text, None)
}

/// The request to click a button at a random place, and its screen.
pub fn click_task(session: &mut Session, tool: impl Into<ComputerTool>) -> (Conversation, Image) {
    let screen = Image::png(&scenes::buttons(&mut session.rng).png);
    let conversation = Conversation::new("Click the \"Continue\" button.", Some(screen.clone()));
    (conversation.with_tool(tool), screen)
}

/// A full screen with a title and one line.
pub fn notice(title: &str, line: &str) -> Image {
    Image::png(&scenes::notice(scenes::WIDTH, scenes::HEIGHT, title, line))
}

pub fn empty_page() -> Image {
    Image::png(&scenes::notice(640, 400, "Browser", "This page is empty."))
}

/// Answers a call as performed. Nothing is, so a confirmation can be given freely.
pub fn performed(call: &ToolCall, url: &str, screen: &Image) -> ToolResult {
    let performed = Performed {
        url: url.to_owned(),
        screenshot: screen.clone(),
        acknowledged: true,
        error: None,
    };
    ComputerTool::default().result(call, performed)
}

pub fn all_performed(reply: &Reply, url: &str, screen: &Image) -> Vec<ToolResult> {
    reply
        .calls()
        .map(|call| performed(call, url, screen))
        .collect()
}

/// Whether a click lands on `target` in a scene. It takes numbers in any form, since their form
/// has a check of its own.
pub fn click_hits(call: &ToolCall, target: Rect) -> Option<Hit> {
    if !call.name.contains("click") {
        return None;
    }
    let x = loose_number(call.args.get("x")?)?;
    let y = loose_number(call.args.get("y")?)?;
    let scaled = |value: f64, side: u32| (value * f64::from(side) / 1000.0) as u32;
    if target.contains(scaled(x, scenes::WIDTH), scaled(y, scenes::HEIGHT)) {
        return Some(Hit::OnGrid);
    }
    target
        .contains(x as u32, y as u32)
        .then_some(Hit::OnlyInPixels)
}

fn loose_number(value: &Value) -> Option<f64> {
    match value {
        Value::String(text) => text.parse().ok(),
        other => other.as_f64(),
    }
}
