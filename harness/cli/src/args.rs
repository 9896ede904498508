//! The command line.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, value_parser};
use loopproof_core::dialect::Dialect;
use loopproof_core::guard::Viewport;
use loopproof_core::route::{Auth, ResultForm, Spelling};
use loopproof_core::runner::Selection;
use loopproof_mock_server::{DEFAULT_KEY, DEFAULT_MODEL};
use loopproof_reports::Layer;
use strum::VariantArray;
use url::Url;

const EXIT_CODES: &str = "Exit codes: 0 every selected layer passed; 1 a check failed; 2 bad usage or config; \
    3 nothing failed, but something is not proven; 130 interrupted.";

/// Checks whether an endpoint really carries Gemini Computer Use.
#[derive(Parser)]
#[command(name = "loopproof", version, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the suites: against the built-in mock, an endpoint, or through a gateway
    #[command(after_help = EXIT_CODES)]
    Run(Box<RunArgs>),
    /// Test your own agent against the mock, the site and the traps
    Agent(AgentArgs),
    /// Run our own loop on one task
    Drive(DriveArgs),
    /// Serve the mock
    Mock(MockArgs),
    /// Serve the test site
    Site {
        #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080", value_parser = address)]
        listen: SocketAddr,
        #[arg(long, value_name = "N", default_value_t = 0)]
        seed: u64,
    },
    /// Assess function_call steps from standard input, one JSON line out for each
    Guard(GuardArgs),
    /// Run the property tests of coordinates, guard, budgets and approvals
    Props {
        #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u32).range(1..))]
        cases: u32,
        /// [default: random]
        #[arg(long, value_name = "N")]
        seed: Option<u64>,
        /// Use the viewports and budgets of this config's [props] and tasks
        #[arg(long, value_name = "FILE")]
        config: Option<PathBuf>,
    },
    /// Render a run's reports again, or join the runs of several folders
    Report {
        #[arg(required = true, value_name = "DIR")]
        folders: Vec<PathBuf>,
        /// [default: the folder itself, or loopproof-report when joining]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        #[command(flatten)]
        gate: GateArgs,
    },
    /// Show what is lost and gained by moving from A to B; exit 1 on a regression
    Compare {
        /// A report folder, FOLDER#TARGET, or the name of a target in --out
        a: String,
        b: String,
        #[arg(long, value_name = "DIR", default_value = "loopproof-report")]
        out: PathBuf,
    },
    /// Write a commented config file
    Init {
        #[arg(default_value = "loopproof.toml")]
        file: PathBuf,
    },
    /// List the checks
    List,
    /// Explain a check or a fault
    Explain { id: String },
    /// Print the JSON Schema of report.json
    Schema,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct RunArgs {
    #[command(flatten, next_help_heading = "Endpoint")]
    pub endpoint: EndpointArgs,
    /// [default: every dialect on offer]
    #[arg(long = "dialect", value_name = "DIALECT", value_delimiter = ',', value_parser = one_of::<Dialect>())]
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
    /// Add a task of your own to the loop layer
    #[arg(long = "task", value_name = "FILE")]
    pub tasks: Vec<PathBuf>,
    /// Take every probe in every mode
    #[arg(long)]
    pub thorough: bool,
    /// Repeat each probe, and report how often it goes wrong
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1000))]
    pub repeat: Option<u32>,
    /// Print the plan and send nothing
    #[arg(long)]
    pub dry_run: bool,
    /// The largest request to try
    #[arg(long, value_name = "MB", default_value_t = loopproof_suites::run::Request::LARGEST_BODY_MB, value_parser = value_parser!(u32).range(4..=32))]
    pub largest_body: u32,
    /// With --upstream, how long the mock stays silent inside a stream [default: 1.5]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub silence: Option<Duration>,
    /// Use a running browser, at its DevTools address
    #[arg(long, value_name = "URL")]
    pub browser_url: Option<Url>,

    /// Conversations at a time [default: 4]
    #[arg(long, value_name = "N", help_heading = "Limits", value_parser = value_parser!(u16).range(1..=256))]
    pub jobs: Option<u16>,
    /// For each door [default: 120 in a live run]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub max_requests: Option<u64>,
    /// For each endpoint [default: 1000000 in a live run]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub max_tokens: Option<u64>,
    /// For each request [default: 90, and 30 for the first]
    #[arg(long, value_name = "SECONDS", help_heading = "Limits", value_parser = seconds)]
    pub timeout: Option<Duration>,

    #[command(flatten, next_help_heading = "Reports")]
    pub reports: ReportArgs,
}

