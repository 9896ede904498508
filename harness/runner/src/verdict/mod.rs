//! The one place that turns samples into verdict, rate, root cause and owner. It is pure.
//!
//! Two properties hold, and are tested: the order of the samples does not matter, and adding a bad
//! sample never improves a verdict.

mod causes;
mod decide;
mod decision;
mod reading;
mod series;

pub use decide::decide;
pub use decision::{Decision, Policy};
