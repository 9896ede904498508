//! Takes a recipe that fails down to the least that fails in the same way.

use std::sync::Arc;

use loopproof_client::Exchange;
use parking_lot::Mutex;

use super::cause::Cause;
use super::play::play;
use super::reduce::smaller;
use crate::endpoint::Session;
use crate::endpoint::symptoms::{Reported, Symptom};
use crate::ingredients::{Ingredient, Recipe, least_that_fails};

/// The plays that cutting down the ingredients of one cause may take.
const MOST_REDUCTIONS: usize = 120;
/// A fault that strikes one request in three seldom shows this often in a row.
const CONFIRMATIONS: usize = 5;

struct Shrinker<'a> {
    session: Mutex<Session>,
    reported: &'a Reported,
    key: String,
    /// What the last recipe that failed showed.
    latest: Mutex<(Symptom, Arc<Exchange>)>,
}

pub async fn shrink(
    session: Session,
    reported: &Reported,
    recipe: &Recipe,
    shown: (Symptom, Arc<Exchange>),
) -> Cause {
    let shrinker = Shrinker {
        session: Mutex::new(session),
        reported,
        key: shown.0.key.clone(),
        latest: Mutex::new(shown),
    };
    let mut needed = shrinker.leave_out_ingredients(recipe.clone()).await;
    needed = shrinker.lower_amounts(needed).await;
    let smallest = shrinker.reduce_ingredients(needed.clone()).await;
    let mut failures = 0;
    for _ in 0..CONFIRMATIONS {
        failures += usize::from(shrinker.fails(smallest.clone()).await);
    }
    // A reader may join writes, so a cut that is to blame need not strike each time.
    let is_a_cut = matches!(smallest.culprit(), Some(Ingredient::Cut(_)));
    let is_intermittent = failures < if is_a_cut { 1 } else { CONFIRMATIONS };
    let (symptom, exchange) = shrinker.latest.into_inner();
    Cause {
        needed,
        smallest,
        symptom,
        exchange,
        is_intermittent,
    }
}

impl Shrinker<'_> {
    async fn fails(&self, recipe: Recipe) -> bool {
        let mut session = self.session.lock().fork();
        let is_same = |symptom: &Symptom| symptom.key == self.key;
        let played = play(&mut session, &recipe, self.reported, is_same).await;
        let Some(shown) = played.shown else {
            return false;
        };
        *self.latest.lock() = shown;
        true
    }

    /// From the end, so that a text that fails in every place is left in the first.
    async fn leave_out_ingredients(&self, mut recipe: Recipe) -> Recipe {
        for index in (0..recipe.0.len()).rev() {
            let mut without = recipe.clone();
            without.0.remove(index);
            if self.fails(without.clone()).await {
                recipe = without;
            }
        }
        recipe
    }

    async fn lower_amounts(&self, mut recipe: Recipe) -> Recipe {
        for index in 0..recipe.0.len() {
            let Ingredient::Amount(quantity, count) = recipe.0[index] else {
                continue;
            };
            let with_count = |count| replaced(&recipe, index, Ingredient::Amount(quantity, count));
            let least = least_that_fails(count, |count| self.fails(with_count(count))).await;
            recipe = with_count(least);
        }
        recipe
    }

    async fn reduce_ingredients(&self, mut recipe: Recipe) -> Recipe {
        let mut plays_left = MOST_REDUCTIONS;
        for index in 0..recipe.0.len() {
            let mut candidates = smaller(&recipe.0[index]).into_iter();
            while let Some(candidate) = candidates.next().filter(|_| plays_left > 0) {
                plays_left -= 1;
                let reduced = replaced(&recipe, index, candidate);
                if self.fails(reduced.clone()).await {
                    recipe = reduced;
                    candidates = smaller(&recipe.0[index]).into_iter();
                }
            }
        }
        recipe
    }
}

fn replaced(recipe: &Recipe, index: usize, ingredient: Ingredient) -> Recipe {
    let mut recipe = recipe.clone();
    recipe.0[index] = ingredient;
    recipe
}
