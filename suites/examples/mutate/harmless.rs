//! Which edits do not change meaning. That is judged in harmless.toml, apart from the harness.

use anyhow::{Context, Result, ensure};
use loopproof_wire::dialect::Dialect;
use serde::Deserialize;

use crate::edit::Edit;
use crate::mutant::Mutant;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Harmless {
    harmless: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    reason: String,
    /// All, if left out.
    dialects: Option<Vec<Dialect>>,
    /// All, if left out.
    edits: Option<Vec<Edit>>,
    paths: Vec<String>,
}

impl Harmless {
    pub fn load() -> Result<Self> {
        let text = include_str!("harmless.toml");
        let list: Self = toml::from_str(text).context("cannot read harmless.toml")?;
        for Entry { reason, paths, .. } in &list.harmless {
            ensure!(!reason.is_empty(), "harmless.toml: {paths:?} has no reason");
        }
        Ok(list)
    }

    pub fn covers(&self, dialect: Dialect, mutant: &Mutant) -> bool {
        self.harmless.iter().any(|entry| {
            allows(&entry.dialects, dialect)
                && allows(&entry.edits, mutant.edit)
                && entry.paths.iter().any(|glob| mutant.target.matches(glob))
        })
    }
}

fn allows<T: PartialEq>(list: &Option<Vec<T>>, item: T) -> bool {
    list.as_ref().is_none_or(|list| list.contains(&item))
}

#[test]
fn the_list_can_be_read() -> Result<()> {
    Harmless::load().map(drop)
}
