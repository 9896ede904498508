//! Compares the parts of two conversations, or of two replies.

use super::align::{Pair, align};
use super::changes::{Changes, Spot};
use super::difference::{Direction, Topic};
use super::normalise::{self, CallItem, Content, Item, ResultItem};
use crate::tool::gemini::{ACKNOWLEDGEMENT, SAFETY_DECISION};

pub fn compare(changes: &mut Changes, mut sent: Vec<Item>, mut arrived: Vec<Item>) {
    let sent_ids = normalise::answered_ids(&sent);
    normalise::order_results(&mut sent, &sent_ids);
    normalise::order_results(&mut arrived, &sent_ids);
    let direction = changes.direction;
    for pair in align(&sent, &arrived) {
        match pair {
            Pair::InPlace(from, to) => compare_items(changes, &sent[from], &arrived[to]),
            Pair::Moved(from, to) => {
                changes.moved(
                    topic(&sent[from], direction),
                    whole(&sent[from]),
                    whole(&arrived[to]),
                );
            }
            Pair::Lost(from) => {
                changes.compare(
                    topic(&sent[from], direction),
                    Some(whole(&sent[from])),
                    None,
                );
            }
            Pair::Added(to) => {
                changes.compare(
                    topic(&arrived[to], direction),
                    None,
                    Some(whole(&arrived[to])),
                );
            }
        }
    }
}

fn topic(item: &Item, direction: Direction) -> Topic {
    match item.content {
        Content::Text(_) if direction == Direction::Reply => Topic::Text,
        Content::Text(_) => Topic::Prompt,
        Content::Thought(_) => Topic::Thought,
        Content::Image(_) => Topic::Image,
        Content::Call(_) => Topic::Call,
        Content::Result(_) => Topic::ResultField,
    }
}

fn whole(item: &Item) -> Spot {
    Spot::new(item.path.clone(), item.meaning())
}

/// A text field of `item`, if it has one.
fn field(item: &Item, key: &str, text: Option<&str>) -> Option<Spot> {
    Spot::unless_null(item.path.key(key), text)
}

fn compare_items(changes: &mut Changes, sent: &Item, arrived: &Item) {
    match (&sent.content, &arrived.content) {
        (Content::Call(ours), Content::Call(theirs)) => {
            let our_name = field(sent, "name", Some(&ours.name));
            let their_name = field(arrived, "name", Some(&theirs.name));
            changes.compare(Topic::Call, our_name, their_name);
            compare_arguments(changes, ours, theirs);
            let our_id = field(sent, "id", ours.id.as_deref());
            let their_id = field(arrived, "id", theirs.id.as_deref());
            changes.compare(Topic::CallId, our_id, their_id);
        }
        (Content::Result(ours), Content::Result(theirs)) => {
            compare_result_contents(changes, ours, theirs);
            if let Some(topic) = name_topic(ours, theirs) {
                let our_name = field(sent, "name", ours.name.as_deref());
                let their_name = field(arrived, "name", theirs.name.as_deref());
                changes.compare(topic, our_name, their_name);
            }
            let our_id = field(sent, "id", ours.call_id.as_deref());
            let their_id = field(arrived, "id", theirs.call_id.as_deref());
            changes.compare(Topic::CallId, our_id, their_id);
        }
        _ if changes.direction == Direction::Request && sent.is_joined_as(arrived) => {}
        _ => {
            let topic = topic(sent, changes.direction);
            changes.compare(topic, Some(whole(sent)), Some(whole(arrived)));
        }
    }
}

fn compare_arguments(changes: &mut Changes, sent: &CallItem, arrived: &CallItem) {
    let topic_of = |key: &str| match key {
        SAFETY_DECISION => Topic::Decision,
        _ => Topic::Call,
    };
    let arguments = |call: &CallItem| Spot::new(call.args_path.clone(), call.args.clone());
    changes.compare_fields(topic_of, &arguments(sent), &arguments(arrived));
}

fn compare_result_contents(changes: &mut Changes, sent: &ResultItem, arrived: &ResultItem) {
    for index in 0..sent.images.len().max(arrived.images.len()) {
        let image = |result: &ResultItem| {
            let (path, description) = result.images.get(index)?;
            Some(Spot::new(path.clone(), description.as_str()))
        };
        changes.compare(Topic::ResultImage, image(sent), image(arrived));
    }
    let topic_of = |key: &str| match key {
        ACKNOWLEDGEMENT => Topic::Acknowledgement,
        _ => Topic::ResultField,
    };
    let fields = |result: &ResultItem| Spot::new(result.fields_path.clone(), result.fields.clone());
    changes.compare_fields(topic_of, &fields(sent), &fields(arrived));
}

/// `None` if the name that arrived cannot be judged.
fn name_topic(sent: &ResultItem, arrived: &ResultItem) -> Option<Topic> {
    // Where the client's dialect has no name, the gateway has to find one.
    sent.name.as_ref()?;
    if arrived.name.is_none() && arrived.call_id.is_some() {
        // The id alone still ties the result to its call.
        return Some(Topic::CallId);
    }
    Some(Topic::ResultField)
}
