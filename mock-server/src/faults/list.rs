//! Every fault and variation, in the order in which they are shown.

use super::fault::Fault;
use super::{
    content, conversation, errors, harmless, keys, replies, requests, routing, streams, triggered,
};

/// Everything that a harness should catch.
pub fn faults() -> impl Iterator<Item = &'static Fault> {
    let groups = [
        keys::FAULTS,
        routing::FAULTS,
        content::FAULTS,
        errors::FAULTS,
        requests::FAULTS,
        conversation::FAULTS,
        replies::FAULTS,
        streams::FAULTS,
        triggered::FAULTS,
    ];
    groups.into_iter().flatten()
}

/// What working endpoints do, and a harness must let pass.
pub fn variations() -> impl Iterator<Item = &'static Fault> {
    harmless::VARIATIONS.iter()
}
