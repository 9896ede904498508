//! The suites as test cases, named `ID::DIALECT`, through the same runner as the command line.
//!
//! They run against the built-in mock, or against the endpoint in `LOOPPROOF_BASE_URL` with `LOOPPROOF_MODEL`,
//! `LOOPPROOF_API_KEY` and, if wanted, `LOOPPROOF_DIALECT`, `LOOPPROOF_UPSTREAM` and `LOOPPROOF_SEED`.

use std::error::Error;
use std::process::ExitCode;
use std::sync::{Arc, LazyLock};

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use loopproof_core::address::Address;
use loopproof_core::client::Endpoint;
use loopproof_core::dialect::Dialect;
use loopproof_core::runner::{Selection, Settings};
use loopproof_core::secret::Key;
use loopproof_mock_server::{DEFAULT_KEY, DEFAULT_MODEL};
use loopproof_reports::text::printable;
use loopproof_reports::{Run, RunKind, Verdict};
use loopproof_suites::run::{Place, Prepared, Request, Target, new_record};

fn variable(name: &str) -> Option<String> {
    std::env::var(format!("LOOPPROOF_{name}"))
        .ok()
        .filter(|value| !value.is_empty())
}

/// The place, and an endpoint and way that tell which checks apply there.
fn place() -> Result<(Place, Endpoint, RunKind), Box<dyn Error>> {
    let Some(url) = variable("BASE_URL") else {
        let alike = Endpoint::new(
            Address::parse("localhost")?,
            DEFAULT_MODEL,
            Key::new(DEFAULT_KEY)?,
        );
        return Ok((
            Place::BuiltInMock {
                model: DEFAULT_MODEL.into(),
            },
            alike,
            RunKind::Mock,
        ));
    };
    let key = Key::new(&variable("API_KEY").ok_or("LOOPPROOF_API_KEY is not set")?)?;
    let endpoint = Endpoint::new(
        Address::parse(&url)?,
        &variable("MODEL").ok_or("LOOPPROOF_MODEL is not set")?,
        key,
    );
    Ok(match variable("UPSTREAM") {
        Some(upstream) => (
            Place::Through(endpoint.clone(), upstream.parse()?),
            endpoint,
            RunKind::Through,
        ),
        None => (Place::Live(endpoint.clone()), endpoint, RunKind::Live),
    })
}

fn run(dialects: Vec<Dialect>, only: Vec<String>) -> Result<Run, Box<dyn Error>> {
    let seed = variable("SEED").map_or(Ok(fastrand::u64(..1_000_000_000)), |seed| seed.parse())?;
    let settings = Settings {
        seed,
        selection: Selection {
            only,
            ..Selection::default()
        },
        ..Settings::default()
    };
    let target = Target {
        name: "test".into(),
        place: place()?.0,
        dialects,
        command: String::new(),
    };
    tokio::runtime::Runtime::new()?.block_on(async {
        let prepared = Prepared::new(
            loopproof_suites::suite(Vec::new())?,
            Request::new(vec![target], settings),
        )
        .await?;
        Ok(prepared.run(new_record(seed, String::new()), |_| ()).await)
    })
}

fn verdict(run: &Run, id: &str, dialect: Dialect) -> Result<Completion, Failed> {
    let target = run
        .targets
        .iter()
        .find(|target| target.dialect == dialect.to_string());
    let check = target
        .and_then(|target| target.check(id))
        .ok_or("the check did not run")?;
    let findings = check.findings.iter().map(|finding| {
        format!(
            "; at {}: {} against {}",
            finding.path, finding.sent, finding.arrived
        )
    });
    let message = printable(&format!(
        "{}: {}{} (LOOPPROOF_SEED={})",
        check.verdict,
        check.summary,
        findings.collect::<String>(),
        run.seed
    ));
    match check.verdict {
        Verdict::Pass | Verdict::Warn => Ok(Completion::Completed),
        // nextest would show a skip at run time as a pass.
        Verdict::Skipped if std::env::var_os("NEXTEST").is_none() => {
            Ok(Completion::ignored_with(message))
        }
        _ => Err(message.into()),
    }
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let (arguments, suite, (_, endpoint, way)) = (
        Arguments::from_args(),
        loopproof_suites::suite(Vec::new())?,
        place()?,
    );
    let dialects: Vec<Dialect> = match variable("DIALECT") {
        Some(names) => names.split(',').map(str::parse).collect::<Result<_, _>>()?,
        None => Dialect::ALL.to_vec(),
    };
    let cases: Vec<_> = suite
        .checks
        .iter()
        .flat_map(|check| dialects.iter().map(move |dialect| (check, *dialect)))
        .collect();
    let name = |id: &str, dialect: Dialect| format!("{id}::{dialect}");

    // The probes cost requests, so all the chosen cases share one run.
    let chosen = cases.iter().filter(|(check, dialect)| {
        !arguments.is_filtered_out(&Trial::test(name(&check.id, *dialect), || Ok(())))
    });
    let (only, mut doors): (Vec<String>, Vec<Dialect>) = chosen
        .map(|(check, dialect)| (check.id.clone(), *dialect))
        .unzip();
    doors.sort();
    doors.dedup();
    let shared = Arc::new(LazyLock::new(move || {
        run(doors, only).map_err(|error| error.to_string())
    }));

    let trials = cases.iter().map(|(check, dialect)| {
        let (shared, id, dialect) = (shared.clone(), check.id.clone(), *dialect);
        let trial = Trial::ignorable_test(name(&id, dialect), move || {
            verdict(shared.as_ref().as_ref()?, &id, dialect)
        });
        trial.with_ignored_flag(!suite.can_judge(check, &endpoint.first_route(dialect), way))
    });
    Ok(libtest_mimic::run(&arguments, trials.collect()).exit_code())
}
