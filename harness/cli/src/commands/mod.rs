//! One module for each command that needs more than a line.

mod agent;
mod compare;
mod drive;
mod guard;
mod props;
mod report;
mod run;
mod serve;

use std::io::Write;

use clap::CommandFactory;
use loopproof_core::secret::Redactor;
use loopproof_suites::catalogue::Catalogue;

use crate::args::{Cli, Command};
use crate::config;
use crate::exit::{Ended, Exit};
use crate::output::show;

pub async fn dispatch(command: Command, redactor: &Redactor) -> Ended {
    let text = match command {
        Command::Run(args) => return run::run(*args, redactor).await,
        Command::Agent(args) => return agent::run(args, redactor).await,
        Command::Drive(args) => return drive::run(args, redactor).await,
        Command::Mock(args) => return serve::mock(args).await,
        Command::Site { listen, seed } => return serve::site(listen, seed).await,
        Command::Guard(args) => return guard::run(args),
        Command::Props {
            cases,
            seed,
            config,
        } => return props::run(cases, seed, config.as_deref()),
        Command::Report { folders, out, gate } => return report::run(&folders, out, gate),
        Command::Compare { a, b, out } => return compare::run(&a, &b, &out),
        Command::Init { file } => {
            let written = std::fs::File::create_new(&file)
                .and_then(|mut new| new.write_all(config::TEMPLATE.as_bytes()));
            written.map_err(|error| format!("cannot write {}: {error}", file.display()))?;
            format!(
                "Wrote {0}. Fill it in, then: loopproof run --config {0}",
                file.display()
            )
        }
        Command::List => Catalogue::new()?.list(),
        Command::Explain { id } => Catalogue::new()?.explain(&id)?,
        Command::Schema => loopproof_reports::schema(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "loopproof", &mut script);
            String::from_utf8(script)?
        }
    };
    show(&text);
    Ok(Exit::Passed)
}
