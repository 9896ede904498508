//! Has the samples of each endpoint decided, and writes the result down as the run's record.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use loopproof_reports::{GENERATOR, Owner, Retry, Run, SCHEMA_VERSION, Target, Verdict};
use loopproof_runner::{CheckId, Decision, Rule, Runner, Sample, Subject, decide, layers};

use crate::endpoint::EndpointSubject;
use crate::routes::{describe, workaround_route};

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

/// One subject, with all that was seen of it.
struct Tested<'a> {
    subject: &'a EndpointSubject,
    samples: &'a [Sample],
    not_offered: Option<String>,
}

/// A target for each subject, with the references last.
pub fn targets(
    runner: &Runner<EndpointSubject>,
    groups: &[Vec<Arc<EndpointSubject>>],
    samples: &[Vec<Vec<Sample>>],
) -> Vec<Target> {
    let mut all = Vec::new();
    for (group, samples) in groups.iter().zip(samples) {
        all.extend(tested(group, samples));
    }
    let (references, checked): (Vec<Tested>, Vec<Tested>) = all
        .into_iter()
        .partition(|one| one.subject.setup.is_reference);
    let references: Vec<(Tested, Vec<Decision>)> = references
        .into_iter()
        .map(|reference| {
            let decisions = reference.decide(runner, None);
            (reference, decisions)
        })
        .collect();

    let mut targets = Vec::new();
    for one in &checked {
        let at_vendor = one.subject.dialect.at_vendor();
        let reference = references
            .iter()
            .find(|(reference, _)| reference.subject.dialect == at_vendor);
        let decisions = one.decide(runner, reference.map(|(_, decisions)| decisions.as_slice()));
        targets.push(one.target(runner, &decisions));
    }
    for (reference, decisions) in &references {
        targets.push(reference.target(runner, decisions));
    }
    targets
}

fn tested<'a>(group: &'a [Arc<EndpointSubject>], samples: &'a [Vec<Sample>]) -> Vec<Tested<'a>> {
    let any_is_offered = group.iter().any(|subject| subject.is_offered());
    let any_is_there = group.iter().any(|subject| !subject.known().is_absent);
    let mut all = Vec::new();
    for (subject, samples) in group.iter().zip(samples) {
        // A dialect that the user named must work, and so must at least one of the others.
        let setup = &subject.setup;
        // If none does, those that are there and refuse the tool are the ones to report.
        let another_counts = any_is_offered || (any_is_there && subject.known().is_absent);
        let may_be_absent = setup.is_reference || (another_counts && !setup.dialects_are_named);
        let not_offered = subject.known().not_offered.clone();
        all.push(Tested {
            subject,
            samples,
            not_offered: not_offered.filter(|_| may_be_absent),
        });
    }
    all
}

impl Tested<'_> {
    fn decide(
        &self,
        runner: &Runner<EndpointSubject>,
        reference: Option<&[Decision]>,
    ) -> Vec<Decision> {
        let mut policy = runner.policy();
        policy.is_not_offered = self.not_offered.is_some();
        let mut decisions = decide(&runner.suite.rules(), self.samples, reference, &policy);
        if let Some(why) = self.subject.setup.connection.stopped() {
            put_down_to_the_key(&mut decisions, &runner.evidence.line(&why.to_string()));
        }
        decisions
    }

    fn target(&self, runner: &Runner<EndpointSubject>, decisions: &[Decision]) -> Target {
        let evidence = &runner.evidence;
        let setup = &self.subject.setup;
        let known = self.subject.known().clone();
        let mut spent = self.subject.spent();
        spent.latencies.sort();
        let retries = spent.retries.iter().map(|retry| Retry {
            cause: evidence.line(&retry.cause),
            waited_ms: millis(Some(&retry.waited)),
        });
        let route = known.tool_works.then_some(&known.route);
        let workaround = workaround_route(&known, decisions);
        Target {
            name: evidence.line(&setup.name),
            dialect: self.subject.dialect.to_string(),
            url: evidence.line(setup.endpoint().address.url().as_str()),
            model: evidence.line(known.route.model()),
            way: setup.kind,
            reference: setup.is_reference,
            not_offered: self.not_offered.as_deref().map(|why| evidence.line(why)),
            requests: spent.requests,
            tokens: spent.tokens,
            median_latency_ms: millis(spent.latencies.get(spent.latencies.len() / 2)),
            longest_latency_ms: millis(spent.latencies.last()),
            retries: retries.collect(),
            route: route.map(|route| describe(route, setup, evidence)),
            workaround_route: workaround.map(|route| describe(&route, setup, evidence)),
            command: Some(setup.standalone_command.clone()),
            least_samples: least_samples(&runner.suite.rules(), decisions),
            notes: known.notes.iter().map(|note| evidence.line(note)).collect(),
            layers: layers(&runner.suite, self.subject, decisions, evidence),
            ..Target::default()
        }
    }
}

/// The key's credit or rate ended the run, so that is the one cause of all that is unproven.
fn put_down_to_the_key(decisions: &mut [Decision], why: &str) {
    let failures = decisions.iter().filter(|it| it.verdict == Verdict::Fail);
    let failed: Vec<CheckId> = failures.map(|decision| decision.check).collect();
    for decision in decisions {
        let has_other_cause = decision.root.is_some_and(|root| failed.contains(&root));
        if decision.verdict == Verdict::Inconclusive && !has_other_cause {
            decision.summary = why.to_owned();
            decision.owner = Owner::Client;
            decision.root = None;
        }
    }
}

fn least_samples(rules: &[Rule], decisions: &[Decision]) -> Option<u32> {
    let mut samples = Vec::new();
    for (rule, decision) in rules.iter().zip(decisions) {
        if rule.is_vital && decision.verdict == Verdict::Pass {
            samples.push(decision.hits);
        }
    }
    samples.into_iter().min()
}

fn millis(time: Option<&Duration>) -> u64 {
    time.map_or(0, |time| time.as_millis() as u64)
}
