//! The flags of `loopproof run`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, value_parser};
use loopproof_client::Trust;
use loopproof_suites::ingredients::Recipe;
use loopproof_suites::run::RunOptions;
use loopproof_suites::tasks::SITE_VARIABLE;
use loopproof_wire::dialect::Dialect;
use url::Url;

use super::endpoint::EndpointArgs;
use super::parsers::{authorities, one_of, seconds};
use super::shared::{Filters, OutputArgs};

// A report adds flags to a command that may have them already, and the last one counts.
#[derive(Args)]
#[command(args_override_self = true)]
pub struct RunArgs {
    #[command(flatten, next_help_heading = "Endpoint")]
    pub endpoint: EndpointArgs,
    /// [default: every dialect on offer]
    #[arg(
        long = "dialect",
        value_name = "DIALECT",
        value_delimiter = ',', value_parser = one_of::<Dialect>()
    )]
    pub dialects: Vec<Dialect>,
    /// Native Gemini, to tell the relay's faults from Google's
    #[arg(long, value_name = "URL")]
    pub reference_url: Option<String>,
    /// [default: LOOPPROOF_REFERENCE_KEY]
    #[arg(long, value_name = "VAR", requires = "reference_url")]
    pub reference_key_env: Option<String>,
    /// [default: the endpoint's model]
    #[arg(long, value_name = "MODEL", requires = "reference_url")]
    pub reference_model: Option<String>,
    /// Take the targets from this file
    #[arg(long, value_name = "FILE", conflicts_with = "EndpointArgs")]
    pub config: Option<PathBuf>,
    /// Only these targets of the config [default config: loopproof.toml]
    #[arg(
        long = "target",
        value_name = "NAME",
        value_delimiter = ',',
        conflicts_with = "EndpointArgs"
    )]
    pub targets: Vec<String>,

    #[command(flatten, next_help_heading = "What to run")]
    pub filters: Filters,
    /// Add a task of your own, or a folder of them, to the loop layer
    #[arg(long = "task", value_name = "PATH")]
    pub tasks: Vec<PathBuf>,
    /// What {site} stands for in a task
    #[arg(long, value_name = "URL", env = SITE_VARIABLE, hide_env_values = true)]
    pub site: Option<String>,
    /// Take every probe in every mode
    #[arg(long)]
    pub thorough: bool,
    /// Repeat each probe, and report how often it goes wrong
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1000))]
    pub repeat: Option<u32>,
    /// With --upstream, generate this many conversations beyond the fixed ones
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..=1_000_000))]
    pub cases: Option<u32>,
    /// With --upstream, generate only this conversation, as a finding's rerun line gives it
    #[arg(long, value_name = "JSON", conflicts_with = "cases")]
    pub case: Option<Recipe>,
    /// Print the plan and send nothing
    #[arg(long)]
    pub dry_run: bool,
    /// The largest request to try, from 4 to 32
    #[arg(
        long,
        value_name = "MB",
        default_value_t = RunOptions::LARGEST_BODY_MB,
        value_parser = value_parser!(u32).range(4..=32)
    )]
    pub largest_body: u32,
    /// With --upstream, how long the mock stays silent inside a stream [default: 1.5]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub silence: Option<Duration>,
    /// Use a running browser, at its DevTools address
    #[arg(long, value_name = "URL")]
    pub browser_url: Option<Url>,
    /// Trust this certificate authority too, for the endpoint and the browser
    #[arg(long, value_name = "FILE", value_parser = authorities)]
    pub ca_cert: Option<Trust>,

    /// Conversations at a time [default: 4]
    #[arg(
        long,
        value_name = "N",
        help_heading = "Limits",
        value_parser = value_parser!(u16).range(1..=256)
    )]
    pub jobs: Option<u16>,
    /// For each dialect [default: 250 in a live run]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub max_requests: Option<u64>,
    /// For each endpoint [default: 3000000 in a live run]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub max_tokens: Option<u64>,
    /// For each request [default: 90, and 30 for the first]
    #[arg(long, value_name = "SECONDS", help_heading = "Limits", value_parser = seconds)]
    pub timeout: Option<Duration>,

    #[command(flatten, next_help_heading = "Reports")]
    pub output: OutputArgs,
}
