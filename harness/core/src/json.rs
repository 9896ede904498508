//! Lenient reading of JSON that an endpoint wrote. Nothing here can panic.

use heck::ToSnakeCase;
use serde_json::{Map, Value};

pub type Object = Map<String, Value>;

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn filled(value: &Value) -> Option<String> {
    value
        .as_str()
        .filter(|text| !text.is_empty())
        .map(str::to_owned)
}

pub fn object(value: &Value) -> Object {
    value.as_object().cloned().unwrap_or_default()
}

/// The field `camel`, in that spelling or in snake case.
pub fn either<'a>(value: &'a Value, camel: &str) -> &'a Value {
    value
        .get(camel)
        .unwrap_or_else(|| &value[camel.to_snake_case()])
}

/// A whole number that is not negative, however it is written: `450.0` is 450.
pub fn whole(value: &Value) -> Option<u64> {
    let float = || {
        value
            .as_f64()
            .filter(|float| float.fract() == 0.0 && (0.0..9e15).contains(float))
    };
    value.as_u64().or_else(|| float().map(|float| float as u64))
}

pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(object) => object.is_empty(),
        _ => false,
    }
}

/// Lays `update` over `into`, except where it is empty and would erase something.
pub fn overlay(into: &mut Object, update: &Value) {
    for (key, value) in update.as_object().into_iter().flatten() {
        if !is_empty(value) || !into.contains_key(key) {
            into.insert(key.clone(), value.clone());
        }
    }
}

/// Adds `piece` to the string at `key`.
pub fn append(into: &mut Object, key: &str, piece: &str) {
    match into.get_mut(key) {
        Some(Value::String(text)) => text.push_str(piece),
        _ => drop(into.insert(key.into(), piece.into())),
    }
}

/// Base64 in either alphabet, padded or not.
pub fn unbase64(text: &str) -> Option<Vec<u8>> {
    let text = text.trim_end_matches('=');
    let standard = base64_simd::STANDARD_NO_PAD.decode_to_vec(text);
    standard
        .or_else(|_| base64_simd::URL_SAFE_NO_PAD.decode_to_vec(text))
        .ok()
}
