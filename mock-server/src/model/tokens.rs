//! Token counts, which are made up but grow with the content as real ones do.

use serde_json::{Map, Value};

use crate::conversation::{Ask, Part, Turn};

const BYTES_PER_TOKEN: usize = 4;
const TOKENS_PER_TURN: u64 = 1;
const TOKENS_PER_CALL: u64 = 8;
const TOKENS_PER_FUNCTION: u64 = 40;
const TOKENS_PER_IMAGE: u64 = 1092;

pub fn in_request(ask: &Ask) -> u64 {
    let in_functions = TOKENS_PER_FUNCTION * ask.functions.len() as u64;
    let in_turns: u64 = ask.turns.iter().map(in_turn).sum();
    in_bytes(ask.system.len()) + in_functions + in_turns
}

/// Thoughts are counted apart.
pub fn in_reply(parts: &[Part]) -> u64 {
    parts.iter().map(in_part).sum()
}

fn in_turn(turn: &Turn) -> u64 {
    let in_images = TOKENS_PER_IMAGE * turn.all_images().count() as u64;
    let in_objects: u64 = turn.json_objects().map(in_object).sum();
    TOKENS_PER_TURN + in_bytes(turn.text.len()) + in_images + in_objects
}

fn in_part(part: &Part) -> u64 {
    match part {
        Part::Thought(_) => 0,
        Part::Text(words) => in_bytes(words.len()),
        Part::Call(call) => TOKENS_PER_CALL + in_object(&call.args),
    }
}

/// A value that is not a string counts as one token.
fn in_object(object: &Map<String, Value>) -> u64 {
    let mut tokens = 0;
    for (key, value) in object {
        let value_bytes = value.as_str().map_or(BYTES_PER_TOKEN, str::len);
        tokens += in_bytes(key.len() + value_bytes);
    }
    tokens
}

fn in_bytes(length: usize) -> u64 {
    length.div_ceil(BYTES_PER_TOKEN) as u64
}
