//! The ways in which an exchange went wrong, each with a key that tells the same fault again.

use std::collections::HashMap;

use loopproof_client::{Exchange, Failure};
use loopproof_reports::{Class, Finding};
use loopproof_runner::CheckId;
use loopproof_wire::diff::{self, Difference, Topic};

use super::comparison::{finding, in_order_of_cause};
use crate::ids;

/// The start of a message says what it is about. The rest often quotes the request.
const MESSAGE_CHARS_IN_KEY: usize = 40;

/// The key of each symptom that a check has reported, with that check.
pub type Reported = HashMap<String, CheckId>;

#[derive(Clone, Debug)]
pub struct Symptom {
    pub key: String,
    /// `None` if the request failed or its stream was malformed.
    pub topic: Option<Topic>,
    pub is_serious: bool,
    /// Whether it may be why other things went wrong.
    pub can_derail: bool,
    pub finding: Finding,
}

/// Causes come before their effects.
pub fn symptoms(exchange: &Exchange) -> Vec<Symptom> {
    let (of_request, of_reply): (Vec<&Difference>, Vec<&Difference>) = in_order_of_cause(exchange)
        .into_iter()
        .partition(|difference| difference.came_before_the_reply());
    let mut symptoms: Vec<Symptom> = of_request.into_iter().map(of_difference).collect();
    let is_explained = |symptom: &Symptom| symptom.topic == Some(Topic::Rejection);
    let defect = exchange.stream.iter().flat_map(|it| &it.defects).next();
    if let Some(failure) = exchange.failure() {
        if !symptoms.iter().any(is_explained) {
            symptoms.push(of_failure(failure));
        }
    } else if let Some(defect) = defect {
        symptoms.push(of_failure(&Failure::BadStream(defect.clone())));
    } else {
        symptoms.extend(of_reply.into_iter().map(of_difference));
        let quirks = exchange.stream.iter().flat_map(|it| &it.quirks);
        symptoms.extend(quirks.map(|quirk| of_quirk(quirk)));
    }
    symptoms
}

impl Symptom {
    /// Whether it says only that no whole reply came, and not what was changed.
    pub fn is_failure(&self) -> bool {
        self.is_serious && matches!(self.topic, None | Some(Topic::Rejection))
    }

    pub fn is_lost_call(&self) -> bool {
        self.topic == Some(Topic::Call) && self.finding.class == Some(Class::Lost)
    }

    /// The check that reports it in a plain conversation. `otherwise` is that of the probe.
    pub fn check(&self, exchange: &Exchange, otherwise: CheckId) -> CheckId {
        let carries_results = exchange
            .conversation
            .iter()
            .any(|it| it.ends_with_results());
        match (self.topic, exchange.failure()) {
            (Some(topic), _) => ids::check_for(topic),
            (None, None | Some(Failure::BadStream(_))) => ids::STREAM_FORM,
            (None, Some(_)) if carries_results => ids::CONTINUES,
            (None, Some(_)) => otherwise,
        }
    }
}

fn of_difference(difference: &Difference) -> Symptom {
    // What is lost counts as moved if its words happen to stand elsewhere too.
    let class = match difference.class {
        diff::Class::Moved => diff::Class::Lost,
        other => other,
    };
    let mut key = format!("{} {:?} {class}", difference.direction, difference.topic);
    // These topics hold fields that have nothing to do with one another.
    match difference.topic {
        Topic::Rejection => key += &gist(&difference.arrived),
        Topic::Other | Topic::Injected | Topic::OwnContent | Topic::SchemaDetail => {
            key += &gist(difference.path.last_key());
        }
        _ => {}
    }
    Symptom {
        key,
        topic: Some(difference.topic),
        is_serious: difference.is_serious(),
        can_derail: difference.can_derail(),
        finding: finding(difference),
    }
}

fn of_failure(failure: &Failure) -> Symptom {
    let key = match failure {
        Failure::Refused(error) => format!("{} {}", error.status, gist(&error.message)),
        // What is wrong with a broken stream depends on where it happened to break.
        Failure::BadStream(_) => "stream".into(),
        other => gist(&other.to_string()),
    };
    Symptom {
        key,
        topic: None,
        is_serious: true,
        can_derail: true,
        finding: Finding::expected("the response", "a whole reply", failure.to_string()),
    }
}

/// Something odd about a stream that can still be read.
fn of_quirk(quirk: &str) -> Symptom {
    Symptom {
        key: format!("quirk {}", gist(quirk)),
        topic: None,
        is_serious: false,
        can_derail: false,
        finding: Finding::expected("the stream", "the dialect's own form", quirk),
    }
}

/// Without the counts, positions and ids that differ from one request to the next.
fn gist(text: &str) -> String {
    let words = text.split(|letter: char| !letter.is_alphanumeric());
    let mut gist = String::new();
    for word in words.filter(|word| !word.contains(|letter: char| letter.is_numeric())) {
        gist.push_str(word);
    }
    gist.chars().take(MESSAGE_CHARS_IN_KEY).collect()
}
