//! The browser and the loop, judged by what a server receives and what a screenshot shows.
#![allow(clippy::unwrap_used)]

mod approvals;
mod confinement;
mod holds;
mod input;
mod masks;
mod reading;
mod shop;
mod support;
