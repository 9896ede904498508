//! The mock's only source of randomness.
//!
//! A seed must keep giving the same replies, so take care not to add, remove or reorder draws.

use std::sync::atomic::{AtomicU64, Ordering};

use fastrand::Rng;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Hands out a sequence of generators that depends only on the seed.
pub struct RngSource {
    seed: u64,
    handed_out: AtomicU64,
}

impl RngSource {
    pub fn new(seed: u64) -> Self {
        Self {
            seed,
            handed_out: AtomicU64::new(0),
        }
    }

    pub fn next_rng(&self) -> Rng {
        let position = self.handed_out.fetch_add(1, Ordering::Relaxed);
        Rng::with_seed(xxh3_64_with_seed(&position.to_le_bytes(), self.seed))
    }
}
