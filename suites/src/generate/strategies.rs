//! Draws recipes at random: the listed ingredients and fresh ones, in any mixture.

use loopproof_wire::conversation::OwnField;
use loopproof_wire::dialect::Dialect;
use proptest::collection::{btree_map, vec};
use proptest::prelude::{BoxedStrategy, Just, Strategy, any, prop_oneof};
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Map, Value, json};
use strum::VariantArray;

use crate::ingredients::{
    Answer, Cut, DataPlace, Feature, Ingredient, Quantity, Recipe, Round, Said, Sample, TextPlace,
    entries,
};

/// The fixed recipes go up to the limits. Mixtures stay below this, so that they stay quick.
const LARGEST_AMOUNT: usize = 20_000;
/// Google holds every number as a double, which is exact up to here.
const LARGEST_EXACT: i64 = (1 << 53) - 1;

/// An endless row of recipes, which is the same for the same seed.
pub struct Drawing {
    dialect: Dialect,
    seeds: fastrand::Rng,
}

impl Drawing {
    pub fn new(dialect: Dialect, seed: u64) -> Self {
        let seeds = fastrand::Rng::with_seed(seed);
        Self { dialect, seeds }
    }
}

impl Iterator for Drawing {
    type Item = Recipe;

    fn next(&mut self) -> Option<Recipe> {
        // A strategy cannot move between threads, so each thread keeps its own.
        thread_local! {
            static RECIPES: Vec<(Dialect, BoxedStrategy<Recipe>)> =
                Dialect::ALL.iter().map(|dialect| (*dialect, recipes(*dialect))).collect();
        }
        let mut runner = TestRunner::new(Config {
            rng_seed: RngSeed::Fixed(self.seeds.u64(..)),
            failure_persistence: None,
            ..Config::default()
        });
        RECIPES.with(|all| {
            let (_, recipes) = all.iter().find(|(dialect, _)| *dialect == self.dialect)?;
            let drawn = recipes.new_tree(&mut runner);
            Some(drawn.expect("no strategy here rejects a value").current())
        })
    }
}

fn recipes(dialect: Dialect) -> BoxedStrategy<Recipe> {
    let in_text = (select(TextPlace::VARIANTS), texts());
    let in_data = (select(DataPlace::VARIANTS), values());
    let ingredient = prop_oneof![
        4 => rounds().prop_map(Ingredient::Round),
        4 => in_text.prop_map(|(place, text)| Ingredient::Text(place, text)),
        3 => select(Feature::VARIANTS).prop_map(Ingredient::With),
        2 => in_data.prop_map(|(place, value)| Ingredient::Value(place, value)),
        2 => select(dialect.own_fields()).prop_map(Ingredient::Field),
        1 => schemas().prop_map(Ingredient::Schema),
        1 => names().prop_map(Ingredient::Name),
        1 => cuts().prop_map(Ingredient::Cut),
        1 => amounts(),
    ];
    let mixtures = (vec(ingredient, 1..12), any::<[bool; 2]>());
    mixtures
        .prop_map(|(drawn, modes)| legal(drawn, modes))
        .boxed()
}

/// Leaves out what cannot go with something before it, and adds what a field needs.
fn legal(drawn: Vec<Ingredient>, [is_streamed, is_chained]: [bool; 2]) -> Recipe {
    let mut recipe = Recipe::default();
    for ingredient in drawn {
        if recipe
            .0
            .iter()
            .any(|earlier| conflict(earlier, &ingredient))
        {
            continue;
        }
        if matches!(ingredient, Ingredient::Field(_)) {
            recipe.0.push(Ingredient::With(Feature::Function));
        }
        // The other ingredients make actions, which need the tool. And they may differ from a
        // lookalike in nothing that a sound cache must tell apart.
        if !matches!(
            ingredient,
            Ingredient::With(Feature::NoTool | Feature::Lookalike)
        ) {
            recipe.0.push(ingredient);
        }
    }
    if is_streamed {
        recipe.0.push(Ingredient::With(Feature::Streamed));
    }
    if is_chained {
        recipe.0.push(Ingredient::With(Feature::Chained));
    }
    recipe
}

fn conflict(first: &Ingredient, second: &Ingredient) -> bool {
    // Google takes a budget for thinking or a level, and one limit on tokens.
    let both_mention = |first: &OwnField, second: &OwnField, word: &str| {
        first.at.contains(word) && second.at.contains(word)
    };
    match (first, second) {
        // Together they could pass our own limits on a request or a reply.
        (Ingredient::Amount(..), Ingredient::Amount(..) | Ingredient::Cut(Cut::Pieces(_)))
        | (Ingredient::Cut(Cut::Pieces(_)), Ingredient::Amount(..)) => true,
        (Ingredient::Field(first), Ingredient::Field(second)) => {
            first.at == second.at
                || both_mention(first, second, "thinking")
                || both_mention(first, second, "tokens")
        }
        _ => false,
    }
}

