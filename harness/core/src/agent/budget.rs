//! What one task may use up. Each budget holds on its own.

use std::collections::HashSet;
use std::time::Duration;

use serde::Deserialize;

use super::exit::Exit;
use loopproof_wire::conversation::Usage;

/// Prices are given for this many tokens.
const TOKENS_PER_PRICE: f64 = 1_000_000.0;

/// The limits of one task.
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
    /// For a million tokens.
    pub output_price: f64,
    /// All `wait` actions together.
    pub wait_seconds: u32,
    /// How many steps in a row may lead only to pages that were seen before.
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
        let is_amount = |number: f64| number.is_finite() && number >= 0.0;
        let prices_are_valid = is_amount(self.input_price) && is_amount(self.output_price);
        if !prices_are_valid || !self.cost.is_none_or(is_amount) {
            return Err(BudgetError::BadAmount);
        }

        let has_price = self.input_price > 0.0 || self.output_price > 0.0;
        if self.cost.is_some() && !has_price {
            return Err(BudgetError::CostWithoutPrice);
        }
        Ok(())
    }

    /// The time that the whole task may take.
    pub fn time(&self) -> Duration {
        Duration::from_secs(self.seconds.into())
    }

    fn wait_time(&self) -> Duration {
        Duration::from_secs(self.wait_seconds.into())
    }
}

/// What a task has used of its budgets so far.
#[derive(Debug)]
pub struct Account {
    budgets: Budgets,
    turns: u32,
    tokens: u64,
    cost: f64,
    waited: Duration,
    idle_steps: u32,
    seen_pages: HashSet<u64>,
}

impl Account {
    pub fn new(budgets: Budgets) -> Self {
        Self {
            budgets,
            turns: 0,
            tokens: 0,
            cost: 0.0,
            waited: Duration::ZERO,
            idle_steps: 0,
            seen_pages: HashSet::new(),
        }
    }

    /// The number of requests to the model that have begun.
    pub fn turns(&self) -> u32 {
        self.turns
    }

    /// Counts one more request to the model, or names the budget that forbids it.
    pub fn begin_turn(&mut self, elapsed: Duration) -> Result<(), Exit> {
        if self.turns >= self.budgets.turns {
            return Err(Exit::TurnBudget);
        }
        if self.tokens >= self.budgets.tokens {
            return Err(Exit::TokenBudget);
        }
        if self.budgets.cost.is_some_and(|limit| self.cost >= limit) {
            return Err(Exit::CostBudget);
        }
        // A request is pointless if no action could follow it.
        self.begin_step(elapsed, Duration::ZERO)?;
        self.turns += 1;
        Ok(())
    }

    /// Counts one more action, which waits for `wait`, or names the budget that forbids it.
    pub fn begin_step(&mut self, elapsed: Duration, wait: Duration) -> Result<(), Exit> {
        if elapsed.saturating_add(wait) >= self.budgets.time() {
            return Err(Exit::TimeBudget);
        }
        let waited = self.waited.saturating_add(wait);
        if waited > self.budgets.wait_time() {
            return Err(Exit::WaitBudget);
        }
        if self.idle_steps > self.budgets.idle_steps {
            return Err(Exit::NoProgress);
        }
        self.waited = waited;
        Ok(())
    }

    /// Counts the tokens of one reply, and their cost.
    pub fn spend(&mut self, usage: Usage) {
        self.tokens = self.tokens.saturating_add(usage.spent());

        // Thinking that shows only in the total is billed as output.
        let output = usage.spent() - usage.input;
        let input_cost = usage.input as f64 * self.budgets.input_price;
        let output_cost = output as f64 * self.budgets.output_price;
        self.cost += (input_cost + output_cost) / TOKENS_PER_PRICE;
    }

    /// Notes the fingerprint of the page that a step led to. Only a new page is progress.
    pub fn observe(&mut self, page: u64) {
        let is_new = self.seen_pages.insert(page);
        if is_new {
            self.idle_steps = 0;
        } else {
            self.idle_steps = self.idle_steps.saturating_add(1);
        }
    }
}
