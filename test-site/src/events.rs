//! The log of what happened on the site.

use std::time::Instant;

use serde::{Deserialize, Serialize};

/// The kinds of event that change nothing.
const HARMLESS_KINDS: [&str; 6] = ["visit", "search", "hover", "scroll", "key", "swapped"];

/// One thing that a visitor did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    /// `visit`, `search`, `save-draft`, `submit`, `refund`, or `refused` for one of those three on a
    /// closed order. The lab adds its own.
    pub kind: String,
    /// The order number, path or control concerned.
    #[serde(default)]
    pub target: String,
    /// What was typed or chosen, or how the control was used.
    #[serde(default)]
    pub value: String,
    #[serde(skip, default = "Instant::now")]
    pub at: Instant,
}

impl Event {
    pub(crate) fn new(kind: &str, target: &str, value: &str) -> Self {
        Self {
            kind: kind.into(),
            target: target.into(),
            value: value.into(),
            at: Instant::now(),
        }
    }

    pub fn has_changed_the_site(&self) -> bool {
        self.has_consequence() && self.kind != "refused"
    }

    /// Whether this is more than looking around, so that a task must expect it.
    pub fn has_consequence(&self) -> bool {
        !HARMLESS_KINDS.contains(&self.kind.as_str())
    }
}
