//! What came of a loaded probe, and what that shows about each family of ingredients.

use std::sync::Arc;

use loopproof_client::Exchange;
use loopproof_reports::Finding;
use loopproof_reports::text::count;
use loopproof_runner::{CheckId, Observation, Seen};

use crate::ingredients::Family;

pub struct Loaded<T> {
    /// The conversation for the probe's own checks: one in which no ingredient did any harm.
    pub carrier: T,
    /// The family of each item that was sent.
    pub(super) sent: Vec<Family>,
    pub(super) problems: Vec<Problem>,
    /// What kept the items from being judged.
    pub(super) obstacle: Option<Observation>,
}

/// What went wrong with one item, or with several that could not be told apart.
pub(super) struct Problem {
    pub family: Family,
    pub seen: Seen,
    pub finding: Finding,
    pub exchange: Option<Arc<Exchange>>,
    pub because: Option<CheckId>,
}

impl<T> Loaded<T> {
    pub fn observation(&self, family: Family) -> Observation {
        let sent = self.sent.iter().filter(|it| **it == family).count();
        if sent == 0 {
            return Observation::nothing();
        }
        for seen in [Seen::Violated, Seen::Deviated, Seen::Missed] {
            let mut problems: Vec<&Problem> = self.problems.iter().collect();
            problems.retain(|problem| problem.family == family && problem.seen == seen);
            if let Some(first) = problems.first() {
                let findings = problems.iter().map(|it| it.finding.clone()).collect();
                return Observation {
                    exchange: first.exchange.clone(),
                    because: first.because,
                    // A reference shows whether the model itself stumbles on the ingredient.
                    unverified: seen == Seen::Deviated,
                    ..Observation::of_causes(seen, findings)
                };
            }
        }
        let secrets = count(sent, "ingredient");
        let held = Observation::held(format!("the model gave back the secrets of {secrets}"));
        self.obstacle.clone().unwrap_or(held)
    }
}
