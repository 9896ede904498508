//! The work on one endpoint in one dialect.

use std::collections::HashMap;
use std::sync::Arc;

use loopproof_reports::{Finding, RunKind, Skip, Verdict};
use parking_lot::Mutex;

use super::tally::{Sample, Tally};
use super::{Check, Kind, Outcome, Probe, Progress, Runner, Session, Stage, Subject, Transcript};
use crate::client::Client;
use crate::dialect::Dialect;
use crate::meaning::Topic;
use crate::meter::{Meter, Purse};
use crate::route::{Mode, Route};

const MOST_FINDINGS: usize = 12;

pub struct Door<E> {
    pub runner: Arc<Runner<E>>,
    pub subject: Arc<Subject<E>>,
    pub client: Client,
    pub state: Mutex<State>,
    probes: Vec<usize>,
}

pub struct State {
    pub route: Route,
    /// For the checks that are selected or needed.
    pub tallies: HashMap<String, Tally>,
    pub not_offered: Option<String>,
    pub notes: Vec<String>,
    pub notice: Option<String>,
    pub declares_tool: bool,
}

#[derive(Clone, Copy)]
pub struct Job {
    probe: usize,
    mode: Mode,
    repeat: u32,
}

impl<E> Door<E> {
    pub fn new(
        runner: Arc<Runner<E>>,
        subject: Arc<Subject<E>>,
        dialect: Dialect,
        purse: Arc<Purse>,
    ) -> Self {
        let (active, probes) = runner.settings.work(&runner.suite);
        let tally = |check: &Check| {
            let mut tally = Tally::default();
            tally.pending = check.probes.len();
            (check.id.clone(), tally)
        };
        let tallies = runner
            .suite
            .checks
            .iter()
            .filter(|check| active.contains(&*check.id))
            .map(tally)
            .collect();
        let state = State {
            route: subject.link.endpoint.first_route(dialect),
            tallies,
            not_offered: None,
            notice: None,
            notes: Vec::new(),
            declares_tool: false,
        };
        let meter = Arc::new(Meter::new(
            runner.settings.most_requests(subject.way),
            purse,
        ));
        Self {
            client: Client {
                link: subject.link.clone(),
                meter,
            },
            state: Mutex::new(state),
            probes,
            runner,
            subject,
        }
    }

    fn label(&self) -> String {
        format!("{} {}", self.subject.name, self.state.lock().route.dialect)
    }

    fn fed_by<'a>(&'a self, probe: &'a Probe<E>) -> impl Iterator<Item = &'a Check> {
        self.runner
            .suite
            .checks
            .iter()
            .filter(|check| check.probes.contains(&probe.id))
    }

    /// The stage's work, in batches that may run side by side. Probes that cannot run are accounted for here.
    /// `taken` holds the probes with effects that an earlier door of the endpoint runs.
    pub fn batches(&self, stage: Stage, taken: &mut Vec<usize>) -> Vec<Vec<Job>> {
        let mut state = self.state.lock();
        let mut jobs = Vec::new();
        for (at, probe) in self
            .probes
            .iter()
            .map(|at| (*at, &self.runner.suite.probes[*at]))
            .filter(|(_, probe)| probe.stage == stage)
        {
            let blocked = probe.needs.iter().find_map(|id| {
                let obstacle = state.tallies.get(*id)?.obstacle()?;
                let root = obstacle
                    .because
                    .clone()
                    .filter(|_| obstacle.kind == Kind::Unproven);
                let summary = if root.is_some() {
                    obstacle.summary.clone()
                } else {
                    format!("blocked by {id}: {}", obstacle.summary)
                };
                Some(Outcome::unproven(summary).because(root.as_deref().unwrap_or(id)))
            });
            let instead = probe
                .exemption(&state.route, self.subject.way)
                .map(|(skip, why)| Outcome::skip(skip, why))
                .or(blocked);
            let is_spare =
                self.subject.reference || (self.subject.dialects.is_empty() && taken.contains(&at));
            let spared = (probe.has_effects && is_spare).then(|| {
                Outcome::skip(
                    Skip::LeftOut,
                    "it changes your site, so it ran on one door; name dialects to run it on each",
                )
            });
            let instead = spared.or(instead);
            taken.extend((probe.has_effects && instead.is_none()).then_some(at));
            let samples = if instead.is_some() {
                Vec::new()
            } else {
                self.runner
                    .settings
                    .samples(probe, &state.route, self.subject.way)
            };
            for check in self.fed_by(probe) {
                let own_exemption = (check.exemption)(&state.route, self.subject.way);
                if let Some(tally) = state.tallies.get_mut(&check.id) {
                    tally.pending = tally.pending + samples.len() - 1;
                    let exempt = own_exemption.map(|(skip, why)| Outcome::skip(skip, why));
                    instead.iter().for_each(|outcome| {
                        tally.add(Sample::bare(exempt.clone().unwrap_or(outcome.clone())))
                    });
                }
            }
            jobs.extend(samples.into_iter().map(|(mode, repeat)| Job {
                probe: at,
                mode,
                repeat,
            }));
        }
        if stage == Stage::Main {
            jobs.into_iter().map(|job| vec![job]).collect()
        } else {
            vec![jobs]
        }
    }

