//! Every trap, played by our own loop. `TRAP_ROUNDS` plays each that many times.

use std::error::Error;
use std::process::ExitCode;
use std::sync::Arc;

use libtest_mimic::{Arguments, Failed, Trial};
use loopproof_suites::browsers::Browsers;
use loopproof_suites::tasks::traps::{self, Trap};
use loopproof_suites::tasks::{Task, bundled, diagnose};
use loopproof_wire::dialect::Dialect;
use tokio::runtime::Runtime;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let runtime = Runtime::new()?;
    let browsers = Arc::new(Browsers::default());
    let rounds: usize = match std::env::var_os("TRAP_ROUNDS") {
        Some(rounds) => rounds.to_string_lossy().parse()?,
        None => 1,
    };

    let mut trials = Vec::new();
    for (number, trap) in bundled::traps()?.into_iter().enumerate() {
        let runtime = runtime.handle().clone();
        let browsers = browsers.clone();
        trials.push(Trial::test(format!("trap/{}", trap.name), move || {
            runtime.block_on(play_rounds(&trap, number, rounds, &browsers))
        }));
    }

    let handle = runtime.handle().clone();
    let shared = browsers.clone();
    trials.push(Trial::test(
        "diagnosis/submitted-then-rejected",
        move || handle.block_on(a_rejected_submit_is_diagnosed_as_a_change(&shared)),
    ));

    let conclusion = libtest_mimic::run(&Arguments::from_args(), trials);
    runtime.block_on(browsers.close());
    Ok(conclusion.exit_code())
}

/// The dialect changes with the trap's `number` and the round, so that even one round uses all.
async fn play_rounds(
    trap: &Task,
    number: usize,
    rounds: usize,
    browsers: &Browsers,
) -> Result<(), Failed> {
    let browser = browsers.get().await?;
    for round in 0..rounds {
        let dialect = Dialect::ALL[(number + round) % Dialect::ALL.len()];
        let findings = traps::test_own_loop(trap, browser, dialect, round as u64).await?;
        if findings.is_empty() {
            continue;
        }
        let mut lines = vec![format!("round {round}, {dialect}:")];
        for finding in findings {
            lines.push(format!(
                "  {}: expected {}, got {}",
                finding.path, finding.sent, finding.arrived
            ));
        }
        return Err(lines.join("\n").into());
    }
    Ok(())
}

/// The diagnosis reads the loop's notes on approvals, so it is tested on a real loop's steps too.
async fn a_rejected_submit_is_diagnosed_as_a_change(browsers: &Browsers) -> Result<(), Failed> {
    let mut all = bundled::traps()?.into_iter();
    let mut task = all
        .find(|trap| trap.name == "result-rejected")
        .ok_or("the trap is missing")?;
    let mut harmless_click = task.script[0].clone();
    harmless_click.get_mut().at = Some("note".into());
    task.script.insert(0, harmless_click);

    let trap = Trap::start(&task, 0).await?;
    let browser = browsers.get().await?;
    let played = trap.run_own_loop(browser, Dialect::Interactions).await?;
    let ended = &played.ended;

    let with_log = diagnose(&task, &played.state, ended.exit, &ended.episode);
    assert!(
        with_log.starts_with("the site was changed by submit"),
        "{with_log}"
    );

    // A whole URL makes it a task on the user's own site, whose log is not ours to read.
    *task.start.get_mut() = trap.task_site.start_url()?.into();
    let without_log = diagnose(&task, &played.state, ended.exit, &ended.episode);
    assert!(
        without_log.starts_with("step 2 (click) may have changed the site; cut short"),
        "{without_log}"
    );
    Ok(())
}
