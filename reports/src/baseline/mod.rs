//! The release gate: known failures, and the rules that keep their list up to date.

mod file;
mod gate;
mod update;

pub use file::Baseline;
