//! The requests that a tab holds, as the loop sees them while the tab itself is busy with a step.

use std::time::Duration;

use loopproof_reports::{Fate, SiteRequest};
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::error::BrowserError;
use super::handle::{ContextHandle, ContextRef};
use super::network::let_go;
use super::privacy::Privacy;
use super::traffic::{Cause, Held, Traffic};

/// How long the answer to an approved request is waited for at the end of a run.
const LONGEST_LAST_ANSWER: Duration = Duration::from_secs(15);

pub struct Holds {
    context: ContextRef,
    privacy: Privacy,
    changes: watch::Receiver<()>,
}

/// A request that is withheld when this is dropped, unless it has been sent.
pub struct Pending<'a> {
    holds: &'a Holds,
    held: Option<Held>,
    pub cause: Cause,
}

impl Pending<'_> {
    pub(crate) fn send(mut self) {
        if let Some(held) = self.held.take() {
            self.holds.send(held);
        }
    }
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        if let Some(held) = self.held.take() {
            self.holds.decide(held, Fate::Withheld);
        }
    }
}

impl Holds {
    pub(super) fn new(context: &ContextHandle, privacy: Privacy) -> Self {
        Self {
            context: ContextRef::clone(context),
            privacy,
            changes: context.traffic_changes.clone(),
        }
    }

    /// Waits for a request to be held. The caller must approve or withhold it.
    pub async fn next(&mut self) -> Held {
        loop {
            self.changes.mark_unchanged();
            // If the context is lost, whatever else waits for it says so.
            if let Ok(Some(held)) = self.with_traffic(|traffic| traffic.held.pop_front()) {
                return held;
            }
            if self.changes.changed().await.is_err() {
                std::future::pending::<()>().await;
            }
        }
    }

    /// The same, but `None` once the timers that the latest action set have fired.
    pub async fn next_in_aftermath(&mut self) -> Result<Option<Held>, BrowserError> {
        self.next_until(|traffic| traffic.timers.end_of_aftermath())
            .await
    }

    /// The same, but `None` once a new page has had the time to show what it sends by itself.
    pub async fn next_while_watching(&mut self) -> Result<Option<Held>, BrowserError> {
        let end = |traffic: &Traffic| traffic.is_fresh.then(|| traffic.timers.end_of_watch());
        self.next_until(end).await
    }

    /// The same, but `None` once the site has answered all that was approved.
    pub async fn next_until_answered(&mut self) -> Result<Option<Held>, BrowserError> {
        let limit = Instant::now() + LONGEST_LAST_ANSWER;
        let end = |traffic: &Traffic| traffic.ledger.awaits_an_approved_one().then_some(limit);
        self.next_until(end).await
    }

    async fn next_until(
        &mut self,
        end: impl Fn(&Traffic) -> Option<Instant>,
    ) -> Result<Option<Held>, BrowserError> {
        loop {
            self.changes.mark_unchanged();
            let (held, end) = self.with_traffic(|it| (it.held.pop_front(), end(it)))?;
            let Some(end) = end.filter(|end| held.is_none() && *end > Instant::now()) else {
                return Ok(held);
            };
            // Either way, it is time to look again.
            let _ = timeout_at(end, self.changes.changed()).await;
        }
    }

    /// For the loop's reviewer alone, which has had the request approved.
    pub(crate) fn send(&self, held: Held) {
        self.decide(held, Fate::Approved);
    }

    /// For the time in which a question about `held` is open.
    pub(crate) fn pending(&self, held: Held) -> Pending<'_> {
        Pending {
            holds: self,
            cause: held.cause,
            held: Some(held),
        }
    }

    fn decide(&self, held: Held, fate: Fate) {
        let id = &held.ticket.network_id;
        // In a context that is lost, there is nothing to record and nothing is sent.
        let _ = self.with_traffic(|traffic| traffic.ledger.add(id, &held.request, fate, true));
        let_go(self.context.channel(), &held.ticket, fate == Fate::Approved);
    }

    /// Whether anybody is there to approve. While nobody is, nothing that needs it is sent.
    pub fn set_attended(&self, is_attended: bool) {
        let waiting = self.with_traffic(|traffic| {
            traffic.is_closed = !is_attended;
            traffic.held.drain(..).collect::<Vec<_>>()
        });
        for held in waiting.into_iter().flatten() {
            self.decide(held, Fate::Withheld);
        }
    }

    /// The requests of the latest step, so far.
    pub fn requests(&self) -> Vec<SiteRequest> {
        let requests = self.with_traffic(|traffic| traffic.ledger.of_step());
        self.privacy.clean_requests(requests.unwrap_or_default())
    }

    /// `text` without what a mask hides or a secret holds.
    pub fn clean(&self, text: &str) -> String {
        self.privacy.clean(text)
    }

    fn with_traffic<T>(&self, use_it: impl FnOnce(&mut Traffic) -> T) -> Result<T, BrowserError> {
        self.context
            .with_state(|context| use_it(&mut context.traffic))
    }
}
