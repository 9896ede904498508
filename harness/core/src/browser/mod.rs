//! Headless Chromium, confined to a list of origins. It performs only actions that the guard or an
//! approver has cleared.
//!
//! The code is in three layers, each built on the one before:
//!
//! 1. A small DevTools client. `socket` carries messages, `channel` matches replies to commands,
//!    `events` and `network` keep each `context` up to date, and `connection` joins these.
//!    `traffic` decides which requests are held.
//! 2. One task's context. `handle` creates it behind a `proxy`, `script` calls those of `page/` inside
//!    it, `capture` takes its screenshots and paints over its `masks`, and
//!    `input` turns actions into commands.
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
mod holds;
mod input;
mod launch;
mod masks;
mod network;
mod options;
mod picture;
mod privacy;
mod proxy;
mod script;
mod snapshot;
mod socket;
mod storage;
mod tab;
mod traffic;

pub use chromium::Browser;
pub use element::{Element, Form};
pub use error::BrowserError;
pub use options::{Secret, TabOptions};
pub use snapshot::{Inspection, Shown, Snapshot};
pub use storage::StoredState;
pub use tab::Tab;
pub use traffic::{BadPattern, Channel, Request, RequestPattern};

pub(crate) use channel::within_deadline;
pub(crate) use holds::Holds;
pub(crate) use traffic::{Cause, Held};
