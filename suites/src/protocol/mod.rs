//! Do tool settings, actions, safety information and results survive, both ways?

mod actions;
mod declaration;
mod endings;
mod functions;
mod round_trip;
mod safety;
mod settings;
mod state;
mod streams;
mod wire;

use crate::Suite;

pub fn add_to(suite: &mut Suite) {
    let families = [
        declaration::add_to,
        settings::add_to,
        functions::add_to,
        round_trip::add_to,
        actions::add_to,
        safety::add_to,
        endings::add_to,
        state::add_to,
        streams::add_to,
        wire::add_to,
    ];
    families.iter().for_each(|add| add(suite));
}
