//! Removes the variations that working gateways show, so that all that remains is meaning.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::conversation::{Place, Role, SourcePaths, Turn};
use crate::json::{self, JsonPath, Object};
use crate::part::{Image, Part, ToolResult, split_id};
use crate::tool::gemini::ACKNOWLEDGEMENT;

/// A part in the form in which it is compared.
pub struct Item {
    pub role: Role,
    pub path: JsonPath,
    pub content: Content,
    /// Where, in the bytes of its text, one part ended and the next began.
    pub seams: Vec<usize>,
}

pub enum Content {
    Text(String),
    Thought(String),
    /// The image's description, which holds a hash of its bytes.
    Image(String),
    Call(CallItem),
    Result(ResultItem),
}

pub struct CallItem {
    pub id: Option<String>,
    pub name: String,
    pub args: Value,
    pub args_path: JsonPath,
}

pub struct ResultItem {
    pub call_id: Option<String>,
    pub name: Option<String>,
    pub fields: Value,
    pub fields_path: JsonPath,
    pub images: Vec<(JsonPath, String)>,
}

impl Item {
    /// All that the item says. Ids are left out, since a gateway may issue its own, and so is the
    /// name of a result, which only some dialects have.
    pub fn meaning(&self) -> Value {
        match &self.content {
            Content::Text(text) | Content::Thought(text) | Content::Image(text) => json!(text),
            Content::Call(call) => json!({"name": call.name, "arguments": call.args}),
            Content::Result(result) => {
                let images: Vec<&String> = result.images.iter().map(|(_, image)| image).collect();
                json!({"fields": result.fields, "images": images})
            }
        }
    }

    /// What tells the item from others that say the same: its id, and a result's name.
    pub fn labels(&self) -> impl Iterator<Item = &str> {
        let labels = match &self.content {
            Content::Call(call) => [call.id.as_deref(), None],
            Content::Result(result) => [result.call_id.as_deref(), result.name.as_deref()],
            _ => [None, None],
        };
        labels.into_iter().flatten()
    }

    /// Whether `other` has this item's text, but for white space where its parts met. Gateways
    /// join the parts of a message with a line break.
    pub fn is_joined_as(&self, other: &Self) -> bool {
        let (Content::Text(text), Content::Text(joined)) = (&self.content, &other.content) else {
            return false;
        };
        let mut rest = joined.as_str();
        let mut start = 0;
        for end in self.seams.iter().copied().chain([text.len()]) {
            match rest.trim_start().strip_prefix(text[start..end].trim()) {
                Some(after) => rest = after,
                None => return false,
            }
            start = end;
        }
        rest.is_empty()
    }

    /// Adds the text of `next`, if both are text of one kind, and says whether it did.
    fn append(&mut self, next: &Self) -> bool {
        match (&mut self.content, &next.content) {
            (Content::Text(text), Content::Text(more))
            | (Content::Thought(text), Content::Thought(more)) => {
                self.seams.push(text.len());
                text.push_str(more);
                true
            }
            _ => false,
        }
    }

    fn answered_id(&self) -> Option<&str> {
        match &self.content {
            Content::Result(result) => result.call_id.as_deref(),
            _ => None,
        }
    }

    fn is_result(&self) -> bool {
        matches!(self.content, Content::Result(_))
    }
}

/// The parts of all turns as one list. How a body groups them into turns is not meaning.
///
/// Chat Completions cannot put text after a call. So with `words_first`, each of the model's turns
/// has its thoughts first, then its text, then its calls.
pub fn items(turns: &[Turn], paths: &SourcePaths, words_first: bool) -> Vec<Item> {
    let mut items = Vec::new();
    let mut number = 0;
    for turn in turns {
        let mut of_turn = Vec::new();
        for part in &turn.parts {
            if let Some(content) = content(part, number, paths) {
                of_turn.push(Item {
                    role: turn.role,
                    path: paths.of(Place::Part(number)),
                    content,
                    seams: Vec::new(),
                });
            }
            number += 1;
        }
        if words_first && turn.role == Role::Model {
            of_turn.sort_by_key(|item| match item.content {
                Content::Thought(_) => 0,
                Content::Text(_) => 1,
                _ => 2,
            });
        }
        items.extend(join_text(of_turn));
    }
    items
}

/// Results are matched to calls by id, so their order within a turn is not meaning. Each run of
/// results is put in the order of its calls or, where those are not in the request, of `sent_ids`.
pub fn order_results(items: &mut [Item], sent_ids: &[String]) {
    let mut known_ids = sent_ids.to_vec();
    for item in items.iter() {
        if let Content::Call(CallItem { id: Some(id), .. }) = &item.content {
            known_ids.push(id.clone());
        }
    }
    // Of two equal ids the later stands, so the side's own calls come before `sent_ids`.
    let ranks: HashMap<String, usize> = known_ids.into_iter().zip(0..).collect();
    let rank = |item: &Item| ranks.get(item.answered_id()?).copied();
    for run in items.chunk_by_mut(|first, second| first.is_result() && second.is_result()) {
        if run.iter().all(|item| rank(item).is_some()) {
            run.sort_by_key(rank);
        }
    }
}

