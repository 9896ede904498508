//! Compares the fields that no decoder took.

use std::collections::{BTreeMap, VecDeque};

use serde_json::Value;

use super::changes::{Changes, Spot};
use super::difference::{Direction, Topic};
use super::normalise::canonical;
use crate::json::{Leftover, LeftoverKind};

pub fn compare(
    changes: &mut Changes,
    sent: &[Leftover],
    arrived: &[Leftover],
    is_translated: bool,
) {
    let mut waiting: BTreeMap<&str, VecDeque<&Leftover>> = BTreeMap::new();
    for theirs in comparable(arrived, is_translated) {
        let queue = waiting.entry(key(theirs, is_translated)).or_default();
        queue.push_back(theirs);
    }
    let mut lost_a_setting = false;
    for ours in comparable(sent, is_translated) {
        let theirs = waiting
            .get_mut(key(ours, is_translated))
            .and_then(VecDeque::pop_front);
        let topic = match theirs {
            Some(_) => topic_if_changed(ours, changes.direction),
            None => topic_if_lost(ours),
        };
        lost_a_setting |= theirs.is_none() && is_unknown_setting(ours);
        changes.compare(topic, Some(spot(ours)), theirs.map(spot));
    }
    for added in waiting.into_values().flatten() {
        // A setting of the user's that we do not know may have another name in the other dialect.
        let may_be_translation = is_translated && lost_a_setting && is_unknown_setting(added);
        let topic = if may_be_translation || is_default(added) {
            Topic::Other
        } else {
            topic_if_changed(added, changes.direction)
        };
        changes.compare(topic, None, Some(spot(added)));
    }
}

fn comparable(leftovers: &[Leftover], is_translated: bool) -> impl Iterator<Item = &Leftover> {
    leftovers
        .iter()
        .filter(move |leftover| !is_translated || leftover.kind != LeftoverKind::Bookkeeping)
}

/// Dialects nest their fields differently, so across two of them only the last key is matched.
fn key(leftover: &Leftover, is_translated: bool) -> &str {
    match leftover.name.rsplit_once('.') {
        Some((_, last)) if is_translated => last,
        _ => &leftover.name,
    }
}

fn spot(leftover: &Leftover) -> Spot {
    let value = match (&leftover.value, leftover.kind) {
        // `high`, `HIGH` and `MEDIA_RESOLUTION_HIGH` are one level.
        (Value::String(level), LeftoverKind::Tuning) => {
            let level = level.to_lowercase();
            let prefix = format!("{}_", leftover.name);
            level.trim_start_matches(&prefix).into()
        }
        (other, _) => canonical(other),
    };
    Spot::new(leftover.path.clone(), value)
}

/// Apart from content and a filter's setting, a leftover that we send is one that the gateway put into the
/// model's turn, or one that the user meant for the gateway. It may keep both.
fn topic_if_lost(leftover: &Leftover) -> Topic {
    match leftover.kind {
        LeftoverKind::Safety => Topic::Policies,
        LeftoverKind::Content => Topic::OwnContent,
        _ => Topic::Other,
    }
}

/// The model may act on an unknown field of a request. An executor passes over one in a reply.
fn topic_if_changed(leftover: &Leftover, direction: Direction) -> Topic {
    match leftover.kind {
        LeftoverKind::Safety => Topic::Policies,
        LeftoverKind::Content => Topic::OwnContent,
        LeftoverKind::Unknown if direction == Direction::Request => Topic::Injected,
        _ => Topic::Other,
    }
}

/// A flag that is written out as false switches nothing on.
fn is_default(leftover: &Leftover) -> bool {
    leftover.value == Value::Bool(false)
}

/// Whether it stands outside the lists of turns and tools, as a setting does.
fn is_unknown_setting(leftover: &Leftover) -> bool {
    let path = leftover.path.to_string();
    let is_inside_an_item = path.contains("].");
    leftover.kind == LeftoverKind::Unknown && !is_inside_an_item
}
