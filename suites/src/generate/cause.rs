//! One fault, with the least that sets it off.

use std::sync::Arc;

use loopproof_client::Exchange;
use loopproof_reports::Finding;
use loopproof_runner::CheckId;
use loopproof_wire::diff::Topic;

use crate::endpoint::Session;
use crate::endpoint::symptoms::Symptom;
use crate::ids;
use crate::ingredients::{Ingredient, Recipe};

pub struct Cause {
    /// The ingredients that are all needed, as they were drawn or listed.
    pub needed: Recipe,
    /// The same, each cut down as far as it goes.
    pub smallest: Recipe,
    pub symptom: Symptom,
    pub exchange: Arc<Exchange>,
    /// It did not show each time, so the ingredients may have nothing to do with it.
    pub is_intermittent: bool,
}

impl Cause {
    /// The ingredient to blame, if there is one.
    pub fn culprit(&self) -> Option<&Ingredient> {
        self.smallest.culprit().filter(|_| !self.is_intermittent)
    }

    /// The same, and also as it was before it was cut down.
    pub fn culprits(&self) -> impl Iterator<Item = &Ingredient> {
        let as_drawn = self.culprit().and(self.needed.culprit());
        self.culprit().into_iter().chain(as_drawn)
    }

    /// A loss of safety or state belongs to its own check, unless it is just where a text stood.
    /// So does a difference that needs no ingredient.
    pub fn check(&self) -> CheckId {
        match (self.symptom.topic, self.culprit()) {
            (_, Some(Ingredient::Text(..))) => ids::ANY_TEXT,
            (Some(topic), None) => ids::check_for(topic),
            (Some(topic), _) if has_own_check(topic) => ids::check_for(topic),
            _ => self.smallest.family().check(),
        }
    }

    pub fn is_serious(&self) -> bool {
        // The user learns of an open refusal at once, and can do without the setting.
        let is_refused_openly = !self.exchange.reached_upstream()
            && self.exchange.refusal().is_some_and(|it| it.status < 500);
        let is_excused = |ingredient: &Ingredient| match ingredient {
            Ingredient::Field(_) => is_refused_openly,
            Ingredient::Cut(cut) => cut.is_unusual(),
            _ => false,
        };
        self.symptom.is_serious && !self.smallest.0.iter().any(is_excused)
    }

    /// What about the conversation matters.
    pub fn trigger(&self) -> String {
        if self.is_intermittent {
            return "fails only now and then, whatever is sent".into();
        }
        let mut trigger = format!("fails with {}", self.needed.in_words());
        match self.culprit() {
            Some(Ingredient::Amount(_, count)) => {
                trigger += &format!("; passes with {}", count - 1)
            }
            Some(_) if self.smallest != self.needed => {
                trigger += &format!("; the smallest case is {}", self.smallest.in_words());
            }
            Some(_) => trigger += "; passes without",
            None => {}
        }
        trigger
    }

    pub fn finding(&self, session: &Session) -> Finding {
        let mut checks = vec![self.check(), self.smallest.family().check()];
        checks.dedup();
        let command = session.setup.rerun(session.route.dialect, &checks);
        Finding {
            trigger: Some(self.trigger()),
            // A recipe is written without single quotes.
            rerun: Some(format!("{command} --case '{}'", self.smallest)),
            ..self.symptom.finding.clone()
        }
    }
}

fn has_own_check(topic: Topic) -> bool {
    matches!(
        topic,
        Topic::Tool
            | Topic::Environment(_)
            | Topic::Exclusions
            | Topic::InjectionDetection
            | Topic::Policies
            | Topic::Decision
            | Topic::Acknowledgement
            | Topic::Signature
            | Topic::Chain
            | Topic::Ending
    )
}
