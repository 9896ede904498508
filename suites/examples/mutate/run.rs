//! One run of the entry and protocol layers, with the relay before the mock.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result};
use clap::ValueEnum;
use loopproof_client::secret::Key;
use loopproof_client::{Address, Endpoint};
use loopproof_mock_server::{Config, DEFAULT_KEY, DEFAULT_MODEL, Mock};
use loopproof_reports::{Layer, Verdict};
use loopproof_runner::{Progress, Selection, Settings};
use loopproof_suites::run::{Place, Prepared, RunOptions, TargetSpec, new_record};
use loopproof_test_site::server::any_port;
use loopproof_wire::dialect::Dialect;
use strum::Display;
use tokio_util::sync::CancellationToken;

use crate::relay::{Editor, Relay};

const SEED: u64 = 7;
/// The relay holds back whole streams, and these checks are about time or size, not content.
const LEFT_OUT: [&str; 4] = [
    "entry/limits/body-size",
    "protocol/stream/cut-is-visible",
    "protocol/stream/not-buffered",
    "protocol/stream/survives-silence",
];

#[derive(Clone, Copy, PartialEq, Display, ValueEnum)]
#[strum(serialize_all = "lowercase")]
pub enum Way {
    Through,
    Live,
}

#[derive(Clone, Copy)]
pub struct Case {
    pub way: Way,
    pub dialect: Dialect,
}

pub enum Stop {
    AtTheEnd,
    /// When a probe fails one of its own checks, or when the token is cancelled.
    Early(CancellationToken),
}

/// By the check's id.
pub type Verdicts = BTreeMap<String, Verdict>;

pub struct Finished {
    pub verdicts: Verdicts,
    pub is_complete: bool,
}

impl fmt::Display for Case {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", self.way, self.dialect)
    }
}

/// Each run has a runtime of its own, so nothing of an interrupted run outlives it.
pub fn run(case: Case, skipped: &[String], editor: Editor, stop: Stop) -> Result<Finished> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().build()?;
    runtime.block_on(run_with_relay(case, skipped, editor, stop))
}

async fn run_with_relay(
    case: Case,
    skipped: &[String],
    editor: Editor,
    stop: Stop,
) -> Result<Finished> {
    let relay = Relay::start(editor).await?;
    let mut options = RunOptions::new(settings(skipped));
    if let Stop::Early(interrupt) = &stop {
        options.interrupt = interrupt.clone();
    }
    let suite = loopproof_suites::suite(Vec::new())?;
    let prepared = Prepared::new(suite, vec![target(case, &relay)?], options).await?;

    // A through run brings its own mock, and this one then stays idle.
    let config = Config {
        seed: SEED,
        ..Config::default()
    };
    let live_mock = Mock::start(any_port(), config).await?;
    relay.forward_to(upstream_of(&prepared).unwrap_or(live_mock.url()));

    let stop_at_failure = move |progress| {
        if let Stop::Early(interrupt) = &stop
            && let Progress::Probed { failed, .. } = progress
            && !failed.is_empty()
        {
            interrupt.cancel();
        }
    };
    let record = new_record(SEED, String::new());
    let record = prepared.run(record, stop_at_failure).await;
    let target = record.targets.first().context("the run has no target")?;
    let checks = target.checks();
    Ok(Finished {
        verdicts: checks
            .map(|check| (check.id.clone(), check.verdict))
            .collect(),
        is_complete: record.complete,
    })
}

fn settings(skipped: &[String]) -> Settings {
    let mut skip = skipped.to_vec();
    skip.extend(LEFT_OUT.map(String::from));
    let selection = Selection {
        layers: vec![Layer::Entry, Layer::Protocol],
        skip,
        ..Selection::default()
    };
    Settings {
        seed: SEED,
        selection,
        // With one conversation at a time, every run has the traffic that was surveyed.
        jobs: 1,
        ..Settings::default()
    }
}

fn target(case: Case, relay: &Relay) -> Result<TargetSpec> {
    let address = Address::parse(&relay.url())?;
    let endpoint = Endpoint::new(address, DEFAULT_MODEL, Key::new(DEFAULT_KEY)?);
    let place = match case.way {
        Way::Through => Place::Through(endpoint, any_port()),
        Way::Live => Place::Live(endpoint),
    };
    Ok(TargetSpec {
        name: "relay".into(),
        place,
        dialects: vec![case.dialect],
        command: vec!["make".into(), "mutate".into()],
        standalone_command: Vec::new(),
    })
}

fn upstream_of(prepared: &Prepared) -> Option<String> {
    let plans = prepared.plans();
    let upstream = plans.first()?.setup.upstream.as_ref()?;
    Some(upstream.url())
}
