//! Finds the same thing in the JSON of any dialect, so that each fault is written once.
//!
//! A function named `each_…` calls its last argument on every such thing that it finds.

pub mod calls;
pub mod json;
pub mod request;
pub mod response;
