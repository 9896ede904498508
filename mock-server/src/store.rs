//! Conversations kept for `previous_interaction_id` and `previous_response_id`, oldest out first.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use serde_json::Value;

use crate::conversation::Turn;

const MAX_BYTES: usize = 16 << 20;
/// Allocator and table overhead, counted for each turn so that the bound holds for tiny ones too.
const TURN_OVERHEAD: usize = 1024;

pub struct Stored {
    pub turns: Vec<Turn>,
    /// JSON text, which is far smaller than the parsed value.
    reply: String,
}

impl Stored {
    /// The last reply as it was sent, or null if it is nested too deeply to be read back.
    pub fn reply(&self) -> Value {
        serde_json::from_str(&self.reply).unwrap_or(Value::Null)
    }
}

#[derive(Default)]
pub struct Store {
    conversations: HashMap<String, Arc<Stored>>,
    /// The id and size of each conversation. A removed one counts until it is the oldest.
    oldest_first: VecDeque<(String, usize)>,
    bytes: usize,
}

impl Store {
    pub fn get(&self, id: &str) -> Option<Arc<Stored>> {
        self.conversations.get(id).cloned()
    }

    /// Returns whether there was such a conversation.
    pub fn remove(&mut self, id: &str) -> bool {
        self.conversations.remove(id).is_some()
    }

    pub fn put(&mut self, id: String, mut turns: Vec<Turn>, reply: &Value) {
        drop_old_images(&mut turns);
        let reply = reply.to_string();
        let size = reply.len() + turns.iter().map(size_of_turn).sum::<usize>();
        self.make_room(size);
        self.bytes += size;
        self.oldest_first.push_back((id.clone(), size));
        let stored = Arc::new(Stored { turns, reply });
        self.conversations.insert(id, stored);
    }

    fn make_room(&mut self, needed: usize) {
        while self.bytes + needed > MAX_BYTES
            && let Some((id, size)) = self.oldest_first.pop_front()
        {
            self.conversations.remove(&id);
            self.bytes -= size;
        }
    }
}

/// The model only ever looks at the latest screenshots.
fn drop_old_images(turns: &mut [Turn]) {
    let has_images = |turn: &Turn| turn.all_images().next().is_some();
    let Some(latest) = turns.iter().rposition(has_images) else {
        return;
    };
    for turn in &mut turns[..latest] {
        turn.images.clear();
        for result in &mut turn.results {
            result.images.clear();
        }
    }
}

fn size_of_turn(turn: &Turn) -> usize {
    let mut size = TURN_OVERHEAD + turn.text.len();
    if let Some(signature) = &turn.signature {
        size += signature.len();
    }
    for image in turn.all_images() {
        size += image.len();
    }
    for object in turn.json_objects() {
        let json = serde_json::to_vec(object).expect("a JSON object can always be serialised");
        size += json.len();
    }
    size
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_conversations_make_room() {
        let mut store = Store::default();
        for id in 0..100 {
            let mut turn = Turn::default();
            turn.add_text(&"x".repeat(1 << 20));
            store.put(id.to_string(), vec![turn], &Value::Null);
        }
        assert!(store.bytes <= MAX_BYTES);
        assert_eq!(store.conversations.len(), 15);
        assert!(store.get("99").is_some());
        assert!(store.get("0").is_none());
    }
}
