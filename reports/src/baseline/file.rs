//! The baseline file: what it holds, and how it is read and written.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::record::Target;
use crate::render::RenderError;
use crate::toml_file::{FileError, TomlFile};

const VERSION: u32 = 1;
const HEADER: &str = "\
# loopproof baseline. Say in each `reason` why the failure is accepted for now.
# The gate turns red on a new failure, on a known one that passes, and on a check that vanishes.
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

/// One accepted failure.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Known {
    pub target: String,
    pub dialect: String,
    check: Spanned<String>,
    reason: Spanned<String>,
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
            if known.reason().trim().is_empty() {
                return Err(file.error_at(known.reason.span(), "a known failure needs a reason"));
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

    /// The reason for each known failure of `target`, by check id.
    pub(super) fn reasons_for(&self, target: &Target) -> HashMap<String, String> {
        let mut reasons = HashMap::new();
        for known in &self.known {
            if target.is(&known.target, &known.dialect) {
                reasons.insert(known.check().to_owned(), known.reason().to_owned());
            }
        }
        reasons
    }
}

impl Known {
    pub fn new(target: &Target, check: String, reason: String) -> Self {
        Self {
            target: target.name.clone(),
            dialect: target.dialect.clone(),
            check: without_span(check),
            reason: without_span(reason),
        }
    }

    pub fn check(&self) -> &str {
        self.check.get_ref()
    }

    fn reason(&self) -> &str {
        self.reason.get_ref()
    }
}

/// For a value that was not read from a file.
fn without_span<T>(value: T) -> Spanned<T> {
    Spanned::new(0..0, value)
}
