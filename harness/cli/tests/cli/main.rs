//! The binary, as a user runs it.
#![allow(clippy::unwrap_used)]

mod agent;
mod fallback;
mod gate;
mod guard;
mod heading;
mod mistakes;
mod run;
mod secrets;
mod small_commands;
mod stored;
mod support;
mod targets;
