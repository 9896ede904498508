//! What a run may spend on an endpoint, and what it has spent.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use crate::failure::{Failure, Withheld};

const MOST_RETRIES: u32 = 3;
const RETRIES_OF_A_REFUSAL: u32 = 2;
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
    /// Those of them that were refused over the rate.
    pub rate_limited: u64,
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

impl Spent {
    /// The requests that count against the budget.
    pub fn budgeted(&self) -> u64 {
        self.requests - self.rate_limited
    }
}

impl State {
    fn has_room(&self, most: Option<u64>) -> Result<(), Withheld> {
        if let Some(why) = &self.given_up {
            return Err(why.clone());
        }
        match most {
            Some(most) if self.spent.budgeted() >= most => Err(Withheld::Requests(most)),
            _ => Ok(()),
        }
    }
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

    pub fn has_room(&self) -> Result<(), Withheld> {
        self.state.lock().has_room(self.most)
    }

    /// Counts one more request, if it may be sent.
    pub fn admit(&self) -> Result<(), Withheld> {
        let mut state = self.state.lock();
        state.has_room(self.most)?;
        state.spent.requests += 1;
        Ok(())
    }

    pub fn note_answer(&self, latency: Duration, tokens: u32) {
        let mut state = self.state.lock();
        state.spent.tokens += u64::from(tokens);
        state.spent.latencies.push(latency);
        state.timeouts_in_a_row = 0;
    }

    /// `wait` is `None` if the request is not sent again.
    pub fn note_rate_limit(&self, failure: &Failure, wait: Option<Duration>) {
        let spent = &mut self.state.lock().spent;
        spent.rate_limited += 1;
        let cause = failure.to_string();
        spent
            .retries
            .extend(wait.map(|waited| Retry { cause, waited }));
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
            state.given_up = Some(Withheld::Waiting(cause));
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

/// An overload, or a refusal that is known to pass, gets several retries. Other server errors and
/// a broken connection get one. Rate limits are the pacer's.
fn wait_before_retry(failure: &Failure, retries: u32) -> Option<Duration> {
    if retries >= MOST_RETRIES {
        return None;
    }
    let backoff = FIRST_BACKOFF * BACKOFF_FACTOR.pow(retries);
    let is_first = retries == 0;
    match failure {
        Failure::Refused(error) if error.is_transient() && error.real_status() == 503 => {
            Some(error.retry_after.unwrap_or(backoff))
        }
        Failure::Refused(error)
            if is_first && (error.is_transient() || error.real_status() == 500) =>
        {
            Some(backoff)
        }
        Failure::Refused(error) if error.may_pass() && retries < RETRIES_OF_A_REFUSAL => {
            Some(backoff)
        }
        Failure::Broken(_) if is_first => Some(Duration::ZERO),
        _ => None,
    }
}
