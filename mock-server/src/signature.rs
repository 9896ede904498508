//! Thought signatures that the mock can verify without remembering them.
//!
//! A signature is the base64 of one byte of [`FlaggedCalls`], random bytes and a checksum.

use fastrand::Rng;
use xxhash_rust::xxh3::xxh3_64;

use crate::base64;

/// A value that Google takes in place of a signature.
pub const SKIP_VALIDATION: &str = "skip_thought_signature_validator";
const PLACEHOLDERS: [&str; 2] = [SKIP_VALIDATION, "context_engineering_is_the_way_to_go"];

const MIN_BYTES: usize = 16;
const CHECKSUM_BYTES: usize = size_of::<u64>();

/// Which of a turn's first eight calls asked for confirmation.
///
/// The signature carries this, so that the mock still knows after a gateway has removed the
/// decision from the arguments.
#[derive(Clone, Copy, Default)]
pub struct FlaggedCalls(u8);

impl FlaggedCalls {
    const CAPACITY: usize = u8::BITS as usize;

    pub fn insert(&mut self, position: usize) {
        if position < Self::CAPACITY {
            self.0 |= 1 << position;
        }
    }

    pub fn contains(self, position: usize) -> bool {
        position < Self::CAPACITY && self.0 & (1 << position) != 0
    }
}

pub fn issue(rng: &mut Rng, flagged: FlaggedCalls, length: usize) -> String {
    let mut bytes = vec![0; length.max(MIN_BYTES)];
    rng.fill(&mut bytes);
    bytes[0] = flagged.0;
    let checksum = checksum(&bytes);
    bytes.extend(checksum);
    base64::encode(&bytes)
}

/// `None` for a signature that is neither a placeholder nor one that the mock issued.
pub fn verify(signature: &str) -> Option<FlaggedCalls> {
    if is_placeholder(signature.as_bytes()) {
        return Some(FlaggedCalls::default());
    }
    let bytes = base64::decode(signature)?;
    // A client that holds signatures as bytes sends the placeholder encoded.
    if is_placeholder(&bytes) {
        return Some(FlaggedCalls::default());
    }
    let (content, given_checksum) = bytes.split_last_chunk::<CHECKSUM_BYTES>()?;
    if checksum(content) != *given_checksum {
        return None;
    }
    content.first().copied().map(FlaggedCalls)
}

fn is_placeholder(bytes: &[u8]) -> bool {
    PLACEHOLDERS.iter().any(|word| word.as_bytes() == bytes)
}

fn checksum(bytes: &[u8]) -> [u8; CHECKSUM_BYTES] {
    xxh3_64(bytes).to_le_bytes()
}
