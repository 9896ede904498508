//! Keys and other secrets: what counts as one, how it is found in any spelling, and how it is masked.

mod decode;
mod given;
mod key;
mod redactor;
mod search;
mod variables;

pub use given::names_a_secret;
pub use key::{BadKey, Key};
pub use redactor::Redactor;
pub use search::Sighting;
pub use variables::Piece;
