//! Can this key reach this model? Are auth, routing and errors right?

mod errors;
mod greeting;
mod input;
mod keys;
mod models;
mod upstream_errors;

pub use errors::INVALID_REQUEST;

use crate::Suite;

pub fn add_to(suite: &mut Suite) {
    for add in [
        greeting::add_to,
        models::add_to,
        keys::add_to,
        input::add_to,
        errors::add_to,
        upstream_errors::add_to,
    ] {
        add(suite);
    }
}
