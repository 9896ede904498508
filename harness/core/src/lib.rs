//! The machinery of loopproof. It knows no check by name.
//!
//! - [`client`] speaks the four [`dialect`]s to an endpoint.
//! - [`guard`], [`agent`] and [`browser`] turn a model's suggestions into actions, safely.
//! - [`meaning`] compares the two sides of a gateway.
//! - [`runner`] runs probes and checks, and makes the run record.

pub mod address;
pub mod agent;
pub mod browser;
pub mod client;
pub mod conversation;
pub mod dialect;
pub mod exchange;
pub mod failure;
pub mod guard;
mod json;
pub mod meaning;
pub mod meter;
pub mod props;
pub mod reply;
pub mod route;
pub mod runner;
pub mod secret;
pub mod sse;
pub mod transport;
