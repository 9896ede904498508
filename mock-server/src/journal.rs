//! What reached the mock and what it said, within a bound on memory.

use std::collections::VecDeque;
use std::time::Instant;

use bytes::Bytes;
use serde_json::Value;

use crate::route::Dialect;

/// One request. It holds no header and no query, so it holds no credential.
#[derive(Clone, Debug)]
pub struct Entry {
    pub at: Instant,
    pub path: String,
    /// `None` unless the request asked a model for a reply.
    pub dialect: Option<Dialect>,
    pub body: Bytes,
    pub status: u16,
    pub said: Said,
    /// The position in the script of the reply given.
    pub scripted: Option<usize>,
}

/// A reply as JSON text. A streamed one is recorded in its unstreamed form.
#[derive(Clone, Debug, Default)]
pub struct Said(pub String);

impl Said {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.0).unwrap_or_default()
    }
}

pub struct Journal {
    entries: VecDeque<Entry>,
    bytes: usize,
    most_bytes: usize,
}

impl Entry {
    fn size(&self) -> usize {
        size_of::<Self>() + self.path.len() + self.body.len() + self.said.0.len()
    }
}

impl Journal {
    pub fn new(most_bytes: usize) -> Self {
        Self {
            entries: VecDeque::new(),
            bytes: 0,
            most_bytes,
        }
    }

    pub fn push(&mut self, entry: Entry) {
        while self.bytes + entry.size() > self.most_bytes {
            let Some(oldest) = self.entries.pop_front() else {
                break;
            };
            self.bytes -= oldest.size();
        }
        self.bytes += entry.size();
        self.entries.push_back(entry);
    }

    pub fn take(&mut self) -> Vec<Entry> {
        self.bytes = 0;
        self.entries.drain(..).collect()
    }
}
