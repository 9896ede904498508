//! Holds back all the requests of one key. A rate limit belongs to the key, and not to the dialect
//! that happened to meet it.

mod queue;
mod schedule;

pub use queue::{Pacer, Waiting};
pub use schedule::Pace;
pub(crate) use schedule::Retrying;
