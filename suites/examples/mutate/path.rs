//! Places in a JSON value. One path stands for all the items of a list.

use std::fmt;

use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Key(String),
    /// Written `[*]`.
    Items,
    /// Into the JSON that a string holds. Written `{}`.
    Inside,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path(pub Vec<Step>);

impl Path {
    pub fn join(&self, step: Step) -> Self {
        let mut steps = self.0.clone();
        steps.push(step);
        Self(steps)
    }
}

impl fmt::Display for Path {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Key(key) if position == 0 => write!(out, "{}", key.escape_debug())?,
                Step::Key(key) => write!(out, ".{}", key.escape_debug())?,
                Step::Items => out.write_str("[*]")?,
                Step::Inside => out.write_str("{}")?,
            }
        }
        Ok(())
    }
}

/// The object or list that `text` spells, if it spells one.
pub fn json_inside(text: &str) -> Option<Value> {
    if !text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    serde_json::from_str(text).ok()
}
