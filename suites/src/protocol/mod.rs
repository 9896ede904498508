//! Do tool settings, actions, safety information and results survive, both ways?
//!
//! Each file is one family of checks, with the probes that feed them.

mod actions;
mod choice;
mod confirmation;
mod content;
mod declaration;
mod endings;
mod functions;
mod parcel_load;
mod result_form;
mod round_trip;
mod safety;
mod scripted_streams;
mod settings;
mod signatures;
mod stored_state;
mod streams;
mod trip;
mod wire;
mod zero;

use crate::endpoint::Builder;
use crate::entry::SharedProbes;

pub fn add_to(suite: &mut Builder, entry: &SharedProbes) {
    let declaration = declaration::add_to(suite);
    result_form::add_to(suite, &declaration);
    settings::add_to(suite);
    let look_up = functions::add_to(suite);
    let trips = round_trip::add_to(suite);
    choice::add_to(suite);
    actions::add_to(suite, &trips, &look_up);
    safety::add_to(suite, &trips.confirmed);
    endings::add_to(suite);
    signatures::add_to(suite, &trips);
    stored_state::add_to(suite, &trips);
    streams::add_to(suite, entry, &look_up);
    scripted_streams::add_to(suite);
    wire::add_to(suite);
    content::add_to(suite, &entry.history, &look_up);
}