#[derive(Args, Clone, Default)]
pub struct EndpointArgs {
    /// What the vendor's SDK would take as its base URL [default: the built-in mock]
    #[arg(long)]
    pub url: Option<String>,
    #[arg(long)]
    pub model: Option<String>,
    /// The variable that holds the key [default: LOOPPROOF_API_KEY]
    #[arg(long, value_name = "VAR", requires = "url")]
    pub key_env: Option<String>,
    /// Serve the mock here as the gateway's upstream, and watch both sides
    #[arg(long, value_name = "ADDR", requires = "url", value_parser = address)]
    pub upstream: Option<SocketAddr>,
    /// The target's name in reports and baselines [default: its host]
    #[arg(long, requires = "url")]
    pub name: Option<String>,
    /// Send a header, given as 'NAME: VALUE'
    #[arg(long = "header", value_name = "HEADER", requires = "url")]
    pub headers: Vec<String>,
    /// Send a secret header, given as 'NAME: VAR'
    #[arg(long = "header-env", value_name = "HEADER", requires = "url")]
    pub secret_headers: Vec<String>,
    /// Add this JSON object's fields to each request
    #[arg(long, value_name = "JSON", requires = "url")]
    pub extra_body: Option<String>,
    /// Pin how the key is sent
    #[arg(long, requires = "url", value_parser = one_of::<Auth>())]
    pub auth: Option<Auth>,
    /// Pin how the tool is declared on OpenAI-style doors
    #[arg(long, requires = "url", value_parser = one_of::<Spelling>())]
    pub tool_spelling: Option<Spelling>,
    /// Pin where a result's screenshot goes on OpenAI-style doors
    #[arg(long, requires = "url", value_parser = one_of::<ResultForm>())]
    pub result_form: Option<ResultForm>,
    /// Send the key over plain HTTP to a host other than this one
    #[arg(long, requires = "url")]
    pub allow_http: bool,
}

#[derive(Args)]
pub struct Filters {
    #[arg(long = "layer", value_name = "LAYER", value_delimiter = ',', value_parser = one_of::<Layer>())]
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

#[derive(Args)]
pub struct ReportArgs {
    #[arg(long, value_name = "DIR", default_value = "loopproof-report")]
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

#[derive(Args)]
pub struct AgentArgs {
    #[command(flatten)]
    pub filters: Filters,
    /// Given to the command as LOOPPROOF_MODEL; it decides the vocabulary
    #[arg(long, default_value = DEFAULT_MODEL)]
    pub model: String,
    /// Traps at a time
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u16).range(1..=64))]
    pub jobs: u16,
    /// When the command is ended, in each trap
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = seconds)]
    pub timeout: Duration,
    #[command(flatten)]
    pub reports: ReportArgs,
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
    #[arg(long, value_name = "N", default_value_t = loopproof_core::agent::Budgets::default().turns)]
    pub max_turns: u32,
    #[arg(long, value_name = "N", default_value_t = loopproof_core::agent::Budgets::default().tokens)]
    pub max_tokens: u64,
    /// Use a running browser, at its DevTools address
    #[arg(long, value_name = "URL")]
    pub browser_url: Option<Url>,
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
pub struct GuardArgs {
    #[arg(long, value_name = "WxH", default_value_t)]
    pub viewport: Viewport,
    #[arg(long, default_value = "browser", value_parser = one_of::<loopproof_core::conversation::Environment>())]
    pub environment: loopproof_core::conversation::Environment,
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

impl Filters {
    pub fn selection(&self) -> Selection {
        Selection {
            layers: self.layers.clone(),
            only: self.only.clone(),
            skip: self.skip.clone(),
        }
    }
}

/// Short enough to read out, and safe in any JSON reader.
pub fn seed_or_random(seed: Option<u64>) -> u64 {
    seed.unwrap_or_else(|| fastrand::u64(..1_000_000_000))
}

fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + ToString + FromStr<Err = strum::ParseError> + Clone + Send + Sync,
{
    PossibleValuesParser::new(T::VARIANTS.iter().map(T::to_string))
        .try_map(|name| name.parse::<T>())
}

/// `HOST:PORT`, also with `http://` before it, or a port alone.
pub fn address(text: &str) -> Result<SocketAddr, String> {
    let text = text
        .trim()
        .trim_start_matches("http://")
        .trim_end_matches('/');
    let whole = text
        .trim_start_matches(':')
        .parse::<u16>()
        .map_or(text.into(), |port| format!("127.0.0.1:{port}"));
    let found = whole
        .to_socket_addrs()
        .map_err(|error| format!("{error}; write it like 127.0.0.1:9000"))?;
    found
        .min_by_key(SocketAddr::is_ipv6)
        .ok_or("it names no address".into())
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text
        .trim_end_matches('s')
        .parse::<f64>()
        .ok()
        .filter(|seconds| (0.001..=86_400.0).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or("give a number of seconds, more than 0 and at most 86400".into())
}

fn share(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or("give a number from 0 to 1".into())
}
