//! Small helpers for text that people read, some of which comes from users and endpoints.

use serde_json::Value;

/// How alike two names must be, from 0 to 1, for one to be suggested in place of the other.
const LEAST_SIMILARITY: f64 = 0.5;

/// Escapes every character that could steer a terminal, break a line or reorder what is shown.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for letter in text.chars() {
        if needs_escaping(letter) {
            safe.extend(letter.escape_default());
        } else {
            safe.push(letter);
        }
    }
    safe
}

fn needs_escaping(letter: char) -> bool {
    let breaks_a_line = matches!(letter, '\u{2028}' | '\u{2029}');
    let changes_direction = matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_invalid_in_xml = matches!(letter, '\u{fffe}' | '\u{ffff}');
    letter.is_control() || breaks_a_line || changes_direction || is_invalid_in_xml
}

/// Cuts `text` after `most_chars` characters, and then says how long it was.
pub fn shortened(text: &str, most_chars: usize) -> String {
    match text.char_indices().nth(most_chars) {
        Some((end, _)) => format!("{}… ({} bytes)", &text[..end], text.len()),
        None => text.into(),
    }
}

/// Rewrites every string in `value`, keys included.
pub fn rewrite_strings(value: &mut Value, change: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => {
            for item in items {
                rewrite_strings(item, change);
            }
        }
        Value::Object(object) => {
            for (key, mut inner) in std::mem::take(object) {
                rewrite_strings(&mut inner, change);
                object.insert(change(&key), inner);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// "; did you mean `x`?" if one of `known` is close to `given`, else nothing.
pub fn suggestion<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    match closest(given, known) {
        Some(name) => format!("; did you mean `{name}`?"),
        None => String::new(),
    }
}

/// The one of `known` that is most like `given`, if any is close.
pub fn closest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = given.to_lowercase();
    let mut closest = None;
    let mut best_similarity = LEAST_SIMILARITY;
    for name in known {
        let similarity = strsim::normalized_damerau_levenshtein(&given, name);
        if similarity >= best_similarity {
            closest = Some(name);
            best_similarity = similarity;
        }
    }
    closest
}

/// "1 check" or "2 checks".
pub fn count(number: usize, noun: &str) -> String {
    let ending = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{ending}")
}

/// Such as "a, b or c".
pub(crate) fn in_a_sentence(items: &[&str], conjunction: &str) -> String {
    match items {
        [first @ .., last] if !first.is_empty() => {
            format!("{} {conjunction} {last}", first.join(", "))
        }
        _ => items.concat(),
    }
}

/// One text in which each of `lines` ends with a line break.
pub(crate) fn join_lines(lines: &[String]) -> String {
    let mut text = String::new();
    for line in lines {
        text.push_str(line);
        text.push('\n');
    }
    text
}
