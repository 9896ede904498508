//! Sets up the targets of a run, and runs the suite on them.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use loopproof_client::{Connection, Endpoint, SetupError, Trust};
use loopproof_mock_server::{Config, Mock};
use loopproof_reports::folder::Folder;
use loopproof_reports::{Run, RunKind};
use loopproof_runner::{CheckId, Evidence, FilterError, Plan, Progress, Runner, Settings};
use loopproof_test_site::server::any_port;
use loopproof_wire::dialect::Dialect;
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::browsers::Browsers;
use crate::endpoint::upstream::{MockUpstream, endpoint_of};
use crate::endpoint::{EndpointSubject, Setup};
use crate::ingredients::Recipe;
use crate::record;
pub use crate::record::new_record;
use crate::suite::Suite;
use crate::waiting::tell_of_waits;

pub struct TargetSpec {
    pub name: String,
    pub place: Place,
    /// Empty for every dialect on offer.
    pub dialects: Vec<Dialect>,
    /// The words of the command that runs this target, without dialects and filters.
    pub command: Vec<String>,
    /// The same without a config or a reference, so that it tells of no other target.
    pub standalone_command: Vec<String>,
}

pub enum Place {
    BuiltInMock {
        model: String,
    },
    Live(Endpoint),
    /// A gateway, and the address at which it expects our mock.
    Through(Endpoint, SocketAddr),
    Reference(Endpoint),
}

pub struct RunOptions {
    pub settings: Settings,
    pub evidence: Evidence,
    pub remote_browser: Option<Url>,
    /// For a browser that is started, its sites. For a remote one, the way to it.
    pub browser_trust: Trust,
    pub largest_body: usize,
    /// How many conversations a through run generates beyond the fixed ones.
    pub cases: usize,
    /// The one conversation that it plays in place of them all.
    pub case: Option<Recipe>,
    pub silence: Duration,
    pub person_present: bool,
    pub interrupt: CancellationToken,
}

#[derive(Debug, thiserror::Error)]
pub enum PrepareError {
    #[error(transparent)]
    Filter(#[from] FilterError),
    #[error("cannot serve the mock on {address}: {error}")]
    Mock {
        address: SocketAddr,
        error: io::Error,
    },
    #[error("{target}: {error}")]
    Connection { target: String, error: SetupError },
}

/// A run whose mocks are listening, and which has not sent anything yet.
pub struct Prepared {
    suite: Arc<Suite>,
    options: RunOptions,
    /// For each target, a subject for each of its dialects.
    groups: Vec<Vec<Arc<EndpointSubject>>>,
    browsers: Arc<Browsers>,
    /// Targets that name the same address share one.
    upstreams: HashMap<SocketAddr, Arc<MockUpstream>>,
    /// They serve until they are dropped.
    mocks: Vec<Mock>,
}

/// What one target is expected to cost, in each of its dialects.
pub struct TargetPlan<'a> {
    pub setup: &'a Setup,
    pub dialects: Vec<(Dialect, Plan)>,
}

impl RunOptions {
    pub const LARGEST_BODY_MB: u32 = 8;
    pub const SILENCE_SECONDS: f64 = 1.5;

    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            evidence: Evidence::default(),
            remote_browser: None,
            browser_trust: Trust::default(),
            largest_body: Self::LARGEST_BODY_MB as usize * 1_000_000,
            cases: 0,
            case: None,
            silence: Duration::from_secs_f64(Self::SILENCE_SECONDS),
            person_present: false,
            interrupt: CancellationToken::new(),
        }
    }
}

impl Prepared {
    pub async fn new(
        suite: Suite,
        targets: Vec<TargetSpec>,
        options: RunOptions,
    ) -> Result<Self, PrepareError> {
        let ids: Vec<CheckId> = suite.checks().map(|check| check.id).collect();
        options.settings.selection.validate(&ids)?;
        let mut prepared = Self {
            suite: Arc::new(suite),
            browsers: Arc::new(Browsers::new(
                options.remote_browser.clone(),
                options.browser_trust.clone(),
            )),
            options,
            groups: Vec::new(),
            upstreams: HashMap::new(),
            mocks: Vec::new(),
        };
        for target in targets {
            prepared.add(target).await?;
        }
        Ok(prepared)
    }

