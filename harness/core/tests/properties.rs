//! The properties that `loopproof props` runs, with a fixed seed.

use loopproof_core::props::{self, Subject};

#[test]
fn coordinates_guard_budgets_and_approvals() {
    for (name, result) in props::check(Subject::default(), 500, 1) {
        if let Err(counterexample) = result {
            panic!("{name}: {counterexample}");
        }
    }
}
