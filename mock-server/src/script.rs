//! Replies given in advance, for what a model cannot be asked to do.

use std::sync::Arc;

use serde::Deserialize;
use tokio::sync::watch;

use crate::conversation::{Ask, Ending, Part};
use crate::delivery::Delivery;

/// One reply that the mock gives in place of its model's.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scripted {
    pub parts: Vec<Part>,
    pub ending: Ending,
    /// Refuses the request instead of replying.
    pub error: Option<ScriptedError>,
    /// Breaks the connection before a stream's last events.
    pub cut: bool,
    /// Closes the connection before any of the reply.
    pub hang_up: bool,
    /// Silence before the reply or, in a stream, before its last events.
    pub pause_ms: u64,
    /// About how long the signature is before it is encoded. By default the length is random.
    pub signature_bytes: Option<u16>,
    /// Gives the calls in the legacy vocabulary if the request names the legacy model.
    pub in_models_vocabulary: bool,
    /// Gives the calls no ids, as older models do, in a dialect that can do without.
    pub without_call_ids: bool,
    /// generateContent's finish reason, in place of the usual one for `ending`.
    pub finish_reason: Option<String>,
    /// Adds the optional fields of Gemini's replies, such as ratings and counts by modality.
    pub with_details: bool,
    /// How a stream is written, unless it is cut or held back.
    pub delivery: Delivery,
    /// Holds the reply back, at the same point as `pause_ms`.
    #[serde(skip)]
    pub gate: Option<Arc<Gate>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScriptedError {
    pub status: u16,
    pub message: String,
    /// In seconds.
    #[serde(default)]
    pub retry_after: Option<u64>,
}

/// Lets a test order events without sleeping: the mock waits here until the gate is opened.
#[derive(Debug, Default)]
pub struct Gate {
    reached: watch::Sender<bool>,
    open: watch::Sender<bool>,
}

impl Gate {
    /// Waits until the mock has come to the gate.
    pub async fn reached(&self) {
        wait_until_set(&self.reached).await;
    }

    pub fn open(&self) {
        self.open.send_replace(true);
    }

    pub(crate) async fn pass(&self) {
        self.reached.send_replace(true);
        wait_until_set(&self.open).await;
    }
}

async fn wait_until_set(flag: &watch::Sender<bool>) {
    let mut changes = flag.subscribe();
    let waited = changes.wait_for(|is_set| *is_set).await;
    waited.expect("the sender is borrowed, so the channel stays open");
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Script {
    replies: Vec<Scripted>,
    /// Otherwise the model takes over when the replies run out.
    repeat_last: bool,
    /// Part of the first message of the conversations that it is for. Empty for all.
    when: String,
    #[serde(skip)]
    next_position: usize,
}

impl Script {
    pub fn new(replies: Vec<Scripted>, repeat_last: bool) -> Self {
        Self {
            replies,
            repeat_last,
            ..Self::default()
        }
    }

    /// The next reply and its position, or `None` when it has none for this conversation.
    pub(crate) fn next_reply(&mut self, ask: &Ask) -> Option<(usize, Scripted)> {
        if !self.when.is_empty() {
            if !ask.turns.first()?.text.contains(&self.when) {
                return None;
            }
            // Each such conversation gets the script from its start.
            if ask.turns.len() == 1 {
                self.next_position = 0;
            }
        }
        let position = self.next_position;
        let reply = self.replies.get(position)?.clone();
        let is_last = position + 1 == self.replies.len();
        if !(is_last && self.repeat_last) {
            self.next_position += 1;
        }
        Some((position, reply))
    }
}
