//! The line in which requests wait until the schedule lets them go.

use std::collections::BTreeSet;
use std::pin::pin;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use super::schedule::{Pace, Retrying, Schedule};

#[derive(Debug)]
pub struct Pacer {
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Debug)]
struct State {
    schedule: Schedule,
    tickets_given: u64,
    /// The lowest goes first.
    line: BTreeSet<u64>,
    /// All the holds that requests have waited out, up to `counted_until`.
    time_held: Duration,
    counted_until: Instant,
}

/// A hold that a request is waiting out.
#[derive(Clone, Copy, Debug)]
pub struct Waiting {
    pub until: Instant,
    pub per_minute: Option<usize>,
}

/// One request's place in the line. It keeps the place when it is refused, and so goes first.
pub struct Ticket<'a> {
    pacer: &'a Pacer,
    number: u64,
}

/// One attempt at a request, from when it may be sent until this is dropped.
pub struct Turn<'a> {
    ticket: &'a Ticket<'a>,
    sent_at: Instant,
}

impl Pacer {
    pub fn new(pace: Pace) -> Self {
        let state = State {
            schedule: Schedule::new(pace),
            tickets_given: 0,
            line: BTreeSet::new(),
            time_held: Duration::ZERO,
            counted_until: Instant::now(),
        };
        Self {
            state: Mutex::new(state),
            changed: Notify::new(),
        }
    }

    pub(crate) fn ticket(&self) -> Ticket<'_> {
        let mut state = self.state.lock();
        state.tickets_given += 1;
        Ticket {
            pacer: self,
            number: state.tickets_given,
        }
    }

    pub fn waiting(&self) -> Option<Waiting> {
        let state = self.state.lock();
        let now = Instant::now();
        state.line.first()?;
        Some(Waiting {
            until: state.schedule.held_until(now)?,
            per_minute: state.schedule.per_minute(now),
        })
    }

    /// How long requests have been held back so far. Holds side by side count once.
    pub fn time_held(&self) -> Duration {
        let state = self.state.lock();
        let still_to_come = state
            .counted_until
            .saturating_duration_since(Instant::now());
        state.time_held.saturating_sub(still_to_come)
    }
}

impl State {
    fn count_hold(&mut self, now: Instant, end: Instant) {
        self.time_held += end.saturating_duration_since(self.counted_until.max(now));
        self.counted_until = self.counted_until.max(end);
    }
}

impl Ticket<'_> {
    pub async fn turn(&self) -> Turn<'_> {
        loop {
            // Listening starts before the look, so that no change between the two is missed.
            let mut changed = pin!(self.pacer.changed.notified());
            changed.as_mut().enable();
            match self.try_to_go() {
                Ok(turn) => return turn,
                Err(Some(end)) => drop(timeout_at(end, changed).await),
                Err(None) => changed.await,
            }
        }
    }

    /// If it may not go, gives the end of the hold, if that is the reason.
    fn try_to_go(&self) -> Result<Turn<'_>, Option<Instant>> {
        let mut state = self.pacer.state.lock();
        let now = Instant::now();
        state.line.insert(self.number);
        if let Some(end) = state.schedule.held_until(now) {
            state.count_hold(now, end);
            return Err(Some(end));
        }
        if state.line.first() != Some(&self.number) || !state.schedule.has_room() {
            return Err(None);
        }
        state.line.remove(&self.number);
        state.schedule.send(now);
        self.pacer.changed.notify_waiters();
        Ok(Turn {
            ticket: self,
            sent_at: now,
        })
    }
}

impl Turn<'_> {
    pub fn taken(self) {
        let mut state = self.ticket.pacer.state.lock();
        state.schedule.note_taken(self.sent_at, Instant::now());
    }

    /// `stated` is the delay that the endpoint asked for.
    pub fn refused(self, stated: Option<Duration>) -> Retrying {
        let mut state = self.ticket.pacer.state.lock();
        state.line.insert(self.ticket.number);
        state
            .schedule
            .note_refused(self.sent_at, stated, Instant::now())
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let pacer = self.ticket.pacer;
        pacer.state.lock().schedule.end();
        pacer.changed.notify_waiters();
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.pacer.state.lock().line.remove(&self.number);
        self.pacer.changed.notify_waiters();
    }
}
