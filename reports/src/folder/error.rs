//! What can go wrong with a report folder.

use std::io;
use std::path::{Path, PathBuf};

use crate::record::SCHEMA_VERSION;
use crate::render::RenderError;

#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error("{path}: {error}")]
    Io { path: PathBuf, error: io::Error },
    #[error("{path} was not written by loopproof; move it or choose another --out")]
    ForeignFile { path: PathBuf },
    #[error("{path} is in use by another run; wait for that, or choose another --out")]
    InUse { path: PathBuf },
    #[error("writing to {out} would replace the run in {stored}; choose another --out")]
    WouldReplace { out: PathBuf, stored: PathBuf },
    #[error(
        "{folder} lacks {missing}, and its page may hold the last copy of that evidence; \
         bring the folder `evidence` back, or write a page without it elsewhere with --out"
    )]
    WouldBlank { folder: PathBuf, missing: String },
    /// The reports were written, but a file that they refer to was not. Holds the first failure.
    #[error("evidence was lost: {0}")]
    EvidenceLost(String),
    #[error("{folder}: the last run did not start; the one before is in {previous}")]
    RunDidNotStart { folder: PathBuf, previous: PathBuf },
    #[error("{path}: not a loopproof report: {error}")]
    NotAReport {
        path: PathBuf,
        error: serde_json::Error,
    },
    #[error("{path}: schema_version is {version}, and this release reads {SCHEMA_VERSION}")]
    OtherVersion { path: PathBuf, version: u32 },
    #[error(transparent)]
    Render(#[from] RenderError),
}

/// For `map_err`: adds the path, which an `io::Error` lacks.
pub(super) fn at(path: &Path) -> impl Fn(io::Error) -> FolderError {
    move |error| FolderError::Io {
        path: path.to_owned(),
        error,
    }
}
