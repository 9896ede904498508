//! The reports crate, through its public API.
#![allow(clippy::unwrap_used)]

mod answer;
mod baseline;
mod compare;
mod folder;
mod heading;
mod join;
mod page;
mod rendering;
mod support;
