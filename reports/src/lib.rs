//! The run record, and everything that is rendered from it or compared with it.

pub mod baseline;
pub mod compare;
mod episode;
pub mod folder;
mod html;
mod join;
mod junit;
mod markdown;
mod record;
mod summary;
pub mod terminal;
pub mod text;
pub mod toml_file;
mod verdict;

pub use episode::{Episode, Step};
pub use join::join;
pub use record::*;
pub use verdict::{Layer, Verdict};

/// The JSON Schema of `report.json`.
pub fn schema() -> String {
    format!("{:#}\n", schemars::schema_for!(Run).as_value())
}
