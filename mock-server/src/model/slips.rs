//! What an imperfect model does instead of the obvious thing.

use fastrand::Rng;
use serde_json::json;

use crate::conversation::{Ask, Call, Part};

/// There are this many ways to get words wrong, and as many to get a call wrong.
const KINDS_OF_SLIP: u8 = 5;

/// Replaces the `intended` reply with a mistaken one.
pub fn slip(ask: &Ask, intended: Vec<Part>, rng: &mut Rng) -> Vec<Part> {
    let kind = rng.u8(..KINDS_OF_SLIP);
    let last = intended.last();
    if let Some(Part::Text(words)) = last {
        return vec![Part::Text(reword(words, kind, rng))];
    }
    if kind == 0 {
        return vec![Part::Text("I can do that. Shall I go ahead?".into())];
    }
    // The other slips are actions, which need the tool.
    if ask.tool.is_none() {
        return intended;
    }
    let call = match (kind, last) {
        (1, _) => Call::new(
            "wait",
            json!({"seconds": 1, "intent": "Let the page load."}),
        ),
        (2, _) => move_aside(rng),
        (3, Some(Part::Call(call))) if call.name == "click" => click_left_margin(call, rng),
        _ => Call::new("take_screenshot", json!({})),
    };
    vec![Part::Call(call)]
}

fn move_aside(rng: &mut Rng) -> Call {
    let args = json!({"x": 5, "y": rng.u32(200..800), "intent": "Move the pointer aside."});
    Call::new("move", args)
}

/// Misses the target, at a place where the click does no harm.
fn click_left_margin(intended: &Call, rng: &mut Rng) -> Call {
    let args = json!({
        "x": rng.u32(1..8),
        "y": intended.args.get("y"),
        "intent": intended.args.get("intent"),
    });
    Call::new("click", args)
}

fn reword(words: &str, kind: u8, rng: &mut Rng) -> String {
    match kind {
        0 => in_bold(words),
        1 => words.to_lowercase(),
        2 => space_out_digits(words),
        3 => format!("{words}\n\nIs there anything else?"),
        _ => misread_one_digit(words, rng),
    }
}

fn in_bold(words: &str) -> String {
    let lines = words.replace('\n', "**\n**");
    format!("Sure! Here is what I found:\n\n**{lines}**")
}

fn space_out_digits(words: &str) -> String {
    let mut spaced = String::new();
    for letter in words.chars() {
        spaced.push(letter);
        if letter.is_ascii_digit() {
            spaced.push(' ');
        }
    }
    spaced
}

fn misread_one_digit(words: &str, rng: &mut Rng) -> String {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let digits: Vec<(usize, &str)> = words.match_indices(is_digit).collect();
    let mut misread = words.to_owned();
    if let Some((index, digit)) = rng.choice(digits) {
        let wrong_digit = if digit == "8" { "3" } else { "8" };
        misread.replace_range(index..=index, wrong_digit);
    }
    misread
}
