//! Sets up the targets of a run, runs the suite on them and makes the record.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use loopproof_core::address::Address;
use loopproof_core::client::{Endpoint, Link};
use loopproof_core::dialect::Dialect;
use loopproof_core::exchange::Upstream;
use loopproof_core::runner::{Evidence, Plan, Progress, Runner, Settings, Subject};
use loopproof_core::secret::Key;
use loopproof_mock_server::{Config, DEFAULT_KEY, Mock};
use loopproof_reports::{GENERATOR, Run, RunKind, SCHEMA_VERSION};
use loopproof_test_site::server::any_port;
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::Suite;
use crate::rig::{MockUpstream, Rig};
use crate::tasks::Browsers;

pub struct Target {
    pub name: String,
    pub place: Place,
    /// Empty for every dialect on offer.
    pub dialects: Vec<Dialect>,
    /// The command that runs this target alone, without dialects and filters.
    pub command: String,
}

pub enum Place {
    BuiltInMock { model: String },
    Live(Endpoint),
    Through(Endpoint, SocketAddr),
    Reference(Endpoint),
}

pub struct Request {
    pub targets: Vec<Target>,
    pub settings: Settings,
    pub evidence: Evidence,
    pub remote_browser: Option<Url>,
    pub largest_body: usize,
    pub silence: Duration,
    pub person_present: bool,
    pub interrupt: CancellationToken,
}

impl Request {
    pub const LARGEST_BODY_MB: u32 = 8;
    pub const SILENCE_SECONDS: f64 = 1.5;

    pub fn new(targets: Vec<Target>, settings: Settings) -> Self {
        Self {
            targets,
            settings,
            evidence: Evidence::default(),
            remote_browser: None,
            largest_body: Self::LARGEST_BODY_MB as usize * 1_000_000,
            silence: Duration::from_secs_f64(Self::SILENCE_SECONDS),
            person_present: false,
            interrupt: CancellationToken::new(),
        }
    }
}

/// A run whose mocks are listening, and which has not sent anything yet.
pub struct Prepared {
    suite: Suite,
    request: Request,
    subjects: Vec<Subject<Rig>>,
    browsers: Arc<Browsers>,
    _mocks: Vec<Mock>,
}

/// The record of a run that has only just begun.
pub fn new_record(seed: u64, command: String) -> Run {
    Run {
        generator: GENERATOR.into(),
        schema_version: SCHEMA_VERSION,
        version: env!("CARGO_PKG_VERSION").into(),
        seed,
        started_at: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        command,
        ..Run::default()
    }
}

impl Prepared {
    pub async fn new(suite: Suite, mut request: Request) -> Result<Self, String> {
        request.settings.selection.validate(&suite.checks)?;
        let (seed, browsers) = (
            request.settings.seed,
            Arc::new(Browsers::new(request.remote_browser.clone())),
        );
        let (mut subjects, mut mocks) = (Vec::new(), Vec::new());
        let mut upstreams: HashMap<SocketAddr, Arc<MockUpstream>> = HashMap::new();
        for Target {
            name,
            place,
            dialects,
            command,
        } in std::mem::take(&mut request.targets)
        {
            let reference = matches!(place, Place::Reference(_));
            let (endpoint, way, upstream) = match place {
                Place::Live(endpoint) | Place::Reference(endpoint) => {
                    (endpoint, RunKind::Live, None)
                }
                Place::Through(endpoint, address) => {
                    if let Entry::Vacant(place) = upstreams.entry(address) {
                        place.insert(Arc::new(MockUpstream::start(address, seed).await?));
                    }
                    (endpoint, RunKind::Through, upstreams.get(&address).cloned())
                }
                Place::BuiltInMock { model } => {
                    let mock = Mock::start(
                        any_port(),
                        Config {
                            seed,
                            ..Config::default()
                        },
                    )
                    .await
                    .map_err(|error| format!("cannot start the mock: {error}"))?;
                    let endpoint =
                        Endpoint::new(Address::parse(&mock.url())?, &model, Key::new(DEFAULT_KEY)?);
                    mocks.push(mock);
                    (endpoint, RunKind::Mock, None)
                }
            };
            let far_side = upstream
                .clone()
                .map(|upstream| upstream as Arc<dyn Upstream>);
            let link = Link::new(endpoint, far_side, request.evidence.redactor.clone())
                .map_err(|why| format!("{name}: {why}"))?;
            let Request {
                largest_body,
                silence,
                person_present,
                ..
            } = request;
            let rig = Rig {
                upstream,
                browsers: browsers.clone(),
                largest_body,
                silence,
                person_present,
                interrupt: request.interrupt.clone(),
            };
            subjects.push(Subject {
                name,
                link,
                way,
                dialects,
                reference,
                environment: Arc::new(rig),
                command,
            });
        }
        Ok(Self {
            suite,
            request,
            subjects,
            browsers,
            _mocks: mocks,
        })
    }

    /// Each target with what its doors are expected to cost.
    pub fn plans(&self) -> impl Iterator<Item = (&Subject<Rig>, Vec<Plan>)> {
        self.subjects.iter().map(|subject| {
            (
                subject,
                Plan::of(&self.suite, &self.request.settings, subject),
            )
        })
    }

    pub fn settings(&self) -> &Settings {
        &self.request.settings
    }

    pub fn store_evidence_in(&mut self, folder: Arc<loopproof_reports::folder::Folder>) {
        self.request.evidence.folder = Some(folder);
    }

    /// Fills in `record`.
    pub async fn run(
        self,
        mut record: Run,
        progress: impl Fn(Progress) + Send + Sync + 'static,
    ) -> Run {
        let (
            started,
            Request {
                settings,
                evidence,
                interrupt,
                ..
            },
        ) = (Instant::now(), self.request);
        let runner = Runner {
            suite: self.suite,
            settings,
            evidence,
            progress: Box::new(progress),
            interrupt: interrupt.clone(),
        };
        record.targets = runner.run(self.subjects).await;
        self.browsers.close().await;
        (record.complete, record.duration_ms) = (
            !interrupt.is_cancelled(),
            started.elapsed().as_millis() as u64,
        );
        record.settle();
        record
    }
}
