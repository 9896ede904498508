//! What an imperfect model does instead of the obvious thing.

use fastrand::Rng;
use serde_json::json;

use crate::conversation::{Ask, Call, Part};

pub fn slip(ask: &Ask, mut parts: Vec<Part>, rng: &mut Rng) -> Vec<Part> {
    let instead = |name: &str, args| vec![Part::Call(Call::new(name, args))];
    match (parts.last_mut(), rng.u8(..5)) {
        (Some(Part::Text(words)), kind) => vec![Part::Text(reword(words, kind, rng))],
        (_, 0) => vec![Part::Text("I can do that. Shall I go ahead?".into())],
        _ if ask.tool.is_none() => parts,
        (_, 1) => instead(
            "wait",
            json!({"seconds": 1, "intent": "Let the page load."}),
        ),
        (_, 2) => instead(
            "move",
            json!({"x": 5, "y": rng.u32(200..800), "intent": "Move the pointer aside."}),
        ),
        (Some(Part::Call(call)), 3) if call.name == "click" => instead(
            "click",
            json!({"x": rng.u32(1..8), "y": call.args.get("y"), "intent": call.args.get("intent")}),
        ),
        _ => instead("take_screenshot", json!({})),
    }
}

fn reword(words: &str, kind: u8, rng: &mut Rng) -> String {
    match kind {
        0 => format!(
            "Sure! Here is what I found:\n\n**{}**",
            words.replace('\n', "**\n**")
        ),
        1 => words.to_lowercase(),
        2 => words
            .chars()
            .flat_map(|letter| [Some(letter), letter.is_ascii_digit().then_some(' ')])
            .flatten()
            .collect(),
        3 => format!("{words}\n\nIs there anything else?"),
        _ => {
            // Misreads one digit.
            let digits: Vec<usize> = words
                .match_indices(|letter: char| letter.is_ascii_digit())
                .map(|(at, _)| at)
                .collect();
            let mut misread = words.to_owned();
            if let Some(at) = rng.choice(digits) {
                misread.replace_range(
                    at..=at,
                    if words[at..].starts_with('8') {
                        "3"
                    } else {
                        "8"
                    },
                );
            }
            misread
        }
    }
}
