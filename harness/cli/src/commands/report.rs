//! `loopproof report`: publishes a stored run again, or joins several.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use loopproof_reports::Run;
use loopproof_reports::folder::{self, Folder};

use crate::args::{DEFAULT_OUT, ReportArgs};
use crate::exit::Exit;
use crate::publish::Publisher;

pub fn run(args: ReportArgs) -> Result<Exit> {
    // A stored run does not say which targets and dialects were left out of it. So when the
    // baseline is rewritten, its entries for all others are kept.
    let keeps_other_entries = args.gate.write_baseline.is_some();
    let publisher = Publisher::new(args.gate)?;
    let run = read_and_join(&args.folders)?;

    let sources: Vec<PathBuf> = args.folders.iter().map(|path| folder_of(path)).collect();
    let out = match (args.out, sources.as_slice()) {
        (Some(out), _) => out,
        (None, [only]) => only.clone(),
        (None, _) => PathBuf::from(DEFAULT_OUT),
    };
    let folder = open_with_evidence(&out, &sources)?;
    publisher.publish(run, &folder, |_, _| keeps_other_entries)
}

fn read_and_join(paths: &[PathBuf]) -> Result<Run> {
    let mut runs = Vec::new();
    for path in paths {
        runs.push(folder::read(path)?);
    }
    loopproof_reports::join(runs).context("name a folder")
}

/// A run is named by its folder, or by the `report.json` in it.
fn folder_of(path: &Path) -> PathBuf {
    if path.is_dir() {
        path.to_owned()
    } else {
        path.with_file_name(".")
    }
}

fn open_with_evidence(out: &Path, sources: &[PathBuf]) -> Result<Folder> {
    let is_a_source = sources.iter().any(|source| is_same_folder(source, out));
    if !is_a_source {
        Folder::retire(out)?;
    } else if sources.len() > 1 {
        bail!(
            "joining would replace the run in {}; choose another --out",
            out.display()
        );
    }
    let folder = Folder::open(out)?;
    for source in sources {
        folder.copy_evidence(source)?;
    }
    Ok(folder)
}

fn is_same_folder(a: &Path, b: &Path) -> bool {
    match (a.canonicalize(), b.canonicalize()) {
        (Ok(a), Ok(b)) => a == b,
        // One of them does not exist yet.
        _ => false,
    }
}
