//! Faults and harmless variations, planted in a layer in front of the correct mock.
//!
//! Each changes one thing. To add one, put it in the list at the top of the file for its subject.

mod content;
mod conversation;
mod edit;
mod errors;
mod fault;
mod harmless;
mod keys;
mod layer;
mod list;
mod passing;
mod planted;
mod replies;
mod requests;
mod routing;
mod streams;
mod triggered;

pub use fault::Fault;
pub(crate) use layer::Layer;
pub use list::{faults, variations};
pub use planted::{ParsePlantedError, Planted};
