//! The `--out` folder. It changes only files that loopproof wrote, and writes each whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::text::all_printable;
use crate::{Run, SCHEMA_VERSION, html, junit, markdown};

const EVIDENCE: &str = "evidence";
const PREVIOUS: &str = "previous";
/// Each report, with the words near its start that show who wrote it.
const REPORTS: [(&str, &str); 4] = [
    ("report.json", r#""generator": "loopproof""#),
    ("junit.xml", r#"<testsuites name="loopproof""#),
    ("report.md", markdown::FIRST_LINE),
    ("report.html", html::GENERATOR_TAG),
];

pub struct Folder {
    path: PathBuf,
    /// The first piece of evidence that could not be written.
    lost_evidence: OnceLock<String>,
}

fn at(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

fn is_ours(path: &Path, mark: &str) -> bool {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(512).read_to_end(&mut start));
    read.is_ok() && String::from_utf8_lossy(&start).contains(mark)
}

/// Evidence is named `lp-`, 16 hex digits and an extension, which no path outside the folder can be.
fn is_evidence(name: &str) -> bool {
    name.strip_prefix("lp-")
        .and_then(|rest| rest.split_once('.'))
        .is_some_and(|(hash, extension)| {
            hash.len() == 16
                && hash.bytes().all(|b| b.is_ascii_hexdigit())
                && extension.bytes().all(|b| b.is_ascii_lowercase())
        })
}

/// The paths, relative to `folder`, of the files in it that loopproof wrote.
fn our_files(folder: &Path) -> Vec<PathBuf> {
    let reports = REPORTS
        .iter()
        .filter(|(name, mark)| is_ours(&folder.join(name), mark))
        .map(|(name, _)| PathBuf::from(name));
    let evidence = fs::read_dir(folder.join(EVIDENCE))
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.file_name());
    reports
        .chain(
            evidence
                .filter(|name| name.to_str().is_some_and(is_evidence))
                .map(|name| Path::new(EVIDENCE).join(name)),
        )
        .collect()
}

fn refuse_foreign_reports(folder: &Path) -> io::Result<()> {
    match REPORTS
        .iter()
        .map(|(name, mark)| (folder.join(name), mark))
        .find(|(path, mark)| path.exists() && !is_ours(path, mark))
    {
        Some((path, _)) => Err(io::Error::other(format!(
            "{} was not written by loopproof; move it or choose another --out",
            path.display()
        ))),
        None => Ok(()),
    }
}

/// Writes through a temporary file, so that a full disk or a kill leaves no half of one.
pub fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path
        .parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    let write = || {
        // Made as any new file is, so that it is as readable as the user's others.
        let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        file.as_file_mut().write_all(bytes)?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(at(path))
}

impl Folder {
    /// Moves an earlier run's files to `previous/`, so that they cannot be taken for the next run's.
    pub fn retire(path: &Path) -> io::Result<()> {
        let (files, previous) = (our_files(path), path.join(PREVIOUS));
        if files.is_empty() {
            return Ok(());
        }
        refuse_foreign_reports(&previous)?;
        our_files(&previous)
            .iter()
            .try_for_each(|file| fs::remove_file(previous.join(file)))
            .map_err(at(&previous))?;
        fs::create_dir_all(previous.join(EVIDENCE)).map_err(at(&previous))?;
        files
            .iter()
            .try_for_each(|file| fs::rename(path.join(file), previous.join(file)))
            .map_err(at(path))
    }

    pub fn open(path: &Path) -> io::Result<Self> {
        refuse_foreign_reports(path)?;
        fs::create_dir_all(path.join(EVIDENCE)).map_err(at(path))?;
        Ok(Self {
            path: path.into(),
            lost_evidence: OnceLock::new(),
        })
    }

    fn evidence_path(&self, hash: u64, extension: &str) -> (String, PathBuf) {
        let name = format!("lp-{hash:016x}.{extension}");
        let path = self.path.join(EVIDENCE).join(&name);
        (name, path)
    }

    fn note(&self, written: io::Result<()>) {
        if let Err(error) = written {
            let _ = self.lost_evidence.set(error.to_string());
        }
    }

    /// Stores evidence under a name made from its content, so that it is stored once.
    pub fn store(&self, bytes: &[u8], extension: &str) -> String {
        let (name, path) = self.evidence_path(xxhash_rust::xxh3::xxh3_64(bytes), extension);
        if !path.exists() {
            self.note(write_whole(&path, bytes));
        }
        name
    }

    /// Adds a line to the log called `log`, at once, so that a crash loses nothing.
    pub fn append(&self, log: u64, line: &str) -> String {
        let (name, path) = self.evidence_path(log, "jsonl");
        let file = File::options().create(true).append(true).open(&path);
        self.note(
            file.and_then(|mut file| file.write_all(format!("{line}\n").as_bytes()))
                .map_err(at(&path)),
        );
        name
    }

    /// Brings in the evidence of the run in `other`.
    pub fn copy_evidence(&self, other: &Path) -> io::Result<()> {
        let missing = our_files(other)
            .into_iter()
            .filter(|file| file.starts_with(EVIDENCE) && !self.path.join(file).exists());
        missing.into_iter().try_for_each(|file| {
            fs::copy(other.join(&file), self.path.join(&file))
                .map(drop)
                .map_err(at(&file))
        })
    }

    pub fn write(&self, run: &Run) -> io::Result<()> {
        let safe = all_printable(run);
        let evidence = |name: &str| {
            is_evidence(name).then(|| fs::read(self.path.join(EVIDENCE).join(name)).ok())?
        };
        let page = html::render(&safe, evidence).map_err(io::Error::other)?;
        let texts = [
            serde_json::to_string_pretty(run)? + "\n",
            junit::render(&safe),
            markdown::render(&safe),
            page,
        ];
        // `report.json` goes last: when it says that the run is complete, the others are too.
        REPORTS
            .iter()
            .zip(texts)
            .rev()
            .try_for_each(|((name, _), text)| {
                write_whole(&self.path.join(name), text.as_bytes())
            })?;
        self.lost_evidence.get().map_or(Ok(()), |error| {
            Err(io::Error::other(format!("evidence was lost: {error}")))
        })
    }
}

/// Reads the run in a report folder, or in a `report.json`.
pub fn read(path: &Path) -> io::Result<Run> {
    let file = if path.is_dir() {
        path.join(REPORTS[0].0)
    } else {
        path.into()
    };
    if !file.exists() && path.join(PREVIOUS).join(REPORTS[0].0).exists() {
        let earlier = path.join(PREVIOUS);
        return Err(at(path)(io::Error::other(format!(
            "the last run did not start; the one before is in {}",
            earlier.display()
        ))));
    }
    let text = fs::read_to_string(&file).map_err(at(&file))?;
    let invalid = |why: String| at(&file)(io::Error::other(why));
    let run: Run = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| invalid(format!("not a loopproof report: {error}")))?;
    if run.schema_version != SCHEMA_VERSION {
        return Err(invalid(format!(
            "schema_version is {}, and this release reads {SCHEMA_VERSION}",
            run.schema_version
        )));
    }
    Ok(run)
}
