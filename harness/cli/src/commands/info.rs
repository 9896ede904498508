//! The commands that only give out a text: `init`, `list`, `explain`, `schema` and `completions`.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;
use loopproof_suites::catalogue::Catalogue;

use crate::args::Cli;
use crate::config;
use crate::exit::Exit;
use crate::output::show;

pub fn init(path: &Path) -> Result<Exit> {
    let name = path.display();
    File::create_new(path)
        .and_then(|mut file| file.write_all(config::TEMPLATE.as_bytes()))
        .with_context(|| format!("cannot write {name}"))?;
    show(&format!(
        "Wrote {name}. Fill it in, then: loopproof run --config {name}"
    ));
    Ok(Exit::Passed)
}

pub fn list() -> Result<Exit> {
    let catalogue = Catalogue::new()?;
    show(&catalogue.list());
    Ok(Exit::Passed)
}

pub fn explain(id: &str) -> Result<Exit> {
    let catalogue = Catalogue::new()?;
    show(&catalogue.explain(id)?);
    Ok(Exit::Passed)
}

pub fn schema() -> Result<Exit> {
    show(&loopproof_reports::schema());
    Ok(Exit::Passed)
}

pub fn completions(shell: Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "loopproof", &mut script);
    show(&String::from_utf8(script)?);
    Ok(Exit::Passed)
}
