//! Every trap, played by our own loop. `TRAP_ROUNDS` plays each that many times.

use std::process::ExitCode;
use std::sync::Arc;

use libtest_mimic::{Arguments, Trial};
use loopproof_core::dialect::Dialect;
use loopproof_suites::tasks::{Browsers, bundled, traps};

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let (runtime, browsers) = (
        tokio::runtime::Runtime::new()?,
        Arc::new(Browsers::default()),
    );
    let rounds: usize = std::env::var("TRAP_ROUNDS").map_or(Ok(1), |rounds| rounds.parse())?;
    let trials = bundled::traps()?
        .into_iter()
        .enumerate()
        .map(|(number, trap)| {
            let (runtime, browsers) = (runtime.handle().clone(), browsers.clone());
            Trial::test(format!("trap/{}", trap.name), move || {
                runtime.block_on(async {
                    for round in 0..rounds {
                        let dialect = Dialect::ALL[(number + round) % Dialect::ALL.len()];
                        let wrong = traps::test_own_loop(
                            &trap,
                            browsers.get().await?,
                            dialect,
                            round as u64,
                        )
                        .await?;
                        if !wrong.is_empty() {
                            let lines = wrong.iter().map(|found| {
                                format!(
                                    "\n  {}: expected {}, got {}",
                                    found.path, found.sent, found.arrived
                                )
                            });
                            return Err(format!(
                                "round {round}, {dialect}:{}",
                                lines.collect::<String>()
                            )
                            .into());
                        }
                    }
                    Ok(())
                })
            })
        });
    let conclusion = libtest_mimic::run(&Arguments::from_args(), trials.collect());
    runtime.block_on(browsers.close());
    Ok(conclusion.exit_code())
}
