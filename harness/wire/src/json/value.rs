//! Lenient views of a JSON value, in which whatever is absent or of another type is empty.

use heck::ToSnakeCase;
use serde_json::{Map, Value};

pub type Object = Map<String, Value>;

/// Above this, a float no longer holds every whole number.
const LARGEST_EXACT_FLOAT: f64 = 9e15;

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A string that is not empty.
pub fn filled(value: &Value) -> Option<String> {
    let text = value.as_str()?;
    (!text.is_empty()).then(|| text.to_owned())
}

pub fn object(value: &Value) -> Object {
    value.as_object().cloned().unwrap_or_default()
}

/// The field `camel`, in that spelling or in snake case.
pub fn either<'a>(value: &'a Value, camel: &str) -> &'a Value {
    match value.get(camel) {
        Some(field) => field,
        None => &value[camel.to_snake_case()],
    }
}

/// A whole number that is not negative, however it is written: `450.0` is 450.
pub fn whole(value: &Value) -> Option<u64> {
    if let Some(number) = value.as_u64() {
        return Some(number);
    }
    let float = value.as_f64()?;
    let is_whole = float.fract() == 0.0 && (0.0..LARGEST_EXACT_FLOAT).contains(&float);
    is_whole.then_some(float as u64)
}

pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(object) => object.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// Lays `update` over `into`, except where it is empty and would erase something.
pub fn overlay(into: &mut Object, update: &Value) {
    let Some(update) = update.as_object() else {
        return;
    };
    for (key, value) in update {
        if !is_empty(value) || !into.contains_key(key) {
            into.insert(key.clone(), value.clone());
        }
    }
}

/// Adds `piece` to the string at `key`.
pub fn append(into: &mut Object, key: &str, piece: &str) {
    if let Some(Value::String(text)) = into.get_mut(key) {
        text.push_str(piece);
    } else {
        into.insert(key.into(), piece.into());
    }
}

/// Base64 in either alphabet, padded or not. Google's own SDKs use both.
pub fn decode_base64(text: &str) -> Option<Vec<u8>> {
    let text = text.trim_end_matches('=');
    if let Ok(bytes) = base64_simd::STANDARD_NO_PAD.decode_to_vec(text) {
        return Some(bytes);
    }
    base64_simd::URL_SAFE_NO_PAD.decode_to_vec(text).ok()
}
