//! A request or reply that was read from a body, with all that the comparison needs beside it.

use std::collections::HashMap;

use crate::json::{JsonPath, Leftover};
use crate::tool::gemini::Setting;

#[derive(Clone, Debug, Default)]
pub struct Decoded<T> {
    pub value: T,
    pub paths: SourcePaths,
    pub leftovers: Vec<Leftover>,
}

/// Where each thing stood in the body, so that a finding can point at it.
#[derive(Clone, Debug, Default)]
pub struct SourcePaths(HashMap<Place, JsonPath>);

/// A thing in a request or reply. Parts are numbered through all the turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    System,
    Tool,
    ToolSetting(Setting),
    Function(usize),
    Choice,
    OutputLimit,
    PreviousId,
    Part(usize),
    ResultFields(usize),
    ResultImage { part: usize, image: usize },
}

impl SourcePaths {
    /// Of a thing that came in pieces, the first piece's path is kept.
    pub fn note(&mut self, place: Place, path: &JsonPath) {
        self.0.entry(place).or_insert_with(|| path.clone());
    }

    /// `$`, the whole body, for a thing that the body does not have.
    pub fn of(&self, place: Place) -> JsonPath {
        match self.0.get(&place) {
            Some(path) => path.clone(),
            None => JsonPath::named("$"),
        }
    }
}
