//! Conversations kept for `previous_interaction_id` and `previous_response_id`, oldest out first.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use serde_json::Value;

use crate::conversation::Turn;

const MOST_BYTES: usize = 16 << 20;
/// Allocator and table overhead, counted for each turn so that the bound holds for tiny ones too.
const TURN_OVERHEAD: usize = 1024;

pub struct Stored {
    pub turns: Vec<Turn>,
    /// The reply as JSON text, which is far smaller than the parsed value.
    pub reply: String,
}

#[derive(Default)]
pub struct Store {
    entries: HashMap<String, Arc<Stored>>,
    ages: VecDeque<(String, usize)>,
    bytes: usize,
}

impl Store {
    pub fn get(&self, id: &str) -> Option<Arc<Stored>> {
        self.entries.get(id).cloned()
    }

    pub fn remove(&mut self, id: &str) -> bool {
        self.entries.remove(id).is_some()
    }

    pub fn put(&mut self, id: String, mut turns: Vec<Turn>, reply: &Value) {
        // The model only ever looks at the latest screenshots.
        for turn in turns
            .iter_mut()
            .rev()
            .skip_while(|turn| !has_images(turn))
            .skip(1)
        {
            turn.images.clear();
            turn.results
                .iter_mut()
                .for_each(|result| result.images.clear());
        }
        let reply = reply.to_string();
        let size = reply.len() + turns.iter().map(size_of_turn).sum::<usize>();
        while self.bytes + size > MOST_BYTES {
            let Some((oldest, size)) = self.ages.pop_front() else {
                break;
            };
            self.entries.remove(&oldest);
            self.bytes -= size;
        }
        self.bytes += size;
        self.ages.push_back((id.clone(), size));
        self.entries.insert(id, Arc::new(Stored { turns, reply }));
    }
}

fn has_images(turn: &Turn) -> bool {
    !turn.images.is_empty() || turn.results.iter().any(|result| !result.images.is_empty())
}

fn size_of_turn(turn: &Turn) -> usize {
    let images = turn
        .images
        .iter()
        .chain(turn.results.iter().flat_map(|result| &result.images));
    let objects = turn
        .calls
        .iter()
        .map(|call| &call.args)
        .chain(turn.results.iter().map(|result| &result.fields));
    TURN_OVERHEAD
        + turn.text.len()
        + turn.signature.as_ref().map_or(0, String::len)
        + images.map(|image| image.len()).sum::<usize>()
        + objects
            .map(|object| serde_json::to_vec(object).map_or(0, |json| json.len()))
            .sum::<usize>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_conversations_make_room() {
        let mut store = Store::default();
        for id in 0..100 {
            store.put(
                id.to_string(),
                vec![Turn {
                    text: "x".repeat(1 << 20),
                    ..Turn::default()
                }],
                &Value::Null,
            );
        }
        assert!(store.bytes <= MOST_BYTES && store.entries.len() == 15);
        assert!(store.get("99").is_some() && store.get("0").is_none());
    }
}
