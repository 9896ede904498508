//! What the user's filters left out of a run, so that no heading passes a part off as the whole.

use std::collections::BTreeSet;

use crate::check::CheckResult;
use crate::record::Run;
use crate::text::count;
use crate::verdict::Layer;

/// The words that follow the verdict in a heading, or `None` if no filter left anything out.
///
/// For example, `for entry only: protocol and loop were left out`.
pub fn scope(run: &Run) -> Option<String> {
    let selection = Selection::of(run);
    let selected = &selection.selected;
    let left_out = &selection.left_out;
    if left_out.ids.is_empty() {
        return None;
    }
    let total = count(selected.ids.union(&left_out.ids).count(), "check");

    // Only a joined run can have a check on both sides: its shards had different filters.
    if !selected.ids.is_disjoint(&left_out.ids) {
        let number = left_out.ids.len();
        let were = was_or_were(number);
        return Some(format!(
            "for the checks that ran: {number} of {total} {were} left out on some targets"
        ));
    }
    if !selected.layers.is_empty() && selected.layers.is_disjoint(&left_out.layers) {
        return Some(format!(
            "for {} only: {} {} left out",
            names(&selected.layers),
            names(&left_out.layers),
            was_or_were(left_out.layers.len())
        ));
    }
    Some(format!(
        "for {} of {total}: {} {} left out",
        selected.ids.len(),
        left_out.ids.len(),
        was_or_were(left_out.ids.len())
    ))
}

/// The checks of a run, by whether a filter left them out.
#[derive(Default)]
struct Selection<'a> {
    selected: Checks<'a>,
    left_out: Checks<'a>,
}

/// Some checks, and the layers that they are in.
#[derive(Default)]
struct Checks<'a> {
    ids: BTreeSet<&'a str>,
    layers: BTreeSet<Layer>,
}

impl<'a> Selection<'a> {
    fn of(run: &'a Run) -> Self {
        let mut selection = Self::default();
        // On a dialect that is not offered, no filter kept anything from being checked.
        for target in run.graded().filter(|target| target.not_offered.is_none()) {
            for result in &target.layers {
                for check in &result.checks {
                    selection.add(result.layer, check);
                }
            }
        }
        selection
    }

    fn add(&mut self, layer: Layer, check: &'a CheckResult) {
        let side = if check.is_filtered_out() {
            &mut self.left_out
        } else {
            &mut self.selected
        };
        side.ids.insert(&check.id);
        side.layers.insert(layer);
    }
}

fn names(layers: &BTreeSet<Layer>) -> String {
    let names: Vec<String> = layers.iter().map(Layer::to_string).collect();
    names.join(" and ")
}

fn was_or_were(number: usize) -> &'static str {
    if number == 1 { "was" } else { "were" }
}
