//! Collects what differs, and in the end finds where lost things went.

use serde_json::Value;

use super::difference::{Class, Difference, Direction, Topic};
use crate::json::JsonPath;

/// Past this many, the search for where each lost thing went is not worth its time.
const MOST_TRACED: usize = 200;
/// A shorter string may turn up elsewhere by chance.
const DISTINCTIVE_LENGTH: usize = 6;

/// A value on one side, with its place there.
#[derive(Clone)]
pub struct Spot {
    pub path: JsonPath,
    pub value: Value,
}

pub struct Changes {
    pub direction: Direction,
    list: Vec<Change>,
}

struct Change {
    topic: Topic,
    class: Class,
    sent: Option<Spot>,
    arrived: Option<Spot>,
}

impl Spot {
    pub fn new(path: JsonPath, value: impl Into<Value>) -> Self {
        let value = value.into();
        Self { path, value }
    }

    /// `None` for a null, which is the same as nothing.
    pub fn unless_null(path: JsonPath, value: impl Into<Value>) -> Option<Self> {
        let spot = Self::new(path, value);
        (!spot.value.is_null()).then_some(spot)
    }

    pub fn key(&self, key: &str) -> Option<Self> {
        Self::unless_null(self.path.key(key), self.value[key].clone())
    }

    pub fn index(&self, index: usize) -> Option<Self> {
        let item = self.value.get(index)?;
        Some(Self::new(self.path.index(index), item.clone()))
    }
}

impl Changes {
    pub fn new(direction: Direction) -> Self {
        Self {
            direction,
            list: Vec::new(),
        }
    }

    /// Notes the difference between two values, if there is one.
    pub fn compare(&mut self, topic: Topic, sent: Option<Spot>, arrived: Option<Spot>) {
        let class = match (&sent, &arrived) {
            (Some(sent), Some(arrived)) if sent.value != arrived.value => Class::Rewritten,
            (Some(_), None) => Class::Lost,
            (None, Some(_)) => Class::Added,
            _ => return,
        };
        self.list.push(Change {
            topic,
            class,
            sent,
            arrived,
        });
    }

    /// The same, but goes into objects and lists, so that a finding names the field that changed.
    pub fn compare_deeply(&mut self, topic: Topic, sent: Option<Spot>, arrived: Option<Spot>) {
        let (Some(ours), Some(theirs)) = (&sent, &arrived) else {
            return self.compare(topic, sent, arrived);
        };
        match (&ours.value, &theirs.value) {
            (Value::Object(_), Value::Object(_)) => self.compare_fields(|_| topic, ours, theirs),
            (Value::Array(our_items), Value::Array(their_items)) => {
                for index in 0..our_items.len().max(their_items.len()) {
                    self.compare_deeply(topic, ours.index(index), theirs.index(index));
                }
            }
            _ => self.compare(topic, sent, arrived),
        }
    }

    /// Compares two objects key by key. Each key may have a topic of its own.
    pub fn compare_fields(
        &mut self,
        topic_of: impl Fn(&str) -> Topic,
        sent: &Spot,
        arrived: &Spot,
    ) {
        for key in keys(&sent.value) {
            // A null that was sent is data, although one that is added says nothing.
            let ours = Spot::new(sent.path.key(key), sent.value[key].clone());
            let theirs = arrived.value.get(key);
            let theirs = theirs.map(|value| Spot::new(arrived.path.key(key), value.clone()));
            self.compare_deeply(topic_of(key), Some(ours), theirs);
        }
        for key in keys(&arrived.value) {
            if sent.value.get(key).is_none() {
                self.compare(topic_of(key), None, arrived.key(key));
            }
        }
    }

    pub fn moved(&mut self, topic: Topic, sent: Spot, arrived: Spot) {
        self.list.push(Change {
            topic,
            class: Class::Moved,
            sent: Some(sent),
            arrived: Some(arrived),
        });
    }

    /// What was lost in one place and added in another becomes one move.
    pub fn finish(mut self) -> Vec<Difference> {
        let added = self.indexes_of(Class::Added);
        let mut explained = vec![false; self.list.len()];
        for lost in self.indexes_of(Class::Lost).into_iter().take(MOST_TRACED) {
            let places = added
                .iter()
                .filter(|index| self.list[**index].holds(&self.list[lost]));
            // Several things may have gone into one string, but each prefers a place of its own.
            let Some(&place) = places.min_by_key(|index| explained[**index]) else {
                continue;
            };
            explained[place] = true;
            self.list[lost].class = Class::Moved;
            self.list[lost].arrived = self.list[place].arrived.clone();
        }
        let mut differences = Vec::new();
        for (change, is_explained) in self.list.into_iter().zip(explained) {
            if !is_explained {
                differences.push(change.into_difference(self.direction));
            }
        }
        differences
    }

    fn indexes_of(&self, class: Class) -> Vec<usize> {
        let indexes = 0..self.list.len();
        indexes
            .filter(|index| self.list[*index].class == class)
            .collect()
    }
}

impl Change {
    /// Whether what this change adds is what `other` loses: as it was, inside an object, or
    /// written into a string.
    fn holds(&self, other: &Self) -> bool {
        let (Some(added), Some(lost)) = (&self.arrived, &other.sent) else {
            return false;
        };
        // A harmless loss must not explain away a harmful addition.
        if matches!(
            other.topic,
            Topic::CallId
                | Topic::OutputLimit
                | Topic::SchemaDetail
                | Topic::Thought
                | Topic::Other
        ) {
            return false;
        }
        let name = lost.path.last_key();
        let words = lost
            .value
            .as_str()
            .filter(|text| text.len() >= DISTINCTIVE_LENGTH);
        if added.value == lost.value {
            return words.is_some() || added.path.last_key() == name;
        }
        let is_image = matches!(other.topic, Topic::Image | Topic::ResultImage);
        let is_written_in = |text: &str| {
            text.contains(&format!("\"{name}\""))
                || words.is_some_and(|words| text.contains(words))
                || (is_image && text.contains("data:image/"))
        };
        added.value.get(name) == Some(&lost.value) || has_string(&added.value, &is_written_in)
    }

    fn into_difference(self, direction: Direction) -> Difference {
        let place = self.sent.as_ref().or(self.arrived.as_ref());
        let arrived = match &self.arrived {
            Some(spot) if self.class == Class::Moved => format!("at {}: {}", spot.path, spot.value),
            other => shown(other),
        };
        Difference {
            topic: self.topic,
            direction,
            class: self.class,
            path: place.map_or(JsonPath::named("$"), |spot| spot.path.clone()),
            sent: shown(&self.sent),
            arrived,
        }
    }
}

/// Whether `value` is a string that `is_wanted`, or has one at any depth.
fn has_string(value: &Value, is_wanted: &impl Fn(&str) -> bool) -> bool {
    match value {
        Value::String(text) => is_wanted(text),
        Value::Array(items) => items.iter().any(|item| has_string(item, is_wanted)),
        Value::Object(fields) => fields.values().any(|field| has_string(field, is_wanted)),
        _ => false,
    }
}

/// As JSON, so that absent, `"450"` and `450` all read differently.
fn shown(spot: &Option<Spot>) -> String {
    match spot {
        Some(spot) => spot.value.to_string(),
        None => "absent".into(),
    }
}

fn keys(object: &Value) -> impl Iterator<Item = &String> {
    object
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.keys())
}
