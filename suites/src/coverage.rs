//! The table from each of the mock's faults to the checks that catch it. A test holds it true.

use std::collections::BTreeMap;

use loopproof_core::dialect::Dialect;
use loopproof_reports::Verdict;
use loopproof_reports::toml_file::{FileError, TomlFile};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Row {
    /// The door on which the row is tested.
    pub dialect: Dialect,
    /// Check ids, with the verdict that each gives. Empty where a client cannot see the fault.
    #[serde(default)]
    pub live: BTreeMap<String, Verdict>,
    pub through: BTreeMap<String, Verdict>,
}

pub fn table() -> Result<BTreeMap<String, Row>, FileError> {
    TomlFile::new("coverage.toml", include_str!("../coverage.toml")).parse()
}
