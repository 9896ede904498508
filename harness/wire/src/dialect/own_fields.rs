//! The optional fields that one dialect has, and that the model of a conversation has no name for.
//!
//! Each dialect lists its own in `fields.json`, with the values that are worth sending.

use heck::ToSnakeCase;
use serde_json::{Value, json};

use crate::conversation::OwnField;
use crate::json::{self, Object};

/// Every field of a `fields.json`, once with each of its values.
pub fn read_table(table: &str) -> Vec<OwnField> {
    let table: Object = serde_json::from_str(table).expect("a dialect's table is a JSON object");
    let mut fields = Vec::new();
    for (at, values) in table {
        for value in json::items(&values) {
            fields.push(OwnField {
                at: at.clone(),
                value: value.clone(),
            });
        }
    }
    fields
}

pub fn write(body: &mut Value, field: &OwnField) {
    let steps: Vec<&str> = field.at.split('.').collect();
    write_at(body, &steps, &field.value);
}

fn write_at(place: &mut Value, steps: &[&str], value: &Value) {
    let Some((step, rest)) = steps.split_first() else {
        *place = value.clone();
        return;
    };
    if *step == "+" {
        if place.is_null() {
            *place = json!([]);
        }
        if let Value::Array(items) = place {
            items.push(value.clone());
        }
    } else if let Some(condition) = step.strip_prefix('*') {
        for item in place.as_array_mut().into_iter().flatten() {
            if meets(item, condition) {
                write_at(item, rest, value);
            }
        }
    } else if place.is_object() || place.is_null() {
        // A list that is not there has no items to write into.
        let needs_items = rest.iter().any(|step| step.starts_with('*'));
        let key = as_spelled_in(place, step);
        if !needs_items || place.get(&key).is_some() {
            write_at(&mut place[key], rest, value);
        }
    }
}

/// `condition` is empty, `[key]` or `[key=text]`.
fn meets(item: &Value, condition: &str) -> bool {
    let condition = condition.trim_matches(['[', ']']);
    match condition.split_once('=') {
        Some((key, text)) => item[key] == text,
        None => condition.is_empty() || item.get(as_spelled_in(item, condition)).is_some(),
    }
}

/// The body may have the key in snake case, and must not get it a second time.
fn as_spelled_in(place: &Value, key: &str) -> String {
    let snake = key.to_snake_case();
    if place.get(&snake).is_some() {
        snake
    } else {
        key.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_written_wherever_its_place_is() {
        let mut body = json!({"input": [{"type": "image"}, {"type": "text"}, "bare"]});
        for (at, value) in [
            ("config.seed", json!(0)),
            ("input.*[type=image].detail", json!("low")),
            ("input.*[absent].detail", json!("never")),
            ("absent.*.detail", json!("never")),
            ("tools.+", json!({"search": {}})),
        ] {
            let at = at.to_owned();
            write(&mut body, &OwnField { at, value });
        }
        let expected = json!({
            "input": [{"type": "image", "detail": "low"}, {"type": "text"}, "bare"],
            "config": {"seed": 0},
            "tools": [{"search": {}}],
        });
        assert_eq!(body, expected);
    }

    #[test]
    fn a_field_goes_into_the_spelling_that_the_body_has() {
        let mut body = json!({"parts": [{"inline_data": {}}]});
        let at = "parts.*[inlineData].inlineData.displayName".to_owned();
        write(
            &mut body,
            &OwnField {
                at,
                value: json!("a"),
            },
        );
        assert_eq!(
            body,
            json!({"parts": [{"inline_data": {"displayName": "a"}}]})
        );
    }
}
