//! Collects the paths in a run's traffic, and the edits that would change something at each.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::edit::Edit;
use crate::events;
use crate::mutant::{Mutant, Target};
use crate::path::{Path, Step, json_inside};
use crate::relay::Place;

/// An object at a path with one of these endings has keys of the user's choosing, as has JSON
/// inside a string. There is no end to such paths, so only the commonest are edited.
const USER_DATA: [&str; 8] = [
    ".args",
    ".arguments",
    ".functionResponse.response",
    ".result",
    ".parameters",
    ".schema",
    "Schema",
    "metadata",
];
const PATHS_IN_USER_DATA: usize = 4;
/// The protocol's own fields among the user's. They are edited however rare they are.
const SAFETY_FIELDS: &str = "*.safety_*";

#[derive(Default)]
pub struct Survey {
    seen: BTreeMap<Target, Seen>,
    pub bytes: usize,
}

#[derive(Default)]
struct Seen {
    count: usize,
    edits: BTreeSet<Edit>,
    /// Where the user data that holds it begins.
    user_data: Option<Target>,
}

impl Survey {
    pub fn add(&mut self, place: Place, body: &str) {
        self.bytes += body.len();
        let root = |event| Target {
            place,
            event,
            path: Path::default(),
        };
        if place != Place::Stream {
            if let Some(json) = json_inside(body) {
                self.add_children(&root(None), &json, None);
            }
            return;
        }
        let events = events::split(body);
        for name in events::names(&events).into_iter().flatten() {
            let seen = self.seen.entry(root(Some(name))).or_default();
            seen.count += 1;
            seen.edits.extend([Edit::Drop, Edit::Reorder, Edit::Repeat]);
        }
        for event in events {
            if let Some(json) = event.json() {
                self.add_children(&root(event.kind()), &json, None);
            }
        }
    }

    /// How many values or events the mutant would meet.
    pub fn chances_of(&self, mutant: &Mutant) -> usize {
        match self.seen.get(&mutant.target) {
            Some(seen) if seen.edits.contains(&mutant.edit) => seen.count,
            _ => 0,
        }
    }

    pub fn mutants(&self) -> Vec<Mutant> {
        let mut commonest_first: Vec<(&Target, &Seen)> = self.seen.iter().collect();
        commonest_first.sort_by_key(|(_, seen)| Reverse(seen.count));
        let mut taken: BTreeMap<&Target, usize> = BTreeMap::new();
        let mut mutants = Vec::new();
        for (target, seen) in commonest_first {
            if let Some(user_data) = &seen.user_data
                && !target.matches(SAFETY_FIELDS)
            {
                let count = taken.entry(user_data).or_default();
                *count += 1;
                if *count > PATHS_IN_USER_DATA {
                    continue;
                }
            }
            for &edit in &seen.edits {
                let target = target.clone();
                mutants.push(Mutant { target, edit });
            }
        }
        mutants
    }

    fn add_children(&mut self, parent: &Target, value: &Value, user_data: Option<&Target>) {
        match value {
            Value::Object(fields) => {
                let user_data = user_data.or(holds_user_data(parent).then_some(parent));
                for (key, field) in fields {
                    self.add_child(parent, Step::Key(key.clone()), field, user_data);
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.add_child(parent, Step::Items, item, user_data);
                }
            }
            Value::String(text) if user_data.is_none() => {
                if let Some(json) = json_inside(text) {
                    self.add_child(parent, Step::Inside, &json, Some(parent));
                }
            }
            _ => {}
        }
    }

    fn add_child(&mut self, parent: &Target, step: Step, value: &Value, data: Option<&Target>) {
        let edits = Edit::possible(&step, value);
        let target = Target {
            path: parent.path.join(step),
            ..parent.clone()
        };
        if !edits.is_empty() {
            let seen = self.seen.entry(target.clone()).or_default();
            seen.count += 1;
            seen.edits.extend(edits);
            seen.user_data = data.cloned();
        }
        self.add_children(&target, value, data);
    }
}

fn holds_user_data(target: &Target) -> bool {
    let path = target.path.to_string();
    USER_DATA.iter().any(|ending| path.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn user_data_gives_its_commonest_paths_and_the_safety_fields() {
        let mut survey = Survey::default();
        for number in 0..100 {
            let key = format!("key{number}");
            let body = json!({"call": {"args": {&key: 1, "x": 1}}, &key: 1});
            survey.add(Place::Reply, &body.to_string());
        }
        survey.add(Place::Reply, r#"{"call":{"args":{"safety_decision":1}}}"#);
        let mutants = survey.mutants();
        let count = |glob| {
            let drops = mutants.iter().filter(|mutant| mutant.edit == Edit::Drop);
            drops.filter(|mutant| mutant.target.matches(glob)).count()
        };
        assert_eq!(count("reply key*"), 100);
        assert_eq!(count("reply call.args.*"), PATHS_IN_USER_DATA + 1);
        assert_eq!(count("reply call.args.x"), 1);
        assert_eq!(count("reply call.args.safety_decision"), 1);
    }
}
