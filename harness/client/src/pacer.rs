//! Holds back all the requests of one key. A rate limit belongs to the key, and not to the dialect
//! that happened to meet it.

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

#[derive(Debug, Default)]
pub struct Pacer {
    held_until: Mutex<Option<Instant>>,
}

impl Pacer {
    pub async fn wait(&self) {
        // Another request may extend the hold while this one sleeps.
        while let Some(end) = self.end_of_hold() {
            sleep_until(end).await;
        }
    }

    pub fn hold_until(&self, end: Instant) {
        let mut held_until = self.held_until.lock();
        *held_until = (*held_until).max(Some(end));
    }

    fn end_of_hold(&self) -> Option<Instant> {
        let held_until = *self.held_until.lock();
        held_until.filter(|end| *end > Instant::now())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_shorter_hold_does_not_cut_a_longer_one() {
        let pacer = Pacer::default();
        assert_eq!(pacer.end_of_hold(), None);
        let later = Instant::now() + Duration::from_secs(3600);
        pacer.hold_until(later);
        pacer.hold_until(Instant::now());
        assert_eq!(pacer.end_of_hold(), Some(later));
    }
}