    /// Runs a probe in one mode, again and again while a model's slip leaves a check undecided.
    pub async fn sample(&self, job: Job) {
        let probe = &self.runner.suite.probes[job.probe];
        let checks: Vec<&Check> = self
            .fed_by(probe)
            .filter(|check| self.state.lock().tallies.contains_key(&check.id))
            .collect();
        let mut attempts: Vec<Vec<Sample>> = vec![Vec::new(); checks.len()];
        // Behind a mock there is no model to slip.
        for attempt in 0..if self.subject.way == RunKind::Live {
            probe.attempts
        } else {
            1
        } {
            let transcript = self.converse(probe, job, attempt).await;
            let log = self
                .runner
                .evidence
                .transcript(self.hash("log"), &transcript);
            for (check, samples) in checks.iter().zip(&mut attempts) {
                samples.push(self.reportable(
                    self.explained(check.outcome(&transcript), check, &transcript),
                    &transcript,
                    &log,
                ));
            }
            self.look_for_other_trouble(probe, &transcript, &log);
            let state = self.state.lock();
            let is_open = |(check, samples): (&&Check, &Vec<Sample>)| {
                // Under --repeat every sample counts towards the rate, so none is cut short.
                let settled =
                    state.tallies[&check.id].has_failed() && self.runner.settings.repeat == 1;
                !settled && samples.iter().all(|sample| sample.outcome.is_undecided())
            };
            if !checks.iter().zip(&attempts).any(is_open) {
                break;
            }
        }
        let mut problems = Vec::new();
        for (check, samples) in checks.iter().zip(attempts) {
            let mut state = self.state.lock();
            let Some(tally) = state.tallies.get_mut(&check.id) else {
                continue;
            };
            samples.iter().for_each(|sample| tally.count(sample));
            if let Some(sample) = Sample::of_attempts(samples) {
                problems.extend(
                    (sample.verdict() > Verdict::Pass)
                        .then(|| (sample.verdict(), check.id.clone())),
                );
                tally.add(sample);
            }
            tally.pending -= 1;
        }
        // Whether a door that is not offered counts as failed is known only when all have answered.
        if self.state.lock().not_offered.is_some() {
            problems.clear();
        }
        (self.runner.progress)(Progress::Probed {
            door: self.label(),
            probe: probe.id.clone(),
            problems,
        });
    }

    fn hash(&self, what: &str) -> u64 {
        xxhash_rust::xxh3::xxh3_64_with_seed(
            format!("{} {what}", self.label()).as_bytes(),
            self.runner.settings.seed,
        )
    }

    async fn converse(
        &self,
        probe: &Probe<E>,
        Job { mode, repeat, .. }: Job,
        attempt: u32,
    ) -> Transcript {
        let route = self.state.lock().route.clone();
        let mut session = Session {
            transcript: Transcript::new(&probe.id, self.subject.way, route, mode),
            client: self.client.clone(),
            environment: self.subject.environment.clone(),
            evidence: self.runner.evidence.clone(),
            rng: fastrand::Rng::with_seed(
                self.hash(&format!("{} {mode} {repeat} {attempt}", probe.id)),
            ),
            attempt,
        };
        (probe.run)(&mut session).await;
        let transcript = session.transcript;
        let mut state = self.state.lock();
        if probe.stage.finds_route() {
            state.notice.clone_from(&transcript.notice);
            (state.route, state.not_offered) =
                (transcript.route.clone(), transcript.not_offered.clone());
            state.declares_tool |= probe.stage == Stage::Declaration
                && transcript.replies().any(|reply| !reply.calls.is_empty());
        }
        let new_notes: Vec<String> = transcript
            .notes
            .iter()
            .filter(|note| !state.notes.contains(note))
            .cloned()
            .collect();
        state.notes.extend(new_notes);
        transcript
    }

