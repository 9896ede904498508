//! Opens a folder for a run that is stored already, in a way that harms no source.

use std::path::{Path, PathBuf};

use super::error::FolderError;
use super::evidence;
use super::layout::{self, EVIDENCE, HTML_REPORT, JSON_REPORT, PREVIOUS};
use super::reader::{holds_a_run, read};
use super::writer::Folder;
use crate::record::{Run, Target};
use crate::text::count;

const MOST_NAMES_TOLD: usize = 3;

/// How much of its sources a record is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Share {
    Whole,
    /// Some targets only, so no evidence of the others may come along.
    Part,
}

/// A run is named by its folder, or by the `report.json` in it.
pub fn folder_of(source: &Path) -> PathBuf {
    if source.is_dir() {
        source.to_owned()
    } else {
        source.with_file_name(".")
    }
}

impl Folder {
    /// Opens `out` for `run`, with the evidence of the `sources` that it was read from.
    pub fn for_stored_run(
        out: &Path,
        run: &Run,
        sources: &[PathBuf],
        share: Share,
    ) -> Result<Self, FolderError> {
        if let ([source], Share::Whole) = (sources, share)
            && is_rendered_in_place(source, out)
        {
            refuse_to_blank(out, run)?;
            return Self::open(out);
        }
        let would_replace = |stored: &Path| FolderError::WouldReplace {
            out: out.to_owned(),
            stored: stored.to_owned(),
        };
        for source in sources {
            let changed = [out.to_owned(), out.join(PREVIOUS)];
            if changed.iter().any(|it| overlap(&folder_of(source), it)) {
                return Err(would_replace(source));
            }
        }
        // The earlier run moves to `previous/`, and would be passed on with the copy.
        if share == Share::Part && holds_other_targets(out, run)? {
            return Err(would_replace(out));
        }
        let folder = Self::for_new_run(out)?;
        for source in sources.iter().map(|source| folder_of(source)) {
            let files = match share {
                Share::Whole => layout::our_evidence(&source)?,
                Share::Part => evidence::needed_by(run, &source)?,
            };
            for file in files {
                evidence::bring(&file, &source, out)?;
            }
        }
        Ok(folder)
    }
}

/// Whether `source` is in `out`, and the only record that is written over is `source` itself.
fn is_rendered_in_place(source: &Path, out: &Path) -> bool {
    let is_its_record = source.is_dir() || is_same(source, &out.join(JSON_REPORT));
    is_same(&folder_of(source), out) && (is_its_record || !holds_a_run(out))
}

fn holds_other_targets(out: &Path, run: &Run) -> Result<bool, FolderError> {
    let previous = out.join(PREVIOUS);
    let Some(folder) = [out, &previous].into_iter().find(|it| holds_a_run(it)) else {
        return Ok(false);
    };
    let is_ours = |other: &Target| run.targets.iter().any(|it| it.name == other.name);
    Ok(!read(folder)?.targets.iter().all(is_ours))
}

fn refuse_to_blank(folder: &Path, run: &Run) -> Result<(), FolderError> {
    let mut missing = evidence::missing(run, &[folder.to_owned()])?;
    // A log is not in the page, so the page loses nothing without it.
    missing.retain(|name| !layout::is_log(name));
    if missing.is_empty() || !folder.join(HTML_REPORT).exists() {
        return Ok(());
    }
    let number = count(missing.len(), "file");
    missing.truncate(MOST_NAMES_TOLD);
    Err(FolderError::WouldBlank {
        folder: folder.to_owned(),
        missing: format!("{number} under {EVIDENCE}/, such as {}", missing.join(", ")),
    })
}

/// A link may lead two folders to the same evidence.
fn overlap(a: &Path, b: &Path) -> bool {
    is_same(a, b) || is_same(&a.join(EVIDENCE), &b.join(EVIDENCE))
}

fn is_same(a: &Path, b: &Path) -> bool {
    match (a.canonicalize(), b.canonicalize()) {
        (Ok(a), Ok(b)) => a == b,
        // One of them does not exist yet.
        _ => false,
    }
}
