//! What a run may spend on an endpoint, and what it has spent.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use loopproof_reports::Retry;
use parking_lot::Mutex;

use crate::failure::Failure;

const MOST_RETRIES: u32 = 3;
const LONGEST_WAIT: Duration = Duration::from_secs(65);
const WAIT_BUDGET: Duration = Duration::from_secs(300);

/// Tokens, shared by all the doors of an endpoint.
#[derive(Debug)]
pub struct Purse {
    most: u64,
    spent: AtomicU64,
}

impl Purse {
    pub fn new(most: Option<u64>) -> Arc<Self> {
        Arc::new(Self {
            most: most.unwrap_or(u64::MAX),
            spent: AtomicU64::new(0),
        })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Spent {
    pub requests: u64,
    pub tokens: u64,
    pub latencies: Vec<Duration>,
    pub retries: Vec<Retry>,
    waited: Duration,
    timeouts_in_a_row: u32,
    /// Set when the endpoint has stopped answering, so that it costs one deadline and not one for each check.
    given_up: Option<String>,
}

/// The account of one door.
#[derive(Debug)]
pub struct Meter {
    most_requests: u64,
    purse: Arc<Purse>,
    spent: Mutex<Spent>,
}

impl Meter {
    pub fn new(most_requests: Option<u64>, purse: Arc<Purse>) -> Self {
        Self {
            most_requests: most_requests.unwrap_or(u64::MAX),
            purse,
            spent: Mutex::default(),
        }
    }

    pub fn spent(&self) -> Spent {
        self.spent.lock().clone()
    }

    pub(crate) fn admit(&self) -> Result<(), Failure> {
        let mut spent = self.spent.lock();
        let why = if let Some(why) = &spent.given_up {
            why.clone()
        } else if spent.requests >= self.most_requests {
            format!(
                "the budget of {} requests is used up; raise --max-requests",
                self.most_requests
            )
        } else if self.purse.spent.load(Ordering::Relaxed) >= self.purse.most {
            format!(
                "the budget of {} tokens is used up; raise --max-tokens",
                self.purse.most
            )
        } else {
            spent.requests += 1;
            return Ok(());
        };
        Err(Failure::Withheld(why))
    }

    pub(crate) fn answered(&self, latency: Duration, tokens: u64) {
        // No reply holds more, and so the sums cannot overflow.
        let tokens = tokens.min(u32::MAX.into());
        self.purse.spent.fetch_add(tokens, Ordering::Relaxed);
        let mut spent = self.spent.lock();
        spent.tokens += tokens;
        spent.latencies.push(latency);
        spent.timeouts_in_a_row = 0;
    }

    pub(crate) fn timed_out(&self, deadline: Duration) {
        let mut spent = self.spent.lock();
        spent.timeouts_in_a_row += 1;
        // One may be a model that thinks for long.
        if spent.timeouts_in_a_row > 1 {
            spent.given_up = Some(format!(
                "the endpoint stopped answering ({} s deadline)",
                deadline.as_secs_f32()
            ));
        }
    }

    /// How long to wait before trying again, if that is worth it and within the budget.
    pub(crate) fn retry_wait(&self, failure: &Failure, retries: u32) -> Option<Duration> {
        let backoff = Duration::from_millis(300 << (2 * retries.min(MOST_RETRIES)));
        let wait = match failure {
            _ if retries >= MOST_RETRIES => return None,
            Failure::Refused(refusal)
                if refusal.is_transient() && matches!(refusal.real_status(), 429 | 503) =>
            {
                refusal.retry_after.unwrap_or(backoff)
            }
            Failure::Refused(refusal)
                if (refusal.is_transient() || refusal.real_status() == 500) && retries == 0 =>
            {
                backoff
            }
            Failure::Broken(_) if retries == 0 => Duration::ZERO,
            _ => return None,
        };
        let mut spent = self.spent.lock();
        if wait > LONGEST_WAIT || spent.waited + wait > WAIT_BUDGET {
            spent.given_up = Some(format!(
                "the endpoint asks for more waiting than a run allows ({} s more): {failure}",
                wait.as_secs()
            ));
            return None;
        }
        spent.waited += wait;
        spent.retries.push(Retry {
            cause: failure.to_string(),
            waited_ms: wait.as_millis() as u64,
        });
        Some(wait)
    }
}
