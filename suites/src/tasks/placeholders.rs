//! The values that stand for `{order}`, `{note}` and the like in a task file.

use serde::{Deserialize, Serialize};

/// Pairs of a placeholder, braces included, and its value.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Placeholders(Vec<(String, String)>);

impl Placeholders {
    pub fn add(&mut self, placeholder: &str, value: String) {
        self.0.push((placeholder.to_owned(), value));
    }

    pub fn fill(&self, text: &str) -> String {
        let mut filled = text.to_owned();
        for (placeholder, value) in &self.0 {
            filled = filled.replace(placeholder, value);
        }
        filled
    }
}
