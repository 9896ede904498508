//! Smaller forms of one ingredient, and whether one ingredient holds another.

use std::mem::discriminant;

use serde_json::Value;

use crate::ingredients::{Answer, Ingredient, Round, Said};

/// A text is cut into this many pieces at most, and each is left out in turn.
const MOST_PIECES: usize = 64;

/// Forms of `ingredient` that lack something, the smallest first.
pub fn smaller(ingredient: &Ingredient) -> Vec<Ingredient> {
    match ingredient {
        Ingredient::Text(place, text) => {
            let mut texts = shorter_texts(text);
            // Google refuses a blank message.
            texts.retain(|text| !text.trim().is_empty());
            let placed = |text| Ingredient::Text(*place, text);
            texts.into_iter().map(placed).collect()
        }
        Ingredient::Value(place, value) => {
            let placed = |value| Ingredient::Value(*place, value);
            smaller_values(value).into_iter().map(placed).collect()
        }
        Ingredient::Schema(schema) => {
            let schemas = smaller_schemas(schema).into_iter();
            schemas.map(Ingredient::Schema).collect()
        }
        Ingredient::Name(name) => {
            let mut names = shorter_texts(name);
            names.retain(|name| name.starts_with(|it: char| it == '_' || it.is_alphabetic()));
            names.into_iter().map(Ingredient::Name).collect()
        }
        Ingredient::Round(round) => {
            let rounds = smaller_rounds(round).into_iter();
            rounds.map(Ingredient::Round).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether `ingredient` would set off the same fault as `culprit`, in whatever place.
pub fn holds(ingredient: &Ingredient, culprit: &Ingredient) -> bool {
    use Ingredient::{Amount, Name, Round, Schema, Text, Value};
    match (ingredient, culprit) {
        (Text(_, text), Text(_, piece)) | (Name(text), Name(piece)) => text.contains(piece),
        (Value(_, value) | Schema(value), Text(_, piece)) => {
            holds_value(value, &piece.clone().into())
        }
        (Value(_, value), Value(_, piece)) | (Schema(value), Schema(piece)) => {
            holds_value(value, piece)
        }
        (Round(round), Round(piece)) => {
            has_in_order(&round.model, &piece.model, |it, wanted| {
                it == wanted || plain_call(*it) == *wanted
            }) && has_in_order(&round.user, &piece.user, |it, wanted| {
                it == wanted || plain_answer(*it) == *wanted
            })
        }
        (Amount(quantity, count), Amount(limited, least)) => quantity == limited && count >= least,
        // Which size hits the weak spot is a matter of luck.
        (Ingredient::Cut(cut), Ingredient::Cut(other)) => discriminant(cut) == discriminant(other),
        _ => ingredient == culprit,
    }
}

/// Whether `value`, or any value inside it, has all that `piece` has.
fn holds_value(value: &Value, piece: &Value) -> bool {
    has_all_of(value, piece) || inner_values(value).any(|inner| holds_value(inner, piece))
}

fn has_all_of(value: &Value, piece: &Value) -> bool {
    match (value, piece) {
        _ if loopproof_wire::json::is_empty(piece) => value == piece,
        (Value::String(text), Value::String(piece)) => text.contains(piece),
        (Value::Array(items), Value::Array(pieces)) => has_in_order(items, pieces, has_all_of),
        (Value::Object(fields), Value::Object(pieces)) => pieces
            .iter()
            .all(|(key, piece)| fields.get(key).is_some_and(|it| has_all_of(it, piece))),
        _ => value == piece,
    }
}

fn has_in_order<T>(items: &[T], wanted: &[T], matches: impl Fn(&T, &T) -> bool) -> bool {
    let mut rest = items.iter();
    wanted.iter().all(|one| rest.any(|item| matches(item, one)))
}

fn inner_values(value: &Value) -> impl Iterator<Item = &Value> {
    let items = value.as_array().into_iter().flatten();
    let fields = value.as_object().into_iter().flatten();
    items.chain(fields.map(|(_, inner)| inner))
}

/// Without each half, then without each quarter, and so on.
fn shorter_lists<T: Clone>(list: &[T]) -> Vec<Vec<T>> {
    let mut lists = Vec::new();
    let mut size = list.len().div_ceil(2);
    while size > 0 && list.len() / size <= MOST_PIECES {
        for start in (0..list.len()).step_by(size) {
            let end = list.len().min(start + size);
            lists.push([&list[..start], &list[end..]].concat());
        }
        size /= 2;
    }
    lists
}

fn shorter_texts(text: &str) -> Vec<String> {
    let chars: Vec<char> = text.chars().collect();
    let shorter = shorter_lists(&chars).into_iter();
    shorter.map(String::from_iter).collect()
}

fn smaller_rounds(round: &Round) -> Vec<Round> {
    let mut rounds = Vec::new();
    for model in shorter_lists(&round.model) {
        if !model.is_empty() {
            let user = round.user.clone();
            rounds.push(Round { model, user });
        }
    }
    for user in shorter_lists(&round.user) {
        let model = round.model.clone();
        rounds.push(Round { model, user });
    }
    let mut with_plain_calls = round.clone();
    with_plain_calls.model = round.model.iter().copied().map(plain_call).collect();
    let mut with_plain_answers = round.clone();
    with_plain_answers.user = round.user.iter().copied().map(plain_answer).collect();
    rounds.extend([with_plain_calls, with_plain_answers]);
    rounds.retain(|plainer| plainer != round);
    rounds
}

fn plain_call(said: Said) -> Said {
    if said.is_call() { Said::Action } else { said }
}

fn plain_answer(answer: Answer) -> Answer {
    match answer {
        Answer::Repeat => Answer::Text,
        _ if answer.is_results() => Answer::Results,
        _ => answer,
    }
}

fn smaller_values(value: &Value) -> Vec<Value> {
    let mut values: Vec<Value> = inner_values(value).cloned().collect();
    match value {
        Value::String(text) => values.extend(shorter_texts(text).into_iter().map(Value::from)),
        Value::Array(items) => values.extend(shorter_lists(items).into_iter().map(Value::from)),
        Value::Object(fields) => {
            let entries: Vec<(String, Value)> = fields.clone().into_iter().collect();
            values.extend(shorter_lists(&entries).into_iter().map(Value::from_iter));
        }
        _ => {}
    }
    values
}

/// Each is still a valid schema: one from inside it, or itself without a keyword or a property.
fn smaller_schemas(schema: &Value) -> Vec<Value> {
    let Some(keywords) = schema.as_object() else {
        return Vec::new();
    };
    let mut schemas: Vec<Value> = Vec::new();
    if !schema.to_string().contains("$ref") {
        schemas.extend(schema.get("items").cloned());
        schemas.extend(inner_values(&schema["properties"]).cloned());
        schemas.extend(inner_values(&schema["anyOf"]).cloned());
    }
    for keyword in keywords.keys() {
        let is_needed = ["type", "items", "properties", "$defs", "definitions"];
        if !is_needed.contains(&keyword.as_str()) {
            let mut without = keywords.clone();
            without.shift_remove(keyword);
            schemas.push(without.into());
        }
    }
    let properties = schema["properties"].as_object();
    if let Some(properties) = properties.filter(|it| it.len() > 1 && schema["required"].is_null()) {
        for name in properties.keys() {
            let mut fewer = properties.clone();
            fewer.shift_remove(name);
            let mut without = schema.clone();
            without["properties"] = fewer.into();
            schemas.push(without);
        }
    }
    schemas
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::ingredients::{DataPlace, TextPlace};

    #[test]
    fn a_culprit_is_recognised_in_any_place_and_at_any_depth() {
        let value = |value| Ingredient::Value(DataPlace::Result, value);
        let at_sign = Ingredient::Text(TextPlace::Prompt, "@".into());
        assert!(holds(
            &Ingredient::Text(TextPlace::Reply, "a@b".into()),
            &at_sign
        ));
        assert!(holds(&value(json!({"to": ["a@b"]})), &at_sign));
        assert!(holds(
            &value(json!([{"a": 0, "b": 1}])),
            &value(json!({"a": 0}))
        ));
        assert!(!holds(&value(json!(["a", 1])), &value(json!(""))));
        assert!(!holds(&value(json!([1])), &value(json!([]))));
    }
}
