//! The flags that several commands have.

use std::path::PathBuf;

use clap::Args;
use loopproof_reports::Layer;
use loopproof_runner::Selection;

use super::parsers::one_of;

/// The config that `init` writes, and that `--target` reads unless `--config` names another.
pub const DEFAULT_CONFIG: &str = "loopproof.toml";

/// The report folder, unless `--out` names another.
pub const DEFAULT_OUT: &str = "loopproof-report";

/// A random seed stays below this, so that it is short to read out and safe in any JSON reader.
const SEED_LIMIT: u64 = 1_000_000_000;

#[derive(Args)]
pub struct Filters {
    #[arg(
        long = "layer",
        value_name = "LAYER",
        value_delimiter = ',', value_parser = one_of::<Layer>()
    )]
    pub layers: Vec<Layer>,
    /// Only the checks whose ids match
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    pub only: Vec<String>,
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    pub skip: Vec<String>,
    /// Decides every secret and every place [default: random]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

impl Filters {
    pub fn selection(&self) -> Selection {
        Selection {
            layers: self.layers.clone(),
            only: self.only.clone(),
            skip: self.skip.clone(),
        }
    }
}

pub fn seed_or_random(seed: Option<u64>) -> u64 {
    seed.unwrap_or_else(|| fastrand::u64(..SEED_LIMIT))
}

#[derive(Args)]
pub struct OutputArgs {
    #[arg(long, value_name = "DIR", default_value = DEFAULT_OUT)]
    pub out: PathBuf,
    #[command(flatten)]
    pub gate: GateArgs,
}

#[derive(Args, Clone)]
pub struct GateArgs {
    /// Accept the failures listed here, and nothing else
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// List this run's failures in FILE, keeping the reasons that it has
    #[arg(long, value_name = "FILE", conflicts_with = "baseline")]
    pub write_baseline: Option<PathBuf>,
    /// Make warnings red
    #[arg(long)]
    pub strict: bool,
}
