//! The whole comparison of a request, and of a reply.

use super::changes::{Changes, Spot};
use super::difference::{Difference, Direction, Topic};
use super::{leftovers, normalise, parts, settings};
use crate::conversation::{Decoded, Ending, Reply, Request, Usage};
use crate::json::JsonPath;

/// Whether the two sides speak the same dialect. If they do, more can be held against them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialects {
    Same,
    Different,
}

/// Signatures and stored ids are for [`super::diff_issued`], and the model's name is for a check
/// that knows the vendor's names.
pub fn diff_requests(
    sent: &Decoded<Request>,
    arrived: &Decoded<Request>,
    dialects: Dialects,
) -> Vec<Difference> {
    let is_translated = dialects == Dialects::Different;
    let items = |side: &Decoded<Request>| {
        normalise::items(&side.value.conversation.turns, &side.paths, is_translated)
    };
    let mut changes = Changes::new(Direction::Request);
    settings::compare(&mut changes, sent, arrived, is_translated);
    parts::compare(&mut changes, items(sent), items(arrived));
    leftovers::compare(
        &mut changes,
        &sent.leftovers,
        &arrived.leftovers,
        is_translated,
    );
    changes.finish()
}

/// `sent` is what the upstream said, and `arrived` is what the client heard.
pub fn diff_replies(
    sent: &Decoded<Reply>,
    arrived: &Decoded<Reply>,
    dialects: Dialects,
) -> Vec<Difference> {
    let is_translated = dialects == Dialects::Different;
    let items = |side: &Decoded<Reply>| {
        normalise::items(
            std::slice::from_ref(&side.value.turn),
            &side.paths,
            is_translated,
        )
    };
    let mut changes = Changes::new(Direction::Reply);
    // Of a blocked or malformed reply, two dialects have only the ending in common.
    if sent.value.ended_normally() || !is_translated {
        parts::compare(&mut changes, items(sent), items(arrived));
        compare_usage(&mut changes, sent.value.usage, arrived.value.usage);
        leftovers::compare(
            &mut changes,
            &sent.leftovers,
            &arrived.leftovers,
            is_translated,
        );
    }
    if is_misreported(&sent.value, &arrived.value) {
        changes.compare(
            Topic::Ending,
            Some(ending(&sent.value)),
            Some(ending(&arrived.value)),
        );
    }
    // What the name says is for a check that knows the vendor's names.
    if let (Some(model), None) = (&sent.value.model, &arrived.value.model) {
        let name = Spot::new(JsonPath::named("the model's name"), model.as_str());
        changes.compare(Topic::Other, Some(name), None);
    }
    changes.finish()
}

/// Dialects sort bad endings differently. But a block must not pass for a token limit, which a
/// client answers by asking the model to go on.
fn is_misreported(sent: &Reply, arrived: &Reply) -> bool {
    let hides_block = sent.ending == Ending::Blocked && arrived.ending == Ending::Truncated;
    hides_block || sent.ended_normally() != arrived.ended_normally()
}

fn ending(reply: &Reply) -> Spot {
    let words = format!("{} ({})", reply.reason, reply.ending);
    Spot::new(JsonPath::named("finish reason"), words)
}

/// Dialects disagree on whether output includes thinking, but not on input and total.
fn compare_usage(changes: &mut Changes, sent: Option<Usage>, arrived: Option<Usage>) {
    let input = |usage: Usage| Spot::new(JsonPath::named("usage: input tokens"), usage.input);
    let total = |usage: Usage| Spot::new(JsonPath::named("usage: total tokens"), usage.total);
    changes.compare(Topic::Usage, sent.map(input), arrived.map(input));
    changes.compare(Topic::Usage, sent.map(total), arrived.map(total));
}
