//! The probes, checks and tasks, and the one way to run them that the command line and `cargo test`
//! share. It is the only library that sees both the harness and the mock.
//!
//! `entry`, `protocol` and `tasks` are the three layers of an endpoint's verdict, and `endpoint`
//! has what they share. `agent` tests the user's own loop.

pub mod agent;
pub mod browsers;
pub mod catalogue;
pub mod coverage;
pub mod endpoint;
mod entry;
mod generate;
mod ids;
pub mod ingredients;
mod load;
mod process;
mod protocol;
mod record;
mod routes;
pub mod run;
mod suite;
pub mod tasks;
mod vendor;
mod waiting;

pub use suite::{Suite, SuiteError, suite};
