//! Hands out the fields of a body, and remembers which were taken.

use std::cell::RefCell;
use std::collections::HashMap;

use heck::{ToLowerCamelCase, ToSnakeCase};
use serde_json::Value;

use super::leftover::{Leftover, LeftoverKind, is_a_set};
use super::path::JsonPath;
use super::value::{Object, is_empty, items, whole};

/// What has been done with each value, by its address in the body.
type Marks = RefCell<HashMap<*const Value, Mark>>;

#[derive(Clone, Copy)]
enum Mark {
    Taken,
    Left(LeftoverKind, &'static str),
}

pub struct Reader<'a> {
    body: &'a Value,
    marks: Marks,
}

/// One value of the body, which is null if it is absent.
///
/// The `take` methods take it only if it has the wanted type. Otherwise it stays, as a leftover.
#[derive(Clone)]
pub struct Field<'a> {
    value: &'a Value,
    path: JsonPath,
    marks: &'a Marks,
}

impl<'a> Reader<'a> {
    pub fn new(body: &'a Value) -> Self {
        Self {
            body,
            marks: Marks::default(),
        }
    }

    pub fn root(&self) -> Field<'_> {
        Field {
            value: self.body,
            path: JsonPath::default(),
            marks: &self.marks,
        }
    }

    /// Every value that was not taken, in the order of the body.
    pub fn leftovers(&self) -> Vec<Leftover> {
        let mut found = Vec::new();
        self.root().collect("", LeftoverKind::Unknown, &mut found);
        found
    }
}

impl<'a> Field<'a> {
    /// The field `key`, given in snake case and found in that spelling or in camel case.
    pub fn get(&self, key: &str) -> Self {
        let field = self.find(key);
        // An empty object under a known key says nothing. Under an unknown key it may switch
        // something on, as `"googleSearch": {}` does.
        if field.value.as_object().is_some_and(Object::is_empty) {
            field.take();
        }
        field
    }

    /// The first of `keys` that is present.
    pub fn get_any(&self, keys: &[&str]) -> Option<Self> {
        let mut fields = keys.iter().map(|key| self.get(key));
        fields.find(Self::is_present)
    }

    /// The items of a list. Anything else has none.
    pub fn items(&self) -> Vec<Self> {
        let mut fields = Vec::new();
        for (index, item) in items(self.value).iter().enumerate() {
            fields.push(self.child(item, self.path.index(index)));
        }
        fields
    }

    /// The items of a list, or the value itself where a list of one may be written without one.
    pub fn one_or_many(&self) -> Vec<Self> {
        match self.value {
            Value::Null | Value::Array(_) => self.items(),
            _ => vec![self.clone()],
        }
    }

    pub fn first(&self) -> Self {
        self.child(&self.value[0], self.path.index(0))
    }

    pub fn path(&self) -> &JsonPath {
        &self.path
    }

    pub fn is_present(&self) -> bool {
        !self.value.is_null()
    }

