//! A vendor's computer tool: its settings, and what its calls ask an executor to do.
//!
//! The tool is apart from the dialect. A dialect carries calls and results without knowing what
//! they mean, and the guard and the browser see only [`Action`]s.

mod action;
mod computer_tool;
pub mod gemini;
mod keys;
mod viewport;

pub use action::{Action, BadAction, Button, Performed, Suggestion};
pub use computer_tool::ComputerTool;
pub use keys::{Key, NotAKey};
pub use viewport::{BadViewport, LONGEST_SIDE, OffGrid, Pixel, Viewport};
