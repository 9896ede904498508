//! What goes over the wire, with no network and no runtime.
//!
//! Each module imports only those listed before it:
//!
//! - [`json`] reads JSON that an endpoint wrote, and keeps what nobody took.
//! - [`services`] knows the addresses and errors of hosted services.
//! - [`part`] has the pieces of a turn: text, images, calls and results.
//! - [`tool`] has a vendor's computer tool: its settings and its actions.
//! - [`conversation`] is the one ordered model of requests and replies.
//! - [`dialect`] turns that model into each wire format, and back.
//! - [`diff`] compares two decoded sides of a gateway.

pub mod conversation;
pub mod dialect;
pub mod diff;
pub mod json;
pub mod part;
pub mod services;
pub mod tool;
