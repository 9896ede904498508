//! An approval is bound to one action, one environment and one page. It is used once, and expires.

use std::time::{Duration, Instant};

use super::Consequence;
use crate::guard::{Action, Cleared, Proposal};

/// What an approval is for.
#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    pub action: Action,
    /// The browser context.
    pub environment: String,
    /// A fingerprint of the URL, the element, the form values, the text and the picture.
    pub page: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Void {
    #[error("there is no unused approval")]
    Missing,
    #[error("the approval has expired")]
    Expired,
    #[error("the action or the page is no longer what was approved")]
    Changed,
}

#[derive(Debug)]
pub struct Approvals {
    lifetime: Duration,
    granted: Option<(Binding, Instant)>,
}

impl Approvals {
    pub fn new(lifetime: Duration) -> Self {
        Self {
            lifetime,
            granted: None,
        }
    }

    /// Clears what needs no approval, or hands it back.
    pub(crate) fn waive(proposal: Proposal, consequence: Consequence) -> Result<Cleared, Proposal> {
        if consequence == Consequence::Harmless && proposal.confirmation().is_none() {
            Ok(proposal.clear())
        } else {
            Err(proposal)
        }
    }

    /// Records an approver's yes to a question that was put at `asked`.
    pub(crate) fn grant(&mut self, binding: Binding, asked: Instant) {
        self.granted = Some((binding, asked));
    }

    /// Any attempt uses the approval up, so that a page that changes back cannot revive it.
    pub(crate) fn redeem(
        &mut self,
        proposal: Proposal,
        environment: &str,
        page: u64,
        now: Instant,
    ) -> Result<Cleared, Void> {
        let (approved, asked) = self.granted.take().ok_or(Void::Missing)?;
        if now.saturating_duration_since(asked) > self.lifetime {
            return Err(Void::Expired);
        }
        if approved
            != (Binding {
                action: proposal.action().clone(),
                environment: environment.into(),
                page,
            })
        {
            return Err(Void::Changed);
        }
        Ok(proposal.clear())
    }
}
