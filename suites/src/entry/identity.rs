//! Which model answers. A relay may swap it for some requests only, so every reply is judged.

use loopproof_client::{Arrival, Exchange, Purpose};
use loopproof_runner::{Check, CheckId, Grade, Observation, Probe};

use super::greeting::Greeting;
use crate::endpoint::Builder;
use crate::endpoint::upstream::REFUSED_WORD;
use crate::vendor::gemini::{self, Family};

const REPORTED_NAME: Check = Check {
    id: CheckId::new("entry/model/reported-name"),
    grade: Grade::Traffic,
    requirement: "The model that answers is the one that was asked for, in every reply.",
    impact: "You get another model's results, with no error.",
    advice: "Route the name to that model, or refuse it.",
};

pub fn add_to(suite: &mut Builder, greeting: &Probe<Greeting>) {
    suite
        .check(REPORTED_NAME)
        .on(greeting, names_its_model)
        .on_every_exchange(other_model);
}

fn names_its_model(greeting: &Greeting) -> Observation {
    greeting.if_answered(|reply| {
        let exchange = &greeting.exchange;
        if let Some(problem) = other_model(exchange) {
            return problem;
        }
        let asked = exchange.route.model();
        let asked_upstream = exchange.arrivals.last().and_then(Arrival::model);
        match asked_upstream.or(reply.model.as_deref()) {
            None => Observation::deviated("the reply does not name its model"),
            Some(actual) if Family::of(asked).is_none() => {
                Observation::held(format!("{asked} is an alias, answered as {actual}"))
            }
            Some(actual) => Observation::held(format!("answered as {actual}")),
        }
    })
}

fn other_model(exchange: &Exchange) -> Option<Observation> {
    let asked = exchange.route.model();
    // A name that cannot exist has a check of its own.
    if asked.contains(REFUSED_WORD) {
        return None;
    }
    // An alias may stand for any model, but for the same one each time.
    let expected = match &exchange.route.answers_as {
        Some(first_answer) if Family::of(asked).is_none() => first_answer,
        _ => asked,
    };
    // The upstream's word counts for more than a label, which the gateway may have forged. Each
    // attempt counts, since a gateway may fall back on another model when the first one fails.
    if exchange.reply.is_ok() || exchange.purpose == Purpose::UpstreamFails {
        for asked_upstream in exchange.arrivals.iter().filter_map(Arrival::model) {
            if let Some(problem) = swapped(expected, asked_upstream, Witness::Upstream) {
                return Some(problem);
            }
        }
    }
    let label = exchange.ok()?.model.as_deref();
    let label = label.filter(|label| *label != asked)?;
    match exchange.arrivals.last().and_then(Arrival::model) {
        Some(asked_upstream) => relabelled(asked, asked_upstream, label),
        None => swapped(expected, label, Witness::Reply),
    }
}

/// Who names the model that answered.
#[derive(PartialEq)]
enum Witness {
    Reply,
    /// It was asked for that model by the gateway, so Google's own rerouting explains nothing.
    Upstream,
}

fn swapped(expected: &str, actual: &str, witness: Witness) -> Option<Observation> {
    let wanted = Family::of(expected)?;
    let observation = match Family::of(actual) {
        Some(family) if family == wanted => return None,
        Some(family) if witness == Witness::Reply && wanted.may_be_replaced_by(&family) => {
            Observation::deviated("a newer model answered, as when Google retires one").unverified()
        }
        None if !gemini::is_another_makers(actual) => {
            Observation::deviated("the model's name is not one of Gemini's").unverified()
        }
        _ => Observation::violated("another model answered"),
    };
    Some(observation.at("model", expected, actual))
}

/// A gateway may put the client's name or the upstream's on a reply, with a prefix of its own.
fn relabelled(asked: &str, asked_upstream: &str, label: &str) -> Option<Observation> {
    let is_true = match Family::of(label) {
        Some(family) => Family::of(asked_upstream) == Some(family),
        None => label.ends_with(asked) || label.ends_with(asked_upstream),
    };
    let observation = Observation::violated("the reply names a model that did not answer");
    (!is_true).then(|| observation.at("model", asked_upstream, label))
}

#[cfg(test)]
mod tests {
    use loopproof_runner::Seen::{Deviated, Violated};

    use super::*;

    #[test]
    fn a_name_is_judged_by_its_version_and_tier() {
        let table = [
            ("google/gemini-3.8-flash-001", Witness::Reply, None),
            ("gemini-3.8-flash-lite", Witness::Reply, Some(Violated)),
            ("gemini-3.5-flash", Witness::Reply, Some(Violated)),
            ("gemini-3.9-flash", Witness::Reply, Some(Deviated)),
            ("gemini-3.9-flash", Witness::Upstream, Some(Violated)),
            ("production-eu", Witness::Reply, Some(Deviated)),
            ("openai/gpt-5-mini", Witness::Reply, Some(Violated)),
        ];
        for (actual, witness, expected) in table {
            let seen = swapped("gemini-3.8-flash", actual, witness).map(|found| found.seen);
            assert_eq!(seen, expected, "{actual}");
        }
    }

    #[test]
    fn a_label_must_be_the_clients_name_or_the_upstreams() {
        let is_false = |label| relabelled("fast", "gemini-3.8-flash", label).is_some();
        assert!(!is_false("gemini/gemini-3.8-flash"));
        assert!(!is_false("team/fast"));
        assert!(is_false("gemini-4-argon"));
        assert!(is_false("something-else"));
    }
}
