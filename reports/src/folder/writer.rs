//! Writes the evidence and the reports of a run.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use xxhash_rust::xxh3::xxh3_64;

use super::error::{FolderError, at};
use super::layout::{
    self, EVIDENCE, HTML_REPORT, JSON_REPORT, JUNIT_REPORT, MARKDOWN_REPORT, PREVIOUS,
};
use crate::record::Run;
use crate::render::{RenderError, all_printable};
use crate::{html, junit, markdown};

/// A report folder that is open for writing.
pub struct Folder {
    path: PathBuf,
    /// Why evidence was first lost. That does not stop a run, so [`Folder::write`] reports it.
    lost_evidence: OnceLock<String>,
}

impl Folder {
    /// Moves an earlier run's files to `previous/`, so that they cannot be taken for the next's.
    pub fn retire(path: &Path) -> Result<(), FolderError> {
        let files = layout::our_files(path)?;
        if files.is_empty() {
            return Ok(());
        }
        let previous = path.join(PREVIOUS);
        layout::refuse_foreign_reports(&previous)?;
        for file in layout::our_files(&previous)? {
            fs::remove_file(previous.join(file)).map_err(at(&previous))?;
        }
        fs::create_dir_all(previous.join(EVIDENCE)).map_err(at(&previous))?;
        for file in files {
            fs::rename(path.join(&file), previous.join(&file)).map_err(at(path))?;
        }
        Ok(())
    }

    /// Makes the folder if need be. Fails if a report would replace a file of the user's.
    pub fn open(path: &Path) -> Result<Self, FolderError> {
        layout::refuse_foreign_reports(path)?;
        fs::create_dir_all(path.join(EVIDENCE)).map_err(at(path))?;
        Ok(Self {
            path: path.into(),
            lost_evidence: OnceLock::new(),
        })
    }

    /// The path of the HTML report.
    pub fn page(&self) -> PathBuf {
        self.path.join(HTML_REPORT)
    }

    /// Stores evidence, and returns its name. That is made from the content, so it is stored once.
    pub fn store(&self, bytes: &[u8], extension: &str) -> String {
        let name = layout::evidence_name(xxh3_64(bytes), extension);
        let path = self.evidence_path(&name);
        if !path.exists()
            && let Err(error) = write_whole(&path, bytes)
        {
            self.note_lost_evidence(error);
        }
        name
    }

    /// Adds a line to the log numbered `log`, and returns the log's name.
    ///
    /// The line is written at once, so that a crash loses nothing.
    pub fn append(&self, log: u64, line: &str) -> String {
        let name = layout::evidence_name(log, "jsonl");
        let path = self.evidence_path(&name);
        if let Err(error) = append_line(&path, line).map_err(at(&path)) {
            self.note_lost_evidence(error);
        }
        name
    }

    /// Brings in the evidence of the run in `other`.
    pub fn copy_evidence(&self, other: &Path) -> Result<(), FolderError> {
        for file in layout::our_evidence(other)? {
            let copy = self.path.join(&file);
            if !copy.exists() {
                fs::copy(other.join(&file), copy).map_err(at(&file))?;
            }
        }
        Ok(())
    }

    /// Writes the four reports. If evidence was lost, it writes them and then fails.
    pub fn write(&self, run: &Run) -> Result<(), FolderError> {
        let printable = all_printable(run)?;
        let page = html::render(&printable, |name| self.read_evidence(name))?;
        let json = serde_json::to_string_pretty(run).map_err(RenderError::Json)?;
        let reports = [
            (HTML_REPORT, page),
            (MARKDOWN_REPORT, markdown::render(&printable)),
            (JUNIT_REPORT, junit::render(&printable)?),
            // Last, so that when it says that the run is complete, the others are too.
            (JSON_REPORT, json + "\n"),
        ];
        for (name, text) in reports {
            write_whole(&self.path.join(name), text.as_bytes())?;
        }
        match self.lost_evidence.get() {
            Some(why) => Err(FolderError::EvidenceLost(why.clone())),
            None => Ok(()),
        }
    }

    fn read_evidence(&self, name: &str) -> Option<Vec<u8>> {
        // The name comes from a record, which anyone may have edited.
        if !layout::is_evidence_name(name) {
            return None;
        }
        let path = self.evidence_path(name);
        match fs::read(&path) {
            Ok(bytes) => Some(bytes),
            // A `report.json` may be passed on without its evidence.
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => {
                self.note_lost_evidence(at(&path)(error));
                None
            }
        }
    }

    fn evidence_path(&self, name: &str) -> PathBuf {
        self.path.join(EVIDENCE).join(name)
    }

    fn note_lost_evidence(&self, error: FolderError) {
        self.lost_evidence.get_or_init(|| error.to_string());
    }
}

/// Writes through a temporary file, so that a full disk or a kill leaves no half of one.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<(), FolderError> {
    write_and_rename(path, bytes).map_err(at(path))
}

fn write_and_rename(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = match path.parent() {
        Some(parent) if !parent.as_os_str().is_empty() => parent,
        _ => Path::new("."),
    };
    // `tempfile` alone would make a file that only its owner can read.
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    file.as_file_mut().write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

fn append_line(path: &Path, line: &str) -> io::Result<()> {
    let mut file = File::options().create(true).append(true).open(path)?;
    // One write, so that lines from several tasks cannot mix.
    file.write_all(format!("{line}\n").as_bytes())
}
