//! Every trap, played by our own loop. `TRAP_ROUNDS` plays each that many times.

use std::error::Error;
use std::process::ExitCode;
use std::sync::Arc;

use libtest_mimic::{Arguments, Failed, Trial};
use loopproof_core::dialect::Dialect;
use loopproof_suites::tasks::{Browsers, Task, bundled, traps};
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
