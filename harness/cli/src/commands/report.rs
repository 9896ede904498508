//! The end of every run: gate, files, terminal and exit code. And `loopproof report`, which does it again.

use std::path::{Path, PathBuf};

use loopproof_reports::baseline::Baseline;
use loopproof_reports::folder::{self, Folder};
use loopproof_reports::{Run, Verdict, terminal};

use crate::args::GateArgs;
use crate::exit::{Ended, Problem};
use crate::output::show;

pub struct Publisher {
    gate: GateArgs,
    baseline: Option<Baseline>,
}

impl Publisher {
    /// Reads the baseline before the run, so that a mistake in it costs no requests.
    pub fn new(gate: GateArgs) -> Result<Self, Problem> {
        let file = gate
            .baseline
            .as_ref()
            .or(gate.write_baseline.as_ref().filter(|file| file.exists()));
        let baseline = file.map(|file| Baseline::read(file)).transpose()?;
        let is_gated = gate.strict || gate.write_baseline.is_some();
        Ok(Self {
            baseline: baseline.or(is_gated.then(Baseline::default)),
            gate,
        })
    }

    /// `left_out` tells whether the user left a target and dialect out of this run.
    pub fn publish(
        self,
        mut run: Run,
        folder: &Folder,
        out: &Path,
        left_out: impl Fn(&str, &str) -> bool,
    ) -> Ended {
        let mut written = Ok(String::new());
        if let Some(mut baseline) = self.baseline {
            let file = self.gate.write_baseline.as_ref().filter(|_| run.complete);
            if file.is_some() {
                baseline = baseline.updated(&run, self.gate.strict, &left_out);
            }
            baseline.judge(&mut run, self.gate.strict, left_out);
            written = match file {
                // A wrong key or a dead endpoint must not spoil a good baseline.
                Some(file) if file.exists() && run.outcome() == Verdict::Inconclusive => {
                    Ok(format!(
                        "{} is left as it was, since this run leaves something unproven.\n",
                        file.display()
                    ))
                }
                Some(file) => folder::write_whole(file, baseline.to_toml()?.as_bytes())
                    .map(|()| format!("Baseline: {}\n", file.display())),
                None => written,
            };
        }
        // The verdict was paid for, so it is shown even if the files cannot be written.
        show(&format!("\n{}", terminal::render(&run)?));
        folder
            .write(&run)
            .map_err(|error| format!("cannot write the report: {error}"))?;
        let baseline = written.map_err(|error| format!("cannot write the baseline: {error}"))?;
        show(&format!(
            "{baseline}Report: {}",
            out.join("report.html").display()
        ));
        Ok(run.outcome().into())
    }
}

pub fn run(sources: &[PathBuf], out: Option<PathBuf>, gate: GateArgs) -> Ended {
    // A stored run does not say which doors were left out of it, so their entries are kept.
    let keeps_other_doors = gate.write_baseline.is_some() && gate.baseline.is_none();
    let publisher = Publisher::new(gate)?;
    let run = loopproof_reports::join(
        sources
            .iter()
            .map(|source| folder::read(source))
            .collect::<Result<Vec<_>, _>>()?,
    )
    .ok_or("name a folder")?;
    let folder_of = |source: &PathBuf| {
        if source.is_dir() {
            source.clone()
        } else {
            source.with_file_name("").join(".")
        }
    };
    let folders: Vec<PathBuf> = sources.iter().map(folder_of).collect();
    let out = out.unwrap_or_else(|| {
        if let [only] = &folders[..] {
            only.clone()
        } else {
            "loopproof-report".into()
        }
    });
    let is_source = folders
        .iter()
        .any(|source| source.canonicalize().ok() == out.canonicalize().ok());
    match (is_source, folders.len()) {
        (true, 2..) => {
            return Err(format!(
                "joining would replace the run in {}; choose another --out",
                out.display()
            )
            .into());
        }
        (true, _) => {}
        (false, _) => Folder::retire(&out)?,
    }
    let folder = Folder::open(&out)?;
    folders
        .iter()
        .try_for_each(|source| folder.copy_evidence(source))?;
    publisher.publish(run, &folder, &out, |_, _| keeps_other_doors)
}
