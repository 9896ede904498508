//! Pauses, holds or cuts a scripted reply.

use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{self, StreamExt};

use crate::delivery::Delivery;
use crate::dialects;
use crate::http::{Body, Frame, Frames, Outgoing};
use crate::route::Dialect;
use crate::script::{Gate, Scripted};

/// How one scripted reply is delivered.
pub struct Pacing {
    dialect: Dialect,
    pause: Duration,
    gate: Option<Arc<Gate>>,
    cut: bool,
    hang_up: bool,
    delivery: Delivery,
}

impl Pacing {
    pub fn new(scripted: &Scripted, dialect: Dialect) -> Self {
        Self {
            dialect,
            pause: Duration::from_millis(scripted.pause_ms),
            gate: scripted.gate.clone(),
            cut: scripted.cut,
            hang_up: scripted.hang_up,
            delivery: scripted.delivery.clone(),
        }
    }

    /// A plain reply waits as a whole. A stream waits, or is cut, before the event that ends it.
    pub async fn apply(self, mut reply: Outgoing) -> Outgoing {
        if self.hang_up {
            return Outgoing::new(reply.status, Body::HangUp);
        }
        let is_held_back = self.cut || self.gate.is_some() || !self.pause.is_zero();
        if !is_held_back {
            return self.delivery.apply(reply).await;
        }
        if let Body::Events(frames) = reply.body {
            let frames = frames.collect().await;
            reply.body = Body::Events(self.delay_ending(frames));
        } else {
            self.wait().await;
        }
        reply
    }

    fn delay_ending(self, mut frames: Vec<Frame>) -> Frames {
        let ending_starts = frames
            .iter()
            .position(|frame| dialects::ends_stream(self.dialect, frame))
            .unwrap_or(frames.len());
        let mut ending = frames.split_off(ending_starts);
        if self.cut {
            ending = vec![Frame::Cut];
        }
        let delayed = stream::once(async move {
            self.wait().await;
            stream::iter(ending)
        });
        stream::iter(frames).chain(delayed.flatten()).boxed()
    }

    async fn wait(&self) {
        if !self.pause.is_zero() {
            tokio::time::sleep(self.pause).await;
        }
        if let Some(gate) = &self.gate {
            gate.pass().await;
        }
    }
}
