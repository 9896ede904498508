//! What many checks have in common. Above all: what a request shows by failing.

use std::sync::Arc;

use loopproof_client::{Exchange, Failure, Withheld};
use loopproof_runner::{CheckId, Observation};
use loopproof_wire::conversation::{Ending, Reply};

use super::transcript::Transcript;
use crate::ids;

/// Letters and digits only, in lower case, so that a secret is found however the model dresses it.
pub fn loosely(text: &str) -> String {
    let mut kept = text.to_ascii_lowercase();
    kept.retain(|letter| letter.is_ascii_alphanumeric());
    kept
}

pub fn holds(text: &str, secret: &str) -> bool {
    !secret.is_empty() && loosely(text).contains(&loosely(secret))
}

/// Where in `loosely(words)` the model gives `secret` back. It may get one character wrong, since
/// it cannot guess the others: they show as well that the secret got there.
pub fn place_of(words: &str, secret: &str) -> Option<usize> {
    let words = loosely(words);
    let secret = loosely(secret);
    if secret.is_empty() {
        return None;
    }
    let is_near = |window: &[u8]| {
        let pairs = window.iter().zip(secret.bytes());
        pairs.filter(|(given, wanted)| *given != wanted).count() <= 1
    };
    let near = || words.as_bytes().windows(secret.len()).position(is_near);
    words.find(&secret).or_else(near)
}

pub fn gives_back(words: &str, secret: &str) -> bool {
    place_of(words, secret).is_some()
}

pub fn describe(reply: &Reply) -> String {
    match (reply.calls().next(), reply.ending) {
        (Some(call), _) => format!("{} {}", call.name, call.arguments_text()),
        (None, Ending::Normal) => format!("the text {:?}", reply.text()),
        (None, ending) => format!("a {ending} reply ({})", reply.reason),
    }
}

pub fn describe_last(transcript: &Transcript) -> String {
    match transcript.replies().next_back() {
        Some(reply) => describe(reply),
        None => "no reply".into(),
    }
}

/// What a request that should have worked shows by failing. `None` if it did work.
pub fn failure_of(exchange: &Arc<Exchange>) -> Option<Observation> {
    Some(of_failure(exchange.failure()?).shown_by(exchange))
}

pub fn last_failure(transcript: &Transcript) -> Option<Observation> {
    failure_of(transcript.last()?)
}

/// A model that takes no images refuses every request that has one.
pub fn refuses_images(failure: &Failure) -> bool {
    let about_images = ["image", "vision", "multimodal"];
    let about_support = ["support", "not allowed", "does not accept"];
    failure
        .refusal()
        .is_some_and(|error| error.mentions(&about_images) && error.mentions(&about_support))
}

pub fn of_failure(failure: &Failure) -> Observation {
    let observation = if failure.shows_nothing() {
        Observation::unproven(failure)
    } else if is_odd_server_error(failure) && !refuses_images(failure) {
        Observation::missed(failure)
    } else {
        Observation::violated(failure)
    };
    Observation {
        because: root_of(failure),
        ..observation
    }
}

/// The check that is about this kind of failure, whichever request meets it.
fn root_of(failure: &Failure) -> Option<CheckId> {
    match failure {
        Failure::Withheld(Withheld::ResultsAreBlocked) => Some(ids::CONTINUES),
        _ if failure.shows_nothing() => None,
        _ if refuses_images(failure) => Some(ids::IMAGE_SEEN),
        Failure::BadStream(_) => Some(ids::STREAM_FORM),
        Failure::Refused(error) if error.status == 413 => Some(ids::BODY_SIZE),
        _ => None,
    }
}

/// Google has the odd 500 too.
fn is_odd_server_error(failure: &Failure) -> bool {
    failure
        .refusal()
        .is_some_and(|error| error.real_status() == 500)
}

/// Whether a request that is wrong on purpose was refused, and did not just break something.
pub fn is_refused(exchange: &Exchange) -> bool {
    let by_client_error = exchange
        .refusal()
        .is_some_and(|error| error.status < 500 && !error.is_transient());
    let by_upstream = exchange
        .arrivals
        .last()
        .is_some_and(|arrival| (400..=404).contains(&arrival.status));
    by_client_error || (exchange.reply.is_err() && by_upstream)
}

/// For such a request that was neither refused nor answered.
pub fn unclear(failure: &Failure) -> Observation {
    match failure {
        Failure::Withheld(_) => of_failure(failure),
        _ => Observation::unproven(failure).because(ids::STATUS_KEPT),
    }
}

/// Holds if the model gave back a `secret` that was planted only in `place`.
pub fn recalled(transcript: &Transcript, secret: &str, place: &str) -> Observation {
    if gives_back(&transcript.text(), secret) {
        return Observation::held(format!("the model gave back a secret from {place}"));
    }
    if let Some(failed) = last_failure(transcript) {
        return failed;
    }
    let mut missed =
        Observation::missed(format!("the model did not give back a secret from {place}")).at(
            place,
            format!("a reply that holds {secret}"),
            describe_last(transcript),
        );
    missed.exchange = transcript.last().cloned();
    missed.suspecting(chain_if_used(transcript))
}

/// A model that is not given the stored turns has lost its task, and may then give nothing back.
pub fn chain_if_used(transcript: &Transcript) -> &'static [CheckId] {
    match transcript.last() {
        Some(exchange) if exchange.route.mode().chained => &[ids::CHAIN],
        _ => &[],
    }
}

/// The first of `observations` that did not hold, or else one that says `summary`.
pub fn all_held(observations: impl IntoIterator<Item = Observation>, summary: &str) -> Observation {
    let mut observations = observations.into_iter();
    let problem = observations.find(|observation| !observation.has_held());
    problem.unwrap_or_else(|| Observation::held(summary))
}

/// For a check that was never put to the test, because `root` went wrong first. `what` says how,
/// unless a request failed.
pub fn not_reached(transcript: &Transcript, root: CheckId, what: &str) -> Observation {
    let observation = match transcript.last().and_then(|exchange| exchange.failure()) {
        Some(failure) if is_odd_server_error(failure) => Observation::not_reached(failure),
        Some(failure @ Failure::Withheld(_)) => of_failure(failure),
        Some(failure) => Observation::unproven(failure),
        None => Observation::not_reached(what),
    };
    observation.or_because(root)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_may_come_back_dressed_up_or_with_one_slip() {
        assert!(gives_back("It is **kx 481 920**.", "KX481920"));
        assert!(gives_back("KX431920", "KX481920"));
        assert!(!gives_back("KX431928", "KX481920"));
        assert!(!gives_back("KX", "KX481920"));
        assert!(!gives_back("KX481920", ""));
    }
}
