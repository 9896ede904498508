//! What many checks have in common.

use loopproof_core::exchange::Exchange;
use loopproof_core::failure::Failure;
use loopproof_core::reply::{Ending, Reply};
use loopproof_core::route::Route;
use loopproof_core::runner::{Outcome, Transcript};
use loopproof_reports::{Owner, RunKind, Skip};

use crate::ids;

/// Letters and digits only, in lower case, so that a secret is found however the model dresses it.
pub fn loosely(text: &str) -> String {
    text.chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|letter| letter.to_ascii_lowercase())
        .collect()
}

pub fn holds(text: &str, secret: &str) -> bool {
    !secret.is_empty() && loosely(text).contains(&loosely(secret))
}

/// All that the model said in the requests with this label.
pub fn said(transcript: &Transcript, label: &str) -> String {
    let replies = transcript
        .exchanges
        .iter()
        .filter(|exchange| exchange.label == label)
        .filter_map(|exchange| exchange.reply.as_ref().ok());
    replies
        .map(|reply| reply.text.as_str())
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn describe(reply: &Reply) -> String {
    match (reply.calls.first(), reply.ending) {
        (Some(call), _) => format!("{} {}", call.name, serde_json::json!(call.args)),
        (None, Ending::Normal) => format!("the text {:?}", reply.text),
        (None, ending) => format!("a {ending} reply ({})", reply.reason),
    }
}

/// What a request that should have worked shows by failing.
pub fn of_failure(exchange: &Exchange) -> Option<Outcome> {
    let failure = exchange.failure()?;
    let outcome = match failure {
        _ if failure.shows_nothing() => Outcome::unproven(failure.to_string()),
        Failure::BadStream(why) => Outcome::fail(why).because(ids::STREAM_FORM),
        Failure::Refused(refusal) if refusal.status == 413 => {
            Outcome::fail(failure.to_string()).because(ids::BODY_SIZE)
        }
        // Google has the odd 500 too.
        Failure::Refused(refusal) if refusal.real_status() == 500 => {
            Outcome::miss(failure.to_string())
        }
        _ => Outcome::fail(failure.to_string()),
    };
    Some(outcome.in_request(exchange.label))
}

/// Whether a request that is wrong on purpose was refused for that, and did not just break something.
pub fn is_refused(exchange: &Exchange) -> bool {
    let by_client_error = exchange
        .refusal()
        .is_some_and(|refusal| refusal.status < 500 && !refusal.is_transient());
    let upstream_refused = exchange
        .arrivals
        .last()
        .is_some_and(|arrival| (400..=404).contains(&arrival.status));
    by_client_error || (exchange.reply.is_err() && upstream_refused)
}

/// For such a request that was neither refused nor answered.
pub fn unclear(failure: &Failure) -> Outcome {
    Outcome::unproven(failure.to_string()).because(ids::STATUS_KEPT)
}

/// The failure of the last request, if it failed.
pub fn stumble(transcript: &Transcript) -> Option<Outcome> {
    of_failure(transcript.graded().next_back()?)
}

/// Names a fault that Google's own endpoint is reported to have. It changes the blame, not the verdict.
pub fn with_known_fault(mut outcome: Outcome, exchange: &Exchange) -> Outcome {
    let known = match &exchange.reply {
        _ if exchange.route.dialect != loopproof_core::dialect::Dialect::Interactions => {
            return outcome;
        }
        Ok(reply)
            if reply.ending == Ending::Blocked && reply.reason.contains("harmful content") =>
        {
            "blocks harmless Computer Use results at times"
        }
        Err(Failure::Refused(refusal))
            if refusal.mentions(&["to contain an image"]) && exchange.differences.is_empty() =>
        {
            "refuses a result whose text comes before its image; we send the image first, so a relay may have reordered or dropped it"
        }
        _ => return outcome,
    };
    outcome.summary.push_str(&format!(
        " (a known fault: Google's Interactions API {known})"
    ));
    if exchange.reply.is_ok() {
        outcome.owned_by(Owner::Vendor)
    } else {
        outcome
    }
}

/// Passes if the model gave back the secret that was planted under `name`, and only in `place`.
pub fn recalled(transcript: &Transcript, label: &'static str, name: &str, place: &str) -> Outcome {
    let (words, secret) = (said(transcript, label), transcript.secret(name));
    if holds(&words, secret) {
        return Outcome::pass(format!("the model gave back a secret from {place}"));
    }
    let last = transcript.request(label);
    let answer = last
        .and_then(|exchange| exchange.reply.as_ref().ok())
        .map(describe)
        .unwrap_or_default();
    let missed = || {
        Outcome::miss(format!("the model did not give back a secret from {place}")).at(
            place,
            format!("a reply that holds {secret}"),
            answer,
        )
    };
    last.and_then(of_failure)
        .unwrap_or_else(|| missed().in_request(label))
}

/// For a check whose subject was never put to the test, because `root` went wrong first.
pub fn not_reached(transcript: &Transcript, root: &str, what: &str) -> Outcome {
    match transcript.graded().next_back().and_then(Exchange::failure) {
        Some(failure)
            if failure
                .refusal()
                .is_some_and(|refusal| refusal.real_status() == 500) =>
        {
            Outcome::unreached(failure.to_string())
        }
        Some(failure) => Outcome::unproven(failure.to_string()),
        None => Outcome::unreached(what),
    }
    .because(root)
}

type Exemption = Option<(Skip, &'static str)>;

pub fn one_sided(_: &Route, way: RunKind) -> Exemption {
    (way != RunKind::Through)
        .then_some((Skip::OtherWay, "only a run with --upstream can show this"))
}

pub fn openai_style(route: &Route, _: RunKind) -> Exemption {
    (!route.dialect.is_native())
        .then_some((Skip::NotApplicable, "only Gemini's own dialects have this"))
}

pub fn not_generate_content(route: &Route, _: RunKind) -> Exemption {
    (route.dialect != loopproof_core::dialect::Dialect::GenerateContent)
        .then_some((Skip::NotApplicable, "only generateContent has this"))
}

pub fn legacy_model(route: &Route, _: RunKind) -> Exemption {
    route.tool_required.then_some((
        Skip::NotApplicable,
        "the dedicated browser model lacks this",
    ))
}

pub fn vertex(route: &Route, _: RunKind) -> Exemption {
    route
        .base
        .path()
        .contains("/locations/")
        .then_some((Skip::NotApplicable, "Vertex does not have this"))
}
