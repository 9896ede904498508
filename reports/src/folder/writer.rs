//! Writes the evidence and the reports of a run.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use super::error::{FolderError, at};
use super::layout::{
    self, EVIDENCE, HTML_COMPARISON, HTML_REPORT, JSON_REPORT, JUNIT_REPORT, LOCK,
    MARKDOWN_COMPARISON, MARKDOWN_REPORT, PREVIOUS,
};
use crate::compare::Comparison;
use crate::record::Run;
use crate::render::{RenderError, all_printable};
use crate::{html, junit, markdown};

/// A report folder that is open for writing.
pub struct Folder {
    path: PathBuf,
    /// Why evidence was first lost. That does not stop a run, so [`Folder::write`] reports it.
    lost_evidence: OnceLock<String>,
    /// The logs written so far. It is locked while one is written.
    logs: Mutex<BTreeSet<PathBuf>>,
    _lock: File,
}

impl Folder {
    /// For a new run. An earlier one's files move to `previous/`, so that they cannot be taken for
    /// this one's.
    pub fn for_new_run(path: &Path) -> Result<Self, FolderError> {
        let folder = Self::open(path)?;
        retire(path)?;
        Ok(folder)
    }

    /// Makes the folder if need be, and keeps other runs out of it until this is dropped.
    /// Fails if a report would replace a file of the user's.
    pub(super) fn open(path: &Path) -> Result<Self, FolderError> {
        fs::create_dir_all(path.join(EVIDENCE)).map_err(at(path))?;
        let lock = lock(path)?;
        layout::refuse_foreign_reports(path)?;
        Ok(Self {
            path: path.into(),
            lost_evidence: OnceLock::new(),
            logs: Mutex::default(),
            _lock: lock,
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
        let mut logs = self.logs.lock();
        if let Err(error) = append_line(&path, line).map_err(at(&path)) {
            self.note_lost_evidence(error);
        }
        logs.insert(path);
        name
    }

    /// Passes each line of every log through `rewrite`.
    pub fn rewrite_logs(&self, rewrite: &dyn Fn(&str) -> String) {
        for path in self.logs.lock().iter() {
            let rewritten = fs::read_to_string(path).map_err(at(path)).and_then(|text| {
                let lines: String = text.lines().map(|line| rewrite(line) + "\n").collect();
                write_whole(path, lines.as_bytes())
            });
            if let Err(error) = rewritten {
                self.note_lost_evidence(error);
            }
        }
    }

    /// Writes the four reports. If evidence was lost, it writes them and then fails.
    pub fn write(&self, run: &Run) -> Result<(), FolderError> {
        let printable = all_printable(run)?;
        let page = html::render(&printable, &|name| self.read_evidence(name))?;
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

/// The system lets go of it when the process ends, however that happens.
fn lock(folder: &Path) -> Result<File, FolderError> {
    let path = folder.join(LOCK);
    let opened = File::options().create(true).append(true).open(&path);
    let file = opened.map_err(at(&path))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(FolderError::InUse {
            path: folder.to_owned(),
        }),
        Err(TryLockError::Error(error)) => Err(at(&path)(error)),
    }
}

fn retire(path: &Path) -> Result<(), FolderError> {
    let files = layout::our_files(path)?;
    if files.is_empty() {
        return Ok(());
    }
    let previous = path.join(PREVIOUS);
    // Opening it makes sure that no run is writing there.
    let _held = Folder::open(&previous)?;
    for file in layout::our_files(&previous)? {
        fs::remove_file(previous.join(file)).map_err(at(&previous))?;
    }
    for file in files {
        fs::rename(path.join(&file), previous.join(&file)).map_err(at(path))?;
    }
    Ok(())
}

/// Writes `compare.html` and `compare.md`, and returns the path of the page.
pub fn write_comparison(folder: &Path, comparison: &Comparison) -> Result<PathBuf, FolderError> {
    fs::create_dir_all(folder).map_err(at(folder))?;
    layout::refuse_foreign_comparisons(folder)?;
    let markdown = comparison.markdown();
    write_whole(&folder.join(MARKDOWN_COMPARISON), markdown.as_bytes())?;
    let page = folder.join(HTML_COMPARISON);
    write_whole(&page, comparison.html()?.as_bytes())?;
    Ok(page)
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
