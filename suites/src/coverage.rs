//! The table from each of the mock's faults to the checks that catch it. A test holds it true.

use std::collections::BTreeMap;

use loopproof_reports::Verdict;
use loopproof_reports::toml_file::{FileError, TomlFile};
use loopproof_wire::dialect::Dialect;
use serde::Deserialize;

/// Check ids, each with the verdict that the fault must cause.
pub type Verdicts = BTreeMap<String, Verdict>;

/// What catches one fault.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Row {
    /// The dialect in which the row is tested.
    pub dialect: Dialect,
    /// With the faulty mock as the endpoint. Empty if a client alone cannot see the fault.
    #[serde(default)]
    pub live: Verdicts,
    /// With the faulty mock as a gateway in front of our own upstream.
    pub through: Verdicts,
    /// For a fault that is caught in passing: the check whose probe sends what sets it off.
    pub set_off_by: Option<String>,
}

impl Row {
    pub fn names_check(&self, id: &str) -> bool {
        self.live.contains_key(id) || self.through.contains_key(id)
    }
}

/// The rows of `coverage.toml`, by the name of their fault.
pub fn table() -> Result<BTreeMap<String, Row>, FileError> {
    TomlFile::new("coverage.toml", include_str!("../coverage.toml")).parse()
}
