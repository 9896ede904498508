//! The end of every run: the gate, the terminal report, the files and the exit code.

use std::path::Path;

use anyhow::{Context, Result};
use loopproof_reports::baseline::{Baseline, LeftOut};
use loopproof_reports::folder::{self, Folder};
use loopproof_reports::{Run, Verdict, terminal};

use crate::args::GateArgs;
use crate::exit::Exit;
use crate::output::show;

pub struct Publisher {
    gate: GateArgs,
    /// `None` if the run has no gate.
    baseline: Option<Baseline>,
}

impl Publisher {
    /// Reads the baseline before the run, so that a mistake in it costs no requests.
    pub fn new(gate: GateArgs) -> Result<Self> {
        let baseline = match (&gate.baseline, &gate.write_baseline) {
            (Some(file), _) => Some(Baseline::read(file)?),
            (None, Some(file)) if file.exists() => Some(Baseline::read(file)?),
            (None, Some(_)) => Some(Baseline::default()),
            (None, None) if gate.strict => Some(Baseline::default()),
            (None, None) => None,
        };
        Ok(Self { gate, baseline })
    }

    /// Without a folder, only the terminal and the baseline are written.
    pub fn publish(self, mut run: Run, folder: Option<&Folder>, left_out: LeftOut) -> Result<Exit> {
        // No write may keep the verdict, which was paid for, from being shown. Nor may one keep
        // another from being tried.
        let baseline_note = self.apply_gate(&mut run, left_out);
        show(&format!("\n{}", terminal::render(&run)?));
        let written = folder.map(|folder| folder.write(&run)).transpose();
        written.context("cannot write the report")?;
        if let Some(note) = baseline_note.context("cannot write the baseline")? {
            show(&note);
        }
        if let Some(folder) = folder {
            show(&format!("Report: {}", folder.page().display()));
        }
        Ok(run.outcome().into())
    }

    /// Sets the run's gate. With `--write-baseline`, returns what became of that file.
    fn apply_gate(self, run: &mut Run, left_out: LeftOut) -> Result<Option<String>> {
        let Some(baseline) = self.baseline else {
            return Ok(None);
        };
        let strict = self.gate.strict;
        match &self.gate.write_baseline {
            Some(file) if run.complete => {
                let updated = baseline.updated(run, strict, left_out);
                updated.judge(run, strict, left_out);
                write_baseline(&updated, file, run).map(Some)
            }
            _ => {
                baseline.judge(run, strict, left_out);
                Ok(None)
            }
        }
    }
}

/// Returns a line that tells the user what was done.
fn write_baseline(baseline: &Baseline, file: &Path, run: &Run) -> Result<String> {
    // A wrong key or a dead endpoint must not spoil a good baseline.
    if file.exists() && run.outcome() == Verdict::Inconclusive {
        return Ok(format!(
            "{} is left as it was, since this run leaves something unproven.",
            file.display()
        ));
    }
    folder::write_whole(file, baseline.to_toml()?.as_bytes())?;
    Ok(format!("Baseline: {}", file.display()))
}
