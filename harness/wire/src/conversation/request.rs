//! What is said to a model.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::reply::Reply;
use super::turn::{Role, Turn};
use crate::part::{Image, Part, ToolResult};
use crate::tool::ComputerTool;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conversation {
    pub system: Option<String>,
    pub tool: Option<ComputerTool>,
    pub functions: Vec<Function>,
    pub options: Options,
    pub turns: Vec<Turn>,
}

/// A conversation as one request carries it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub model: Option<String>,
    /// The stored turn that it continues. The conversation then holds only the turns after that.
    pub previous_id: Option<String>,
    pub conversation: Conversation,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub name: String,
    pub description: String,
    /// A JSON Schema.
    pub parameters: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// With `None` the model chooses whether to call.
    pub choice: Option<Choice>,
    pub max_output_tokens: Option<u64>,
    /// Written last, over whatever stands in their place. They are decoded as any other field is.
    pub own_fields: Vec<OwnField>,
}

/// An optional field in one dialect's own words.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnField {
    /// Keys with dots between them. `*` is each item of a list, `*[key]` each that has that key,
    /// `*[key=text]` each in which it has that value, and `+` a new item at the end.
    pub at: String,
    pub value: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Choice {
    #[strum(to_string = "any")]
    Forced,
    #[strum(to_string = "none")]
    Forbidden,
}

impl Conversation {
    pub fn new(text: impl Into<String>, image: Option<Image>) -> Self {
        let mut conversation = Self::default();
        conversation.say(text, image);
        conversation
    }

    pub fn with_tool(self, tool: impl Into<ComputerTool>) -> Self {
        Self {
            tool: Some(tool.into()),
            ..self
        }
    }

    /// Adds a user's turn.
    pub fn say(&mut self, text: impl Into<String>, image: Option<Image>) {
        let mut parts = vec![Part::Text(text.into())];
        if let Some(image) = image {
            parts.push(Part::Image(image));
        }
        self.turns.push(Turn::new(Role::User, parts));
    }

    /// Adds the model's turn.
    pub fn hear(&mut self, reply: &Reply) {
        self.turns.push(reply.turn.clone());
    }

    /// Adds the results of the model's last calls.
    pub fn answer(&mut self, results: Vec<ToolResult>) {
        let parts = results.into_iter().map(Part::Result).collect();
        self.turns.push(Turn::new(Role::User, parts));
    }

    /// The parts of all turns, in order.
    pub fn parts(&self) -> impl DoubleEndedIterator<Item = &Part> {
        self.turns.iter().flat_map(|turn| &turn.parts)
    }

    pub fn ends_with_results(&self) -> bool {
        matches!(self.parts().next_back(), Some(Part::Result(_)))
    }

    /// Drops the screenshots of all but the latest `kept` turns that have any.
    pub fn prune_screenshots(&mut self, kept: usize) {
        let latest_first = self.turns.iter_mut().rev();
        for turn in latest_first.filter(|turn| turn.has_images()).skip(kept) {
            turn.drop_images();
        }
    }

    /// The turn to chain from, if chaining is wanted and possible, and the turns left to send.
    pub fn split_for_chaining(&self, chained: bool) -> (Option<&Turn>, &[Turn]) {
        let latest = self.turns.iter().rposition(|turn| turn.role == Role::Model);
        match latest {
            Some(index) if chained && self.turns[index].id.is_some() => {
                (Some(&self.turns[index]), &self.turns[index + 1..])
            }
            _ => (None, &self.turns),
        }
    }
}
