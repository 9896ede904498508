//! Tests the user's own agent. Each trap gets a fresh mock and site, and the agent is judged from
//! their logs alone.

mod command;
mod conduct;
mod prepared;
mod requests;
mod run;
mod subject;
mod suite;

pub use command::{CommandError, CommandOptions};
pub use prepared::{AgentError, AgentOptions, PreparedAgent};
pub use suite::{is_required, suite};
