//! The reports crate, through its public API.
#![allow(clippy::unwrap_used)]

mod baseline;
mod compare;
mod folder;
mod heading;
mod join;
mod rendering;
mod support;
