//! When the next request may go, from what the endpoint has accepted and refused so far.
//! It is given the time, and never reads a clock.

use std::collections::VecDeque;
use std::num::NonZeroU32;
use std::time::Duration;

use tokio::time::Instant;

/// Enough for the first request of every dialect. Each answer allows one more.
const FIRST_IN_FLIGHT: usize = 4;
/// In sixtieths of a minute: how long to wait after each refusal in a row that states no delay.
/// The short waits are for a pool that is busy for a moment, and the long ones outlast a minute.
const WAITS: [u32; 4] = [1, 4, 61, 61];
const LONGEST_WAIT_IN_MINUTES: u32 = 5;
/// A learnt limit is dropped after this long, in case it was only a busy spell.
const MINUTES_OF_A_LEARNT_LIMIT: u32 = 8;

#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// The limit that the user stated.
    pub per_minute: Option<NonZeroU32>,
    /// Tests make it shorter.
    pub minute: Duration,
}

/// What becomes of a request that was refused over the rate.
#[derive(Debug, PartialEq)]
pub enum Retrying {
    After(Duration),
    /// No wait has helped this request, but others got through before it.
    NotThisRequest,
    /// The endpoint takes nothing, or asks for more waiting than a run allows.
    Never,
}

#[derive(Debug)]
pub struct Schedule {
    pace: Pace,
    /// When each request of the last minute was sent. Refused ones count, as they do on some relays.
    sent: VecDeque<Instant>,
    in_flight: usize,
    most_in_flight: usize,
    held_until: Option<Instant>,
    streak: Option<Streak>,
    /// Whether any request has been taken since the start, or since one was given up.
    has_worked: bool,
    /// How many requests the minute before the previous streak held.
    suspected_limit: Option<usize>,
    /// A limit that two streaks agreed on, and when it is dropped.
    learnt_limit: Option<(usize, Instant)>,
}

/// Refusals with no success between them.
#[derive(Debug)]
struct Streak {
    /// Requests that were in flight together count as one.
    refusals: usize,
    latest_at: Instant,
    /// The requests in the minute before its first one.
    sent_before: usize,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            per_minute: None,
            minute: Duration::from_secs(60),
        }
    }
}

impl Schedule {
    pub fn new(pace: Pace) -> Self {
        Self {
            pace,
            sent: VecDeque::new(),
            in_flight: 0,
            most_in_flight: FIRST_IN_FLIGHT,
            held_until: None,
            streak: None,
            has_worked: false,
            suspected_limit: None,
            learnt_limit: None,
        }
    }

    pub fn has_room(&self) -> bool {
        self.in_flight < self.most_in_flight
    }

    /// The end of the present hold, if there is one.
    pub fn held_until(&self, now: Instant) -> Option<Instant> {
        let limit = self.limit(now);
        let filled_the_minute = limit.and_then(|limit| self.sent.iter().rev().nth(limit - 1));
        let end_of_minute = filled_the_minute.map(|sent| *sent + self.safe_minute());
        self.held_until.max(end_of_minute).filter(|end| *end > now)
    }

    /// The best guess at the requests that a minute allows.
    pub fn per_minute(&self, now: Instant) -> Option<usize> {
        let streak = self.streak.as_ref();
        let latest = streak.map(|streak| streak.sent_before);
        let guess = self.limit(now).or(latest).or(self.suspected_limit);
        guess.filter(|count| *count > 0)
    }

    pub fn send(&mut self, now: Instant) {
        let minute = self.safe_minute();
        while self.sent.front().is_some_and(|sent| *sent + minute <= now) {
            self.sent.pop_front();
        }
        self.sent.push_back(now);
        self.in_flight += 1;
    }

    /// For every request that was sent, whatever became of it.
    pub fn end(&mut self) {
        self.in_flight -= 1;
    }

    /// The request that was sent at `sent_at` was not refused over the rate.
    pub fn note_taken(&mut self, sent_at: Instant, now: Instant) {
        self.has_worked = true;
        self.most_in_flight += 1;
        let Some(streak) = self.streak.take_if(|streak| sent_at > streak.latest_at) else {
            return;
        };
        // One streak may be a busy pool, which refuses at any rate.
        let count = streak.sent_before;
        if count > 0 && self.suspected_limit == Some(count) {
            let end = now + self.pace.minute * MINUTES_OF_A_LEARNT_LIMIT;
            self.learnt_limit = Some((count, end));
        }
        self.suspected_limit = Some(count);
    }

    pub fn note_refused(
        &mut self,
        sent_at: Instant,
        stated: Option<Duration>,
        now: Instant,
    ) -> Retrying {
        self.most_in_flight = 1;
        let refusals = self.lengthen_streak(sent_at, now);
        if stated.is_some_and(|wait| wait > self.pace.minute * LONGEST_WAIT_IN_MINUTES) {
            return Retrying::Never;
        }
        let Some(&sixtieths) = WAITS.get(refusals - 1) else {
            return self.give_up();
        };
        let usual = self.pace.minute / 60 * sixtieths;
        let wait = match stated {
            Some(stated) if refusals == 1 => stated,
            // The last stated delay was too short, perhaps because refusals count too.
            Some(stated) => stated.max(usual),
            None => usual,
        };
        self.held_until = self.held_until.max(Some(now + wait));
        Retrying::After(wait)
    }

