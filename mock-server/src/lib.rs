//! A strict stand-in for Gemini Computer Use, with OpenAI-style dialects in front of the same model.
//!
//! It shares no wire code with the harness, since a shared mistake would pass every test.
//!
//! ```text
//! client ─► faults ─► route, key ─► dialect (parse) ─► rules ─► model or script ─► dialect (render)
//! ```

mod access;
mod catalogue;
mod control;
mod conversation;
mod dialects;
pub mod faults;
mod forward;
mod http;
mod journal;
mod model;
mod refusal;
mod route;
mod rules;
mod script;
mod server;
mod service;
mod signature;
mod store;

pub use conversation::{Call, Ending, Part};
pub use journal::{Entry, Said};
pub use route::Dialect;
pub use script::{Gate, Scripted, ScriptedError};
pub use server::{Config, Mock};

pub const DEFAULT_KEY: &str = "loopproof-mock-key";
pub const DEFAULT_MODEL: &str = "gemini-3.8-flash";
/// The dedicated model: browser only, legacy actions, and no answer without the tool.
pub const LEGACY_MODEL: &str = "gemini-2.5-computer-use-preview-10-2025";
