//! Live, each request is paid for, so probes are loaded with as many ingredients as a real model
//! can be asked to give back. Each has its own secret. If something goes wrong, a few more
//! requests find the ingredient that did it.

mod item;
mod loaded;
mod narrow;

#[cfg(test)]
pub use item::sent_live;
pub use item::{Item, Miss, Way, items};
pub use loaded::Loaded;
pub use narrow::{Carrier, carry};
