//! The `loopproof` binary: arguments, config, wiring and exit codes.

mod args;
mod commands;
mod config;
mod endpoint;
mod exit;
mod invocation;
mod output;
mod progress;
mod publish;
mod task_files;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use loopproof_client::secret::Redactor;
use loopproof_reports::text::printable;

use crate::args::{Cli, Command};
use crate::exit::Exit;

fn main() -> ExitCode {
    let cli = Cli::parse();
    let redactor = Redactor::default();
    invocation::hide_secrets_in_urls(&redactor);

    match run(cli.command, &redactor) {
        Ok(exit) => exit.into(),
        Err(error) => {
            let message = redactor.clean(&format!("{error:#}"));
            output::tell(&format!("error: {}", printable(&message)));
            Exit::Usage.into()
        }
    }
}

fn run(command: Command, redactor: &Redactor) -> Result<Exit> {
    let runtime = tokio::runtime::Runtime::new()?;
    runtime.block_on(commands::dispatch(command, redactor))
}
