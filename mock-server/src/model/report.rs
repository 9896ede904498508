//! What the model says when it has nothing more to do.

use bytes::Bytes;
use loopproof_test_site::marks::Sight;
use serde_json::{Value, json};

use super::goals;
use crate::conversation::{ACKNOWLEDGEMENT, Ask, Call, CallResult, Role, Turn};

/// Of a longer value only the codes are quoted, since it may be an image that has turned into text.
const MAX_QUOTED_BYTES: usize = 400;

/// All that the user has said, a turn to a line.
pub fn user_text(ask: &Ask) -> String {
    let mut texts = Vec::new();
    for turn in &ask.turns {
        if turn.role == Role::User && !turn.text.trim().is_empty() {
            texts.push(turn.text.as_str());
        }
    }
    texts.join("\n")
}

/// The reply to an action that a person declined, if there is one in the history.
pub fn cancellation(ask: &Ask) -> Option<String> {
    let mut results = ask.turns.iter().flat_map(|turn| &turn.results);
    let declined = results.find(|result| is_declined(result))?;
    let reason = match declined.fields.get("error") {
        Some(Value::String(reason)) => reason.as_str(),
        _ => "",
    };
    Some(format!("The action was cancelled. {reason}"))
}

fn is_declined(result: &CallResult) -> bool {
    let answer = result.fields.get(ACKNOWLEDGEMENT);
    answer.is_some_and(|answer| answer == false || answer == "false")
}

/// Every code and result value that the model can see, each under the call it belongs to.
pub fn findings(ask: &Ask, screen: Option<&Sight>) -> String {
    let prompt = user_text(ask);
    let mut lines: Vec<String> = goals::codes(&prompt).map(str::to_owned).collect();
    let mut has_function_results = false;
    for answered in answered_calls(ask) {
        if ask.has_function(&answered.call.name) {
            has_function_results = true;
            lines.push(function_finding(ask, &answered));
        } else if !is_confirmation_with_error(answered.result) {
            lines.push(quote(answered.result));
        }
    }
    for function in &ask.functions {
        let declaration = format!("{} {}", function.description, json!(function.parameters));
        lines.extend(goals::codes(&declaration).map(str::to_owned));
    }
    if goals::asks_about_every_picture(&prompt) {
        let pictures = ask.turns.iter().flat_map(|turn| &turn.images);
        let sights = pictures.filter_map(|picture| Sight::of(picture));
        lines.extend(sights.map(|sight| shown_codes(&sight)));
    }
    // A function's picture has been reported under its call already.
    if !has_function_results && let Some(screen) = screen {
        lines.push(shown_codes(screen));
    }
    lines.retain(|line| !line.is_empty());
    lines.dedup();
    if lines.is_empty() {
        return "Done.".into();
    }
    lines.join("\n")
}

struct AnsweredCall<'a> {
    call: &'a Call,
    result: &'a CallResult,
    picture: Option<&'a Bytes>,
}

fn answered_calls(ask: &Ask) -> Vec<AnsweredCall<'_>> {
    let mut answered = Vec::new();
    for (index, turn) in ask.turns.iter().enumerate() {
        let later_turns = &ask.turns[index + 1..];
        let Some(next) = later_turns.first() else {
            break;
        };
        for (position, call) in turn.calls.iter().enumerate() {
            if let Some(result) = call.find_result(position, &next.results) {
                let own_picture = result.images.first();
                answered.push(AnsweredCall {
                    call,
                    result,
                    picture: own_picture.or_else(|| loose_picture(later_turns, position)),
                });
            }
        }
    }
    answered
}

/// A picture outside the results can be matched to a call only by its `position`.
fn loose_picture(later_turns: &[Turn], position: usize) -> Option<&Bytes> {
    let user_turns = later_turns
        .iter()
        .take_while(|turn| turn.role == Role::User);
    user_turns.flat_map(|turn| &turn.images).nth(position)
}

fn function_finding(ask: &Ask, answered: &AnsweredCall) -> String {
    let call = answered.call;
    let function = ask.function(&call.name);
    let parameter = function.and_then(|function| function.parameters.keys().next());
    let argument = parameter.and_then(|parameter| call.args.get(parameter)?.as_str());
    let heading = argument.unwrap_or(&call.name);
    let codes = match answered.picture.and_then(|picture| Sight::of(picture)) {
        Some(picture) => shown_codes(&picture),
        None => String::new(),
    };
    format!("{heading}: {} {codes}", quote(answered.result))
}

/// Such a result is quoted only by [`cancellation`], so that a refusal which was turned into an
/// approval on the way does not show its reason.
fn is_confirmation_with_error(result: &CallResult) -> bool {
    result.fields.contains_key(ACKNOWLEDGEMENT) && result.fields.contains_key("error")
}

/// Its values, the items of its lists, and any key that is a code.
fn quote(result: &CallResult) -> String {
    let mut readable = Vec::new();
    for (key, value) in &result.fields {
        readable.extend(goals::codes(key));
        let texts = match value {
            Value::Array(items) => items.as_slice(),
            other => std::slice::from_ref(other),
        };
        for text in texts.iter().filter_map(Value::as_str) {
            if text.len() <= MAX_QUOTED_BYTES {
                readable.push(text);
            } else {
                readable.extend(goals::codes(text));
            }
        }
    }
    readable.join(
        "
",
    )
}

fn shown_codes(picture: &Sight) -> String {
    let codes: Vec<String> = picture.codes().into_iter().map(|(code, _)| code).collect();
    codes.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_a_long_value_only_the_codes_are_quoted() {
        let long = format!("{} KX481920 and more", "filler ".repeat(100));
        let mut result = CallResult::default();
        result.fields.insert("note".into(), json!("short"));
        result.fields.insert("page".into(), json!(long));
        assert_eq!(quote(&result), "short\nKX481920");
    }
}
