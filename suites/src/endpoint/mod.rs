//! One endpoint in one dialect as a subject, and what its probes and checks have in common.

pub mod assertions;
mod blocks;
mod comparison;
pub mod dialogue;
mod known;
pub mod prompts;
mod session;
mod setup;
mod subject;
pub mod symptoms;
mod transcript;
pub mod upstream;

pub use known::{Known, Need};
pub use session::Session;
pub use setup::Setup;
pub use subject::{Builder, EndpointSubject};
pub use transcript::Transcript;
