//! Knows the secrets of a run, and is the one place that removes them from text.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::RwLock;
use serde_json::Value;
use url::Url;

use super::given::{self, Given};
use super::search::{Search, Sighting, merged};
use super::variables::{Piece, Variables};

const MASK: &str = "[redacted]";

#[derive(Clone, Default)]
pub struct Redactor(Arc<RwLock<Known>>);

#[derive(Default)]
struct Known {
    secrets: HashMap<String, Sighting>,
    search: Search,
    variables: Variables,
}

impl Redactor {
    /// Adds a key that no command needs, such as the one that a gateway sends upstream.
    pub fn add(&self, key: &str) {
        self.0.write().hide(&Given::new("", key, Sighting::Key));
    }

    /// Adds a text that is kept out of reports, but that an endpoint may have been told.
    pub fn add_private(&self, text: &str) {
        let given = Given {
            name: String::new(),
            spelling: text.to_owned(),
            secrets: vec![text.to_owned()],
            sighting: Sighting::Private,
        };
        self.0.write().hide(&given);
    }

    /// Adds a secret that was read from `variable`, and is sent under `name`.
    pub fn add_from_variable(&self, name: &str, value: &str, variable: &str) {
        let given = Given::new(name, value, Sighting::Key);
        let mut known = self.0.write();
        known.hide(&given);
        known.variables.add(&given.spelling, variable.to_owned());
    }

    /// Adds what is secret in the value of a header, a flag or a field.
    pub fn add_from_value(&self, name: &str, value: &str) {
        self.add_given(given::under_name(name, value));
    }

    pub fn add_from_json(&self, name: &str, value: &Value) {
        self.add_given(given::in_json(name, value));
    }

    pub fn add_from_url(&self, url: &Url) {
        self.add_given(given::in_url(url));
    }

    /// For a page that the model is told of, so that the endpoint is free to repeat its secrets.
    pub fn add_from_page(&self, url: &Url) {
        let mut all = given::in_url(url);
        for given in &mut all {
            given.sighting = Sighting::Private;
        }
        self.add_given(all);
    }

    fn add_given(&self, all: Vec<Given>) {
        let mut known = self.0.write();
        for given in all {
            known.hide(&given);
            let variable = known.variables.variable_for(&given.name, &given.spelling);
            known.variables.add(&given.spelling, variable);
        }
    }

    /// The surest of what `clean` would mask.
    pub fn sighting_in(&self, bytes: &[u8]) -> Option<Sighting> {
        let found = self.0.read().search.find(bytes);
        found.iter().map(|one| one.sighting).max()
    }

    pub fn clean(&self, text: &str) -> String {
        let found = self.0.read().search.find(text.as_bytes());
        let mut cleaned = String::new();
        let mut copied = 0;
        for place in merged(found.into_iter().flat_map(|one| one.places)) {
            let start = text.floor_char_boundary(place.start).max(copied);
            cleaned.push_str(&text[copied..start]);
            cleaned.push_str(MASK);
            copied = text.ceil_char_boundary(place.end);
        }
        cleaned + &text[copied..]
    }

    /// Cleaned as a whole, since a secret may be spread over several strings. If a mask breaks the
    /// JSON, the result is its text.
    pub fn clean_json(&self, value: Value) -> Value {
        let text = value.to_string();
        let cleaned = self.clean(&text);
        if cleaned == text {
            return value;
        }
        serde_json::from_str(&cleaned).unwrap_or(Value::String(cleaned))
    }

    /// `word` with a variable in the place of each secret that the user gave.
    pub fn pieces(&self, word: &str) -> Vec<Piece> {
        let mut pieces = self.0.read().variables.pieces(word);
        for piece in &mut pieces {
            if let Piece::Text(text) = piece {
                *text = self.clean(text);
            }
        }
        pieces
    }

    /// `words` as a line for a shell. Each is cleaned before it is quoted.
    pub fn command<S: AsRef<str>>(&self, words: impl IntoIterator<Item = S>) -> String {
        let mut quoted = Vec::new();
        for word in words {
            let pieces = self.pieces(word.as_ref());
            let word: String = pieces.iter().map(Piece::for_shell).collect();
            quoted.push(if word.is_empty() { "''".into() } else { word });
        }
        quoted.join(" ")
    }
}

impl Known {
    fn hide(&mut self, given: &Given) {
        for secret in &given.secrets {
            if self.secrets.get(secret) < Some(&given.sighting) {
                self.secrets.insert(secret.clone(), given.sighting);
                self.search.add(secret, given.sighting);
            }
        }
    }
}

impl std::fmt::Debug for Redactor {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("Redactor").finish_non_exhaustive()
    }
}
