//! The command line. Doc comments on commands and flags are the text of `--help`.

mod commands;
mod endpoint;
mod parsers;
mod run;
mod shared;

use std::path::PathBuf;

use clap::{Parser, Subcommand};

pub use commands::{
    AgentArgs, CompareArgs, DriveArgs, GuardArgs, MockArgs, PropsArgs, ReportArgs, SiteArgs,
};
pub use endpoint::EndpointArgs;
pub use parsers::address;
pub use run::RunArgs;
pub use shared::{DEFAULT_CONFIG, DEFAULT_OUT, GateArgs, seed_or_random};

const EXIT_CODES: &str = "Exit codes: 0 every selected layer passed; 1 a check failed; \
    2 bad usage or config; 3 nothing failed, but something is not proven; 130 interrupted.";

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
    Site(SiteArgs),
    /// Assess function_call steps from standard input, one JSON line out for each
    Guard(GuardArgs),
    /// Run the property tests of coordinates, guard, budgets and approvals
    Props(PropsArgs),
    /// Render a run's reports again, or join the runs of several folders
    Report(ReportArgs),
    /// Show what is lost and gained by moving from A to B; exit 1 on a regression
    Compare(CompareArgs),
    /// Write a commented config file
    Init {
        #[arg(default_value = DEFAULT_CONFIG)]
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
