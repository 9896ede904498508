//! Properties of the coordinates, the guard, the budgets and the approvals.
//!
//! They need no browser, and run both under `cargo test` and as `loopproof props`.

mod approvals;
mod budgets;
mod calls;
mod check;
mod coordinates;
mod guard;
mod json;

pub use check::{Counterexample, Subject, check};
