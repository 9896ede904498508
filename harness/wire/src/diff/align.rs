//! Finds which item that arrived stands for which item that was sent, keeping their order.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;
use std::mem::discriminant;

use similar::{Algorithm, DiffOp};

use super::normalise::Item;

/// Past this many items, an exact alignment of two lists that differ takes too long. They are then
/// paired in order, which may name more differences than needed but misses none.
const MOST_ALIGNED: usize = 2000;

/// Each holds indexes into the two lists.
pub enum Pair {
    /// It is in its place, changed or not.
    InPlace(usize, usize),
    /// It is unchanged, but out of order.
    Moved(usize, usize),
    Lost(usize),
    Added(usize),
}

/// Items with no equal in order, between two that have one.
#[derive(Default)]
struct Gap {
    sent: Vec<usize>,
    arrived: Vec<usize>,
}

/// In the order of what was sent, with what was added at the end.
pub fn align(sent: &[Item], arrived: &[Item]) -> Vec<Pair> {
    let shared = shared_labels(sent, arrived);
    let print = |item: &Item| fingerprint(item, &shared);
    let sent_prints: Vec<String> = sent.iter().map(print).collect();
    let arrived_prints: Vec<String> = arrived.iter().map(print).collect();
    let (mut pairs, mut gaps) = match_in_order(&sent_prints, &arrived_prints);

    let mut strays = Gap::default();
    for gap in &gaps {
        strays.sent.extend(&gap.sent);
        strays.arrived.extend(&gap.arrived);
    }
    let moved = pair_off(
        &mut strays,
        |index| &sent_prints[index],
        |index| &arrived_prints[index],
    );
    for (from, to) in moved {
        pairs.push(Pair::Moved(from, to));
    }

    let kind = |item: &Item| (item.role, discriminant(&item.content));
    for gap in &mut gaps {
        gap.sent
            .retain(|index| strays.sent.binary_search(index).is_ok());
        gap.arrived
            .retain(|index| strays.arrived.binary_search(index).is_ok());
        let changed = pair_off(
            gap,
            |index| kind(&sent[index]),
            |index| kind(&arrived[index]),
        );
        pairs.extend(
            changed
                .into_iter()
                .map(|(from, to)| Pair::InPlace(from, to)),
        );
        pairs.extend(gap.sent.iter().copied().map(Pair::Lost));
        pairs.extend(gap.arrived.iter().copied().map(Pair::Added));
    }
    pairs.sort_by_key(|pair| match pair {
        Pair::InPlace(from, _) | Pair::Moved(from, _) | Pair::Lost(from) => *from,
        Pair::Added(to) => sent.len() + to,
    });
    pairs
}

/// The results of one turn are often alike. Labels tell them apart, if the gateway kept them.
fn shared_labels<'a>(sent: &'a [Item], arrived: &'a [Item]) -> HashSet<&'a str> {
    let sent_labels: HashSet<&str> = sent.iter().flat_map(Item::labels).collect();
    let arrived_labels = arrived.iter().flat_map(Item::labels);
    arrived_labels
        .filter(|label| sent_labels.contains(label))
        .collect()
}

fn fingerprint(item: &Item, shared: &HashSet<&str>) -> String {
    let kind = discriminant(&item.content);
    let labels = item.labels().filter(|label| shared.contains(label));
    let labels: Vec<&str> = labels.collect();
    format!("{:?} {kind:?} {labels:?} {}", item.role, item.meaning())
}

/// The longest run of equal items in the same order, and the gaps that it leaves.
fn match_in_order(sent: &[String], arrived: &[String]) -> (Vec<Pair>, Vec<Gap>) {
    let mut pairs = Vec::new();
    let mut gaps = vec![Gap::default()];
    for step in edit_steps(sent, arrived) {
        if let DiffOp::Equal { .. } = step {
            let both = step.old_range().zip(step.new_range());
            pairs.extend(both.map(|(from, to)| Pair::InPlace(from, to)));
            gaps.push(Gap::default());
        } else if let Some(gap) = gaps.last_mut() {
            gap.sent.extend(step.old_range());
            gap.arrived.extend(step.new_range());
        }
    }
    (pairs, gaps)
}

fn edit_steps(sent: &[String], arrived: &[String]) -> Vec<DiffOp> {
    if sent == arrived || sent.len().max(arrived.len()) <= MOST_ALIGNED {
        return similar::capture_diff_slices(Algorithm::Myers, sent, arrived);
    }
    vec![DiffOp::Replace {
        old_index: 0,
        old_len: sent.len(),
        new_index: 0,
        new_len: arrived.len(),
    }]
}

/// Takes out of `gap` the items that have the same key on both sides, first with first.
fn pair_off<K: Eq + Hash>(
    gap: &mut Gap,
    sent_key: impl Fn(usize) -> K,
    arrived_key: impl Fn(usize) -> K,
) -> Vec<(usize, usize)> {
    let mut waiting: HashMap<K, VecDeque<usize>> = HashMap::new();
    for index in gap.arrived.drain(..) {
        waiting
            .entry(arrived_key(index))
            .or_default()
            .push_back(index);
    }
    let mut pairs = Vec::new();
    for from in std::mem::take(&mut gap.sent) {
        match waiting
            .get_mut(&sent_key(from))
            .and_then(VecDeque::pop_front)
        {
            Some(to) => pairs.push((from, to)),
            None => gap.sent.push(from),
        }
    }
    gap.arrived.extend(waiting.into_values().flatten());
    gap.arrived.sort_unstable();
    pairs
}
