//! What a model looks at: an order back office served over HTTP, and scenes drawn without a
//! browser.
//!
//! Both carry labels for a real model and flat colour [`marks`] for the mock's.

mod canvas;
mod control;
mod events;
pub mod lab;
pub mod marks;
mod office;
mod orders;
pub mod scenes;
pub mod server;
mod site;
mod state;

pub use events::Event;
pub use orders::{Order, Status};
pub use site::Site;
