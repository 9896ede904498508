//! Compares the two sides of a gateway by meaning, in both directions and across dialects.
//!
//! Both sides are decoded into the same model, and everything in it is compared, in order. So are
//! the leftovers. Key spelling, key order, base64 alphabet and added nulls are not differences.

mod align;
mod changes;
mod difference;
mod leftovers;
mod normalise;
mod parts;
mod schema;
mod settings;
mod sides;
mod tokens;

pub use difference::{Class, Difference, Direction, Topic};
pub use sides::{Dialects, diff_replies, diff_requests};
pub use tokens::{diff_issued, issued_in};
