//! Flat colours that stand for labels and digits, so that a program can read a screenshot.

mod mark;
mod patches;
mod rect;
mod sight;

pub use mark::{Colour, Mark};
pub use rect::Rect;
pub use sight::Sight;
