//! Checks a request against the fields that Google knows, and refuses it in Google's words.

use heck::ToSnakeCase;
use serde_json::{Map, Value, json};

use crate::refusal::{Refusable, Refusal};

/// How much of a wrong value an error quotes.
const MAX_QUOTED_CHARS: usize = 80;

/// The fields that an object may have, named in snake case.
pub type Fields = &'static [(&'static str, Shape)];
/// The fields for each value of an object's `type`.
type Variants = &'static [(&'static str, Fields)];

/// What a JSON value must look like.
pub enum Shape {
    Any,
    Text,
    Bool,
    Number,
    /// Any object. Its keys are data and stay as they are.
    Struct,
    /// Google's own form of a schema, which has fewer keywords than JSON Schema.
    Schema,
    /// An object whose keys are data, and whose values are schemas.
    SchemasByName,
    Enum(&'static [&'static str]),
    List(&'static Shape),
    Object(Fields),
    /// An object whose `type` selects its fields.
    Tagged(Variants),
}

const SCHEMA: Fields = &[
    (
        "type",
        Shape::Enum(&[
            "STRING", "NUMBER", "INTEGER", "BOOLEAN", "ARRAY", "OBJECT", "NULL",
        ]),
    ),
    ("title", Shape::Text),
    ("description", Shape::Text),
    ("format", Shape::Text),
    ("pattern", Shape::Text),
    ("nullable", Shape::Bool),
    ("enum", Shape::List(&Shape::Text)),
    ("required", Shape::List(&Shape::Text)),
    ("property_ordering", Shape::List(&Shape::Text)),
    ("properties", Shape::SchemasByName),
    ("items", Shape::Schema),
    ("any_of", Shape::List(&Shape::Schema)),
    // The SDK's types have these three, although Google is reported to refuse them at times.
    ("additional_properties", Shape::Any),
    ("defs", Shape::Any),
    ("ref", Shape::Any),
    ("default", Shape::Any),
    ("example", Shape::Any),
    ("minimum", Shape::Number),
    ("maximum", Shape::Number),
    // Protobuf takes a count as a number or as a string.
    ("min_items", Shape::Any),
    ("max_items", Shape::Any),
    ("min_length", Shape::Any),
    ("max_length", Shape::Any),
    ("min_properties", Shape::Any),
    ("max_properties", Shape::Any),
];

/// The two parsers behind Google's APIs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Parser {
    /// Takes either key spelling, enum values in any case, and a lone item for a list.
    Protobuf,
    Interactions,
}

impl Parser {
    /// Returns `value` with snake-case keys and without nulls.
    ///
    /// `path` says where the value is, for errors. It is empty for a whole body.
    pub fn check(self, value: Value, shape: &Shape, path: &str) -> Refusable<Value> {
        match (shape, value) {
            (Shape::Any, value)
            | (Shape::Text, value @ Value::String(_))
            | (Shape::Bool, value @ Value::Bool(_))
            | (Shape::Number, value @ Value::Number(_))
            | (Shape::Struct, value @ Value::Object(_)) => Ok(value),
            (Shape::Schema, Value::Object(object)) => self.check_fields(object, SCHEMA, path),
            (Shape::SchemasByName, Value::Object(object)) => self.check_schemas(object, path),
            (Shape::Enum(known), Value::String(name)) => self.check_enum(name, known, path),
            (Shape::List(item), Value::Array(items)) => self.check_list(items, item, path),
            (Shape::List(item), lone) if self == Self::Protobuf => {
                Ok(Value::Array(vec![self.check(lone, item, path)?]))
            }
            (Shape::Object(fields), Value::Object(object)) => {
                self.check_fields(object, fields, path)
            }
            (Shape::Tagged(variants), Value::Object(object)) => {
                self.check_tagged(object, variants, path)
            }
            (shape, value) => Err(self.wrong_type(shape, &value, path)),
        }
    }

    fn check_enum(self, name: String, known: &[&str], path: &str) -> Refusable<Value> {
        let is_known = match self {
            Self::Protobuf => known.iter().any(|known| known.eq_ignore_ascii_case(&name)),
            Self::Interactions => known.contains(&name.as_str()),
        };
        if !is_known {
            return Err(self.unknown_value(&name, known, path));
        }
        Ok(name.into())
    }

