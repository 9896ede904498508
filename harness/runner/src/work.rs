//! The work on one subject: which jobs a stage has, and the tries at each.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use loopproof_reports::{Skip, Verdict};
use parking_lot::Mutex;

use crate::check::{CheckId, Rule};
use crate::evidence::Evidence;
use crate::log::{Ledger, Log};
use crate::observation::{Observation, Seen};
use crate::plan::{Scope, first_tries};
use crate::sample::{Job, Origin, Sample};
use crate::settings::Settings;
use crate::subject::{SideEffects, Subject, first_lack};
use crate::suite::{DeclaredCheck, DeclaredProbe, Stage, Suite};
use crate::verdict::{Decision, Policy, decide};

/// Each miss draws tries until it has this many hits beside it. So a lone slip costs a few tries,
/// and a fault of one request in three draws more and more, until its rate is plain.
const HITS_PER_MISS: usize = 4;
const RAN_ELSEWHERE: &str =
    "it changes your site, so it ran in one dialect; name dialects to run it in each";

pub enum Progress {
    /// A probe has been judged in one mode.
    Probed {
        subject: String,
        probe: String,
        failed: Vec<CheckId>,
    },
    SubjectDone {
        subject: String,
        requests: u64,
    },
    /// Something that the user should know at once.
    Notice(String),
    /// Why nothing is happening just now.
    Waiting(String),
}

pub(crate) struct Work<S: Subject> {
    pub subject: Arc<S>,
    suite: Arc<Suite<S>>,
    settings: Settings,
    scope: Scope,
    ledger: Arc<Ledger>,
    /// For each probe, how many of its series of tries have not ended. Before its stage, one.
    unfinished: Mutex<HashMap<usize, usize>>,
}

impl<S: Subject> Work<S> {
    pub fn new(
        suite: Arc<Suite<S>>,
        settings: &Settings,
        evidence: &Evidence,
        subject: Arc<S>,
    ) -> Self {
        let scope = Scope::of(&suite, &settings.selection);
        let mut invariants = Vec::new();
        for check in &suite.checks {
            if let Some(invariant) = check.invariant {
                invariants.push((check.id(), invariant));
            }
        }
        let ledger = Ledger {
            evidence: evidence.clone(),
            file: seeded_hash(settings, &*subject, "log"),
            invariants,
            samples: Mutex::default(),
        };
        let unfinished = scope.probes.iter().map(|probe| (*probe, 1)).collect();
        Self {
            subject,
            suite,
            settings: settings.clone(),
            scope,
            ledger: Arc::new(ledger),
            unfinished: Mutex::new(unfinished),
        }
    }

    /// The first tries of a stage. A probe that cannot run gets its samples here.
    ///
    /// `claimed` holds the probes with side effects that an earlier subject of the group runs.
    pub fn jobs(&self, stage: Stage, claimed: &mut HashSet<usize>) -> Vec<Job> {
        let so_far = self.decide_prerequisites();
        let mut jobs = Vec::new();
        for &position in &self.scope.probes {
            let probe = &self.suite.probes[position];
            if probe.stage != stage {
                continue;
            }
            let mut tries = Vec::new();
            match self.reason_not_to_run(probe, &so_far, claimed.contains(&position)) {
                Some(reason) => self.note_not_run(position, &reason),
                None => tries = first_tries(&self.suite, &self.settings, &*self.subject, position),
            }
            if probe.has_side_effects && !tries.is_empty() {
                claimed.insert(position);
            }
            self.unfinished.lock().insert(position, tries.len());
            jobs.extend(tries);
        }
        jobs
    }

    /// Tries a probe in one mode, again and again while a model's slip may explain a miss.
    pub async fn run_series(&self, first: Job) -> Progress {
        let mut series = Vec::new();
        let probe = &self.suite.probes[first.probe];
        let most_tries = if self.subject.is_live() {
            probe.most_tries
        } else {
            1
        };
        for attempt in 0..most_tries {
            series.extend(self.run_job(Job { attempt, ..first }).await);
            let mut checks = self.checks_of(first.probe);
            if !checks.any(|check| self.wants_another_try(check, &series)) {
                break;
            }
        }
        if let Some(count) = self.unfinished.lock().get_mut(&first.probe) {
            *count -= 1;
        }
        Progress::Probed {
            subject: self.subject.label(),
            probe: self.suite.probes[first.probe].name.clone(),
            failed: self.failed_in(first.probe, &series),
        }
    }

    /// All the samples. A probe that was interrupted, or that panicked, leaves its checks unproven.
    pub fn finish(&self) -> Vec<Sample> {
        let reason = Observation::unproven("the run ended before this was decided");
        for (probe, count) in self.unfinished.lock().drain() {
            if count > 0 {
                self.note_not_run(probe, &reason);
            }
        }
        std::mem::take(&mut self.ledger.samples.lock())
    }

