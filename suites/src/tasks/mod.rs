//! Does a task get done in a real browser, stop where it must, and end for a named reason?

mod access;
pub mod bundled;
mod check;
mod diagnosis;
mod errand;
mod error;
mod file;
pub(crate) mod journal;
mod load;
mod page;
mod placeholders;
mod play;
mod preparation;
mod proof;
mod recorder;
mod script;
mod site;
mod state;
mod survey;
mod suspects;
pub mod traps;

pub use self::access::SITE_VARIABLE;
pub(crate) use self::check::add_to;
pub use self::diagnosis::diagnose;
pub use self::error::TaskError;
pub use self::file::Task;
pub use self::play::{Played, TaskContext, play};
pub use self::recorder::Recorder;
pub use self::site::TaskSite;
pub use self::state::State;
