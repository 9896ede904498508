//! The names in a report folder, and how to tell loopproof's files from the user's.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use super::error::{FolderError, at};
use crate::{html, junit, markdown};

pub const EVIDENCE: &str = "evidence";
pub const PREVIOUS: &str = "previous";
pub const LOCK: &str = ".lock";

pub const JSON_REPORT: &str = "report.json";
pub const JUNIT_REPORT: &str = "junit.xml";
pub const MARKDOWN_REPORT: &str = "report.md";
pub const HTML_REPORT: &str = "report.html";

pub const HTML_COMPARISON: &str = "compare.html";
pub const MARKDOWN_COMPARISON: &str = "compare.md";

/// Each report, with the mark near its start that shows who wrote it.
const REPORTS: [(&str, &str); 4] = [
    (JSON_REPORT, r#""generator": "loopproof""#),
    (JUNIT_REPORT, junit::ROOT_TAG_START),
    (MARKDOWN_REPORT, markdown::FIRST_LINE),
    (HTML_REPORT, html::GENERATOR_TAG),
];
const COMPARISONS: [(&str, &str); 2] = [
    (MARKDOWN_COMPARISON, markdown::FIRST_LINE),
    (HTML_COMPARISON, html::GENERATOR_TAG),
];
/// How far into a file its mark is looked for.
const MARK_WITHIN_BYTES: u64 = 512;

const EVIDENCE_PREFIX: &str = "lp-";
const HASH_DIGITS: usize = 16;

pub fn evidence_name(hash: u64, extension: &str) -> String {
    format!("{EVIDENCE_PREFIX}{hash:0HASH_DIGITS$x}.{extension}")
}

/// Whether [`evidence_name`] could have made `name`. No path that leaves the folder passes.
pub fn is_evidence_name(name: &str) -> bool {
    let Some(rest) = name.strip_prefix(EVIDENCE_PREFIX) else {
        return false;
    };
    let Some((hash, extension)) = rest.split_once('.') else {
        return false;
    };
    hash.len() == HASH_DIGITS
        && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
        && extension.bytes().all(|byte| byte.is_ascii_lowercase())
}

pub fn is_log(name: &str) -> bool {
    name.ends_with(".jsonl")
}

pub fn evidence_names_in(text: &str) -> impl Iterator<Item = &str> {
    let words =
        text.split(|letter: char| !letter.is_ascii_alphanumeric() && !"-.".contains(letter));
    words.filter(|word| is_evidence_name(word))
}

/// The reports and the evidence that loopproof wrote in `folder`, as paths relative to it.
pub fn our_files(folder: &Path) -> Result<Vec<PathBuf>, FolderError> {
    let mut files = Vec::new();
    for (name, mark) in REPORTS {
        if has_mark(&folder.join(name), mark) {
            files.push(PathBuf::from(name));
        }
    }
    files.extend(our_evidence(folder)?);
    Ok(files)
}

/// The evidence that loopproof wrote in `folder`, as paths relative to it.
pub fn our_evidence(folder: &Path) -> Result<Vec<PathBuf>, FolderError> {
    let evidence = folder.join(EVIDENCE);
    let entries = match fs::read_dir(&evidence) {
        Ok(entries) => entries,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(Vec::new());
        }
        Err(error) => return Err(at(&evidence)(error)),
    };
    let mut files = Vec::new();
    for entry in entries {
        let name = entry.map_err(at(&evidence))?.file_name();
        if name.to_str().is_some_and(is_evidence_name) {
            files.push(Path::new(EVIDENCE).join(name));
        }
    }
    Ok(files)
}

/// Fails if writing the reports into `folder` would replace a file of the user's.
pub fn refuse_foreign_reports(folder: &Path) -> Result<(), FolderError> {
    refuse_foreign(folder, &REPORTS)
}

pub fn refuse_foreign_comparisons(folder: &Path) -> Result<(), FolderError> {
    refuse_foreign(folder, &COMPARISONS)
}

fn refuse_foreign(folder: &Path, files: &[(&str, &str)]) -> Result<(), FolderError> {
    for (name, mark) in files {
        let path = folder.join(name);
        if path.exists() && !has_mark(&path, mark) {
            return Err(FolderError::ForeignFile { path });
        }
    }
    Ok(())
}

/// A file that cannot be read counts as the user's, so it is left alone.
fn has_mark(path: &Path, mark: &str) -> bool {
    read_start(path).is_ok_and(|start| String::from_utf8_lossy(&start).contains(mark))
}

fn read_start(path: &Path) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    let file = File::open(path)?;
    file.take(MARK_WITHIN_BYTES).read_to_end(&mut start)?;
    Ok(start)
}
