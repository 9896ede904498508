//! Replies given in advance, for what a model cannot be asked to do.

use std::sync::Arc;

use serde::Deserialize;
use tokio::sync::watch;

use crate::conversation::{Ending, Part};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scripted {
    pub parts: Vec<Part>,
    pub ending: Ending,
    pub error: Option<ScriptedError>,
    /// Breaks the connection before a stream's last events.
    pub cut: bool,
    /// Silence before the reply or, in a stream, before its last events.
    pub pause_ms: u64,
    pub signature_bytes: Option<u16>,
    /// Gives the calls in the legacy vocabulary if the model asked for has that one.
    pub in_models_vocabulary: bool,
    /// Holds the reply back, at the same point as `pause_ms`.
    #[serde(skip)]
    pub gate: Option<Arc<Gate>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScriptedError {
    pub status: u16,
    pub message: String,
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
    pub async fn reached(&self) {
        let _ = self.reached.subscribe().wait_for(|reached| *reached).await;
    }

    pub fn open(&self) {
        self.open.send_replace(true);
    }

    pub(crate) async fn pass(&self) {
        self.reached.send_replace(true);
        let _ = self.open.subscribe().wait_for(|open| *open).await;
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Script {
    pub replies: Vec<Scripted>,
    /// Otherwise the model takes over when the replies run out.
    pub repeat_last: bool,
    #[serde(skip)]
    pub given: usize,
}

impl Script {
    pub fn next(&mut self) -> Option<(usize, Scripted)> {
        let position = if self.repeat_last {
            self.given.min(self.replies.len().checked_sub(1)?)
        } else {
            self.given
        };
        let reply = self.replies.get(position)?.clone();
        self.given += 1;
        Some((position, reply))
    }
}
