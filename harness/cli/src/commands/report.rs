//! `loopproof report`: publishes a stored run again, joins several, or copies one target out.

use std::path::PathBuf;

use anyhow::{Context, Result};
use loopproof_reports::baseline::LeftOut;
use loopproof_reports::folder::{self, Folder, Share};
use loopproof_reports::text::{count, suggestion};
use loopproof_reports::{Run, vendor_copy};

use crate::args::{DEFAULT_OUT, ReportArgs};
use crate::exit::Exit;
use crate::output::tell;
use crate::publish::Publisher;

pub fn run(args: ReportArgs) -> Result<Exit> {
    let publisher = Publisher::new(args.gate.clone())?;
    let mut run = read_and_join(&args.folders)?;
    let mut share = Share::Whole;
    if let Some(name) = &args.target {
        run = only_target(run, name)?;
        share = Share::Part;
    }
    if args.gate.write_baseline.is_none() {
        let folder = open(&args, &run, share)?;
        return publisher.publish(run, Some(&folder), LeftOut::Nothing);
    }

    // The new baseline accepts this very run, so its gate is no verdict to store.
    if args.out.is_some() || args.folders.len() > 1 {
        open(&args, &run, share)?.write(&run)?;
    }
    // A stored run does not say which targets and dialects were left out of it, so the baseline's
    // entries for all others are kept.
    publisher.publish(run, None, LeftOut::ByFilters(&|_, _| true))
}

fn read_and_join(paths: &[PathBuf]) -> Result<Run> {
    let mut runs = Vec::new();
    for path in paths {
        runs.push(folder::read(path)?);
    }
    loopproof_reports::join(runs).context("name a folder")
}

fn only_target(run: Run, name: &str) -> Result<Run> {
    let hint = suggestion(name, run.targets.iter().map(|it| it.name.as_str()));
    vendor_copy(run, name).with_context(|| format!("the run has no target named `{name}`{hint}"))
}

fn open(args: &ReportArgs, run: &Run, share: Share) -> Result<Folder> {
    let sources = Vec::from_iter(args.folders.iter().map(|path| folder::folder_of(path)));
    let out = match (&args.out, sources.as_slice()) {
        (Some(out), _) | (None, [out]) => out.clone(),
        (None, _) => PathBuf::from(DEFAULT_OUT),
    };
    let opened = Folder::for_stored_run(&out, run, &args.folders, share)?;
    let missing = folder::missing_evidence(run, &sources)?;
    if let Some(first) = missing.first() {
        let files = count(missing.len(), "file");
        tell(&format!(
            "The evidence lacks {files}, such as {first}, and so does the new report."
        ));
    }
    Ok(opened)
}
