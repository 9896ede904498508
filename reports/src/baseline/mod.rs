//! The release gate: known failures, and the rules that keep their list up to date.

mod coverage;
mod file;
mod gate;
mod known;
mod update;

pub use coverage::LeftOut;
pub use file::Baseline;
