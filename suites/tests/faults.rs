//! Holds `coverage.toml` true: each fault is planted, live and through, and each harmless variation too.
//! With `--ignored`, each is also run whole on every door that it affects.

mod support;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};
use loopproof_core::dialect::Dialect;
use loopproof_core::meaning::Topic;
use loopproof_mock_server::faults::{self, Fault};
use loopproof_reports::Verdict;
use loopproof_suites::coverage::{self, Row};
use support::*;

fn ensure(holds: bool, otherwise: impl ToString) -> Result<(), Failed> {
    if holds {
        Ok(())
    } else {
        Err(otherwise.to_string().into())
    }
}

fn doors(fault: &Fault) -> Vec<Dialect> {
    fault
        .dialects
        .iter()
        .filter_map(|door| door.name().parse().ok())
        .collect()
}

async fn is_caught(name: &str, row: &Row, both_sides: bool) -> Result<(), Failed> {
    let expected = if both_sides { &row.through } else { &row.live };
    let settings = settings(&expected.keys().map(String::as_str).collect::<Vec<_>>());
    let run = match both_sides {
        true => through(faulty(&[name]), &[row.dialect], settings).await,
        false => live(faulty(&[name]), &[row.dialect], settings).await,
    };
    expected.iter().try_for_each(|(id, verdict)| {
        let found = check(&run, id);
        ensure(
            found.verdict == *verdict,
            format!(
                "{id} is {}, not {verdict}: {}",
                found.verdict, found.summary
            ),
        )
    })
}

async fn is_caught_on_every_door(fault: &Fault) -> Result<(), Failed> {
    for dialect in doors(fault) {
        let run = through(faulty(&[fault.name]), &[dialect], settings(WITHOUT_BROWSER)).await;
        ensure(
            !problems(&run, Verdict::Warn).is_empty(),
            format!("it is missed on {dialect}"),
        )?;
    }
    Ok(())
}

async fn is_harmless(variation: &Fault, both_sides: bool) -> Result<(), Failed> {
    let (config, settings) = (faulty(&[variation.name]), settings(WITHOUT_BROWSER));
    let run = if both_sides {
        through(config, &doors(variation), settings).await
    } else {
        live(config, &doors(variation), settings).await
    };
    ensure(
        run.verdict == Verdict::Pass,
        problems(&run, Verdict::Inconclusive).join("\n"),
    )
}

fn table_is_whole() -> Result<(), Failed> {
    let (table, suite) = (coverage::table()?, loopproof_suites::suite(Vec::new())?);
    for fault in faults::faults() {
        ensure(
            table
                .get(fault.name)
                .is_some_and(|row| !row.through.is_empty()),
            format!("{} is missed in through runs", fault.name),
        )?;
    }
    ensure(
        table.len() == faults::faults().count(),
        "the table names a fault that does not exist",
    )?;
    let verdicts = || {
        table
            .values()
            .flat_map(|row| row.live.iter().chain(&row.through))
    };
    ensure(
        verdicts().all(|(_, verdict)| *verdict > Verdict::Pass),
        "a pass catches nothing",
    )?;
    let untripped = suite.checks.iter().map(|check| &check.id).filter(|id| {
        !verdicts().any(|(tripped, verdict)| tripped == *id && *verdict != Verdict::Inconclusive)
    });
    let untripped: Vec<_> = untripped.collect();
    ensure(
        untripped.is_empty(),
        format!("no fault trips {untripped:?}"),
    )?;
    Topic::all().try_for_each(|topic| {
        let watchers = suite
            .checks
            .iter()
            .filter(|check| check.watches.contains(&topic))
            .count();
        ensure(
            watchers == 1,
            format!("{topic:?} is watched by {watchers} checks"),
        )
    })
}

fn trial(name: String, test: impl Future<Output = Result<(), Failed>> + Send + 'static) -> Trial {
    Trial::test(name, || tokio::runtime::Runtime::new()?.block_on(test))
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let mut trials = vec![Trial::test("table-is-whole", table_is_whole)];
    for (way, both_sides) in [("live", false), ("through", true)] {
        for (name, row) in coverage::table()?
            .into_iter()
            .filter(|(_, row)| both_sides || !row.live.is_empty())
        {
            trials.push(trial(format!("{way}/{name}"), async move {
                is_caught(&name, &row, both_sides).await
            }));
        }
        trials.extend(faults::variations().map(|variation| {
            trial(
                format!("harmless/{way}/{}", variation.name),
                is_harmless(variation, both_sides),
            )
            .with_ignored_flag(both_sides)
        }));
    }
    trials.extend(faults::faults().map(|fault| {
        trial(
            format!("every-door/{}", fault.name),
            is_caught_on_every_door(fault),
        )
        .with_ignored_flag(true)
    }));
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}