    /// Returns how many refusals the streak now has.
    fn lengthen_streak(&mut self, sent_at: Instant, now: Instant) -> usize {
        let minute = self.pace.minute;
        let is_in_the_minute_before =
            |sent: &&Instant| **sent < sent_at && **sent + minute > sent_at;
        let earlier = self.sent.iter().filter(is_in_the_minute_before).count();
        let streak = self.streak.get_or_insert(Streak {
            refusals: 1,
            latest_at: now,
            sent_before: earlier,
        });
        if sent_at > streak.latest_at {
            streak.refusals += 1;
            streak.latest_at = now;
        } else if streak.refusals == 1 {
            streak.sent_before = streak.sent_before.min(earlier);
        }
        streak.refusals
    }

    fn give_up(&mut self) -> Retrying {
        self.streak = None;
        if std::mem::take(&mut self.has_worked) {
            Retrying::NotThisRequest
        } else {
            Retrying::Never
        }
    }

    fn limit(&self, now: Instant) -> Option<usize> {
        let stated = self.pace.per_minute.map(|count| count.get() as usize);
        let learnt = self.learnt_limit.filter(|(_, end)| now < *end);
        let learnt = learnt.map(|(count, _)| count);
        [stated, learnt].into_iter().flatten().min()
    }

    /// The endpoint counts a request when it arrives, which is a little after we send it.
    fn safe_minute(&self) -> Duration {
        self.pace.minute / 60 * 61
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);
    const LATENCY: Duration = Duration::from_millis(300);
    const REQUESTS: u32 = 90;

    /// An endpoint's rate limit.
    #[derive(Clone, Copy, Debug)]
    struct Limiter {
        most: usize,
        window: Duration,
        is_sliding: bool,
        counts_refusals: bool,
        states_delay: bool,
    }

    impl Limiter {
        /// How long a request that arrives at `now` would have to wait. Times count from the start.
        fn delay(&self, counted: &[Duration], now: Duration) -> Option<Duration> {
            if self.is_sliding {
                let oldest = counted.iter().rev().nth(self.most - 1)?;
                return (*oldest + self.window).checked_sub(now);
            }
            let number = |time: &Duration| (time.as_millis() / self.window.as_millis()) as u32;
            let in_window = counted.iter().filter(|time| number(time) == number(&now));
            (in_window.count() >= self.most).then(|| self.window * (number(&now) + 1) - now)
        }
    }

    /// The time that all the requests take, and how many refusals they meet.
    fn simulate(limiter: Limiter, pace: Pace) -> (Duration, u32) {
        let mut schedule = Schedule::new(pace);
        let start = Instant::now();
        let mut now = start;
        let mut counted = Vec::new();
        let mut taken = 0;
        let mut refusals = 0;
        while taken < REQUESTS {
            let sent_at = schedule.held_until(now).unwrap_or(now);
            schedule.send(sent_at);
            let delay = limiter.delay(&counted, sent_at - start + LATENCY / 2);
            if delay.is_none() || limiter.counts_refusals {
                counted.push(sent_at - start + LATENCY / 2);
            }
            now = sent_at + LATENCY;
            schedule.end();
            if delay.is_some() {
                refusals += 1;
                let stated = delay.filter(|_| limiter.states_delay);
                let retrying = schedule.note_refused(sent_at, stated, now);
                assert!(matches!(retrying, Retrying::After(_)), "{limiter:?}");
            } else {
                taken += 1;
                schedule.note_taken(sent_at, now);
            }
        }
        (now - start, refusals)
    }

    fn limiters(most: usize, window: Duration) -> impl Iterator<Item = Limiter> {
        (0..8).map(move |bits| Limiter {
            most,
            window,
            is_sliding: bits & 1 != 0,
            counts_refusals: bits & 2 != 0,
            states_delay: bits & 4 != 0,
        })
    }

    #[test]
    fn any_limit_by_the_minute_is_met_in_little_more_than_the_least_time() {
        for most in [5, 10, 25] {
            let least = MINUTE * (REQUESTS.div_ceil(most as u32) - 1);
            for limiter in limiters(most, MINUTE) {
                // There the stated delay is always too short, since the refusal itself counts.
                let misleads =
                    limiter.is_sliding && limiter.counts_refusals && limiter.states_delay;
                let factor = if misleads { 1.5 } else { 1.3 };
                let (time, _) = simulate(limiter, Pace::default());
                assert!(
                    time < least.mul_f64(factor),
                    "{limiter:?}: {time:?} for {least:?}"
                );
            }
        }
    }

    #[test]
    fn a_short_window_with_a_stated_delay_costs_no_minute() {
        let limiters = limiters(10, Duration::from_secs(4));
        for limiter in limiters.filter(|it| it.states_delay && !it.counts_refusals) {
            let (time, _) = simulate(limiter, Pace::default());
            assert!(time < MINUTE, "{limiter:?}: {time:?}");
        }
    }

    #[test]
    fn a_stated_limit_meets_no_refusal() {
        let pace = Pace {
            per_minute: NonZeroU32::new(5),
            ..Pace::default()
        };
        for limiter in limiters(5, MINUTE) {
            assert_eq!(simulate(limiter, pace).1, 0, "{limiter:?}");
        }
    }

    #[test]
    fn a_request_that_no_wait_helps_is_given_up_and_after_a_second_one_the_endpoint() {
        let mut schedule = Schedule::new(Pace::default());
        let mut now = Instant::now();
        schedule.note_taken(now, now);
        let mut endings = Vec::new();
        for _ in 0..2 * (WAITS.len() + 1) {
            let sent_at = schedule.held_until(now).unwrap_or(now + LATENCY);
            now = sent_at + LATENCY;
            endings.push(schedule.note_refused(sent_at, None, now));
        }
        endings.retain(|it| !matches!(it, Retrying::After(_)));
        assert_eq!(endings, [Retrying::NotThisRequest, Retrying::Never]);
    }
}