    pub fn plans(&self) -> Vec<TargetPlan<'_>> {
        let mut plans = Vec::new();
        for group in &self.groups {
            let Some(first) = group.first() else {
                continue;
            };
            let mut dialects = Vec::new();
            for subject in group {
                dialects.push((
                    subject.dialect,
                    Plan::of(&self.suite, self.settings(), subject),
                ));
            }
            plans.push(TargetPlan {
                setup: &first.setup,
                dialects,
            });
        }
        plans
    }

    pub fn settings(&self) -> &Settings {
        &self.options.settings
    }

    pub fn store_evidence_in(&mut self, folder: Arc<Folder>) {
        self.options.evidence.folder = Some(folder);
    }

    /// Fills in `record`. After an interrupt, what is unfinished is inconclusive.
    pub async fn run(
        self,
        mut record: Run,
        progress: impl Fn(Progress) + Send + Sync + 'static,
    ) -> Run {
        let started = Instant::now();
        let runner = Runner {
            suite: self.suite,
            settings: self.options.settings,
            evidence: self.options.evidence,
            progress: Arc::new(progress),
            interrupt: self.options.interrupt,
        };
        let samples = tokio::select! {
            samples = runner.run(&self.groups) => samples,
            never = tell_of_waits(&runner, &self.groups) => match never {},
        };
        record.targets = record::targets(&runner, &self.groups, &samples);
        self.browsers.close().await;
        record.complete = !runner.interrupt.is_cancelled();
        record.duration_ms = started.elapsed().as_millis() as u64;
        record.settle();
        record
    }

    async fn add(&mut self, target: TargetSpec) -> Result<(), PrepareError> {
        let is_reference = matches!(target.place, Place::Reference(_));
        let (endpoint, kind, upstream) = match target.place {
            Place::Live(endpoint) | Place::Reference(endpoint) => (endpoint, RunKind::Live, None),
            Place::Through(endpoint, address) => (
                endpoint,
                RunKind::Through,
                Some(self.upstream_at(address).await?),
            ),
            Place::BuiltInMock { model } => (self.start_mock(&model).await?, RunKind::Mock, None),
        };
        let options = &self.options;
        let mut connection = match Connection::new(endpoint, options.evidence.redactor.clone()) {
            Ok(connection) => connection,
            Err(error) => {
                return Err(PrepareError::Connection {
                    target: target.name,
                    error,
                });
            }
        };
        connection =
            connection.with_token_limit(options.settings.most_tokens(kind == RunKind::Live));
        if let Some(upstream) = &upstream {
            connection = connection.with_upstream(upstream.clone());
        }
        let mut earlier = self.groups.iter().flatten().map(|it| &it.setup.connection);
        if let Some(sharer) = earlier.find(|other| other.has_same_key_as(&connection)) {
            connection.pacer = sharer.pacer.clone();
        }
        let setup = Arc::new(Setup {
            name: target.name,
            kind,
            is_reference,
            dialects_are_named: !target.dialects.is_empty(),
            command: options.evidence.redactor.command(target.command),
            standalone_command: options.evidence.redactor.command(target.standalone_command),
            connection: Arc::new(connection),
            upstream,
            browsers: self.browsers.clone(),
            site_trust: options.browser_trust.clone(),
            selection: options.settings.selection.clone(),
            largest_body: options.largest_body,
            cases: options.cases,
            case: options.case.clone(),
            silence: options.silence,
            person_present: options.person_present,
            interrupt: options.interrupt.clone(),
        });
        let dialects = if setup.dialects_are_named {
            &target.dialects
        } else {
            Dialect::ALL
        };
        let mut group = Vec::new();
        for dialect in dialects {
            group.push(Arc::new(EndpointSubject::new(
                setup.clone(),
                *dialect,
                &options.settings,
            )));
        }
        self.groups.push(group);
        Ok(())
    }

    async fn upstream_at(
        &mut self,
        address: SocketAddr,
    ) -> Result<Arc<MockUpstream>, PrepareError> {
        if let Some(upstream) = self.upstreams.get(&address) {
            return Ok(upstream.clone());
        }
        let started = MockUpstream::start(address, self.settings().seed).await;
        let upstream = Arc::new(started.map_err(|error| PrepareError::Mock { address, error })?);
        self.upstreams.insert(address, upstream.clone());
        Ok(upstream)
    }

    async fn start_mock(&mut self, model: &str) -> Result<Endpoint, PrepareError> {
        let address = any_port();
        let config = Config {
            seed: self.settings().seed,
            ..Config::default()
        };
        let started = Mock::start(address, config).await;
        let mock = started.map_err(|error| PrepareError::Mock { address, error })?;
        let endpoint = endpoint_of(&mock, model);
        self.mocks.push(mock);
        Ok(endpoint)
    }
}
