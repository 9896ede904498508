//! `loopproof props`: the property tests, on any viewport and budgets or on the user's own.

use anyhow::Result;
use loopproof_core::props::{self, Subject};
use loopproof_reports::Verdict;
use loopproof_reports::terminal::paint;
use loopproof_reports::text::printable;
use loopproof_suites::tasks::Task;
use toml::Spanned;

use crate::args::{PropsArgs, seed_or_random};
use crate::config::Config;
use crate::exit::Exit;
use crate::output::show;

pub fn run(args: PropsArgs) -> Result<Exit> {
    let seed = seed_or_random(args.seed);
    let cases = args.cases;
    let config = match &args.config {
        Some(path) => Config::read(path)?,
        None => Config::default(),
    };
    let mut exit = Exit::Passed;
    for (title, subject) in titled_subjects(config)? {
        show(&format!("{title}; {cases} cases each, seed {seed}"));
        for (name, result) in props::check(subject, cases, seed) {
            match result {
                Ok(()) => show(&format!("  {} {name}", paint(Verdict::Pass, "pass"))),
                Err(why) => {
                    let why = printable(&why.to_string());
                    show(&format!("  {} {name} {why}", paint(Verdict::Fail, "fail")));
                    exit = Exit::Failed;
                }
            }
        }
    }
    Ok(exit)
}

/// The config's `[props]`, and then each of its tasks.
fn titled_subjects(config: Config) -> Result<Vec<(String, Subject)>> {
    let configured = Subject {
        viewport: config.props.viewport,
        budgets: config.props.budgets.map(Spanned::into_inner),
    };
    let mut subjects = vec![(describe(&configured), configured)];
    for file in crate::task_files::listed(&config.run.tasks)? {
        let task = Task::read(&file)?;
        let subject = Subject {
            viewport: Some(task.viewport),
            budgets: Some(task.budgets()),
        };
        let title = format!("task {}: {}", task.name, describe(&subject));
        subjects.push((title, subject));
    }
    Ok(subjects)
}

fn describe(subject: &Subject) -> String {
    let viewport = match subject.viewport {
        Some(viewport) => viewport.to_string(),
        None => "any viewport".to_owned(),
    };
    let budgets = match subject.budgets {
        Some(_) => "your budgets",
        None => "any budgets",
    };
    format!("{viewport}, {budgets}")
}
