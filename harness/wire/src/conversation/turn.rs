//! What one side says before the other speaks.

use serde_json::Value;

use crate::part::{Part, Signature, ToolCall};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Turn {
    pub role: Role,
    pub parts: Vec<Part>,
    /// A model's turn as it came, unknown fields included. It is sent back in place of `parts`,
    /// since a gateway may keep a signature in any field.
    pub verbatim: Option<Vec<Value>>,
    /// The id to chain from.
    pub id: Option<String>,
    /// Known only when both sides of a gateway are seen.
    pub issued: Option<Issued>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Role {
    /// The client, which also sends the results.
    User,
    #[default]
    Model,
}

/// The tokens that the upstream put on a turn. A gateway may show the client others, but must
/// send these back.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Issued {
    pub id: Option<String>,
    pub signature: Option<Signature>,
    pub call_ids: Vec<String>,
}

impl Turn {
    pub fn new(role: Role, parts: Vec<Part>) -> Self {
        Self {
            role,
            parts,
            ..Self::default()
        }
    }

    pub fn calls(&self) -> impl DoubleEndedIterator<Item = &ToolCall> {
        self.parts.iter().filter_map(Part::as_call)
    }

    pub fn signatures(&self) -> impl Iterator<Item = &Signature> {
        self.parts.iter().filter_map(Part::as_signature)
    }

    /// All its text, without thoughts.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for part in &self.parts {
            if let Part::Text(piece) = part {
                text.push_str(piece);
            }
        }
        text
    }

    /// The text, if `turns` hold nothing but one text of the user's.
    pub fn lone_prompt(turns: &[Self]) -> Option<&str> {
        let [turn] = turns else {
            return None;
        };
        match (turn.role, turn.parts.as_slice()) {
            (Role::User, [Part::Text(text)]) => Some(text),
            _ => None,
        }
    }

    pub(super) fn has_images(&self) -> bool {
        self.parts.iter().any(|part| !part.images().is_empty())
    }

    pub(super) fn drop_images(&mut self) {
        self.parts.retain(|part| !matches!(part, Part::Image(_)));
        for part in &mut self.parts {
            if let Part::Result(result) = part {
                result.images.clear();
            }
        }
    }
}
