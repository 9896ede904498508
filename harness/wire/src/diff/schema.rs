//! Compares two JSON Schemas by what they allow, and not by how they say it.

use std::collections::BTreeSet;

use heck::ToSnakeCase;
use serde_json::{Value, json};

use super::changes::{Changes, Spot};
use super::difference::Topic;
use super::normalise::canonical;
use crate::json::{self, Object};

/// References can make a small schema stand for a huge one, so only this many are followed.
const MOST_REFERENCES: usize = 200;

/// Both schemas are in the form that [`plain_form`] gives.
pub fn compare(changes: &mut Changes, sent: &Spot, arrived: &Spot, is_translated: bool) {
    if !sent.value.is_object() || !arrived.value.is_object() {
        return changes.compare(Topic::Function, Some(sent.clone()), Some(arrived.clone()));
    }
    for keyword in keys_of_both(sent, arrived) {
        match (keyword, sent.key(keyword), arrived.key(keyword)) {
            ("properties", Some(ours), Some(theirs)) => {
                for name in keys_of_both(&ours, &theirs) {
                    compare_members(changes, ours.key(name), theirs.key(name), is_translated);
                }
            }
            ("items", Some(ours), Some(theirs)) => compare(changes, &ours, &theirs, is_translated),
            ("any_of", Some(ours), Some(theirs)) => {
                let count = |list: &Spot| json::items(&list.value).len();
                for index in 0..count(&ours).max(count(&theirs)) {
                    compare_members(
                        changes,
                        ours.index(index),
                        theirs.index(index),
                        is_translated,
                    );
                }
            }
            (_, ours, theirs) => {
                let is_detail = is_translated && !is_essential(keyword, &ours, &theirs);
                let topic = if is_detail {
                    Topic::SchemaDetail
                } else {
                    Topic::Function
                };
                changes.compare(topic, ours, theirs);
            }
        }
    }
}

fn compare_members(
    changes: &mut Changes,
    sent: Option<Spot>,
    arrived: Option<Spot>,
    is_translated: bool,
) {
    match (sent, arrived) {
        (Some(sent), Some(arrived)) => compare(changes, &sent, &arrived, is_translated),
        (sent, arrived) => changes.compare(Topic::Function, sent, arrived),
    }
}

fn keys_of_both<'a>(first: &'a Spot, second: &'a Spot) -> BTreeSet<&'a str> {
    let objects = [first, second].map(|spot| spot.value.as_object());
    let keys = objects.into_iter().flatten().flat_map(Object::keys);
    keys.map(String::as_str).collect()
}

/// Google's own form of a schema has fewer keywords, and needs some that JSON Schema leaves
/// open. A gateway that translates into it must keep only what that form can say.
fn is_essential(keyword: &str, sent: &Option<Spot>, arrived: &Option<Spot>) -> bool {
    let Some(sent) = sent else {
        return keyword == "required";
    };
    match keyword {
        "type" | "properties" | "items" | "required" | "any_of" => true,
        "enum" => json::items(&sent.value).iter().all(Value::is_string),
        // Some gateways tell the model in words what they had to leave out.
        "description" => !arrived
            .as_ref()
            .is_some_and(|theirs| json::text(&theirs.value).contains(json::text(&sent.value))),
        _ => false,
    }
}

/// One way of writing for all that mean the same, in JSON Schema and in Google's form of it.
pub fn plain_form(schema: &Value) -> Value {
    let mut rewriter = Rewriter {
        root: schema,
        open_references: Vec::new(),
        references_left: MOST_REFERENCES,
    };
    let mut plain = rewriter.schema(schema);
    // A function without parameters may say so in three ways.
    if plain.is_null() || plain == json!({}) {
        plain = json!({"type": "object"});
    }
    plain
}

struct Rewriter<'a> {
    root: &'a Value,
    /// The references that are being followed. One that comes up again stays as it is.
    open_references: Vec<&'a str>,
    references_left: usize,
}

