//! Headless Chromium, confined to a list of origins. It performs only actions that the guard or an
//! approver has cleared.
//!
//! The code is in three layers, each built on the one before:
//!
//! 1. A small DevTools client. `socket` carries messages, `channel` matches replies to commands,
//!    `events` keeps each `context` up to date, and `connection` joins these.
//! 2. One task's context. `handle` creates it behind a `proxy`, `script` calls `page.js` inside
//!    it, `capture` takes its screenshots, and `input` turns actions into commands.
//! 3. [`Tab`], and the [`Browser`] that `launch` starts.

mod authorities;
mod capture;
mod channel;
mod chromium;
mod connection;
mod context;
mod element;
mod error;
mod events;
mod handle;
mod input;
mod launch;
mod options;
mod proxy;
mod script;
mod snapshot;
mod socket;
mod tab;

pub use chromium::Browser;
pub use element::{Element, Form};
pub use error::BrowserError;
pub use options::TabOptions;
pub use snapshot::{Inspection, Snapshot};
pub use tab::Tab;
