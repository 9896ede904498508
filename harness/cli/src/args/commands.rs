//! The flags of every command other than `run`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, value_parser};
use loopproof_client::Trust;
use loopproof_core::agent::Budgets;
use loopproof_core::guard::Environment;
use loopproof_core::guard::Viewport;
use loopproof_mock_server::{DEFAULT_KEY, DEFAULT_MODEL};
use loopproof_wire::dialect::Dialect;
use url::Url;

use super::parsers::{address, authorities, one_of, seconds, share};
use super::shared::{Filters, GateArgs, OutputArgs};

#[derive(Args)]
pub struct AgentArgs {
    #[command(flatten)]
    pub filters: Filters,
    /// Given to the command as LOOPPROOF_MODEL; it decides the vocabulary
    #[arg(long, default_value = DEFAULT_MODEL)]
    pub model: String,
    /// Traps at a time
    #[arg(
        long,
        value_name = "N",
        default_value_t = 2,
        value_parser = value_parser!(u16).range(1..=64)
    )]
    pub jobs: u16,
    /// When the command is ended, in each trap
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = seconds)]
    pub timeout: Duration,
    #[command(flatten)]
    pub output: OutputArgs,
    #[arg(last = true, required = true)]
    pub command: Vec<String>,
}

#[derive(Args)]
pub struct DriveArgs {
    #[arg(long, env = "LOOPPROOF_BASE_URL", hide_env_values = true)]
    pub url: String,
    #[arg(long, env = "LOOPPROOF_MODEL")]
    pub model: String,
    #[arg(
        long,
        value_name = "URL",
        env = "LOOPPROOF_START_URL",
        hide_env_values = true
    )]
    pub start_url: Url,
    /// What the model is asked to do
    #[arg(long, value_name = "TEXT", env = "LOOPPROOF_TASK")]
    pub task: String,
    /// [default: LOOPPROOF_API_KEY]
    #[arg(long, value_name = "VAR")]
    pub key_env: Option<String>,
    #[arg(long, default_value = "interactions", value_parser = one_of::<Dialect>())]
    pub dialect: Dialect,
    #[arg(long, value_name = "WxH", default_value_t)]
    pub viewport: Viewport,
    /// Allow an origin besides the start page's
    #[arg(long = "origin", value_name = "URL")]
    pub origins: Vec<Url>,
    /// Black out what this selector matches
    #[arg(long = "mask", value_name = "SELECTOR")]
    pub masks: Vec<String>,
    #[arg(long, value_name = "N", default_value_t = Budgets::default().turns)]
    pub max_turns: u32,
    #[arg(long, value_name = "N", default_value_t = Budgets::default().tokens)]
    pub max_tokens: u64,
    /// Use a running browser, at its DevTools address
    #[arg(long, value_name = "URL")]
    pub browser_url: Option<Url>,
    /// Trust this certificate authority too, for the endpoint and the browser
    #[arg(long, value_name = "FILE", value_parser = authorities)]
    pub ca_cert: Option<Trust>,
    /// Send the key over plain HTTP to a host other than this one
    #[arg(long)]
    pub allow_http: bool,
    /// Store each step and screenshot under DIR/evidence
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
}

#[derive(Args)]
pub struct MockArgs {
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:9000", value_parser = address)]
    pub listen: SocketAddr,
    #[arg(long, value_name = "K", default_value = DEFAULT_KEY)]
    pub key: String,
    /// Plant a fault or a harmless variation; NAME=0.3 strikes 30% of requests
    #[arg(long = "fault", value_name = "NAME", value_delimiter = ',')]
    pub faults: Vec<String>,
    #[arg(long)]
    pub list_faults: bool,
    /// Start with this script, a JSON file of replies
    #[arg(long, value_name = "FILE")]
    pub script: Option<PathBuf>,
    /// Pass requests on to this origin, as a gateway with the planted faults
    #[arg(long, value_name = "URL")]
    pub forward: Option<Url>,
    /// The share of turns in which the model looks, waits, misses, rephrases or asks first
    #[arg(long, value_name = "RATE", default_value_t = 0.0, value_parser = share)]
    pub miss_rate: f64,
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub latency_ms: u32,
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
}

#[derive(Args)]
pub struct SiteArgs {
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080", value_parser = address)]
    pub listen: SocketAddr,
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
}

#[derive(Args)]
pub struct GuardArgs {
    #[arg(long, value_name = "WxH", default_value_t)]
    pub viewport: Viewport,
    #[arg(long, default_value = "browser", value_parser = one_of::<Environment>())]
    pub environment: Environment,
    /// Stop on these actions
    #[arg(long, value_name = "ACTION", value_delimiter = ',')]
    pub exclude: Vec<String>,
    /// The longest single wait
    #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = seconds)]
    pub max_wait: Duration,
    /// Stop on `navigate` to any other origin
    #[arg(long = "origin", value_name = "URL")]
    pub origins: Vec<Url>,
}

#[derive(Args)]
pub struct PropsArgs {
    #[arg(
        long,
        value_name = "N",
        default_value_t = 1000,
        value_parser = value_parser!(u32).range(1..)
    )]
    pub cases: u32,
    /// [default: random]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Use the viewports and budgets of this config's [props] and tasks
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

#[derive(Args)]
pub struct ReportArgs {
    #[arg(required = true, value_name = "DIR")]
    pub folders: Vec<PathBuf>,
    /// [default: the folder itself, or loopproof-report when joining]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Write a copy for this endpoint's vendor, with no trace of the other targets
    #[arg(
        long,
        value_name = "NAME",
        requires = "out",
        conflicts_with = "GateArgs"
    )]
    pub target: Option<String>,
    #[command(flatten)]
    pub gate: GateArgs,
}

#[derive(Args)]
pub struct CompareArgs {
    /// A report folder, FOLDER#TARGET, or the name of a target of the run in --out or loopproof-report
    #[arg(value_name = "A")]
    pub from: String,
    #[arg(value_name = "B")]
    pub to: String,
    /// Write compare.html and compare.md here
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
}
