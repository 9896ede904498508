//! Generates JSON of any shape.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::Value;

const DEEPEST_NESTING: u32 = 6;
const TYPICAL_NODES: u32 = 48;
const TYPICAL_CHILDREN: u32 = 6;

/// Arbitrary JSON whose keys and strings are mostly taken from `words`.
///
/// Random strings alone would fail a reader's first test, and leave the rest of it untried.
pub fn any_json(words: &'static [&'static str]) -> impl Strategy<Value = Value> {
    let word = any_word(words);
    let leaf = prop_oneof![
        1 => Just(Value::Null),
        1 => any::<bool>().prop_map(Value::from),
        // The coordinate grid, and a little beyond each end.
        4 => (-2..1100i64).prop_map(Value::from),
        1 => any::<u64>().prop_map(Value::from),
        1 => any::<f64>().prop_map(Value::from),
        5 => word.clone().prop_map(Value::from),
    ];
    let container = move |child: BoxedStrategy<Value>| {
        let array = vec(child.clone(), 0..3).prop_map(Value::from);
        let object = vec((word.clone(), child), 0..6).prop_map(Value::from_iter);
        prop_oneof![1 => array, 2 => object]
    };
    leaf.prop_recursive(DEEPEST_NESTING, TYPICAL_NODES, TYPICAL_CHILDREN, container)
}

fn any_word(words: &'static [&'static str]) -> BoxedStrategy<String> {
    let known = select(words).prop_map(String::from);
    let random = ".{0,6}";
    prop_oneof![9 => known, 1 => random].boxed()
}