    fn check_list(self, items: Vec<Value>, shape: &Shape, path: &str) -> Refusable<Value> {
        let mut checked = Vec::with_capacity(items.len());
        for (index, item) in items.into_iter().enumerate() {
            checked.push(self.check(item, shape, &format!("{path}[{index}]"))?);
        }
        Ok(checked.into())
    }

    fn check_schemas(self, object: Map<String, Value>, path: &str) -> Refusable<Value> {
        let mut checked = Map::new();
        for (index, (name, schema)) in object.into_iter().enumerate() {
            let path = format!("{path}[{index}].value");
            checked.insert(name, self.check(schema, &Shape::Schema, &path)?);
        }
        Ok(checked.into())
    }

    fn check_tagged(
        self,
        mut object: Map<String, Value>,
        variants: Variants,
        path: &str,
    ) -> Refusable<Value> {
        let Some(Value::String(tag)) = object.shift_remove("type") else {
            let message = format!("The 'type' parameter is required at '{path}'.");
            return Err(Refusal::invalid(message));
        };
        let Some((_, fields)) = variants.iter().find(|(name, _)| *name == tag) else {
            let known: Vec<&str> = variants.iter().map(|(name, _)| *name).collect();
            return Err(self.unknown_value(&tag, &known, &format!("{path}.type")));
        };
        let mut checked = self.check_fields(object, fields, path)?;
        checked["type"] = tag.into();
        Ok(checked)
    }

    fn check_fields(
        self,
        object: Map<String, Value>,
        fields: Fields,
        path: &str,
    ) -> Refusable<Value> {
        let mut checked = Map::new();
        for (key, value) in object {
            if value.is_null() {
                continue;
            }
            let name = match self {
                Self::Protobuf => key.to_snake_case(),
                Self::Interactions => key.clone(),
            };
            let Some((_, shape)) = fields.iter().find(|(known, _)| *known == name) else {
                return Err(self.unknown_field(&key, path));
            };
            let value = self.check(value, shape, &field_path(path, &name))?;
            checked.insert(name, value);
        }
        Ok(checked.into())
    }

    fn unknown_field(self, key: &str, path: &str) -> Refusal {
        let place = match path {
            "" => String::new(),
            _ => format!(" at '{path}'"),
        };
        match self {
            Self::Protobuf => {
                let message = format!(
                    "Invalid JSON payload received. Unknown name \"{key}\"{place}: \
                     Cannot find field."
                );
                field_violation(message, path)
            }
            Self::Interactions => Refusal::invalid(format!("Unknown parameter '{key}'{place}.")),
        }
    }

    fn unknown_value(self, value: &str, known: &[&str], path: &str) -> Refusal {
        match self {
            Self::Protobuf => {
                let message = format!("Invalid value at '{path}' (TYPE_ENUM), \"{value}\"");
                field_violation(message, path)
            }
            Self::Interactions => {
                let (parent, field) = path.rsplit_once('.').unwrap_or(("", path));
                let known = known.join("', '");
                Refusal::invalid(format!(
                    "The value '{value}' is not supported for '{field}' at '{parent}'. \
                     Supported values: '{known}'."
                ))
            }
        }
    }

    fn wrong_type(self, shape: &Shape, value: &Value, path: &str) -> Refusal {
        let expected = match shape {
            Shape::Bool => "bool",
            Shape::Number => "double",
            Shape::Text | Shape::Enum(_) => "string",
            Shape::List(_) => "list",
            _ => "message",
        };
        let quoted: String = value.to_string().chars().take(MAX_QUOTED_CHARS).collect();
        match self {
            Self::Protobuf => {
                let expected = expected.to_uppercase();
                let message = format!("Invalid value at '{path}' (TYPE_{expected}), {quoted}");
                field_violation(message, path)
            }
            Self::Interactions => Refusal::invalid(format!(
                "Invalid input at '{path}'. Expected {expected}, got {quoted}."
            )),
        }
    }
}

fn field_path(parent: &str, name: &str) -> String {
    match parent {
        "" => name.to_owned(),
        _ => format!("{parent}.{name}"),
    }
}

fn field_violation(message: String, path: &str) -> Refusal {
    let detail = json!({"fieldViolations": [{"field": path, "description": message}]});
    Refusal::invalid(message).with_detail("BadRequest", detail)
}
