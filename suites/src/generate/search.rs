//! Plays recipe after recipe, and goes on past each cause that it finds.

use std::collections::BTreeMap;

use loopproof_client::Failure;
use loopproof_reports::Skip;
use loopproof_reports::text::count;
use loopproof_runner::{CheckId, Observation, Origin, Seen};

use super::cause::Cause;
use super::covering;
use super::play::play;
use super::reduce::holds;
use super::shrink::shrink;
use super::strategies::Drawing;
use crate::endpoint::Session;
use crate::endpoint::symptoms::Reported;
use crate::ingredients::{Answer, Family, Feature, Ingredient, Recipe};

/// Past this many causes of one symptom, more of them tell the user nothing new.
const MOST_CAUSES_OF_A_SYMPTOM: usize = 6;
const MOST_CAUSES: usize = 100;

pub struct Search {
    session: Session,
    /// The symptoms that need no more search.
    reported: Reported,
    causes: Vec<Cause>,
    families: BTreeMap<Family, Progress>,
    /// Why the search ended early.
    stopped: Option<String>,
}

#[derive(Default)]
struct Progress {
    conversations: usize,
    obscured_by: Option<CheckId>,
}

pub async fn search(mut session: Session) -> Search {
    let dialect = session.route.dialect;
    let setup = session.setup.clone();
    let (fixed, drawn) = match &setup.case {
        Some(recipe) => (vec![recipe.clone()], 0),
        None => (covering::recipes(dialect), setup.cases),
    };
    let beyond = Drawing::new(dialect, session.rng.u64(..)).take(drawn);
    let mut search = Search {
        reported: session.reported_so_far(),
        session,
        causes: Vec::new(),
        families: BTreeMap::new(),
        stopped: None,
    };
    for recipe in fixed.into_iter().chain(beyond) {
        if search.stopped.is_some() {
            break;
        }
        search.try_recipe(recipe).await;
    }
    search.report_to_other_checks();
    search
}

impl Search {
    /// What the search shows about one family of ingredients.
    pub fn observation(&self, family: Family) -> Observation {
        let found = self.observation_of(family.check());
        if let Some(failed) = found.clone().filter(|it| it.seen == Seen::Violated) {
            return failed;
        }
        if let Some(why) = &self.stopped {
            return Observation::unproven(why);
        }
        let Some(progress) = self.families.get(&family) else {
            return Observation::skipped(Skip::LeftOut, "--case has nothing of this kind");
        };
        if let Some(root) = progress.obscured_by.filter(|root| *root != family.check()) {
            let summary = format!("the fault of {root} got in the way");
            return Observation::unproven(summary).because(root);
        }
        let conversations = count(progress.conversations, "conversation");
        found.unwrap_or(Observation::held(format!("it holds in {conversations}")))
    }

    async fn try_recipe(&mut self, mut recipe: Recipe) {
        let family = recipe.family();
        let is_wanted = |family: Family| self.session.setup.selection.includes(family.check());
        recipe.0.retain(|it| self.applies(it));
        if !is_wanted(family) && self.session.setup.case.is_none() {
            return;
        }
        self.families.entry(family).or_default().conversations += 1;
        while self.stopped.is_none() {
            recipe.0.retain(|it| !self.is_known_to_fail(it));
            let played = play(&mut self.session, &recipe, &self.reported, |_| true).await;
            if let Some(root) = played.obscured_by {
                let progress = self.families.entry(family).or_default();
                progress.obscured_by.get_or_insert(root);
            }
            if let Some(failure) = played.outage {
                self.stop_for(&failure, &recipe);
            }
            let Some(shown) = played.shown else {
                return;
            };
            let cause = shrink(self.session.fork(), &self.reported, &recipe, shown).await;
            self.add(cause);
        }
    }

    fn applies(&self, ingredient: &Ingredient) -> bool {
        use Feature::{Desktop, Details, Mobile, NoTool};
        if *ingredient == Ingredient::With(Details) {
            // Only Gemini's own dialects have fields for them.
            return self.session.route.dialect.capabilities().has_standard_tool;
        }
        // The dedicated browser model needs the tool, a browser and a URL in each result.
        let needs_general_model = match ingredient {
            Ingredient::With(feature) => matches!(feature, NoTool | Desktop | Mobile),
            Ingredient::Round(round) => round.user.contains(&Answer::EmptyResults),
            _ => false,
        };
        !(needs_general_model && self.session.known.tool_is_required)
    }

    fn is_known_to_fail(&self, ingredient: &Ingredient) -> bool {
        let mut culprits = self.causes.iter().flat_map(Cause::culprits);
        culprits.any(|culprit| holds(ingredient, culprit))
    }

    fn add(&mut self, cause: Cause) {
        let key = &cause.symptom.key;
        let earlier = self.causes.iter().filter(|it| it.symptom.key == *key);
        let is_last_of_its_kind = earlier.count() + 1 >= MOST_CAUSES_OF_A_SYMPTOM;
        // A symptom that does no harm has a key of its own for each field.
        let is_one_field = !cause.symptom.is_serious;
        if cause.culprit().is_none() || is_last_of_its_kind || is_one_field {
            self.reported.insert(key.clone(), cause.check());
        }
        self.session.log.store(&cause.exchange);
        self.causes.push(cause);
        if self.causes.len() >= MOST_CAUSES {
            self.stopped = Some(format!("the search ended at {MOST_CAUSES} causes"));
        }
    }

    fn stop_for(&mut self, failure: &Failure, recipe: &Recipe) {
        let words = recipe.in_words();
        self.stopped = Some(format!("{failure} (in a conversation with {words})"));
    }

    fn report_to_other_checks(&self) {
        for cause in &self.causes {
            let check = cause.check();
            let is_of_a_family = check == cause.smallest.family().check();
            if let Some(observation) = self.observation_of(check).filter(|_| !is_of_a_family) {
                let origin = Origin::Difference { derails: false };
                self.session.log.observe(check, origin, observation);
            }
        }
    }

    /// A finding for each cause that belongs to `check`, the serious ones first.
    fn observation_of(&self, check: CheckId) -> Option<Observation> {
        let mut causes: Vec<&Cause> = self.causes.iter().collect();
        causes.retain(|cause| cause.check() == check);
        causes.sort_by_key(|cause| !cause.is_serious());
        let worst = causes.first()?;
        let seen = if worst.is_serious() {
            Seen::Violated
        } else {
            Seen::Deviated
        };
        let findings = causes.iter().map(|cause| cause.finding(&self.session));
        let observation = Observation::of_causes(seen, findings.collect());
        Some(observation.shown_by(&worst.exchange))
    }
}
