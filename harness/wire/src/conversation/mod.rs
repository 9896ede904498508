//! The one ordered model of what is said to a model and what it says back, in no dialect.

mod api_error;
mod decoded;
mod reply;
mod request;
mod turn;

pub use api_error::{ApiError, describe_body, parse_seconds};
pub use decoded::{Decoded, Place, SourcePaths};
pub use reply::{Ending, Reply, Usage};
pub use request::{Choice, Conversation, Function, Options, OwnField, Request};
pub use turn::{Issued, Role, Turn};
