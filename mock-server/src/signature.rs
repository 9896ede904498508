//! Thought signatures that can be verified without remembering them.

use fastrand::Rng;
use xxhash_rust::xxh3::xxh3_64;

use crate::http::{base64, unbase64};

pub const PLACEHOLDERS: [&str; 2] = [
    "skip_thought_signature_validator",
    "context_engineering_is_the_way_to_go",
];

/// `flagged` has a bit for each call that asked for confirmation, so that the mock still knows
/// after a gateway has removed the decision from the arguments.
pub fn issue(rng: &mut Rng, flagged: u8, length: usize) -> String {
    let mut bytes = vec![0; length.max(16)];
    rng.fill(&mut bytes);
    bytes[0] = flagged;
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    base64(&bytes)
}

/// The `flagged` bits, or `None` for a signature that the mock did not issue.
pub fn verify(signature: &str) -> Option<u8> {
    let bytes = unbase64(signature).unwrap_or_default();
    if PLACEHOLDERS
        .iter()
        .any(|word| *word == signature || word.as_bytes() == bytes)
    {
        return Some(0);
    }
    let (body, sum) = bytes.split_last_chunk::<8>()?;
    body.first()
        .copied()
        .filter(|_| xxh3_64(body).to_le_bytes() == *sum)
}
