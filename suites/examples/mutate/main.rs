//! Measures the harness: how many of a relay's blind edits does a run notice?
//!
//! ```text
//! clean run ─► survey ─► mutants ─► one trial each ─► report
//! ```
//!
//! The edits know JSON and server-sent events, and nothing of any dialect. docs/mutation.md has
//! the method and the figures.

mod edit;
mod events;
mod harmless;
mod mutant;
mod path;
mod portion;
mod relay;
mod report;
mod run;
mod survey;
mod trial;

use std::process::ExitCode;
use std::thread;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Parser;
use loopproof_wire::dialect::Dialect;
use parking_lot::Mutex;

use harmless::Harmless;
use portion::Portions;
use report::Row;
use run::{Case, Way};

/// Some trials wait before a retry, and meanwhile another can have the core.
const TRIALS_PER_CORE: usize = 2;

/// Makes blind edits to the traffic, and prints how many of them a run notices.
#[derive(Parser)]
struct Args {
    /// Only these dialects
    #[arg(long, value_delimiter = ',')]
    dialect: Vec<Dialect>,
    /// Only this kind of run
    #[arg(long)]
    way: Option<Way>,
    /// Only the paths that match this glob, such as 'stream *usage*'
    #[arg(long, default_value = "*")]
    path: String,
    /// Print every edit, with the check that noticed it
    #[arg(long)]
    verbose: bool,
}

fn main() -> Result<ExitCode> {
    let args = Args::parse();
    let harmless = Harmless::load()?;
    let mut is_enough = true;
    for way in [Way::Through, Way::Live] {
        if args.way.is_some_and(|chosen| chosen != way) {
            continue;
        }
        let mut rows = Vec::new();
        for &dialect in Dialect::ALL {
            if args.dialect.is_empty() || args.dialect.contains(&dialect) {
                rows.extend(measure(Case { way, dialect }, &args.path, &harmless)?);
            }
        }
        ensure!(!rows.is_empty(), "no {way} path matches `{}`", args.path);
        report::print(way, &rows, args.verbose);
        if way == Way::Through {
            is_enough = report::is_enough(&rows);
        }
    }
    if !is_enough {
        eprintln!("Through runs must notice {}%.", report::LEAST_PERCENT);
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}

fn measure(case: Case, glob: &str, harmless: &Harmless) -> Result<Vec<Row>> {
    let started = Instant::now();
    let portions = Portions::of(case)?;
    let mut mutants = portions.whole.survey.mutants();
    mutants.retain(|mutant| mutant.target.matches(glob));
    eprint!("{case}: {} edits", mutants.len());

    let waiting = Mutex::new(mutants);
    let next = || waiting.lock().pop();
    let work = || -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        while let Some(mutant) = next() {
            let is_harmless = harmless.covers(case.dialect, &mutant);
            if let Some(outcome) = trial::try_mutant(&mutant, is_harmless, &portions)? {
                rows.push(Row {
                    dialect: case.dialect,
                    mutant,
                    is_harmless,
                    outcome,
                });
            }
        }
        Ok(rows)
    };
    let mut rows = on_every_core(work)?;
    rows.sort_by(|one, other| one.mutant.cmp(&other.mutant));
    eprintln!(" in {} s", started.elapsed().as_secs());
    Ok(rows)
}

fn on_every_core(work: impl Fn() -> Result<Vec<Row>> + Sync) -> Result<Vec<Row>> {
    let count = thread::available_parallelism()?.get() * TRIALS_PER_CORE;
    thread::scope(|scope| {
        let workers: Vec<_> = (0..count).map(|_| scope.spawn(&work)).collect();
        let mut rows = Vec::new();
        for worker in workers {
            rows.extend(worker.join().expect("a worker has panicked")?);
        }
        Ok(rows)
    })
}
