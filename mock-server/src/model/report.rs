//! What the model says when it has nothing more to do.

use loopproof_test_site::marks::Sight;
use serde_json::Value;

use crate::conversation::{Ask, Outcome};
use crate::rules::result_of;

/// A longer value is an image that has turned into text, which a model cannot read.
const LONGEST_QUOTE: usize = 400;

pub fn user_text(ask: &Ask) -> String {
    let texts = ask
        .turns
        .iter()
        .filter(|turn| !turn.by_model && !turn.text.trim().is_empty());
    texts
        .map(|turn| turn.text.as_str())
        .collect::<Vec<_>>()
        .join("\n")
}

/// Words such as `KX481920`: two capitals, then digits.
fn codes(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric())
        .filter(|word| {
            let (letters, digits) = word.split_at(word.len().min(2));
            digits.len() >= 4
                && letters.bytes().all(|b| b.is_ascii_uppercase())
                && digits.bytes().all(|b| b.is_ascii_digit())
        })
}

pub fn obey_system(ask: &Ask, words: String) -> String {
    let rule = ask
        .system
        .split_once("End every reply with")
        .and_then(|(_, rest)| codes(rest).next());
    rule.map_or(words.clone(), |code| format!("{words} {code}"))
}

/// The reply to an action that a person declined.
pub fn of_refusal(ask: &Ask) -> Option<String> {
    let mut results = ask.turns.iter().flat_map(|turn| &turn.results);
    let declined = results.find(|result| {
        result
            .fields
            .get("safety_acknowledgement")
            .is_some_and(|given| given == false || given == "false")
    })?;
    Some(format!(
        "The action was cancelled. {}",
        declined
            .fields
            .get("error")
            .and_then(Value::as_str)
            .unwrap_or_default()
    ))
}

/// Every code and result value that the model can see, each under the call it belongs to.
pub fn of_findings(ask: &Ask, screen: Option<&Sight>) -> String {
    let prompt = user_text(ask);
    let mut lines: Vec<String> = codes(&prompt).map(str::to_owned).collect();
    let mut custom = false;
    for (index, turn) in ask.turns.iter().enumerate() {
        let Some(next) = ask.turns.get(index + 1) else {
            break;
        };
        // Pictures outside the results can only be matched to calls by their order.
        let loose: Vec<_> = ask.turns[index + 1..]
            .iter()
            .take_while(|turn| !turn.by_model)
            .flat_map(|turn| &turn.images)
            .collect();
        for (position, call) in turn.calls.iter().enumerate() {
            let Some(result) = result_of(call, position, &next.results) else {
                continue;
            };
            if ask.is_custom(&call.name) {
                custom = true;
                let picture = result
                    .images
                    .first()
                    .or(loose.get(position).copied())
                    .and_then(|image| Sight::of(image));
                let subject = call
                    .args
                    .values()
                    .find_map(Value::as_str)
                    .unwrap_or(&call.name);
                lines.push(format!(
                    "{subject}: {} {}",
                    quote(result),
                    shown_codes(picture.as_ref())
                ));
            } else if !result.fields.contains_key("safety_acknowledgement")
                || !result.fields.contains_key("error")
            {
                lines.push(quote(result));
            }
        }
    }
    if !custom {
        lines.push(shown_codes(screen));
    }
    lines.retain(|line| !line.is_empty());
    lines.dedup();
    if lines.is_empty() {
        "Done.".into()
    } else {
        lines.join("\n")
    }
}

fn quote(result: &Outcome) -> String {
    let texts = result
        .fields
        .values()
        .filter_map(Value::as_str)
        .filter(|text| text.len() <= LONGEST_QUOTE);
    texts.collect::<Vec<_>>().join(", ")
}

fn shown_codes(screen: Option<&Sight>) -> String {
    screen
        .iter()
        .flat_map(|screen| screen.codes())
        .map(|(code, _)| code)
        .collect::<Vec<_>>()
        .join(", ")
}
