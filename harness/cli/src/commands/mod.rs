//! The commands, and the choice between them.

mod agent;
mod compare;
mod drive;
mod guard;
mod info;
mod props;
mod report;
mod run;
mod serve;

use anyhow::Result;
use loopproof_client::secret::Redactor;

use crate::args::Command;
use crate::exit::Exit;

pub async fn dispatch(command: Command, redactor: &Redactor) -> Result<Exit> {
    match command {
        Command::Run(args) => run::run(*args, redactor).await,
        Command::Agent(args) => agent::run(args, redactor).await,
        Command::Drive(args) => drive::run(args, redactor).await,
        Command::Mock(args) => serve::mock(args).await,
        Command::Site(args) => serve::site(args).await,
        Command::Guard(args) => guard::run(args),
        Command::Props(args) => props::run(args),
        Command::Report(args) => report::run(args),
        Command::Compare(args) => compare::run(args),
        Command::Init { file } => info::init(&file),
        Command::List => info::list(),
        Command::Explain { id } => info::explain(&id),
        Command::Schema => info::schema(),
        Command::Completions { shell } => info::completions(shell),
    }
}
