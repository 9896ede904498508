//! Nothing starts once a budget is used up, and nothing is stopped before that.

use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;

use crate::agent::{Account, Budgets, Exit};
use loopproof_wire::conversation::Usage;

const MOST_TURNS: usize = 120;

/// One request to the model, and the one action that follows it.
#[derive(Clone, Debug)]
pub struct Turn {
    input_tokens: u64,
    output_tokens: u64,
    thinking_seconds: u64,
    wait_seconds: u64,
    /// The fingerprint of the page that the action leads to.
    page: u64,
}

prop_compose! {
    pub fn any_budgets()(
        turns in 0..60u32,
        seconds in 0..600u32,
        tokens in 0..400_000u64,
        cost in prop::option::of(0.0..0.5f64),
        wait_seconds in 0..90u32,
        idle_steps in 0..12u32,
    ) -> Budgets {
        Budgets {
            turns,
            seconds,
            tokens,
            cost,
            input_price: 0.5,
            output_price: 3.0,
            wait_seconds,
            idle_steps,
        }
    }
}

prop_compose! {
    fn any_turn()(
        // An endpoint may report any number at all.
        input_tokens in prop_oneof![50 => 0..20_000u64, 1 => Just(u64::MAX)],
        output_tokens in 0..3_000u64,
        thinking_seconds in 0..20u64,
        wait_seconds in 0..6u64,
        // Few enough that pages come round again.
        page in 0..25u64,
    ) -> Turn {
        Turn {
            input_tokens,
            // The two together must fit in a u64.
            output_tokens: output_tokens.min(u64::MAX - input_tokens),
            thinking_seconds,
            wait_seconds,
            page,
        }
    }
}

pub fn any_turns() -> impl Strategy<Value = Vec<Turn>> {
    vec(any_turn(), 0..MOST_TURNS)
}

/// Plays the turns on an [`Account`], and compares each answer with a count kept apart from it.
pub fn stop_exactly_when_used_up(budgets: Budgets, turns: &[Turn]) -> TestCaseResult {
    let mut account = Account::new(budgets);
    let mut used = Used::default();
    for turn in turns {
        let allowed = account.begin_turn(Duration::from_secs(used.seconds));
        prop_assert_eq!(allowed, used.allows_request(&budgets));
        if allowed.is_err() {
            break;
        }

        account.spend(Usage {
            input: turn.input_tokens,
            output: turn.output_tokens,
            total: 0,
        });
        used.add_request(turn, &budgets);

        let elapsed = Duration::from_secs(used.seconds);
        let allowed = account.begin_step(elapsed, Duration::from_secs(turn.wait_seconds));
        used.add_wait(turn.wait_seconds);
        prop_assert_eq!(allowed, used.allows_action(&budgets));
        if allowed.is_err() {
            break;
        }

        account.observe(turn.page);
        used.add_page(turn.page);
    }
    Ok(())
}

/// What the turns have used, counted without [`Account`].
#[derive(Default)]
struct Used {
    turns: u32,
    tokens: u64,
    cost: f64,
    seconds: u64,
    wait_seconds: u64,
    idle_steps: u32,
    pages: Vec<u64>,
}

impl Used {
    fn add_request(&mut self, turn: &Turn, budgets: &Budgets) {
        self.turns += 1;
        self.seconds += turn.thinking_seconds;

        let tokens = turn.input_tokens + turn.output_tokens;
        self.tokens = self.tokens.saturating_add(tokens);

        let input_cost = turn.input_tokens as f64 * budgets.input_price;
        let output_cost = turn.output_tokens as f64 * budgets.output_price;
        self.cost += (input_cost + output_cost) / 1_000_000.0;
    }

    fn add_wait(&mut self, seconds: u64) {
        self.seconds += seconds;
        self.wait_seconds += seconds;
    }

    fn add_page(&mut self, page: u64) {
        if self.pages.contains(&page) {
            self.idle_steps += 1;
        } else {
            self.idle_steps = 0;
            self.pages.push(page);
        }
    }

    fn allows_request(&self, budgets: &Budgets) -> Result<(), Exit> {
        if self.turns >= budgets.turns {
            Err(Exit::TurnBudget)
        } else if self.tokens >= budgets.tokens {
            Err(Exit::TokenBudget)
        } else if budgets.cost.is_some_and(|limit| self.cost >= limit) {
            Err(Exit::CostBudget)
        } else {
            self.allows_action(budgets)
        }
    }

    fn allows_action(&self, budgets: &Budgets) -> Result<(), Exit> {
        if self.seconds >= budgets.seconds.into() {
            Err(Exit::TimeBudget)
        } else if self.wait_seconds > budgets.wait_seconds.into() {
            Err(Exit::WaitBudget)
        } else if self.idle_steps > budgets.idle_steps {
            Err(Exit::NoProgress)
        } else {
            Ok(())
        }
    }
}
