//! The baseline file: what it holds, and how it is read and written.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::known::{Known, without_span};
use crate::record::Target;
use crate::render::RenderError;
use crate::toml_file::{FileError, TomlFile};

const VERSION: u32 = 1;
const HEADER: &str = "\
# loopproof baseline. Say in each `reason` why the failure is accepted for now.
# The gate turns red on a new failure, on a known one that changes or passes, and on a check that
# vanishes. `flaky = true` lets a known one pass.
";

/// The failures that are accepted for now, and the checks that passed beside them.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    version: Spanned<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) known: Vec<Known>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) passing: Vec<Passing>,
}

/// Listed so that a check, or a whole dialect, cannot disappear unnoticed.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Passing {
    pub target: String,
    pub dialect: String,
    pub checks: Vec<String>,
}

impl Default for Baseline {
    fn default() -> Self {
        Self {
            version: without_span(VERSION),
            known: Vec::new(),
            passing: Vec::new(),
        }
    }
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let file = TomlFile::read(path)?;
        let baseline: Self = file.parse()?;
        if *baseline.version.get_ref() != VERSION {
            let message = format!("this release reads version {VERSION}");
            return Err(file.error_at(baseline.version.span(), &message));
        }
        let mut seen = HashSet::new();
        for known in &baseline.known {
            if let Some(mistake) = known.mistake() {
                return Err(file.error_at(known.reason.span(), mistake));
            }
            let is_first = seen.insert((&known.target, &known.dialect, known.check()));
            if !is_first {
                return Err(file.error_at(known.check.span(), "this check is listed twice"));
            }
        }
        Ok(baseline)
    }

    pub fn to_toml(&self) -> Result<String, RenderError> {
        let entries = toml::to_string_pretty(self).map_err(RenderError::Toml)?;
        Ok(format!("{HEADER}{entries}"))
    }

    /// The known failures of `target`, by check id.
    pub(super) fn known_for(&self, target: &Target) -> HashMap<&str, &Known> {
        let known = self.known.iter();
        let of_target = known.filter(|known| target.is(&known.target, &known.dialect));
        of_target.map(|known| (known.check(), known)).collect()
    }

    /// The ids of the checks that passed on `target`.
    pub(super) fn passing_for(&self, target: &Target) -> HashSet<&str> {
        let lists = self.passing.iter();
        let of_target = lists.filter(|passing| target.is(&passing.target, &passing.dialect));
        let ids = of_target.flat_map(|passing| &passing.checks);
        ids.map(String::as_str).collect()
    }
}