pub fn answered_ids(items: &[Item]) -> Vec<String> {
    items
        .iter()
        .filter_map(Item::answered_id)
        .map(str::to_owned)
        .collect()
}

/// With sorted keys, and with `450.0` as `450`.
pub fn canonical(value: &Value) -> Value {
    match value {
        Value::Object(fields) => canonical_object(fields),
        Value::Array(list) => list.iter().map(canonical).collect(),
        Value::Number(number) if number.is_f64() => whole_if_possible(value),
        other => other.clone(),
    }
}

fn canonical_object(fields: &Object) -> Value {
    let mut sorted = Object::new();
    for (key, value) in fields {
        sorted.insert(key.clone(), canonical(value));
    }
    sorted.sort_keys();
    sorted.into()
}

fn whole_if_possible(float: &Value) -> Value {
    let Some(number) = float.as_f64() else {
        return float.clone();
    };
    match json::whole(&json!(number.abs())) {
        Some(_) => json!(number as i64),
        None => float.clone(),
    }
}

/// `None` for a signature. A gateway may hold one and put it back, so `tokens.rs` follows those.
fn content(part: &Part, number: usize, paths: &SourcePaths) -> Option<Content> {
    let content = match part {
        Part::Text(text) => Content::Text(text.clone()),
        Part::Thought(text) => Content::Thought(text.clone()),
        Part::Image(image) => Content::Image(describe(image)),
        Part::Call(call) => Content::Call(CallItem {
            id: bare_id(&call.id),
            name: call.name.clone(),
            args: canonical_object(&call.args),
            args_path: call.path.clone(),
        }),
        Part::Result(result) => Content::Result(result_item(result, number, paths)),
        Part::Signature(_) => return None,
    };
    Some(content)
}

fn result_item(result: &ToolResult, part: usize, paths: &SourcePaths) -> ResultItem {
    let mut fields = canonical_object(&result.fields);
    // Google's own agent sends the acknowledgement as a string.
    if let Ok(answer) = json::text(&fields[ACKNOWLEDGEMENT]).parse::<bool>() {
        fields[ACKNOWLEDGEMENT] = answer.into();
    }
    let mut images = Vec::new();
    for (index, image) in result.images.iter().enumerate() {
        let path = paths.of(Place::ResultImage { part, image: index });
        images.push((path, describe(image)));
    }
    ResultItem {
        call_id: bare_id(&result.call_id),
        name: result.name.clone(),
        fields,
        fields_path: paths.of(Place::ResultFields(part)),
        images,
    }
}

fn bare_id(id: &Option<String>) -> Option<String> {
    let (bare, _) = split_id(id.as_deref()?);
    Some(bare.to_owned())
}

/// Text may be cut into parts anywhere, and may gain or lose white space at its ends.
fn join_text(items: Vec<Item>) -> Vec<Item> {
    let mut joined: Vec<Item> = Vec::new();
    for item in items {
        let has_joined = joined.last_mut().is_some_and(|last| last.append(&item));
        if !has_joined {
            joined.push(item);
        }
    }
    joined.retain_mut(|item| match &mut item.content {
        Content::Text(text) | Content::Thought(text) => {
            let leading = text.len() - text.trim_start().len();
            *text = text.trim().to_owned();
            for seam in &mut item.seams {
                *seam = seam.saturating_sub(leading).min(text.len());
            }
            !text.is_empty()
        }
        _ => true,
    });
    joined
}

fn describe(image: &Image) -> String {
    // Corrupt base64 is compared as it stands.
    let bytes = image
        .bytes()
        .unwrap_or_else(|| image.base64.as_bytes().to_vec());
    let size = match png_size(&bytes) {
        Some([width, height]) => format!(", {width}x{height}"),
        None => String::new(),
    };
    let hash = xxhash_rust::xxh3::xxh3_64(&bytes);
    format!(
        "{}{size}, {} bytes, hash {hash:016x}",
        image.media_type,
        bytes.len()
    )
}

/// A PNG's width and height are the two numbers at bytes 16 and 20.
fn png_size(bytes: &[u8]) -> Option<[u32; 2]> {
    if !bytes.starts_with(b"\x89PNG") {
        return None;
    }
    let width = bytes.get(16..)?.first_chunk()?;
    let height = bytes.get(20..)?.first_chunk()?;
    Some([u32::from_be_bytes(*width), u32::from_be_bytes(*height)])
}