    /// In a through run, points a check that went wrong to the difference that made it go wrong.
    fn explained(&self, mut outcome: Outcome, check: &Check, transcript: &Transcript) -> Outcome {
        if matches!(
            outcome.kind,
            Kind::Silent | Kind::Skip(_) | Kind::Pass | Kind::Warn
        ) {
            return outcome;
        }
        if let Some(own) = watched(check, transcript)
            .filter(|own| own.kind == Kind::Fail && !check.watches.contains(&Topic::Rejection))
        {
            return Outcome {
                workaround: outcome.workaround,
                ..own
            };
        }
        let cause = transcript
            .differences()
            .map(|(_, difference)| difference.topic)
            .find(|topic| topic.can_derail());
        let watcher = cause.and_then(|topic| {
            self.runner
                .suite
                .checks
                .iter()
                .find(|other| other.watches.contains(&topic))
        });
        outcome.because = watcher
            .map(|watcher| watcher.id.clone())
            .or(outcome.because);
        outcome
    }

    /// Every difference goes to the check that watches its topic, whichever probe showed it.
    fn look_for_other_trouble(
        &self,
        probe: &Probe<E>,
        transcript: &Transcript,
        log: &Option<String>,
    ) {
        for check in self
            .runner
            .suite
            .checks
            .iter()
            .filter(|check| self.state.lock().tallies.contains_key(&check.id))
        {
            let glances = check.everywhere && !check.probes.contains(&probe.id);
            let glance = glances
                .then(|| check.outcome(transcript))
                .filter(|outcome| matches!(outcome.kind, Kind::Warn | Kind::Fail));
            for outcome in glance
                .map(|outcome| self.explained(outcome, check, transcript))
                .into_iter()
                .chain(watched(check, transcript))
            {
                // A refusal upstream is a symptom wherever something was changed on the way there.
                let is_symptom = check.watches.contains(&Topic::Rejection);
                let outcome = if is_symptom {
                    self.explained(outcome, check, transcript)
                } else {
                    outcome
                };
                let sample = Sample {
                    in_passing: !check.probes.contains(&probe.id),
                    ..self.reportable(outcome, transcript, log)
                };
                self.state
                    .lock()
                    .tallies
                    .entry(check.id.clone())
                    .and_modify(|tally| tally.add(sample));
            }
        }
    }

    /// Cleans the outcome's text and, if something is wrong, stores what it takes to show it again.
    fn reportable(
        &self,
        mut outcome: Outcome,
        transcript: &Transcript,
        log: &Option<String>,
    ) -> Sample {
        let evidence = &self.runner.evidence;
        outcome.summary = evidence.line(&outcome.summary);
        outcome.findings = outcome
            .findings
            .iter()
            .take(MOST_FINDINGS)
            .map(|finding| evidence.finding(finding))
            .collect();
        let exchange = outcome
            .request
            .and_then(|label| transcript.request(label))
            .or(transcript.exchanges.last());
        let episode = transcript
            .episode
            .as_ref()
            .map(|episode| evidence.episode(episode));
        let mut sample = Sample {
            probe: transcript.probe.clone(),
            episode,
            evidence: transcript.evidence.clone(),
            ..Sample::bare(outcome)
        };
        if sample.verdict() > Verdict::Pass {
            sample.seen_in = Some(format!(
                "probe {}, {}",
                transcript.probe,
                exchange.map_or(transcript.mode, |exchange| exchange.mode)
            ));
            sample.curl =
                exchange.and_then(|exchange| evidence.curl(exchange, &self.subject.link.endpoint));
            sample.evidence.extend(log.clone());
        }
        sample
    }

    pub fn announce_done(&self) {
        (self.runner.progress)(Progress::DoorDone {
            door: self.label(),
            requests: self.client.meter.spent().requests,
        });
    }
}

/// The differences in the topics that `check` watches, the serious ones first.
fn watched(check: &Check, transcript: &Transcript) -> Option<Outcome> {
    let mut found: Vec<_> = transcript
        .differences()
        .filter(|(_, difference)| check.watches.contains(&difference.topic))
        .collect();
    found.sort_by_key(|(_, difference)| !difference.topic.is_serious());
    let (exchange, first) = found.first()?;
    let Finding {
        path,
        class,
        direction,
        ..
    } = &first.finding;
    let kind = if first.topic.is_serious() {
        Kind::Fail
    } else {
        Kind::Warn
    };
    let mut outcome = Outcome::new(
        kind,
        format!(
            "{path} was {} in the {}",
            class.as_ref()?,
            direction.as_ref()?
        ),
    )
    .in_request(exchange.label);
    for (_, difference) in &found {
        if outcome.findings.len() < MOST_FINDINGS
            && !outcome
                .findings
                .iter()
                .any(|known| known.path == difference.finding.path)
        {
            outcome.findings.push(difference.finding.clone());
        }
    }
    Some(outcome)
}
