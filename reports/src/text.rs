//! Keeps text from users and endpoints as text.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Writes out every character that could steer a terminal, break a line or reorder what is shown.
pub fn printable(text: &str) -> String {
    let steers = |letter: char| {
        letter.is_control()
            || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    let mut safe = String::with_capacity(text.len());
    for letter in text.chars() {
        if steers(letter) {
            safe.extend(letter.escape_default())
        } else {
            safe.push(letter)
        }
    }
    safe
}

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
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| rewrite_strings(item, change)),
        Value::Object(object) => {
            object
                .values_mut()
                .for_each(|inner| rewrite_strings(inner, change));
            *object = std::mem::take(object)
                .into_iter()
                .map(|(key, inner)| (change(&key), inner))
                .collect();
        }
        _ => {}
    }
}

/// A copy of `record` in which all text is [`printable`].
pub(crate) fn all_printable<T: Serialize + DeserializeOwned + Default>(record: &T) -> T {
    let mut value = serde_json::to_value(record).unwrap_or_default();
    rewrite_strings(&mut value, &printable);
    serde_json::from_value(value).unwrap_or_default()
}

/// "; did you mean `x`?" if one of `known` is close to `given`, else nothing.
pub fn suggestion<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let scored = known.into_iter().map(|name| {
        (
            strsim::normalized_damerau_levenshtein(&given.to_lowercase(), name),
            name,
        )
    });
    let best = scored
        .filter(|(score, _)| *score >= 0.5)
        .max_by(|a, b| a.0.total_cmp(&b.0));
    best.map(|(_, name)| format!("; did you mean `{name}`?"))
        .unwrap_or_default()
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
