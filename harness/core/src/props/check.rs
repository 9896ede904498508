//! The list of properties, and how they are run.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestRunner};

use super::{approvals, budgets, coordinates, guard};
use crate::agent::Budgets;
use crate::guard::Viewport;

/// What the properties are tried on. Whatever is `None` is drawn at random.
#[derive(Clone, Copy, Debug, Default)]
pub struct Subject {
    pub viewport: Option<Viewport>,
    pub budgets: Option<Budgets>,
}

/// The smallest input for which a property fails, and how it fails.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Counterexample(String);

/// Tries each property on `cases` inputs. Returns its name, and its counterexample if it has one.
pub fn check(
    subject: Subject,
    cases: u32,
    seed: u64,
) -> Vec<(&'static str, Result<(), Counterexample>)> {
    let viewports = coordinates::any_viewport().prop_map(|drawn| subject.viewport.unwrap_or(drawn));
    let limits = budgets::any_budgets().prop_map(|drawn| subject.budgets.unwrap_or(drawn));

    let mut run = Run::new(cases, seed);
    run.property(
        "coordinates/inside-and-within-a-pixel",
        (&viewports, coordinates::any_point()),
        |(viewport, point)| coordinates::maps_to_the_right_pixel(viewport, point),
    );
    run.property(
        "coordinates/off-grid-stops",
        (&viewports, coordinates::any_point_off_the_grid()),
        |(viewport, point)| coordinates::is_stopped(viewport, &point),
    );
    run.property(
        "guard/any-json",
        (&viewports, guard::any_call()),
        |(viewport, call)| guard::assesses_safely(viewport, &call),
    );
    run.property(
        "budgets/never-exceeded",
        (limits, budgets::any_turns()),
        |(limits, turns)| budgets::stop_exactly_when_used_up(limits, &turns),
    );
    run.property(
        "approvals/any-order-of-events",
        approvals::any_events(),
        approvals::clear_only_what_was_approved,
    );
    run.results
}

struct Run {
    config: Config,
    results: Vec<(&'static str, Result<(), Counterexample>)>,
}

impl Run {
    fn new(cases: u32, seed: u64) -> Self {
        let config = Config {
            cases,
            rng_seed: RngSeed::Fixed(seed),
            // The seed repeats a failure, so no file is left in the user's folder.
            failure_persistence: None,
            ..Config::default()
        };
        Self {
            config,
            results: Vec::new(),
        }
    }

    fn property<S: Strategy>(
        &mut self,
        name: &'static str,
        inputs: S,
        test: impl Fn(S::Value) -> TestCaseResult,
    ) {
        let result = TestRunner::new(self.config.clone())
            .run(&inputs, test)
            .map_err(|error| Counterexample(error.to_string()));
        self.results.push((name, result));
    }
}
