//! Where one job writes what it sees. Everything is turned into samples at once, so that a retry,
//! a panic or an interrupt loses nothing.

use std::sync::Arc;

use loopproof_client::Exchange;
use loopproof_reports::Episode;
use parking_lot::Mutex;

use crate::check::CheckId;
use crate::curl::curl;
use crate::evidence::Evidence;
use crate::observation::{Observation, Seen};
use crate::sample::{Job, Origin, Sample};

/// Of the places at which one cause shows. Each cause that has a trigger of its own is kept.
const MOST_FINDINGS: usize = 12;

/// A check on every exchange. It speaks only when something is wrong.
pub type Invariant = fn(&Exchange) -> Option<Observation>;

/// What the jobs of one subject share.
pub(crate) struct Ledger {
    pub evidence: Evidence,
    /// The number of the subject's file of exchanges.
    pub file: u64,
    pub invariants: Vec<(CheckId, Invariant)>,
    /// Only ever appended to.
    pub samples: Mutex<Vec<Sample>>,
}

#[derive(Clone)]
pub struct Log(Arc<JobLog>);

struct JobLog {
    ledger: Arc<Ledger>,
    job: Job,
    probe: String,
    /// The checks whose probe this is.
    own_checks: Vec<CheckId>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// What has been noted, so that a fault in every turn of a long task is one sample.
    noted: Vec<(CheckId, Origin, Seen)>,
    last_exchange: Option<Arc<Exchange>>,
    exchanges_file: Option<String>,
    files: Vec<String>,
    episode: Option<Box<Episode>>,
}

impl Log {
    pub(crate) fn new(
        ledger: Arc<Ledger>,
        job: Job,
        probe: &str,
        own_checks: Vec<CheckId>,
    ) -> Self {
        Self(Arc::new(JobLog {
            ledger,
            job,
            probe: probe.to_owned(),
            own_checks,
            state: Mutex::default(),
        }))
    }

    pub fn evidence(&self) -> &Evidence {
        &self.0.ledger.evidence
    }

    pub fn first_own_check(&self) -> Option<CheckId> {
        self.0.own_checks.first().copied()
    }

    /// Stores an exchange, and judges every invariant on it.
    pub fn exchange(&self, exchange: &Arc<Exchange>) {
        self.store(exchange);
        self.judge(exchange);
    }

    /// Writes an exchange to the evidence, unless it has just been written.
    pub fn store(&self, exchange: &Arc<Exchange>) {
        let mut state = self.0.state.lock();
        let last = state.last_exchange.replace(exchange.clone());
        if last.is_some_and(|last| Arc::ptr_eq(&last, exchange)) {
            return;
        }
        let ledger = &self.0.ledger;
        state.exchanges_file = ledger
            .evidence
            .exchange(ledger.file, &self.0.probe, exchange);
    }

    /// Judges every invariant on an exchange, which is stored only if it is the first to break one.
    pub fn judge(&self, exchange: &Arc<Exchange>) {
        for (check, invariant) in &self.0.ledger.invariants {
            let Some(observation) = invariant(exchange) else {
                continue;
            };
            let kind = (*check, Origin::Exchange, observation.seen);
            if !self.0.state.lock().noted.contains(&kind) {
                self.store(exchange);
                self.observe(*check, Origin::Exchange, observation.shown_by(exchange));
            }
        }
    }

    /// Adds a file to the evidence of the job's checks.
    pub fn attach(&self, file: String) {
        self.0.state.lock().files.push(file);
    }

    pub fn attach_episode(&self, episode: &Episode) {
        let cleaned = self.evidence().episode(episode);
        self.0.state.lock().episode = Some(Box::new(cleaned));
    }

    /// Appends a sample, and returns it unless the job has made one like it already.
    pub fn observe(
        &self,
        check: CheckId,
        origin: Origin,
        observation: Observation,
    ) -> Option<Sample> {
        let mut state = self.0.state.lock();
        let kind = (check, origin, observation.seen);
        if state.noted.contains(&kind) {
            return None;
        }
        let mut sample = Sample {
            position: state.noted.len(),
            in_passing: !self.0.own_checks.contains(&check),
            evidence: state.files.clone(),
            episode: state.episode.clone(),
            ..Sample::bare(check, self.0.job, origin, self.cleaned(&observation))
        };
        state.noted.push(kind);
        if observation.seen.is_setback() || observation.seen == Seen::Deviated {
            let exchange = observation
                .exchange
                .as_ref()
                .or(state.last_exchange.as_ref());
            self.show_how_to_repeat(&mut sample, exchange);
            sample.evidence.extend(state.exchanges_file.clone());
        }
        self.0.ledger.samples.lock().push(sample.clone());
        Some(sample)
    }

    fn show_how_to_repeat(&self, sample: &mut Sample, exchange: Option<&Arc<Exchange>>) {
        if let Some(exchange) = exchange {
            sample.seen_in = Some(format!("probe {}, {}", self.0.probe, exchange.route.mode()));
            // Without a folder, its pictures would have no files to stand for them.
            if self.evidence().folder.is_some() {
                sample.curl = curl(exchange, self.evidence());
                sample.exchange = Some(Arc::new(self.evidence().record_of(exchange)));
            }
        }
    }

    fn cleaned(&self, observation: &Observation) -> Observation {
        let evidence = self.evidence();
        let mut findings = Vec::new();
        for finding in &observation.findings {
            if findings.len() < MOST_FINDINGS || finding.trigger.is_some() {
                findings.push(evidence.finding(finding));
            }
        }
        Observation {
            summary: evidence.line(&observation.summary),
            findings,
            exchange: None,
            workaround: observation
                .workaround
                .as_ref()
                .map(|text| evidence.redactor.clean(text)),
            ..*observation
        }
    }
}
