//! What a run may spend on an endpoint, and what it has spent.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use crate::failure::{Failure, Withheld};

const MOST_RETRIES: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_millis(300);
const BACKOFF_FACTOR: u32 = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(65);
const ALL_WAITS: Duration = Duration::from_secs(300);
/// One timeout may be a model that thinks for long.
const TIMEOUTS_TO_GIVE_UP: u32 = 2;

/// Shared by all the dialects of an endpoint.
#[derive(Debug)]
pub struct TokenBudget {
    most: Option<u64>,
    spent: AtomicU64,
}

/// The requests of one dialect, and the waits between them.
#[derive(Debug)]
pub struct RequestBudget {
    most: Option<u64>,
    state: Mutex<State>,
}

#[derive(Clone, Debug, Default)]
pub struct Spent {
    pub requests: u64,
    pub tokens: u64,
    pub latencies: Vec<Duration>,
    pub retries: Vec<Retry>,
}

#[derive(Clone, Debug)]
pub struct Retry {
    pub cause: String,
    pub waited: Duration,
}

#[derive(Debug, Default)]
struct State {
    spent: Spent,
    waited: Duration,
    timeouts_in_a_row: u32,
    /// So that an endpoint that stops answering costs one deadline, and not one for each check.
    given_up: Option<Withheld>,
}

impl TokenBudget {
    pub fn new(most: Option<u64>) -> Self {
        Self {
            most,
            spent: AtomicU64::new(0),
        }
    }

    pub fn admit(&self) -> Result<(), Withheld> {
        match self.most {
            Some(most) if self.spent.load(Ordering::Relaxed) >= most => Err(Withheld::Tokens(most)),
            _ => Ok(()),
        }
    }

    pub fn spend(&self, tokens: u32) {
        self.spent.fetch_add(tokens.into(), Ordering::Relaxed);
    }
}

impl RequestBudget {
    pub fn new(most: Option<u64>) -> Self {
        Self {
            most,
            state: Mutex::default(),
        }
    }

    pub fn spent(&self) -> Spent {
        self.state.lock().spent.clone()
    }

    /// Counts one more request, if it may be sent.
    pub fn admit(&self) -> Result<(), Withheld> {
        let mut state = self.state.lock();
        if let Some(why) = &state.given_up {
            return Err(why.clone());
        }
        if let Some(most) = self.most
            && state.spent.requests >= most
        {
            return Err(Withheld::Requests(most));
        }
        state.spent.requests += 1;
        Ok(())
    }

    pub fn note_answer(&self, latency: Duration, tokens: u32) {
        let mut state = self.state.lock();
        state.spent.tokens += u64::from(tokens);
        state.spent.latencies.push(latency);
        state.timeouts_in_a_row = 0;
    }

    pub fn note_timeout(&self, deadline: Duration) {
        let mut state = self.state.lock();
        state.timeouts_in_a_row += 1;
        if state.timeouts_in_a_row >= TIMEOUTS_TO_GIVE_UP {
            state.given_up = Some(Withheld::Silence(deadline));
        }
    }

    /// How long to wait before trying again, if that is worth it and within the budget.
    pub fn allow_retry(&self, failure: &Failure, retries: u32) -> Option<Duration> {
        let wait = wait_before_retry(failure, retries)?;
        let cause = failure.to_string();
        let mut state = self.state.lock();
        if wait > LONGEST_WAIT || state.waited + wait > ALL_WAITS {
            state.given_up = Some(Withheld::Waiting { wait, cause });
            return None;
        }
        state.waited += wait;
        state.spent.retries.push(Retry {
            cause,
            waited: wait,
        });
        Some(wait)
    }
}

/// A rate limit or an overload gets several retries. Other server errors and a broken connection
/// get one.
fn wait_before_retry(failure: &Failure, retries: u32) -> Option<Duration> {
    if retries >= MOST_RETRIES {
        return None;
    }
    let backoff = FIRST_BACKOFF * BACKOFF_FACTOR.pow(retries);
    let is_first = retries == 0;
    match failure {
        Failure::Refused(error)
            if error.is_transient() && matches!(error.real_status(), 429 | 503) =>
        {
            Some(error.retry_after.unwrap_or(backoff))
        }
        Failure::Refused(error)
            if is_first && (error.is_transient() || error.real_status() == 500) =>
        {
            Some(backoff)
        }
        Failure::Broken(_) if is_first => Some(Duration::ZERO),
        _ => None,
    }
}
