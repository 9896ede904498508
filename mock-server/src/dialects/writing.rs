//! Helpers for rendering replies and streams.

use std::time::SystemTime;

const MAX_PIECES: usize = 3;
const MIN_PIECE_CHARS: usize = 12;

/// Cuts text into the pieces that a stream delivers.
pub fn stream_pieces(text: &str) -> Vec<String> {
    let chars: Vec<char> = text.chars().collect();
    let piece_chars = chars.len().div_ceil(MAX_PIECES).max(MIN_PIECE_CHARS);
    chars.chunks(piece_chars).map(String::from_iter).collect()
}

/// In seconds. A clock that is set before 1970 gives 0.
pub fn unix_time() -> u64 {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed();
    elapsed.map_or(0, |elapsed| elapsed.as_secs())
}
