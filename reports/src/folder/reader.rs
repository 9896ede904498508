//! Reads a stored run.

use std::fs;
use std::path::Path;

use super::error::{FolderError, at};
use super::layout::{JSON_REPORT, PREVIOUS};
use crate::record::{Run, SCHEMA_VERSION};

/// Reads the run in a report folder, or in a `report.json`.
pub fn read(path: &Path) -> Result<Run, FolderError> {
    if !path.is_dir() {
        return read_file(path);
    }
    let file = path.join(JSON_REPORT);
    let previous = path.join(PREVIOUS);
    if !file.exists() && previous.join(JSON_REPORT).exists() {
        return Err(FolderError::RunDidNotStart {
            folder: path.to_owned(),
            previous,
        });
    }
    read_file(&file)
}

/// Whether `folder` has the record of a run.
pub fn holds_a_run(folder: &Path) -> bool {
    folder.join(JSON_REPORT).exists()
}

fn read_file(path: &Path) -> Result<Run, FolderError> {
    let text = fs::read_to_string(path).map_err(at(path))?;
    let json = text.trim_start_matches('\u{feff}');
    let run: Run = serde_json::from_str(json).map_err(|error| FolderError::NotAReport {
        path: path.to_owned(),
        error,
    })?;
    if run.schema_version != SCHEMA_VERSION {
        return Err(FolderError::OtherVersion {
            path: path.to_owned(),
            version: run.schema_version,
        });
    }
    Ok(run)
}
