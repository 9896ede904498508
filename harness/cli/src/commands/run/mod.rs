//! `loopproof run`: sets a run up from flags and config, runs it and publishes its record.

mod fallback;
mod plan;
mod settings;
mod targets;

use std::io::IsTerminal;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use loopproof_client::secret::Redactor;
use loopproof_reports::baseline::LeftOut;
use loopproof_reports::folder::Folder;
use loopproof_runner::{Evidence, Settings};
use loopproof_suites::run::{Place, Prepared, RunOptions, TargetSpec, new_record};
use loopproof_suites::tasks::Task;

use crate::args::{DEFAULT_CONFIG, RunArgs};
use crate::config::Config;
use crate::exit::{Exit, on_interrupt};
use crate::invocation;
use crate::output::{show, tell};
use crate::progress::ProgressDisplay;
use crate::publish::Publisher;
use crate::task_files;

const BYTES_PER_MB: usize = 1_000_000;

pub async fn run(args: RunArgs, redactor: &Redactor) -> Result<Exit> {
    let out = &args.output.out;
    // First of all, so that not even a run that fails to start leaves an older report in place.
    let mut used_folder = None;
    if !args.dry_run && out.exists() {
        used_folder = Some(Folder::for_new_run(out)?);
    }
    let config = read_config(&args)?;
    let settings = settings::runner(&args, &config.run);
    let seed = settings.seed;
    let publisher = Publisher::new(settings::gate(&args, &config.run))?;
    let tasks = read_tasks(&args, &config, redactor)?;
    let targets = targets::choose(&args, &config, seed, redactor)?;
    refuse_cases_without_upstream(&args, &targets)?;

    let options = options(&args, &config, settings, &tasks, redactor)?;
    let interrupt = options.interrupt.clone();
    let person_present = options.person_present;
    let suite = loopproof_suites::suite(tasks)?;
    let mut prepared = Prepared::new(suite, targets, options).await?;

    let plan = redactor.clean(&plan::describe(&prepared));
    if args.dry_run {
        show(&plan);
        return Ok(Exit::Passed);
    }
    tell(&plan);

    let folder = Arc::new(match used_folder {
        Some(folder) => folder,
        None => Folder::for_new_run(out)?,
    });
    let record = new_record(seed, redactor.command(invocation::whole_run(seed)));
    // If the process is killed, this is what remains: incomplete, and never a pass.
    folder.write(&record)?;
    prepared.store_evidence_in(folder.clone());

    let display = ProgressDisplay::new(plan::conversations(&prepared));
    if person_present {
        display.make_plain();
    }
    let show_progress = move |progress| display.show(progress);
    let record = prepared.run(record, show_progress).await;

    let left_out = |name: &str, dialect: &str| targets::is_left_out(&args, &config, name, dialect);
    let exit = publisher.publish(record, Some(&folder), LeftOut::ByFilters(&left_out))?;
    Ok(exit.unless_interrupted(&interrupt))
}

/// A config is read only if `--config` or `--target` asks for one.
fn read_config(args: &RunArgs) -> Result<Config> {
    let path = match &args.config {
        Some(path) => path,
        None if !args.targets.is_empty() => Path::new(DEFAULT_CONFIG),
        None => return Ok(Config::default()),
    };
    let config = Config::read(path)?;
    ensure!(
        config.targets.iter().any(|target| !target.reference),
        "{}: there is no [[target]] to check",
        path.display()
    );
    Ok(config)
}

fn read_tasks(args: &RunArgs, config: &Config, redactor: &Redactor) -> Result<Vec<Task>> {
    let site = args.site.as_deref().filter(|site| !site.is_empty());
    let site = site.map(task_files::site_url).transpose()?;
    if let Some(site) = &site {
        redactor.add_from_page(site);
    }
    let mut tasks = Vec::new();
    for file in task_files::listed(config.run.tasks.iter().chain(&args.tasks))? {
        let mut task = Task::read(&file)?;
        let access = task.gain_access(site.as_ref(), redactor);
        access.with_context(|| file.display().to_string())?;
        tasks.push(task);
    }
    Ok(tasks)
}

/// The run would pass without having played one.
fn refuse_cases_without_upstream(args: &RunArgs, targets: &[TargetSpec]) -> Result<()> {
    let asks_for_cases = args.cases.is_some() || args.case.is_some();
    let is_through = |target: &TargetSpec| matches!(target.place, Place::Through(..));
    ensure!(
        !asks_for_cases || targets.iter().any(is_through),
        "conversations are generated only through a gateway, so --cases and --case need \
         --upstream; for more samples of a live endpoint, use --repeat"
    );
    Ok(())
}

fn options(
    args: &RunArgs,
    config: &Config,
    settings: Settings,
    tasks: &[Task],
    redactor: &Redactor,
) -> Result<RunOptions> {
    // Only an action on the user's own site needs a person to approve it.
    let uses_own_site = tasks.iter().any(|task| !task.is_on_bundled_site());
    let mut options = RunOptions {
        evidence: Evidence::new(None, redactor),
        remote_browser: args.browser_url.clone(),
        largest_body: args.largest_body as usize * BYTES_PER_MB,
        cases: args.cases.or(config.run.cases).unwrap_or(0) as usize,
        case: args.case.clone(),
        person_present: uses_own_site && std::io::stdin().is_terminal(),
        interrupt: on_interrupt()?,
        ..RunOptions::new(settings)
    };
    // The bundled site has no certificate, so a browser that is started for it needs no authority.
    if uses_own_site || args.browser_url.is_some() {
        options.browser_trust = args.ca_cert.clone().unwrap_or_default();
    }
    if let Some(silence) = args.silence {
        options.silence = silence;
    }
    Ok(options)
}
