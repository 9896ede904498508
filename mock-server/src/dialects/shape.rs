//! Checks a request against the fields that Google knows, and refuses it in Google's words.

use heck::ToSnakeCase;
use serde_json::{Map, Value, json};

use crate::refusal::{Refusable, Refusal};

pub type Fields = &'static [(&'static str, Shape)];

pub enum Shape {
    Any,
    Text,
    Bool,
    Number,
    /// Any object. Its keys are data and stay as they are.
    Struct,
    Enum(&'static [&'static str]),
    List(&'static Shape),
    Object(Fields),
    /// An object whose `type` selects its fields.
    Tagged(&'static [(&'static str, Fields)]),
}

/// The two parsers behind Google's APIs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Parser {
    /// Takes either key spelling, and a lone item for a list.
    Protobuf,
    Interactions,
}

impl Parser {
    /// Returns `value` with snake-case keys and without nulls.
    pub fn check(self, value: Value, shape: &Shape, path: &str) -> Refusable<Value> {
        match (shape, value) {
            (Shape::Any, value)
            | (Shape::Text, value @ Value::String(_))
            | (Shape::Bool, value @ Value::Bool(_))
            | (Shape::Number, value @ Value::Number(_))
            | (Shape::Struct, value @ Value::Object(_)) => Ok(value),
            (Shape::Enum(known), Value::String(name)) => {
                let matches = |known: &&str| {
                    *known == name || (self == Self::Protobuf && known.eq_ignore_ascii_case(&name))
                };
                if known.iter().any(matches) {
                    Ok(name.into())
                } else {
                    Err(self.bad_enum(&name, known, path))
                }
            }
            (Shape::List(item), Value::Array(items)) => {
                let checked = items
                    .into_iter()
                    .enumerate()
                    .map(|(at, value)| self.check(value, item, &format!("{path}[{at}]")));
                checked.collect()
            }
            (Shape::List(item), lone) if self == Self::Protobuf => {
                Ok(json!([self.check(lone, item, path)?]))
            }
            (Shape::Object(fields), Value::Object(object)) => {
                self.check_fields(object, fields, path)
            }
            (Shape::Tagged(kinds), Value::Object(mut object)) => {
                let Some(Value::String(kind)) = object.shift_remove("type") else {
                    return Err(Refusal::invalid(format!(
                        "The 'type' parameter is required at '{path}'."
                    )));
                };
                let Some((_, fields)) = kinds.iter().find(|(name, _)| *name == kind) else {
                    let known: Vec<&str> = kinds.iter().map(|(name, _)| *name).collect();
                    return Err(self.bad_enum(&kind, &known, &format!("{path}.type")));
                };
                let mut checked = self.check_fields(object, fields, path)?;
                checked["type"] = kind.into();
                Ok(checked)
            }
            (shape, value) => Err(self.bad_type(shape, &value, path)),
        }
    }

    fn check_fields(
        self,
        object: Map<String, Value>,
        fields: Fields,
        path: &str,
    ) -> Refusable<Value> {
        let mut checked = Map::new();
        for (key, value) in object.into_iter().filter(|(_, value)| !value.is_null()) {
            let name = if self == Self::Protobuf {
                key.to_snake_case()
            } else {
                key.clone()
            };
            let Some((_, shape)) = fields.iter().find(|(known, _)| *known == name) else {
                let place = if path.is_empty() {
                    String::new()
                } else {
                    format!(" at '{path}'")
                };
                return Err(match self {
                    Self::Interactions => {
                        Refusal::invalid(format!("Unknown parameter '{key}'{place}."))
                    }
                    Self::Protobuf => violation(
                        format!(
                            "Invalid JSON payload received. Unknown name \"{key}\"{place}: Cannot find field."
                        ),
                        path,
                    ),
                });
            };
            let inner = if path.is_empty() {
                name.clone()
            } else {
                format!("{path}.{name}")
            };
            checked.insert(name, self.check(value, shape, &inner)?);
        }
        Ok(checked.into())
    }

    fn bad_enum(self, value: &str, known: &[&str], path: &str) -> Refusal {
        let (parent, field) = path.rsplit_once('.').unwrap_or(("", path));
        match self {
            Self::Protobuf => violation(
                format!("Invalid value at '{path}' (TYPE_ENUM), \"{value}\""),
                path,
            ),
            Self::Interactions => Refusal::invalid(format!(
                "The value '{value}' is not supported for '{field}' at '{parent}'. Supported values: '{}'.",
                known.join("', '")
            )),
        }
    }

    fn bad_type(self, shape: &Shape, value: &Value, path: &str) -> Refusal {
        let expected = match shape {
            Shape::Bool => "bool",
            Shape::Number => "double",
            Shape::Text | Shape::Enum(_) => "string",
            Shape::List(_) => "list",
            _ => "message",
        };
        let shown: String = value.to_string().chars().take(80).collect();
        match self {
            Self::Protobuf => violation(
                format!(
                    "Invalid value at '{path}' (TYPE_{}), {shown}",
                    expected.to_uppercase()
                ),
                path,
            ),
            Self::Interactions => Refusal::invalid(format!(
                "Invalid input at '{path}'. Expected {expected}, got {shown}."
            )),
        }
    }
}

fn violation(message: String, field: &str) -> Refusal {
    let detail = json!({"fieldViolations": [{"field": field, "description": message}]});
    Refusal::invalid(message).detail("BadRequest", detail)
}
