//! What a model says back.

use super::turn::Turn;
use crate::part::ToolCall;

#[derive(Clone, Debug, Default)]
pub struct Reply {
    /// The name that the endpoint gives for the model that answered.
    pub model: Option<String>,
    pub turn: Turn,
    pub ending: Ending,
    /// The finish reason or status, as the wire has it.
    pub reason: String,
    pub usage: Option<Usage>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Ending {
    /// The model ended its turn, with calls or without.
    #[default]
    Normal,
    Truncated,
    Blocked,
    /// A malformed call, or any ending that we do not know.
    Failed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub input: u64,
    /// With thinking, where the endpoint reports that.
    pub output: u64,
    pub total: u64,
}

impl Reply {
    pub fn text(&self) -> String {
        self.turn.text()
    }

    pub fn calls(&self) -> impl DoubleEndedIterator<Item = &ToolCall> {
        self.turn.calls()
    }

    pub fn has_calls(&self) -> bool {
        self.calls().next().is_some()
    }

    /// Whether it holds neither a call nor a word.
    pub fn is_empty(&self) -> bool {
        !self.has_calls() && self.text().trim().is_empty()
    }

    pub fn ended_normally(&self) -> bool {
        self.ending == Ending::Normal
    }
}

impl Usage {
    /// What to count against a budget, even if the figures disagree.
    pub fn spent(&self) -> u64 {
        self.total.max(self.input.saturating_add(self.output))
    }
}
