//! The five blind edits, on a JSON value.

use serde::Deserialize;
use serde_json::Value;
use strum::Display;

use crate::path::{Step, json_inside};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Deserialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Edit {
    /// Removes a field, or the last item of a list.
    Drop,
    /// Changes one character, adds one to a number, or negates a boolean.
    Alter,
    Null,
    /// Reverses a list.
    Reorder,
    /// Doubles the last item of a list.
    Repeat,
}

impl Edit {
    /// The edits that would change `value`, which is reached by `step`.
    pub fn possible(step: &Step, value: &Value) -> Vec<Self> {
        // The string around it gets the other edits.
        let mut edits = match step {
            Step::Key(_) => vec![Self::Drop],
            Step::Items => vec![Self::Drop, Self::Repeat],
            Step::Inside => Vec::new(),
        };
        if !value.is_null() && *step != Step::Inside {
            edits.push(Self::Null);
        }
        match value {
            Value::Bool(_) | Value::Number(_) | Value::String(_) => edits.push(Self::Alter),
            Value::Array(items) if items.len() > 1 => edits.push(Self::Reorder),
            _ => {}
        }
        edits
    }

    /// Edits all that `steps` lead to, and says whether that changed anything.
    pub fn apply(self, value: &mut Value, steps: &[Step]) -> bool {
        match (self, steps, value) {
            (_, [], value) => self.replace(value),
            (Self::Drop, [Step::Key(key)], Value::Object(fields)) => {
                fields.shift_remove(key).is_some()
            }
            (Self::Drop, [Step::Items], Value::Array(items)) => items.pop().is_some(),
            (Self::Repeat, [Step::Items], Value::Array(items)) => {
                items.extend(items.last().cloned());
                !items.is_empty()
            }
            (_, [Step::Key(key), rest @ ..], Value::Object(fields)) => {
                let field = fields.get_mut(key);
                field.is_some_and(|field| self.apply(field, rest))
            }
            (_, [Step::Items, rest @ ..], Value::Array(items)) => {
                let mut has_changed = false;
                for item in items {
                    has_changed |= self.apply(item, rest);
                }
                has_changed
            }
            (_, [Step::Inside, rest @ ..], Value::String(text)) => {
                let Some(edited) = self.apply_to_text(text, rest) else {
                    return false;
                };
                *text = edited;
                true
            }
            _ => false,
        }
    }

    /// The same for JSON as text. `None` if nothing changed, so that its spelling is kept too.
    pub fn apply_to_text(self, text: &str, steps: &[Step]) -> Option<String> {
        let mut value = json_inside(text)?;
        let has_changed = self.apply(&mut value, steps);
        has_changed.then(|| value.to_string())
    }

    fn replace(self, value: &mut Value) -> bool {
        let edited = match (self, &*value) {
            (Self::Null, _) => Value::Null,
            (Self::Alter, Value::Bool(flag)) => Value::Bool(!flag),
            (Self::Alter, Value::Number(number)) => match number.as_i64() {
                Some(whole) => whole.wrapping_add(1).into(),
                None => number.as_f64().map(|float| float + 1.0).into(),
            },
            (Self::Alter, Value::String(text)) => with_another_character(text).into(),
            (Self::Reorder, Value::Array(items)) => items.iter().rev().cloned().collect(),
            _ => return false,
        };
        let has_changed = edited != *value;
        *value = edited;
        has_changed
    }
}

/// A letter in the middle keeps base64 valid, so the edit is not caught by mere decoding.
fn with_another_character(text: &str) -> String {
    let mut characters: Vec<char> = text.chars().collect();
    let middle = characters.len() / 2;
    match characters.get_mut(middle) {
        Some(character) if character.eq_ignore_ascii_case(&'q') => *character = 'z',
        Some(character) => *character = 'q',
        None => characters.push('q'),
    }
    characters.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_edit_changes_its_place_and_nothing_else() {
        let list = [Step::Key("a".into())];
        let items = [Step::Key("a".into()), Step::Items];
        for (edit, steps, expected) in [
            (Edit::Drop, &list[..], r#"{"b":1}"#),
            (Edit::Null, &list, r#"{"a":null,"b":1}"#),
            (Edit::Reorder, &list, r#"{"a":["abc",true,1],"b":1}"#),
            (Edit::Drop, &items, r#"{"a":[1,true],"b":1}"#),
            (Edit::Alter, &items, r#"{"a":[2,false,"aqc"],"b":1}"#),
            (Edit::Repeat, &items, r#"{"a":[1,true,"abc","abc"],"b":1}"#),
        ] {
            let edited = edit.apply_to_text(r#"{"a":[1,true,"abc"],"b":1}"#, steps);
            assert_eq!(edited.as_deref(), Some(expected));
        }
    }

    #[test]
    fn an_edit_reaches_into_a_string() {
        let steps = [Step::Items, Step::Inside, Step::Key("x".into())];
        let edited = Edit::Alter.apply_to_text(r#"["{\"x\":1}","{ }"]"#, &steps);
        assert_eq!(edited.as_deref(), Some(r#"["{\"x\":2}","{ }"]"#));
    }

    #[test]
    fn an_edit_that_changes_nothing_says_so() {
        assert_eq!(Edit::Reorder.apply_to_text("[1, 1]", &[]), None);
        assert_eq!(Edit::Null.apply_to_text("[null]", &[Step::Items]), None);
    }
}
