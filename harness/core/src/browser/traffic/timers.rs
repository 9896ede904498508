//! The timers of the page and its workers, which tell when something may yet be sent.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

/// What an action starts with a timer is waited for this long before the next action.
const LONGEST_AFTERMATH: Duration = Duration::from_secs(5);
/// A new page is left alone for at most this long, to see what its timers send.
const LONGEST_WATCH: Duration = Duration::from_millis(3200);
/// The time for a timer's request to reach us.
const MARGIN: Duration = Duration::from_millis(80);
/// A request this soon after a timer may be that timer's.
const SOON_AFTER: Duration = Duration::from_millis(500);
const MOST_TIMERS: usize = 1000;

/// The script context that set a timer, and its number there.
pub type TimerId = (String, u64);

pub struct Timers {
    /// Those that an action set, with when each is due.
    of_actions: HashMap<TimerId, Due>,
    action_began: Instant,
    page_began: Instant,
    watch_until: Instant,
}

struct Due {
    at: Instant,
    is_of_latest_action: bool,
}

impl Timers {
    pub fn new(now: Instant) -> Self {
        Self {
            of_actions: HashMap::new(),
            action_began: now,
            page_began: now,
            watch_until: now,
        }
    }

    pub fn begin_page(&mut self, now: Instant) {
        self.page_began = now;
        self.watch_until = now;
    }

    pub fn begin_action(&mut self, now: Instant) {
        self.action_began = now;
        self.of_actions.retain(|_, due| due.at + SOON_AFTER > now);
        for due in self.of_actions.values_mut() {
            due.is_of_latest_action = false;
        }
    }

    /// For a timer of an untouched page. One that repeats is watched twice, if there is time.
    pub fn add_own(&mut self, delay: Duration, repeats: bool, now: Instant) {
        let last_moment = self.page_began + LONGEST_WATCH;
        let rounds: &[u32] = if repeats { &[2, 1] } else { &[1] };
        let mut ends = rounds.iter().map(|rounds| now + delay * *rounds + MARGIN);
        if let Some(end) = ends.find(|end| *end <= last_moment) {
            self.watch_until = self.watch_until.max(end);
        }
    }

    /// `parent` is the timer whose callback set it. Without one, it is the action's if one is open.
    pub fn add(&mut self, id: TimerId, parent: Option<TimerId>, at: Instant, is_acting: bool) {
        let is_of_latest_action = match parent {
            Some(parent) => self
                .of_actions
                .get(&parent)
                .map(|it| it.is_of_latest_action),
            None => is_acting.then_some(true),
        };
        if let Some(is_of_latest_action) = is_of_latest_action
            && self.of_actions.len() < MOST_TIMERS
        {
            let due = Due {
                at,
                is_of_latest_action,
            };
            self.of_actions.insert(id, due);
        }
    }

    pub fn remove(&mut self, id: &TimerId) {
        self.of_actions.remove(id);
    }

    /// Those of a document that is gone will never fire.
    pub fn forget(&mut self, is_gone: impl Fn(&str) -> bool) {
        self.of_actions.retain(|(context, _), _| !is_gone(context));
    }

    /// When the page has shown its habits.
    pub fn end_of_watch(&self) -> Instant {
        self.watch_until
    }

    /// When the timers of the latest action that are waited for have fired.
    pub fn end_of_aftermath(&self) -> Option<Instant> {
        let of_latest = self.of_actions.values().filter(|it| it.is_of_latest_action);
        let ends = of_latest.map(|due| due.at + MARGIN);
        let last_moment = self.action_began + LONGEST_AFTERMATH + SOON_AFTER;
        ends.filter(|end| *end <= last_moment).max()
    }

    /// Whether a timer of the latest action, or else of an earlier one, has just fired.
    pub fn has_just_fired(&self, of_latest_action: bool, now: Instant) -> bool {
        self.of_actions.values().any(|due| {
            let is_now = due.at <= now + MARGIN && now <= due.at + SOON_AFTER;
            is_now && due.is_of_latest_action == of_latest_action
        })
    }
}
