//! What reached the mock and what it said, within a bound on memory.

use std::collections::VecDeque;
use std::time::Instant;

use bytes::Bytes;
use serde_json::Value;

use crate::route::Dialect;

/// One request and its reply. It holds no header and no query, so it holds no credential.
#[derive(Clone, Debug)]
pub struct Entry {
    /// When the request arrived.
    pub at: Instant,
    pub path: String,
    /// `None` unless the request asked a model for a reply.
    pub dialect: Option<Dialect>,
    /// The request's body.
    pub body: Bytes,
    pub status: u16,
    pub said: Said,
    /// The position in the script of the reply given.
    pub scripted: Option<usize>,
}

impl Entry {
    fn size(&self) -> usize {
        size_of::<Self>() + self.path.len() + self.body.len() + self.said.0.len()
    }
}

/// A reply as JSON text. A streamed one is recorded in its unstreamed form.
#[derive(Clone, Debug, Default)]
pub struct Said(pub String);

impl Said {
    /// The parsed reply, or null if none was recorded.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.0).unwrap_or(Value::Null)
    }
}

pub struct Journal {
    entries: VecDeque<Entry>,
    bytes: usize,
    max_bytes: usize,
}

impl Journal {
    pub fn new(max_bytes: usize) -> Self {
        Self {
            entries: VecDeque::new(),
            bytes: 0,
            max_bytes,
        }
    }

    /// Drops the oldest entries to make room. The new one is kept even if it alone is too large.
    pub fn push(&mut self, entry: Entry) {
        self.bytes += entry.size();
        while self.bytes > self.max_bytes
            && let Some(oldest) = self.entries.pop_front()
        {
            self.bytes -= oldest.size();
        }
        self.entries.push_back(entry);
    }

    /// Empties the journal, oldest entry first.
    pub fn take(&mut self) -> Vec<Entry> {
        self.bytes = 0;
        self.entries.drain(..).collect()
    }
}
