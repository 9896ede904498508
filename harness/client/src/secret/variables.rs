//! Puts variables in the place of secrets, so that a command in a report works as it is pasted.

use std::cmp::Reverse;

use heck::ToShoutySnakeCase;

use super::search::{SHORTEST_SECRET, is_whole_word};

/// How the name of a variable begins if the user has none for a secret.
const OWN_PREFIX: &str = "LOOPPROOF_SECRET_";

/// A part of a word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    Text(String),
    /// The name of the variable that holds a secret.
    Variable(String),
}

/// Each secret as the user spelled it, and its variable. The longest comes first.
#[derive(Default)]
pub struct Variables(Vec<(String, String)>);

impl Variables {
    /// The first variable for a spelling stays.
    pub fn add(&mut self, spelling: &str, variable: String) {
        let is_known = self.0.iter().any(|(known, _)| known == spelling);
        if spelling.len() >= SHORTEST_SECRET && !is_known {
            self.0.push((spelling.to_owned(), variable));
            self.0.sort_by_key(|(spelling, _)| Reverse(spelling.len()));
        }
    }

    /// For a secret that was given as it is, under `name`. Most often a shell took it from a
    /// variable, and then that one serves.
    pub fn variable_for(&self, name: &str, spelling: &str) -> String {
        let variables = std::env::vars_os().filter(|(_, value)| value == spelling);
        let names = variables.filter_map(|(name, _)| name.into_string().ok());
        if let Some(variable) = names.filter(|name| is_plain_name(name)).min() {
            return variable;
        }
        let mut words = name.to_shouty_snake_case();
        words.retain(|letter| letter.is_ascii());
        let mut variable = format!("{OWN_PREFIX}{words}");
        while self.0.iter().any(|(_, taken)| *taken == variable) {
            variable.push_str("_2");
        }
        variable
    }

    pub fn pieces(&self, word: &str) -> Vec<Piece> {
        for (spelling, variable) in &self.0 {
            let mut places = word
                .match_indices(spelling)
                .map(|(start, _)| start..start + spelling.len());
            if let Some(place) = places.find(|place| is_whole_word(word.as_bytes(), place)) {
                let mut pieces = self.pieces(&word[..place.start]);
                pieces.push(Piece::Variable(variable.clone()));
                pieces.extend(self.pieces(&word[place.end..]));
                return pieces;
            }
        }
        Vec::from_iter((!word.is_empty()).then(|| Piece::Text(word.to_owned())))
    }
}

impl Piece {
    pub fn for_shell(&self) -> String {
        match self {
            Self::Text(text) => quoted(text),
            // The user has yet to set this one, so the shell stops and says so.
            Self::Variable(name) if name.starts_with(OWN_PREFIX) => format!("\"${{{name}:?}}\""),
            Self::Variable(name) => format!("\"${name}\""),
        }
    }
}

fn quoted(text: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_./:,=@+".contains(letter);
    if text.chars().all(is_plain) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn is_plain_name(name: &str) -> bool {
    name.starts_with(|letter: char| letter.is_ascii_alphabetic())
        && name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}
