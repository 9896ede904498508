//! Helpers for rendering replies.

use std::time::SystemTime;

/// In seconds. A clock that is set before 1970 gives 0.
pub fn unix_time() -> u64 {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed();
    elapsed.map_or(0, |elapsed| elapsed.as_secs())
}
