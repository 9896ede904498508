//! Builds the output items from the events as the SDKs' stream helpers do, and stops where they
//! throw.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::events::{
    ARGUMENTS_DELTA, ARGUMENTS_DONE, COMPLETED, CREATED, ENDINGS, IN_PROGRESS, ITEM_ADDED,
    ITEM_DONE, PART_ADDED, PART_DONE, TEXT_DELTA, TEXT_DONE, identity,
};
use crate::json::{self, text};

/// Why the helpers throw.
type Cause = &'static str;

const NO_ITEM: Cause = "a delta's `output_index` is not that of an item of its kind that was added";
const NO_PART: Cause = "a text's `content_index` is not that of an `output_text` that was added";

/// All that the stream says about one `output_index`.
#[derive(Default)]
pub struct StreamedItem<'a> {
    /// As it was added, with its deltas applied. Null if it never was added.
    pub built: Value,
    /// The events about its text or arguments, in order.
    pub pieces: Vec<&'a Value>,
    pub finished: Option<&'a Value>,
}

/// `output` is that of the final response.
pub fn replay<'a>(events: &'a [Value], output: &[Value]) -> Result<Vec<StreamedItem<'a>>, Cause> {
    check_response_id(events)?;
    let mut items: BTreeMap<Option<u64>, StreamedItem> = BTreeMap::new();
    for event in events {
        let index = json::whole(&event["output_index"]);
        match text(&event["type"]) {
            ITEM_ADDED => items.entry(index).or_default().add(&event["item"])?,
            ITEM_DONE => items.entry(index).or_default().finish(&event["item"])?,
            PART_ADDED | PART_DONE | TEXT_DELTA | TEXT_DONE | ARGUMENTS_DELTA | ARGUMENTS_DONE => {
                items.entry(index).or_default().apply(event)?;
            }
            _ => {}
        }
    }
    let items: Vec<StreamedItem> = items.into_values().collect();
    if events.iter().any(|event| event["type"] == COMPLETED) {
        check_completion(&items, output)?;
    }
    Ok(items)
}

fn check_response_id(events: &[Value]) -> Result<(), Cause> {
    let first = events.first().unwrap_or(&Value::Null);
    if first["type"] != CREATED || !first["response"].is_object() {
        return Err("the first event is not `response.created` with a response");
    }
    for event in events {
        let kind = text(&event["type"]);
        let has_response = [CREATED, IN_PROGRESS].contains(&kind) || ENDINGS.contains(&kind);
        if has_response && event["response"]["id"] != first["response"]["id"] {
            return Err("the response's `id` changes within the stream");
        }
    }
    Ok(())
}

fn check_completion(items: &[StreamedItem], output: &[Value]) -> Result<(), Cause> {
    let final_items: HashMap<_, _> = output.iter().map(|item| (identity(item), item)).collect();
    for item in items {
        let latest = item.finished.unwrap_or(&item.built);
        match final_items.get(&identity(latest)) {
            Some(final_item) if !keeps_id(latest, final_item) => {
                return Err("a call has another `id` in the final response");
            }
            None if item.finished.is_none() && !item.built.is_null() => {
                return Err("an item that was added is neither done nor in the final response");
            }
            _ => {}
        }
    }
    Ok(())
}

/// A call may get its `id` late.
fn keeps_id(earlier: &Value, later: &Value) -> bool {
    earlier["id"].is_null() || earlier["id"] == later["id"]
}

impl<'a> StreamedItem<'a> {
    fn add(&mut self, item: &Value) -> Result<(), Cause> {
        if !self.built.is_null() {
            return Err("two items are added at one `output_index`");
        }
        self.built = item.clone();
        Ok(())
    }

    fn finish(&mut self, item: &'a Value) -> Result<(), Cause> {
        let is_same = identity(&self.built) == identity(item) && keeps_id(&self.built, item);
        if !self.built.is_null() && !is_same {
            return Err("an item is done with another type or id than it was added with");
        }
        self.finished = Some(item);
        Ok(())
    }

    fn apply(&mut self, event: &'a Value) -> Result<(), Cause> {
        self.pieces.push(event);
        match (text(&event["type"]), text(&self.built["type"])) {
            (PART_ADDED, "message") => self.add_part(&event["part"]),
            (TEXT_DELTA, "message") => append(self.text_part(event)?.get_mut("text"), event),
            (TEXT_DONE, "message") => self.text_part(event).map(drop),
            (ARGUMENTS_DELTA, "function_call") => append(self.built.get_mut("arguments"), event),
            (PART_ADDED, "") | (TEXT_DELTA | TEXT_DONE | ARGUMENTS_DELTA, _) => Err(NO_ITEM),
            _ => Ok(()),
        }
    }

    fn add_part(&mut self, part: &Value) -> Result<(), Cause> {
        let Some(Value::Array(parts)) = self.built.get_mut("content") else {
            return Err("a message is added without a list for its `content`");
        };
        parts.push(part.clone());
        Ok(())
    }

    fn text_part(&mut self, event: &Value) -> Result<&mut Value, Cause> {
        let index = json::whole(&event["content_index"]).ok_or(NO_PART)?;
        let part = self.built.pointer_mut(&format!("/content/{index}"));
        let part = part.filter(|part| part["type"] == "output_text");
        part.ok_or(NO_PART)
    }
}

fn append(so_far: Option<&mut Value>, event: &Value) -> Result<(), Cause> {
    let (Some(Value::String(so_far)), Some(piece)) = (so_far, event["delta"].as_str()) else {
        return Err("a `delta`, or the text or arguments that it adds to, is not a string");
    };
    so_far.push_str(piece);
    Ok(())
}
