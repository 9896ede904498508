//! The `--out` folder.
//!
//! Only files that loopproof wrote are changed, and each report is written whole or not at all.

mod error;
mod layout;
mod reader;
mod writer;

pub use error::FolderError;
pub use reader::read;
pub use writer::{Folder, write_whole};