impl<'a> Rewriter<'a> {
    fn schema(&mut self, schema: &'a Value) -> Value {
        let Some(keywords) = schema.as_object() else {
            return canonical(schema);
        };
        let mut plain = Object::new();
        for (spelled, value) in keywords {
            self.add_keyword(&mut plain, &spelled.to_snake_case(), value);
        }
        fold_alternatives(&mut plain);
        plain.into()
    }

    fn add_keyword(&mut self, plain: &mut Object, keyword: &str, value: &'a Value) {
        let (keyword, value) = match keyword {
            // These state an order of keys or a version, or are reached through references.
            "property_ordering" | "schema" | "defs" | "definitions" => return,
            "required" | "properties" if json::is_empty(value) => return,
            "nullable" if *value == false => return,
            "ref" => return self.follow(plain, value),
            "type" if value.is_array() => {
                let typed = |name: &Value| json!({"type": json::text(name).to_lowercase()});
                ("any_of", json::items(value).iter().map(typed).collect())
            }
            "type" => (keyword, json::text(value).to_lowercase().into()),
            "const" => ("enum", json!([canonical(value)])),
            "required" => {
                let names: BTreeSet<&str> = json::items(value).iter().map(json::text).collect();
                (keyword, json!(names))
            }
            "properties" => (keyword, self.properties(value)),
            "items" | "additional_properties" | "not" => (keyword, self.schema(value)),
            "any_of" | "one_of" => ("any_of", self.list(value)),
            "all_of" | "prefix_items" => (keyword, self.list(value)),
            // Protobuf writes a count as a string.
            _ if keyword.starts_with("min_") || keyword.starts_with("max_") => {
                let count = json::text(value).parse::<u64>();
                (
                    keyword,
                    count.map_or_else(|_| canonical(value), Value::from),
                )
            }
            _ => (keyword, canonical(value)),
        };
        plain.insert(keyword.to_owned(), value);
    }

    fn properties(&mut self, properties: &'a Value) -> Value {
        let mut plain = Object::new();
        for (name, schema) in properties.as_object().into_iter().flatten() {
            plain.insert(name.clone(), self.schema(schema));
        }
        plain.into()
    }

    fn list(&mut self, schemas: &'a Value) -> Value {
        let schemas = json::items(schemas).iter();
        schemas.map(|schema| self.schema(schema)).collect()
    }

    fn follow(&mut self, plain: &mut Object, reference: &'a Value) {
        let address = json::text(reference);
        let pointer = address.strip_prefix('#');
        let target = pointer.and_then(|pointer| self.root.pointer(pointer));
        let may_follow = self.references_left > 0 && !self.open_references.contains(&address);
        let Some(target) = target.filter(|_| may_follow) else {
            plain.insert("ref".into(), reference.clone());
            return;
        };
        self.references_left -= 1;
        self.open_references.push(address);
        add_missing(plain, &self.schema(target));
        self.open_references.pop();
    }
}

/// An alternative of null becomes `nullable`, and a lone alternative becomes the schema itself.
fn fold_alternatives(plain: &mut Object) {
    let Some(Value::Array(mut alternatives)) = plain.shift_remove("any_of") else {
        return;
    };
    let mut is_nullable = false;
    alternatives.retain_mut(|alternative| {
        if let Some(keywords) = alternative.as_object_mut() {
            is_nullable |= keywords.shift_remove("nullable").is_some();
        }
        is_nullable |= alternative["type"] == "null";
        alternative["type"] != "null"
    });
    if is_nullable {
        plain.insert("nullable".into(), true.into());
    }
    match alternatives.as_slice() {
        [lone] => add_missing(plain, lone),
        _ => {
            plain.insert("any_of".into(), alternatives.into());
        }
    }
}

fn add_missing(plain: &mut Object, schema: &Value) {
    for (keyword, value) in json::object(schema) {
        plain.entry(keyword).or_insert(value);
    }
}
