//! The recipes that every through run plays, whatever its seed.

use loopproof_wire::dialect::Dialect;
use strum::VariantArray;

use super::strategies::Drawing;
use crate::ingredients::Ingredient::{self, With};
use crate::ingredients::{
    Answer, Cut, DataPlace, Feature, Quantity, Recipe, Round, Said, Sample, TextPlace, entries,
};

/// Some faults need two ingredients at once, so this many mixtures follow the single ones.
const MIXTURES: usize = 24;
const SEED_OF_MIXTURES: u64 = 1;
/// Characters of every length in bytes, and spaces and escapes for a cut to fall beside.
const TEXT_TO_CUT: &str = "é 世界  🙂\n \"a\" b";

pub fn recipes(dialect: Dialect) -> Vec<Recipe> {
    let mut recipes = Vec::new();
    for (number, entry) in entries().iter().enumerate() {
        for ingredients in placed(&entry.sample, dialect) {
            // Plain and streamed replies take different code in a gateway, so each gets both.
            // Chaining changes less, so they take it in turn.
            let is_about_streams = ingredients.contains(&With(Feature::Streamed));
            for is_streamed in [false, true] {
                let mut recipe = Recipe(ingredients.clone());
                if is_streamed && !is_about_streams {
                    recipe.0.push(With(Feature::Streamed));
                }
                if is_streamed == (number % 2 == 0) {
                    recipe.0.push(With(Feature::Chained));
                }
                recipes.push(recipe);
            }
        }
    }
    recipes.extend(Drawing::new(dialect, SEED_OF_MIXTURES).take(MIXTURES));
    recipes
}

/// The sample in each of its places, with what it needs around it to matter.
fn placed(sample: &Sample, dialect: Dialect) -> Vec<Vec<Ingredient>> {
    let ingredients = match sample.clone() {
        Sample::Text(text) => {
            let places = TextPlace::VARIANTS.iter();
            places
                .map(|place| Ingredient::Text(*place, text.clone()))
                .collect()
        }
        Sample::Value(value) => {
            let places = DataPlace::VARIANTS.iter();
            places
                .map(|place| Ingredient::Value(*place, value.clone()))
                .collect()
        }
        Sample::Schema(schema) => vec![Ingredient::Schema(schema)],
        Sample::Name(name) => vec![Ingredient::Name(name)],
        Sample::OwnFields(()) => {
            let fields = dialect.own_fields().into_iter().map(Ingredient::Field);
            return fields.map(in_a_loop).collect();
        }
        Sample::Amount(quantity, _) => {
            let mut ingredients = vec![Ingredient::Amount(quantity, quantity.limit())];
            if matches!(quantity, Quantity::StreamPieces | Quantity::EqualPieces) {
                ingredients.push(With(Feature::Streamed));
            }
            ingredients
        }
        Sample::Round(round) => {
            // Twice, since a gateway may treat the latest turn and the history differently.
            let twice = vec![Ingredient::Round(round.clone()), Ingredient::Round(round)];
            let with_screenshots = [twice.clone(), vec![With(Feature::Screenshots)]].concat();
            return vec![twice, with_screenshots];
        }
        Sample::Cut(cut) => return streams_cut_by(cut),
        Sample::Ending(reason) => vec![Ingredient::Ending(reason)],
        Sample::With(Feature::Lookalike) => return lookalikes(),
        Sample::With(feature) => return loops_with(feature),
    };
    vec![ingredients]
}

/// `ingredient` in one step of a loop that has a place for every optional field.
pub fn in_a_loop(ingredient: Ingredient) -> Vec<Ingredient> {
    vec![
        ingredient,
        With(Feature::System),
        With(Feature::Function),
        With(Feature::Screenshots),
        round(&[Said::Action]),
    ]
}

fn loops_with(feature: Feature) -> Vec<Vec<Ingredient>> {
    let steps = match feature {
        Feature::NoTool => vec![round(&[Said::Function])],
        Feature::Pruned | Feature::SameScreenshots => vec![round(&[Said::Repeat]); 5],
        _ => vec![
            round(&[Said::Action, Said::Action]),
            round(&[Said::Flagged]),
        ],
    };
    let without_screenshots = [vec![With(feature)], steps].concat();
    let with_screenshots = [
        without_screenshots.clone(),
        vec![With(Feature::Screenshots)],
    ]
    .concat();
    vec![without_screenshots, with_screenshots]
}

/// Each differs from the plainest conversation in one thing that a cache's key must hold.
fn lookalikes() -> Vec<Vec<Ingredient>> {
    use Feature::{Desktop, Exclusions, Function, Lookalike, Screenshots, System};
    let differences = [Function, Exclusions, Desktop, System, Screenshots];
    let recipes = differences.map(|feature| vec![With(Lookalike), With(feature)]);
    recipes.into()
}

fn streams_cut_by(cut: Cut) -> Vec<Vec<Ingredient>> {
    let mut ingredients = vec![Ingredient::Cut(cut), With(Feature::Streamed)];
    for place in [
        TextPlace::Arguments,
        TextPlace::Explanation,
        TextPlace::Remark,
        TextPlace::Reply,
    ] {
        ingredients.push(Ingredient::Text(place, TEXT_TO_CUT.into()));
    }
    let mut streams = vec![ingredients.clone()];
    // Google's own lines end so, and a write may end between the two bytes.
    if cut == Cut::Writes(1) {
        ingredients.push(Ingredient::Cut(Cut::CrLf));
        streams.push(ingredients);
    }
    streams
}

fn round(model: &[Said]) -> Ingredient {
    Ingredient::Round(Round {
        model: model.to_vec(),
        user: vec![Answer::Results],
    })
}
