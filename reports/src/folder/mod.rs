//! The `--out` folder.
//!
//! Only files that loopproof wrote are changed, and each report is written whole or not at all.

mod error;
mod evidence;
mod layout;
mod reader;
mod stored;
mod writer;

pub use error::FolderError;
pub use evidence::missing as missing_evidence;
pub use reader::{holds_a_run, read};
pub use stored::{Share, folder_of};
pub use writer::{Folder, write_comparison, write_whole};
