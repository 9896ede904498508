//! What the caller can choose about a mock.

use std::time::Duration;

use crate::faults::Planted;

pub const DEFAULT_KEY: &str = "loopproof-mock-key";

#[derive(Clone, Debug)]
pub struct Config {
    /// The key that requests must carry.
    pub key: String,
    /// Accepts every key and model name that does not contain this word, and notes the keys.
    /// A gateway may send its own of either.
    pub accept_all_except: Option<String>,
    pub faults: Vec<Planted>,
    /// Sends requests on to this origin instead of answering them, so the mock is a gateway.
    pub forward: Option<url::Url>,
    /// The share of turns, from 0 to 1, in which the model makes a mistake.
    pub miss_rate: f64,
    /// A delay before every reply.
    pub latency: Duration,
    /// Decides the ids, the model's choices and which requests a fault strikes.
    pub seed: u64,
    /// The most memory that the journal may take. With 0 there is no journal.
    pub journal_bytes: usize,
    /// Serves `/_mock/script` and `/_mock/journal`.
    pub http_control: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            key: DEFAULT_KEY.into(),
            accept_all_except: None,
            faults: Vec::new(),
            forward: None,
            miss_rate: 0.0,
            latency: Duration::ZERO,
            seed: 0,
            journal_bytes: 0,
            http_control: false,
        }
    }
}
