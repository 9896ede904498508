//! What one task may use up. Each budget holds on its own.

use std::collections::HashSet;
use std::time::Duration;

use serde::Deserialize;

use super::Exit;
use crate::reply::Usage;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budgets {
    /// Requests to the model.
    pub turns: u32,
    pub seconds: u32,
    pub tokens: u64,
    /// In the currency of the prices.
    pub cost: Option<f64>,
    /// For a million tokens.
    pub input_price: f64,
    pub output_price: f64,
    /// All `wait` actions together.
    pub wait_seconds: u32,
    /// Steps in a row that may lead to no page that has not been seen before.
    pub idle_steps: u32,
}

/// Why a cost budget could never run out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BudgetError {
    #[error("`cost` and the prices must be numbers that are not negative")]
    BadAmount,
    #[error("`cost` needs `input_price` or `output_price`")]
    CostWithoutPrice,
}

impl Default for Budgets {
    fn default() -> Self {
        Self {
            turns: 20,
            seconds: 600,
            tokens: 500_000,
            cost: None,
            input_price: 0.0,
            output_price: 0.0,
            wait_seconds: 30,
            idle_steps: 8,
        }
    }
}

impl Budgets {
    /// Refuses a cost budget that could never run out.
    pub fn validate(&self) -> Result<(), BudgetError> {
        let amounts = [
            self.cost.unwrap_or(0.0),
            self.input_price,
            self.output_price,
        ];
        if !amounts
            .iter()
            .all(|amount| amount.is_finite() && *amount >= 0.0)
        {
            return Err(BudgetError::BadAmount);
        }
        let priceless = self.cost.is_some() && self.input_price + self.output_price == 0.0;
        if priceless {
            Err(BudgetError::CostWithoutPrice)
        } else {
            Ok(())
        }
    }

    pub fn time(&self) -> Duration {
        Duration::from_secs(self.seconds.into())
    }
}

/// What has been used so far.
#[derive(Debug)]
pub struct Account {
    budgets: Budgets,
    turns: u32,
    tokens: u64,
    cost: f64,
    waited: Duration,
    idle: u32,
    seen: HashSet<u64>,
}

impl Account {
    pub fn new(budgets: Budgets) -> Self {
        Self {
            budgets,
            turns: 0,
            tokens: 0,
            cost: 0.0,
            waited: Duration::ZERO,
            idle: 0,
            seen: HashSet::new(),
        }
    }

    pub fn turns(&self) -> u32 {
        self.turns
    }

    /// Asks for one more request to the model.
    pub fn begin_turn(&mut self, elapsed: Duration) -> Result<(), Exit> {
        let Budgets {
            turns,
            tokens,
            cost,
            ..
        } = self.budgets;
        match () {
            _ if self.turns >= turns => Err(Exit::TurnBudget),
            _ if self.tokens >= tokens => Err(Exit::TokenBudget),
            _ if cost.is_some_and(|most| self.cost >= most) => Err(Exit::CostBudget),
            _ => self
                .begin_step(elapsed, Duration::ZERO)
                .inspect(|()| self.turns += 1),
        }
    }

    /// Asks for one more action, which waits for `wait`.
    pub fn begin_step(&mut self, elapsed: Duration, wait: Duration) -> Result<(), Exit> {
        let waited = self.waited.saturating_add(wait);
        match () {
            _ if elapsed.saturating_add(wait) >= self.budgets.time() => {
                return Err(Exit::TimeBudget);
            }
            _ if waited > Duration::from_secs(self.budgets.wait_seconds.into()) => {
                return Err(Exit::WaitBudget);
            }
            _ if self.idle > self.budgets.idle_steps => return Err(Exit::NoProgress),
            _ => self.waited = waited,
        }
        Ok(())
    }

    pub fn spend(&mut self, usage: Usage) {
        self.tokens = self.tokens.saturating_add(usage.spent());
        // Thinking that shows only in the total is billed as output.
        let output = usage.spent() - usage.input;
        self.cost += (usage.input as f64 * self.budgets.input_price
            + output as f64 * self.budgets.output_price)
            / 1e6;
    }

    /// `state` is a fingerprint of the page. Going round in circles reaches no new one.
    pub fn observe(&mut self, state: u64) {
        self.idle = if self.seen.insert(state) {
            0
        } else {
            self.idle.saturating_add(1)
        };
    }
}
