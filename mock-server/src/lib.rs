//! A strict stand-in for Gemini Computer Use, which serves one model in every dialect.
//!
//! It shares no wire code with the harness, since a shared mistake would pass every test.
//!
//! A request passes through these modules:
//!
//! ```text
//! server ─► faults ─► service ─► route, access ─► dialects (parse) ─► rules
//!             │                       ─► model or script ─► dialects (render)
//!             └─────► forward, when the mock stands in front of another server
//! ```

mod access;
mod base64;
mod catalogue;
mod config;
mod control;
mod conversation;
mod delivery;
mod dialects;
pub mod faults;
mod forward;
mod http;
mod journal;
mod model;
mod pacing;
mod random;
mod refusal;
mod route;
mod rules;
mod script;
mod server;
mod service;
mod signature;
mod store;

pub use catalogue::{DEFAULT_MODEL, LEGACY_MODEL};
pub use config::{Config, DEFAULT_KEY};
pub use conversation::{Call, Ending, Part};
pub use delivery::Delivery;
pub use journal::{Entry, Said};
pub use route::Dialect;
pub use script::{Gate, Script, Scripted, ScriptedError};
pub use server::Mock;
