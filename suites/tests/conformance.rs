//! The suites as test cases, named `ID::DIALECT`, through the same runner as the command line.
//!
//! They run against the built-in mock, or against the endpoint in `LOOPPROOF_BASE_URL` with
//! `LOOPPROOF_MODEL`, `LOOPPROOF_API_KEY` and, if wanted, `LOOPPROOF_DIALECT`, `LOOPPROOF_UPSTREAM`
//! and `LOOPPROOF_SEED`.

use std::collections::BTreeSet;
use std::error::Error;
use std::process::ExitCode;
use std::sync::{Arc, LazyLock};

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use loopproof_client::secret::Key;
use loopproof_client::{Address, Endpoint};
use loopproof_mock_server::{DEFAULT_KEY, DEFAULT_MODEL};
use loopproof_reports::text::printable;
use loopproof_reports::{Run, RunKind, Verdict};
use loopproof_runner::{CheckId, Settings};
use loopproof_suites::endpoint::Known;
use loopproof_suites::run::{Place, Prepared, RunOptions, TargetSpec, new_record};
use loopproof_wire::dialect::Dialect;

#[derive(Clone, Copy)]
struct Case {
    id: CheckId,
    dialect: Dialect,
}

impl Case {
    fn name(self) -> String {
        format!("{}::{}", self.id, self.dialect)
    }
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var(format!("LOOPPROOF_{name}")).ok()?;
    (!value.is_empty()).then_some(value)
}

fn place() -> Result<Place, Box<dyn Error>> {
    let Some(url) = variable("BASE_URL") else {
        return Ok(Place::BuiltInMock {
            model: DEFAULT_MODEL.into(),
        });
    };
    let key = variable("API_KEY").ok_or("LOOPPROOF_API_KEY is not set")?;
    let key = Key::new(&key).map_err(|why| format!("LOOPPROOF_API_KEY {why}"))?;
    let model = variable("MODEL").ok_or("LOOPPROOF_MODEL is not set")?;
    let endpoint = Endpoint::new(Address::parse(&url)?, &model, key);
    Ok(match variable("UPSTREAM") {
        Some(upstream) => Place::Through(endpoint, upstream.parse()?),
        None => Place::Live(endpoint),
    })
}

/// What tells, before any request, which checks apply.
fn known(dialect: Dialect) -> Result<Known, Box<dyn Error>> {
    let (endpoint, kind) = match place()? {
        Place::Live(endpoint) | Place::Reference(endpoint) => (endpoint, RunKind::Live),
        Place::Through(endpoint, _) => (endpoint, RunKind::Through),
        Place::BuiltInMock { model } => {
            let alike = Endpoint::new(Address::parse("localhost")?, &model, Key::new(DEFAULT_KEY)?);
            (alike, RunKind::Mock)
        }
    };
    Ok(Known::before_run(&endpoint, dialect, kind))
}

fn dialects() -> Result<Vec<Dialect>, Box<dyn Error>> {
    match variable("DIALECT") {
        Some(names) => Ok(names.split(',').map(str::parse).collect::<Result<_, _>>()?),
        None => Ok(Dialect::ALL.to_vec()),
    }
}

fn run(cases: &[Case]) -> Result<Run, Box<dyn Error>> {
    let seed = match variable("SEED") {
        Some(seed) => seed.parse()?,
        None => fastrand::u64(..1_000_000_000),
    };
    let mut settings = Settings {
        seed,
        ..Settings::default()
    };
    let ids: BTreeSet<String> = cases.iter().map(|case| case.id.to_string()).collect();
    settings.selection.only = ids.into_iter().collect();
    let dialects: BTreeSet<Dialect> = cases.iter().map(|case| case.dialect).collect();
    let target = TargetSpec {
        name: "test".into(),
        place: place()?,
        dialects: dialects.into_iter().collect(),
        command: Vec::new(),
        standalone_command: Vec::new(),
    };
    let suite = loopproof_suites::suite(Vec::new())?;
    tokio::runtime::Runtime::new()?.block_on(async {
        let prepared = Prepared::new(suite, vec![target], RunOptions::new(settings)).await?;
        Ok(prepared.run(new_record(seed, String::new()), |_| ()).await)
    })
}

fn verdict(run: &Run, case: Case) -> Result<Completion, Failed> {
    let target = run
        .targets
        .iter()
        .find(|target| target.dialect == case.dialect.to_string());
    let check = target.and_then(|target| target.check(case.id.as_str()));
    let check = check.ok_or("the check did not run")?;
    let mut message = format!("{}: {}", check.verdict, check.summary);
    for finding in &check.findings {
        message += &format!(
            "; at {}: {} against {}",
            finding.path, finding.sent, finding.arrived
        );
    }
    let message = printable(&format!("{message} (LOOPPROOF_SEED={})", run.seed));
    // nextest would show a skip at run time as a pass.
    let can_skip = std::env::var_os("NEXTEST").is_none();
    match check.verdict {
        Verdict::Pass | Verdict::Warn => Ok(Completion::Completed),
        Verdict::Skipped if can_skip => Ok(Completion::ignored_with(message)),
        _ => Err(message.into()),
    }
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let arguments = Arguments::from_args();
    let suite = loopproof_suites::suite(Vec::new())?;
    let mut cases = Vec::new();
    for check in suite.checks() {
        for dialect in dialects()? {
            cases.push(Case {
                id: check.id,
                dialect,
            });
        }
    }

    // The probes cost requests, so all the chosen cases share one run.
    let mut chosen = cases.clone();
    chosen.retain(|case| !arguments.is_filtered_out(&Trial::test(case.name(), || Ok(()))));
    let shared = Arc::new(LazyLock::new(move || {
        run(&chosen).map_err(|error| error.to_string())
    }));

    let mut trials = Vec::new();
    for case in cases {
        let known = known(case.dialect)?;
        let applies = suite.can_judge(case.id, |need| known.lacks(need).is_none());
        let shared = shared.clone();
        let trial = Trial::ignorable_test(case.name(), move || {
            verdict(shared.as_ref().as_ref()?, case)
        });
        trials.push(trial.with_ignored_flag(!applies));
    }
    Ok(libtest_mimic::run(&arguments, trials).exit_code())
}
