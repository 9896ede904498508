//! Gemini's Computer Use tool.

mod arguments;
mod calls;
mod settings;
mod vocabulary;

pub use calls::{ACKNOWLEDGEMENT, INTENT, REQUIRE_CONFIRMATION, SAFETY_DECISION, safety_decision};
pub(super) use calls::{plain_arguments, read, result};
pub use settings::{Environment, GeminiSettings, Setting};
pub use vocabulary::{action_names, is_legacy, is_phone_only, is_predefined, parse_action};
