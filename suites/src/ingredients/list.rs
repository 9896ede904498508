//! Reads the one list of ingredients, `ingredients.json`.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::ingredient::{Cut, Feature, Ingredient, Quantity, Round};

/// These keywords belong at the top of a function's schema, wherever a sample has them.
const TOP_KEYWORDS: [&str; 3] = ["$schema", "$defs", "definitions"];

static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let text = include_str!("../../ingredients.json");
    let groups: Vec<Group> = serde_json::from_str(text).expect("ingredients.json is valid");
    groups.into_iter().flat_map(Group::into_entries).collect()
});

pub struct Entry {
    /// The words that follow "fails with".
    pub name: String,
    pub sample: Sample,
    pub live: Live,
}

/// An ingredient, without the place that it goes into.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sample {
    Text(String),
    Value(Value),
    Schema(Value),
    Name(String),
    /// Every optional field of the dialect, from its `fields.json`.
    OwnFields(()),
    /// As much as the quantity's limit or, live, as this count.
    Amount(Quantity, Option<usize>),
    Round(Round),
    Cut(Cut),
    Ending(String),
    With(Feature),
}

/// What a live run does with an entry.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Live {
    /// The model must give it back as it stands, with its secret.
    Copied,
    /// The model must give back its secret. It may not be able to repeat the thing itself.
    Seen,
    /// The probe of the check with this id sends it.
    SentFor(String),
    /// It is not sent, for this reason.
    Never(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Group {
    live: Live,
    samples: Map<String, Value>,
}

impl Group {
    fn into_entries(self) -> Vec<Entry> {
        let mut entries = Vec::new();
        for (name, sample) in self.samples {
            entries.push(Entry {
                name,
                sample: serde_json::from_value(sample).expect("each sample is valid"),
                live: self.live.clone(),
            });
        }
        entries
    }
}

pub fn entries() -> &'static [Entry] {
    &ENTRIES
}

/// The name that the list gives to an ingredient's text, value, schema or round.
pub fn name_of(ingredient: &Ingredient) -> Option<&'static str> {
    let is_it = |entry: &&Entry| match (&entry.sample, ingredient) {
        (Sample::Text(listed), Ingredient::Text(_, text)) => listed == text,
        (Sample::Value(listed), Ingredient::Value(_, value)) => listed == value,
        (Sample::Schema(listed), Ingredient::Schema(schema)) => listed == schema,
        (Sample::Round(listed), Ingredient::Round(round)) => listed == round,
        _ => false,
    };
    entries().iter().find(is_it).map(|entry| &*entry.name)
}

/// Adds to a function's `parameters` one that has the sample `schema`.
pub fn with_parameter(mut parameters: Value, name: &str, mut schema: Value) -> Value {
    for keyword in TOP_KEYWORDS {
        let lifted = schema
            .as_object_mut()
            .and_then(|it| it.shift_remove(keyword));
        match (lifted, &mut parameters[keyword]) {
            (Some(Value::Object(more)), Value::Object(known)) => known.extend(more),
            (Some(lifted), place) => *place = lifted,
            (None, _) => {}
        }
    }
    if let Value::Object(keywords) = &mut parameters {
        keywords.retain(|_, value| *value != json!(null));
    }
    parameters["properties"][name] = schema;
    parameters
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use strum::VariantArray;

    use super::*;

    #[test]
    fn every_quantity_and_feature_is_listed_and_no_name_twice() {
        let is_listed =
            |wanted: &dyn Fn(&Sample) -> bool| entries().iter().any(|entry| wanted(&entry.sample));
        for quantity in Quantity::VARIANTS {
            let is_it = |sample: &Sample| matches!(sample, Sample::Amount(it, _) if it == quantity);
            assert!(is_listed(&is_it), "{quantity:?}");
        }
        for feature in Feature::VARIANTS {
            let is_it = |sample: &Sample| matches!(sample, Sample::With(it) if it == feature);
            assert!(is_listed(&is_it), "{feature:?}");
        }
        let names: HashSet<&str> = entries().iter().map(|entry| &*entry.name).collect();
        assert_eq!(names.len(), entries().len());
    }
}
