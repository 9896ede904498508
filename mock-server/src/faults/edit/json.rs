//! Walks and edits JSON, whichever way its keys are spelt.

use heck::ToSnakeCase;
use serde_json::{Map, Value, json};

pub type Object = Map<String, Value>;

/// Visits every object, outermost first, but does not enter the user's own data.
pub fn each_object(value: &mut Value, mut visit: impl FnMut(&mut Object)) {
    walk(value, &mut visit);
}

fn walk(value: &mut Value, visit: &mut dyn FnMut(&mut Object)) {
    match value {
        Value::Array(items) => {
            for item in items {
                walk(item, visit);
            }
        }
        Value::Object(object) => {
            visit(object);
            let has_name = object.contains_key("name");
            for (key, inner) in object {
                let is_user_data = match key.as_str() {
                    "args" | "arguments" | "parameters" => true,
                    // With a name it is a result. Without one it is an event of Responses.
                    "response" => has_name,
                    _ => false,
                };
                if !is_user_data {
                    walk(inner, visit);
                }
            }
        }
        _ => {}
    }
}

/// Visits the text under each of `keys`, which must be spelt exactly.
pub fn each_string(value: &mut Value, keys: &[&str], mut change: impl FnMut(&mut String)) {
    each_object(value, |object| {
        for (key, value) in object {
            if let Value::String(text) = value
                && keys.contains(&key.as_str())
            {
                change(text);
            }
        }
    });
}

/// Changes an object, whether it is given as such or as JSON in a string.
pub fn change_object(value: &mut Value, mut change: impl FnMut(&mut Object)) {
    match value {
        // An empty one stands in for arguments that a stream delivers later.
        Value::Object(object) if !object.is_empty() => change(object),
        Value::String(text) => {
            if let Ok(mut object) = serde_json::from_str::<Object>(text) {
                change(&mut object);
                *text = json!(object).to_string();
            }
        }
        _ => {}
    }
}

/// The field whose name, in snake case, is `name`.
pub fn field<'a>(object: &'a mut Object, name: &str) -> Option<&'a mut Value> {
    let mut fields = object.iter_mut();
    let (_, value) = fields.find(|(key, _)| key.to_snake_case() == name)?;
    Some(value)
}

/// Removes the fields whose names, in snake case, are among `names`.
pub fn remove(object: &mut Object, names: &[&str]) {
    object.retain(|key, _| !names.contains(&key.to_snake_case().as_str()));
}

pub fn remove_everywhere(value: &mut Value, names: &[&str]) {
    each_object(value, |object| remove(object, names));
}

pub fn has_text(object: &Object, key: &str, text: &str) -> bool {
    object.get(key).is_some_and(|given| given == text)
}

pub fn has_any_key(value: &Value, keys: &[&str]) -> bool {
    keys.iter().any(|key| value.get(key).is_some())
}
