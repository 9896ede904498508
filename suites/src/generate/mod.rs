//! Through a gateway requests are free, so whole conversations are generated, with the upstream's
//! replies dictated. Each is held to one property: what arrives means what was sent, both ways.
//!
//! ```text
//! covering, strategies ─► recipe ─► script ─► play ─► symptom ─► shrink ─► cause
//! ```

mod cause;
mod covering;
mod play;
mod reduce;
mod rounds;
mod script;
mod search;
mod shrink;
mod strategies;

pub use search::search;