    /// The value, without taking it.
    pub fn peek(&self) -> &'a Value {
        self.value
    }

    pub fn take(&self) -> &'a Value {
        self.mark(Mark::Taken);
        self.value
    }

    /// Takes the value if `read` makes something of it.
    pub fn take_with<T>(&self, read: impl FnOnce(&'a Value) -> Option<T>) -> Option<T> {
        let taken = read(self.value)?;
        self.take();
        Some(taken)
    }

    pub fn take_text(&self) -> Option<&'a str> {
        self.take_with(Value::as_str)
    }

    /// A string that is not empty.
    pub fn take_filled(&self) -> Option<String> {
        self.take_with(super::value::filled)
    }

    pub fn take_bool(&self) -> Option<bool> {
        self.take_with(Value::as_bool)
    }

    pub fn take_whole(&self) -> Option<u64> {
        self.take_with(whole)
    }

    /// Takes the value if it is `expected`, and says whether it was.
    pub fn take_if(&self, expected: impl Into<Value>) -> bool {
        let is_expected = *self.value == expected.into();
        if is_expected {
            self.take();
        }
        is_expected
    }

    /// Leaves the value to be compared under a `name` that is the same in every dialect.
    pub fn leave_as(&self, kind: LeftoverKind, name: &'static str) {
        self.mark(Mark::Left(kind, name));
    }

    /// Leaves each of these fields to be compared under its own key.
    pub fn leave(&self, kind: LeftoverKind, keys: &[&'static str]) {
        for key in keys {
            self.get(key).leave_as(kind, key);
        }
    }

    /// Leaves each of these fields as content that counts even if it is an empty object.
    pub fn leave_switches(&self, keys: &[&'static str]) {
        for key in keys {
            self.find(key).leave_as(LeftoverKind::Content, key);
        }
    }

    fn find(&self, key: &str) -> Self {
        if let Some(value) = self.value.get(key) {
            return self.child(value, self.path.key(key));
        }
        let camel = key.to_lower_camel_case();
        match self.value.get(&camel) {
            Some(value) => self.child(value, self.path.key(&camel)),
            None => self.child(&Value::Null, self.path.key(key)),
        }
    }

    fn child(&self, value: &'a Value, path: JsonPath) -> Self {
        Self {
            value,
            path,
            marks: self.marks,
        }
    }

    fn mark(&self, mark: Mark) {
        if self.is_present() {
            let mut marks = self.marks.borrow_mut();
            marks.entry(self.value).or_insert(mark);
        }
    }

    fn collect(&self, name: &str, kind: LeftoverKind, found: &mut Vec<Leftover>) {
        let address: *const Value = self.value;
        let mark = self.marks.borrow().get(&address).copied();
        match mark {
            Some(Mark::Taken) => {}
            Some(Mark::Left(kind, name)) => self.collect_inside(name, kind, found),
            None => self.collect_inside(name, kind, found),
        }
    }

    fn collect_inside(&self, name: &str, kind: LeftoverKind, found: &mut Vec<Leftover>) {
        let may_be_switch = matches!(kind, LeftoverKind::Unknown | LeftoverKind::Content);
        let is_switch = self.value.is_object() && may_be_switch && !name.is_empty();
        match self.value {
            Value::Object(fields) if !fields.is_empty() => {
                for (key, value) in fields {
                    let inner_name = JsonPath::named(name).key(&key.to_snake_case());
                    let field = self.child(value, self.path.key(key));
                    field.collect(&inner_name.to_string(), kind, found);
                }
            }
            Value::Array(_) => {
                let mut items = self.items();
                if is_a_set(name) {
                    items.sort_by_cached_key(|item| item.value.to_string());
                    // A setting that is given twice is refused, but a word may be.
                    items.dedup_by(|next, kept| next.value.is_string() && next.value == kept.value);
                }
                for item in items {
                    item.collect(name, kind, found);
                }
            }
            value if is_empty(value) && !is_switch => {}
            value => found.push(Leftover {
                name: name.to_owned(),
                path: self.path.clone(),
                value: value.clone(),
                kind,
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_is_not_taken_is_left_over() {
        let body = json!({
            "knownText": "taken",
            "known_number": "of the wrong type",
            "knownEmpty": {},
            "config": {"topK": 3},
            "tools": [{"googleSearch": {}}],
            "nothing": null,
        });
        let reader = Reader::new(&body);
        let root = reader.root();
        assert_eq!(root.get("known_text").take_text(), Some("taken"));
        assert_eq!(root.get("known_number").take_whole(), None);
        root.get("known_empty");
        root.get("config").leave(LeftoverKind::Tuning, &["top_k"]);

        let leftovers: Vec<String> = reader
            .leftovers()
            .iter()
            .map(|left| format!("{} at {}: {:?}", left.name, left.path, left.kind))
            .collect();
        let expected = [
            "known_number at known_number: Unknown",
            "top_k at config.topK: Tuning",
            "tools.google_search at tools[0].googleSearch: Unknown",
        ];
        assert_eq!(leftovers, expected);
    }
}