    /// Returns the samples of the probe's own checks.
    async fn run_job(&self, job: Job) -> Vec<Sample> {
        let probe = &self.suite.probes[job.probe];
        let own_checks = self
            .suite
            .fed_by(job.probe)
            .map(DeclaredCheck::id)
            .collect();
        let log = Log::new(self.ledger.clone(), job, &probe.name, own_checks);
        let job_name = format!(
            "{} {} {} {}",
            probe.name, job.sample, job.repeat, job.attempt
        );
        let seed = seeded_hash(&self.settings, &*self.subject, &job_name);

        let result = (probe.play)(self.subject.session(job, seed, log.clone())).await;
        if let Some(adopt) = &probe.adopt {
            adopt(&self.subject, &result);
        }
        let mut samples = Vec::new();
        for check in self.checks_of(job.probe) {
            let observation = match (
                first_lack(&*self.subject, &check.needs),
                check.judge_of(job.probe),
            ) {
                (Some(exemption), _) => exemption.into(),
                (None, Some(judge)) => judge(&result),
                (None, None) => continue,
            };
            samples.extend(log.observe(check.id(), Origin::Probe, observation));
        }
        samples
    }

    fn checks_of(&self, probe: usize) -> impl Iterator<Item = &DeclaredCheck<S>> {
        let fed = self.suite.fed_by(probe);
        fed.filter(|check| self.scope.checks.contains(&check.id()))
    }

    fn wants_another_try(&self, check: &DeclaredCheck<S>, series: &[Sample]) -> bool {
        let own: Vec<&Sample> = series.iter().filter(|it| it.check == check.id()).collect();
        if !is_owed_a_try(&own) {
            return false;
        }
        // With repeats every try counts towards the rate, so none is cut short.
        if self.settings.repeat > 1 {
            return true;
        }
        // Once the check has failed, more tries would change nothing. Until it has a hit, this
        // series is left out, since one may still follow its misses.
        let has_hit = own.iter().any(|it| it.observation.seen.is_success());
        let own_series = own.first().map(|it| it.job.series()).filter(|_| !has_hit);
        let is_other = |sample: &&Sample| {
            sample.check == check.id() && Some(sample.job.series()) != own_series
        };
        let others: Vec<Sample> = self
            .ledger
            .samples
            .lock()
            .iter()
            .filter(is_other)
            .cloned()
            .collect();
        let decisions = decide(&[check.rule], &others, None, &Policy::default());
        decisions
            .iter()
            .all(|decision| decision.verdict != Verdict::Fail)
    }

    fn failed_in(&self, probe: usize, series: &[Sample]) -> Vec<CheckId> {
        // Whether that counts as a failure is known only when all the dialects have answered.
        if !self.subject.is_offered() {
            return Vec::new();
        }
        let rules: Vec<Rule> = self.checks_of(probe).map(|check| check.rule).collect();
        let mut decisions = decide(&rules, series, None, &Policy::default());
        decisions.retain(|decision| decision.verdict == Verdict::Fail);
        decisions.iter().map(|decision| decision.check).collect()
    }

    /// The decisions so far on the checks that any probe waits for.
    fn decide_prerequisites(&self) -> Vec<Decision> {
        let probes = &self.suite.probes;
        let mut rules = self.suite.rules();
        rules.retain(|rule| probes.iter().any(|probe| probe.after.contains(&rule.id)));
        decide(
            &rules,
            &self.ledger.samples.lock(),
            None,
            &Policy::default(),
        )
    }

    fn reason_not_to_run(
        &self,
        probe: &DeclaredProbe<S>,
        so_far: &[Decision],
        is_claimed: bool,
    ) -> Option<Observation> {
        let may_have_effects = match self.subject.side_effects() {
            SideEffects::Allowed => true,
            SideEffects::OncePerGroup => !is_claimed,
            SideEffects::Forbidden => false,
        };
        if probe.has_side_effects && !may_have_effects {
            return Some(Observation::skipped(Skip::LeftOut, RAN_ELSEWHERE));
        }
        if let Some(exemption) = first_lack(&*self.subject, &probe.needs) {
            return Some(exemption.into());
        }
        for id in &probe.after {
            let is_obstacle = |decision: &&Decision| {
                decision.check == *id && decision.verdict > Verdict::Warn && !decision.has_held
            };
            if let Some(obstacle) = so_far.iter().find(is_obstacle) {
                let summary = format!("blocked by {id}: {}", obstacle.summary);
                return Some(Observation::unproven(summary).because(*id));
            }
        }
        None
    }

    fn note_not_run(&self, probe: usize, reason: &Observation) {
        let job = Job {
            probe,
            ..Job::default()
        };
        for check in self.checks_of(probe) {
            let observation = match first_lack(&*self.subject, &check.needs) {
                Some(exemption) => exemption.into(),
                None => reason.clone(),
            };
            let sample = Sample::bare(check.id(), job, Origin::Schedule, observation);
            self.ledger.samples.lock().push(sample);
        }
    }
}

/// `tries` are the samples of one check in one series, in order.
fn is_owed_a_try(tries: &[&Sample]) -> bool {
    let Some(last) = tries.last() else {
        return false;
    };
    let count = |wanted: fn(Seen) -> bool| {
        let seen = tries.iter().map(|sample| sample.observation.seen);
        seen.filter(|seen| wanted(*seen)).count()
    };
    let hits = count(Seen::is_success);
    if hits + count(Seen::draws_another_try) < tries.len() {
        return false;
    }
    if hits == 0 {
        return tries.len() < last.job.attempts_allowed as usize;
    }
    hits < HITS_PER_MISS * count(|seen| seen == Seen::Missed)
}

fn seeded_hash(settings: &Settings, subject: &impl Subject, what: &str) -> u64 {
    let text = format!("{} {what}", subject.label());
    xxhash_rust::xxh3::xxh3_64_with_seed(text.as_bytes(), settings.seed)
}