fn rounds() -> impl Strategy<Value = Round> {
    let model = vec(select(Said::VARIANTS), 1..5);
    let user = vec(select(Answer::VARIANTS), 0..4);
    (model, user).prop_map(|(model, user)| Round { model, user })
}

fn amounts() -> impl Strategy<Value = Ingredient> {
    (select(Quantity::VARIANTS), 0.0..=1.0).prop_map(|(quantity, share)| {
        // Each order of magnitude is as likely as the next.
        let most = quantity.limit().min(LARGEST_AMOUNT) as f64;
        Ingredient::Amount(quantity, most.powf(share) as usize)
    })
}

fn cuts() -> impl Strategy<Value = Cut> {
    let mut whole = listed(|sample| match sample {
        Sample::Cut(cut) => Some(*cut),
        _ => None,
    });
    // With a long reply, a write for each byte would take seconds.
    whole.retain(|cut| !matches!(cut, Cut::Writes(_)));
    prop_oneof![
        2 => select(whole),
        1 => (1..40usize).prop_map(Cut::Pieces),
        1 => (16..2000usize).prop_map(Cut::Writes),
    ]
}

/// Never blank, which Google refuses as a message.
fn texts() -> impl Strategy<Value = String> + Clone {
    let samples = listed(|sample| match sample {
        Sample::Text(text) => Some(text.clone()),
        _ => None,
    });
    let piece = prop_oneof![
        select(samples),
        vec(any::<char>(), 1..12).prop_map(String::from_iter),
        vec(proptest::char::range(' ', '~'), 1..20).prop_map(String::from_iter),
    ];
    vec(piece, 1..4).prop_map(|pieces| {
        let text = pieces.join(" ");
        if text.trim().is_empty() {
            text + "."
        } else {
            text
        }
    })
}

/// Google allows these characters, and wants a letter or an underscore first.
fn names() -> impl Strategy<Value = String> {
    let start = select(&["_", "x", "Q"]);
    let pieces = vec(
        select(&["_", "__", "-", ".", ":", "7", "get", "Order"]),
        1..8,
    );
    (start, pieces).prop_map(|(start, pieces)| format!("{start}{}", pieces.concat()))
}

fn keys() -> impl Strategy<Value = String> {
    let words = &[
        "id", "name", "type", "text", "orderId", "order_id", "items", "title", "url",
    ];
    select(words).prop_map(str::to_owned)
}

fn values() -> impl Strategy<Value = Value> {
    let samples = listed(|sample| match sample {
        Sample::Value(value) => Some(value.clone()),
        _ => None,
    });
    let leaf = prop_oneof![
        3 => select(samples),
        1 => texts().prop_map(Value::from),
        1 => (-LARGEST_EXACT..=LARGEST_EXACT).prop_map(Value::from),
        1 => any::<i32>().prop_map(|hundredths| json!(f64::from(hundredths) / 100.0)),
    ];
    leaf.prop_recursive(3, 12, 4, |inner| {
        let key = prop_oneof![3 => keys(), 1 => texts()];
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::from),
            btree_map(key, inner, 0..4).prop_map(|fields| Map::from_iter(fields).into()),
        ]
    })
}

fn schemas() -> impl Strategy<Value = Value> {
    let mut samples = listed(|sample| match sample {
        Sample::Schema(schema) => Some(schema.clone()),
        _ => None,
    });
    // References are resolved from the top, so those samples cannot be nested.
    samples.retain(|schema| !schema.to_string().contains('$'));
    let described = |words| json!({"type": "string", "description": words});
    let leaf = prop_oneof![
        3 => select(samples),
        1 => texts().prop_map(described),
        1 => texts().prop_map(|text| json!({"type": "string", "enum": [text, "other one"]})),
        1 => Just(json!({"type": "boolean"})),
    ];
    leaf.prop_recursive(3, 10, 3, |inner| {
        prop_oneof![
            inner
                .clone()
                .prop_map(|items| json!({"type": "array", "items": items})),
            vec(inner.clone(), 2..4).prop_map(|members| json!({"anyOf": members})),
            btree_map(keys(), inner, 1..4).prop_map(|properties| {
                let required: Vec<&String> = properties.keys().step_by(2).collect();
                json!({"type": "object", "properties": properties, "required": required})
            }),
        ]
    })
}

fn listed<T>(pick: impl Fn(&Sample) -> Option<T>) -> Vec<T> {
    let samples = entries().iter().map(|entry| &entry.sample);
    samples.filter_map(pick).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_seed_decides_the_recipes_and_each_can_be_given_as_a_case() {
        let draw = |seed| -> Vec<Recipe> {
            Drawing::new(Dialect::GenerateContent, seed)
                .take(200)
                .collect()
        };
        assert_eq!(draw(1), draw(1));
        assert_ne!(draw(1), draw(2));
        for recipe in draw(3) {
            assert_eq!(recipe.to_string().parse::<Recipe>().ok(), Some(recipe));
        }
    }
}
