//! Can this key reach this model? Are auth, routing and errors right?
//!
//! Each file is one family of checks, with the probes that feed them.

mod both_ways;
mod errors;
mod greeting;
pub mod history;
mod identity;
mod input;
mod keys;
mod large_body;
mod models;
mod upstream_errors;
mod usage;

pub use both_ways::BothWays;
pub use errors::InvalidRequest;
use loopproof_runner::Probe;

use self::history::History;
use crate::endpoint::Builder;
use crate::load::Loaded;

/// The probes that feed checks of the protocol layer too.
pub struct SharedProbes {
    pub both_ways: Probe<BothWays>,
    pub history: Probe<Loaded<History>>,
    pub invalid_request: Probe<InvalidRequest>,
}

pub fn add_to(suite: &mut Builder) -> SharedProbes {
    let greeting = greeting::add_to(suite);
    let both_ways = both_ways::add_to(suite);
    identity::add_to(suite, &greeting);
    usage::add_to(suite, &greeting, &both_ways);
    models::add_to(suite);
    keys::add_to(suite, &greeting);
    input::add_to(suite);
    let history = history::add_to(suite);
    large_body::add_to(suite);
    let invalid_request = errors::add_to(suite);
    upstream_errors::add_to(suite);
    SharedProbes {
        both_ways,
        history,
        invalid_request,
    }
}
