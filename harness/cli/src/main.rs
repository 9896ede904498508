//! The `loopproof` binary: arguments, config, wiring and exit codes.

mod args;
mod commands;
mod config;
mod endpoint;
mod exit;
mod invocation;
mod output;
mod progress;

use std::process::ExitCode;

use clap::Parser;
use loopproof_core::secret::Redactor;
use loopproof_reports::text::printable;

fn main() -> ExitCode {
    let (cli, redactor) = (args::Cli::parse(), Redactor::default());
    // The command line goes into the reports.
    let words = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    let urls = words.filter_map(|word| {
        word.strip_prefix("--")
            .and_then(|flag| flag.split_once('='))
            .map_or(&*word, |(_, value)| value)
            .parse()
            .ok()
    });
    urls.for_each(|url| redactor.add_from_url(&url));
    let runtime = tokio::runtime::Runtime::new().map_err(exit::Problem::from);
    let ended =
        runtime.and_then(|runtime| runtime.block_on(commands::dispatch(cli.command, &redactor)));
    let exit = ended.unwrap_or_else(|problem| {
        output::tell(&format!(
            "error: {}",
            printable(&redactor.clean(&problem.to_string()))
        ));
        exit::Exit::Usage
    });
    ExitCode::from(exit as u8)
}
