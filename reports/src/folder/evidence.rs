//! Finds the evidence that a record needs, and brings it from one folder to another.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::error::{FolderError, at};
use super::layout::{self, EVIDENCE};
use crate::record::Run;
use crate::render::RenderError;

/// The names of the evidence that `run` refers to.
pub fn named_by(run: &Run) -> Result<BTreeSet<String>, FolderError> {
    let json = serde_json::to_string(run).map_err(RenderError::Json)?;
    Ok(layout::evidence_names_in(&json).map(String::from).collect())
}

/// Those of them that none of `folders` has.
pub fn missing(run: &Run, folders: &[PathBuf]) -> Result<Vec<String>, FolderError> {
    let mut names = named_by(run)?;
    names.retain(|name| {
        !folders
            .iter()
            .any(|it| it.join(EVIDENCE).join(name).exists())
    });
    Ok(names.into_iter().collect())
}

/// The files in `folder` that `run` refers to, and the pictures that its logs refer to in turn.
pub fn needed_by(run: &Run, folder: &Path) -> Result<Vec<PathBuf>, FolderError> {
    let mut names = named_by(run)?;
    for log in names.clone().iter().filter(|name| layout::is_log(name)) {
        let path = folder.join(EVIDENCE).join(log);
        if path.exists() {
            let text = fs::read_to_string(&path).map_err(at(&path))?;
            names.extend(layout::evidence_names_in(&text).map(String::from));
        }
    }
    let files = names.iter().map(|name| Path::new(EVIDENCE).join(name));
    Ok(files.filter(|file| folder.join(file).exists()).collect())
}

/// Shards with one seed give their logs one name, so a log is added to the one that is there.
/// Any other file is named after its content.
pub fn bring(file: &Path, from: &Path, to: &Path) -> Result<(), FolderError> {
    let source = from.join(file);
    let copy = to.join(file);
    let mut bytes = fs::read(&source).map_err(at(&source))?;
    if copy.exists() {
        let present = fs::read(&copy).map_err(at(&copy))?;
        if present == bytes || !layout::is_log(&file.to_string_lossy()) {
            return Ok(());
        }
        bytes.splice(..0, present);
    }
    fs::write(&copy, bytes).map_err(at(&copy))
}
