//! Holds `coverage.toml` true: each fault is planted, live and through, and each harmless variation
//! too. With `--ignored`, each is also run whole in every dialect that it affects.

mod support;

use std::error::Error;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};
use loopproof_mock_server::faults::{self, Fault};
use loopproof_reports::{Run, RunKind, Verdict};
use loopproof_runner::Settings;
use loopproof_suites::coverage::{self, Row, Verdicts};
use loopproof_wire::dialect::Dialect;
use support::{WITHOUT_BROWSER, check, faulty, live, only, problems, through};

fn ensure(holds: bool, otherwise: impl ToString) -> Result<(), Failed> {
    if holds {
        Ok(())
    } else {
        Err(otherwise.to_string().into())
    }
}

fn dialects(fault: &Fault) -> Result<Vec<Dialect>, Failed> {
    let mut dialects = Vec::new();
    for dialect in fault.dialects {
        dialects.push(dialect.name().parse()?);
    }
    Ok(dialects)
}

async fn plant(name: &str, kind: RunKind, dialects: &[Dialect], settings: Settings) -> Run {
    match kind {
        RunKind::Through => through(faulty(&[name]), dialects, settings).await,
        _ => live(faulty(&[name]), dialects, settings).await,
    }
}

fn verdicts_in(row: &Row, kind: RunKind) -> &Verdicts {
    match kind {
        RunKind::Through => &row.through,
        _ => &row.live,
    }
}

async fn is_caught(name: String, kind: RunKind, row: Row) -> Result<(), Failed> {
    let expected = verdicts_in(&row, kind);
    let mut ids: Vec<&str> = expected.keys().map(String::as_str).collect();
    ids.extend(row.set_off_by.as_deref());
    let run = plant(&name, kind, &[row.dialect], only(&ids)).await;
    for (id, verdict) in expected {
        let found = check(&run, id);
        ensure(
            found.verdict == *verdict,
            format!(
                "{id} is {}, not {verdict}: {}",
                found.verdict, found.summary
            ),
        )?;
    }
    Ok(())
}

/// Some other warning is no detection: one of the row's own checks must give the row's verdict.
async fn is_caught_in_every_dialect(fault: &Fault, row: Row) -> Result<(), Failed> {
    for dialect in dialects(fault)? {
        let run = plant(
            fault.name,
            RunKind::Through,
            &[dialect],
            only(WITHOUT_BROWSER),
        )
        .await;
        let mut expected = row.through.iter();
        let is_caught = expected.any(|(id, verdict)| check(&run, id).verdict == *verdict);
        ensure(
            is_caught,
            format!(
                "it is missed in {dialect}: {:?}",
                problems(&run, Verdict::Warn)
            ),
        )?;
    }
    Ok(())
}

async fn is_harmless(variation: &Fault, kind: RunKind) -> Result<(), Failed> {
    let run = plant(
        variation.name,
        kind,
        &dialects(variation)?,
        only(WITHOUT_BROWSER),
    )
    .await;
    ensure(
        run.verdict == Verdict::Pass,
        problems(&run, Verdict::Inconclusive).join("\n"),
    )
}

fn every_fault_has_a_row() -> Result<(), Failed> {
    let table = coverage::table()?;
    for fault in faults::faults() {
        let is_caught = table
            .get(fault.name)
            .is_some_and(|row| !row.through.is_empty());
        ensure(
            is_caught,
            format!(
                "coverage.toml needs a row for {}, with `through`",
                fault.name
            ),
        )?;
    }
    ensure(
        table.len() == faults::faults().count(),
        "coverage.toml names a fault that does not exist",
    )
}

fn every_check_is_tripped() -> Result<(), Failed> {
    let suite = loopproof_suites::suite(Vec::new())?;
    let mut untripped: Vec<&str> = suite.checks().map(|check| check.id.as_str()).collect();
    let known = untripped.clone();
    for (fault, row) in coverage::table()? {
        for (id, verdict) in row.live.iter().chain(&row.through) {
            ensure(
                known.contains(&id.as_str()),
                format!("{fault} names `{id}`, which is no check"),
            )?;
            ensure(
                *verdict > Verdict::Pass,
                format!("{fault}: a pass catches nothing"),
            )?;
            if *verdict != Verdict::Inconclusive {
                untripped.retain(|other| other != id);
            }
        }
    }
    ensure(
        untripped.is_empty(),
        format!("no fault in coverage.toml trips {untripped:?}"),
    )
}

fn trial(name: String, test: impl Future<Output = Result<(), Failed>> + Send + 'static) -> Trial {
    Trial::test(name, || tokio::runtime::Runtime::new()?.block_on(test))
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let mut trials = vec![
        Trial::test("table/every-fault-has-a-row", every_fault_has_a_row),
        Trial::test("table/every-check-is-tripped", every_check_is_tripped),
    ];
    for (name, row) in coverage::table()? {
        for kind in [RunKind::Live, RunKind::Through] {
            if !verdicts_in(&row, kind).is_empty() {
                trials.push(trial(
                    format!("{kind}/{name}"),
                    is_caught(name.clone(), kind, row.clone()),
                ));
            }
        }
    }
    for variation in faults::variations() {
        for kind in [RunKind::Live, RunKind::Through] {
            let harmless = trial(
                format!("harmless/{kind}/{}", variation.name),
                is_harmless(variation, kind),
            );
            trials.push(harmless.with_ignored_flag(kind == RunKind::Through));
        }
    }
    let mut table = coverage::table()?;
    for fault in faults::faults() {
        if let Some(row) = table.remove(fault.name) {
            let whole = trial(
                format!("every-dialect/{}", fault.name),
                is_caught_in_every_dialect(fault, row),
            );
            trials.push(whole.with_ignored_flag(true));
        }
    }
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}
