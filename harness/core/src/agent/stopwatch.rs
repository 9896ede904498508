//! The time that a task has taken, without the waits for a rate limit.

use std::sync::Arc;
use std::time::Duration;

use loopproof_client::Pacer;
use tokio::time::Instant;

/// While the watch stands still, it is looked at no more often than this.
const LEAST_SLEEP: Duration = Duration::from_millis(10);

#[derive(Clone)]
pub struct Stopwatch {
    started: Instant,
    pacer: Option<Arc<Pacer>>,
    held_before: Duration,
}

impl Stopwatch {
    pub fn start(pacer: Option<Arc<Pacer>>) -> Self {
        Self {
            started: Instant::now(),
            held_before: time_held(pacer.as_deref()),
            pacer,
        }
    }

    pub fn elapsed(&self) -> Duration {
        let held = time_held(self.pacer.as_deref()).saturating_sub(self.held_before);
        self.started.elapsed().saturating_sub(held)
    }

    pub async fn reaches(&self, time: Duration) {
        while let Some(left) = time.checked_sub(self.elapsed()) {
            tokio::time::sleep(left.max(LEAST_SLEEP)).await;
        }
    }
}

fn time_held(pacer: Option<&Pacer>) -> Duration {
    pacer.map_or(Duration::ZERO, Pacer::time_held)
}
