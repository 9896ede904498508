//! `loopproof props`.

use std::path::Path;

use loopproof_core::props::{self, Subject};
use loopproof_reports::Verdict;
use loopproof_reports::terminal::paint;
use loopproof_reports::text::printable;
use loopproof_suites::tasks::Task;

use crate::args::seed_or_random;
use crate::config::Config;
use crate::exit::Ended;
use crate::output::show;

pub fn run(cases: u32, seed: Option<u64>, config: Option<&Path>) -> Ended {
    let (seed, config) = (
        seed_or_random(seed),
        config.map(Config::read).transpose()?.unwrap_or_default(),
    );
    let own = Subject {
        viewport: config.props.viewport,
        budgets: config.props.budgets.map(|budgets| budgets.into_inner()),
    };
    let mut subjects = vec![(String::new(), own)];
    for file in &config.run.tasks {
        let task = Task::read(file)?;
        subjects.push((
            format!("task {}: ", task.name),
            Subject {
                viewport: Some(task.viewport),
                budgets: Some(task.budgets()),
            },
        ));
    }
    let mut worst = Verdict::Pass;
    for (label, subject) in subjects {
        let viewport = subject
            .viewport
            .map_or("any viewport".into(), |viewport| viewport.to_string());
        let budgets = if subject.budgets.is_some() {
            "your budgets"
        } else {
            "any budgets"
        };
        show(&format!(
            "{label}{viewport}, {budgets}; {cases} cases each, seed {seed}"
        ));
        for (name, result) in props::check(subject, cases, seed) {
            let verdict = if result.is_ok() {
                Verdict::Pass
            } else {
                Verdict::Fail
            };
            worst = worst.max(verdict);
            let counterexample = match result {
                Ok(()) => String::new(),
                Err(counterexample) => counterexample.to_string(),
            };
            show(
                format!(
                    "  {} {name} {}",
                    paint(verdict, &verdict.to_string()),
                    printable(&counterexample)
                )
                .trim_end(),
            );
        }
    }
    Ok(worst.into())
}
