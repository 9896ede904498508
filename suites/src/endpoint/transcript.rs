//! The exchanges of one conversation, as a probe keeps them for its checks.

use std::sync::Arc;

use loopproof_client::Exchange;
use loopproof_wire::conversation::Reply;
use loopproof_wire::part::ToolCall;

/// The last attempt at each request. Earlier attempts have been logged and judged already.
#[derive(Clone, Default)]
pub struct Transcript {
    pub exchanges: Vec<Arc<Exchange>>,
}

impl Transcript {
    pub fn push(&mut self, exchange: &Arc<Exchange>) {
        self.exchanges.push(exchange.clone());
    }

    pub fn last(&self) -> Option<&Arc<Exchange>> {
        self.exchanges.last()
    }

    pub fn replies(&self) -> impl DoubleEndedIterator<Item = &Reply> {
        self.exchanges.iter().filter_map(|exchange| exchange.ok())
    }

    pub fn calls(&self) -> impl DoubleEndedIterator<Item = &ToolCall> {
        self.replies().flat_map(Reply::calls)
    }

    /// All that the model said.
    pub fn text(&self) -> String {
        let texts: Vec<String> = self.replies().map(Reply::text).collect();
        texts.join("\n")
    }

    /// This conversation, and then `rest`.
    pub fn followed_by(&self, rest: &Self) -> Self {
        let exchanges = [self.exchanges.as_slice(), &rest.exchanges].concat();
        Self { exchanges }
    }
}

impl From<Arc<Exchange>> for Transcript {
    fn from(exchange: Arc<Exchange>) -> Self {
        Self {
            exchanges: vec![exchange],
        }
    }
}
