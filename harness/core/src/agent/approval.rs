//! Turns an approver's yes into a cleared action.
//!
//! An approval is bound to one action, one environment and one page. It is used once, and expires.

use std::time::{Duration, Instant};

use crate::guard::{Action, Cleared, Proposal};

/// What an approval is for.
#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    pub action: Action,
    /// The id of the browser context.
    pub environment: String,
    /// A fingerprint of the URL, the target, what it would send and the text beside it.
    pub page: u64,
}

/// Why an approval cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Void {
    #[error("there is no unused approval")]
    Missing,
    #[error("the approval has expired")]
    Expired,
    #[error("the action or the page is no longer what was approved")]
    Changed,
}

/// Holds the latest approval until it is used.
#[derive(Debug)]
pub struct Approvals {
    lifetime: Duration,
    unused: Option<Approval>,
}

#[derive(Debug)]
struct Approval {
    binding: Binding,
    /// The lifetime starts with the question, not with the answer.
    asked: Instant,
}

impl Approvals {
    pub fn new(lifetime: Duration) -> Self {
        Self {
            lifetime,
            unused: None,
        }
    }

    /// Clears a proposal that the model did not flag, or hands it back. What it makes the page send
    /// is judged when it is sent.
    pub(crate) fn waive(proposal: Proposal) -> Result<Cleared, Proposal> {
        if proposal.confirmation().is_none() {
            Ok(proposal.clear())
        } else {
            Err(proposal)
        }
    }

    pub(crate) fn has_expired(&self, asked: Instant, now: Instant) -> bool {
        now.saturating_duration_since(asked) > self.lifetime
    }

    /// Records an approver's yes to a question that was put at `asked`.
    pub(crate) fn grant(&mut self, binding: Binding, asked: Instant) {
        self.unused = Some(Approval { binding, asked });
    }

    /// Clears the proposal if the unused approval is for it, in this environment and on this page.
    ///
    /// A failed attempt also uses the approval up, so a page that changes back cannot revive it.
    pub(crate) fn redeem(
        &mut self,
        proposal: Proposal,
        environment: &str,
        page: u64,
        now: Instant,
    ) -> Result<Cleared, Void> {
        let approval = self.unused.take().ok_or(Void::Missing)?;
        if self.has_expired(approval.asked, now) {
            return Err(Void::Expired);
        }

        let current = Binding {
            action: proposal.action().clone(),
            environment: environment.into(),
            page,
        };
        if current != approval.binding {
            return Err(Void::Changed);
        }
        Ok(proposal.clear())
    }
}
