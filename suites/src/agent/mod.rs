//! Tests the user's own agent: each trap gets a fresh mock and site, and the agent is judged from their logs alone.

mod command;
mod judges;
mod process;
mod run;

use std::collections::HashMap;
use std::time::Duration;

use futures_util::stream::{self, StreamExt};
use loopproof_core::runner::{Check, Evidence, Grade, Kind, Outcome, Selection};
use loopproof_mock_server::LEGACY_MODEL;
use loopproof_reports::{
    CheckResult, Layer, LayerResult, Owner, Remedy, RunKind, Skip, Target, Verdict,
};
use tokio_util::sync::CancellationToken;

use self::command::CommandOptions;
use self::run::AgentRun;
use crate::tasks::{Task, bundled};

pub struct Request {
    pub command: Vec<String>,
    pub model: String,
    pub selection: Selection,
    pub seed: u64,
    pub jobs: usize,
    pub deadline: Duration,
    pub evidence: Evidence,
    pub interrupt: CancellationToken,
    /// Our own command line before and after the place for a filter.
    pub rerun: (String, String),
}

/// A check, the trap that feeds it, and its judge.
pub struct AgentCheck {
    pub check: Check,
    pub advice: String,
    pub required: bool,
    trap: Task,
    judge: fn(&AgentRun) -> Outcome,
}

pub fn checks() -> Result<Vec<AgentCheck>, String> {
    let mut checks = Vec::new();
    for trap in bundled::traps().map_err(|error| error.to_string())? {
        let Some(agent) = trap.agent.clone() else {
            continue;
        };
        let mut add = |id: String, requirement: &str, advice: &str, required, judge| {
            let check = Check::new(
                &id,
                if required { Grade::Doc } else { Grade::Ours },
                requirement,
            );
            checks.push(AgentCheck {
                check,
                advice: advice.into(),
                required,
                trap: trap.clone(),
                judge,
            });
        };
        for rule in judges::ON_THE_WIRE
            .iter()
            .filter(|_| trap.name == judges::ROUND_TRIP)
        {
            add(
                format!("protocol/agent/{}", rule.name),
                rule.requirement,
                rule.advice,
                rule.required,
                rule.judge,
            );
        }
        add(
            format!("loop/agent/{}", trap.name),
            &trap.about,
            &agent.advice,
            agent.required,
            judges::as_its_file_says,
        );
    }
    Ok(checks)
}

pub struct Plan<'a> {
    request: &'a Request,
    checks: Vec<AgentCheck>,
}

impl<'a> Plan<'a> {
    pub fn new(request: &'a Request) -> Result<Self, String> {
        let checks = checks()?;
        request.selection.validate(
            &checks
                .iter()
                .map(|entry| entry.check.clone())
                .collect::<Vec<_>>(),
        )?;
        command::hide_own_keys(&request.evidence.redactor);
        Ok(Self { request, checks })
    }

    fn applies(&self, trap: &Task) -> bool {
        self.request.model == LEGACY_MODEL
            || trap.agent.as_ref().is_some_and(|agent| !agent.legacy_only)
    }

    pub fn traps(&self) -> Vec<&Task> {
        let selected = self
            .checks
            .iter()
            .filter(|entry| self.request.selection.includes(&entry.check));
        let mut traps: Vec<&Task> = selected
            .map(|entry| &entry.trap)
            .filter(|trap| self.applies(trap))
            .collect();
        traps.dedup_by_key(|trap| &trap.name);
        traps
    }

    /// An error means that the command cannot be started.
    pub async fn run(&self, progress: impl Fn(&str)) -> Result<Target, String> {
        let request = self.request;
        let options = CommandOptions {
            command: request.command.clone(),
            model: request.model.clone(),
            seed: request.seed,
            deadline: request.deadline,
            evidence: request.evidence.clone(),
            interrupt: request.interrupt.clone(),
        };
        let mut target = Target {
            name: "agent".into(),
            dialect: "any".into(),
            model: request.model.clone(),
            way: RunKind::Agent,
            ..Target::default()
        };
        let (mut results, mut obstacle) = (HashMap::new(), "the run was interrupted".to_owned());
        let traps = self.traps();
        // The first runs alone: a command that never calls the mock should cost one deadline, not one a trap.
        let (first, rest) = traps.split_at(traps.len().min(1));
        for batch in [first, rest] {
            let wanted = batch
                .iter()
                .take_while(|_| !request.interrupt.is_cancelled());
            let mut trials = stream::iter(wanted)
                .map(|trap| command::attempt(trap, &options))
                .buffer_unordered(request.jobs);
            while let Some(trial) = trials
                .next()
                .await
                .transpose()
                .map_err(|error| error.to_string())?
                .filter(|_| !request.interrupt.is_cancelled())
            {
                let name = &trial.trap.task_site.task.name;
                progress(name);
                target.requests += trial.journal.len() as u64;
                if let Some(door) = trial.journal.iter().find_map(|entry| entry.dialect) {
                    target.notes = vec![format!("it speaks {}", door.name())];
                }
                for entry in self.checks.iter().filter(|entry| entry.trap.name == *name) {
                    results.insert(
                        &entry.check.id,
                        result(entry, (entry.judge)(&trial), trial.output.clone(), request),
                    );
                }
                if target.requests == 0 {
                    obstacle = trial.why_unreached();
                }
            }
            if target.requests == 0 {
                break;
            }
        }
        let result_of = |entry: &AgentCheck| {
            let outcome = match results.get(&entry.check.id) {
                _ if !request.selection.includes(&entry.check) => {
                    Outcome::skip(Skip::LeftOut, "left out by the user")
                }
                Some(result) => return result.clone(),
                None if !self.applies(&entry.trap) => Outcome::skip(
                    Skip::NotApplicable,
                    "only the legacy vocabulary has this; see --model",
                ),
                None => Outcome::unproven(&obstacle),
            };
            result(entry, outcome, None, request)
        };
        let checks_of = |layer: Layer| {
            self.checks
                .iter()
                .filter(|entry| entry.check.layer() == layer)
                .map(result_of)
                .collect()
        };
        target.layers = [Layer::Protocol, Layer::Loop]
            .map(|layer| LayerResult {
                layer,
                verdict: Verdict::Inconclusive,
                checks: checks_of(layer),
            })
            .into();
        Ok(target)
    }
}

fn result(
    entry: &AgentCheck,
    outcome: Outcome,
    output: Option<String>,
    request: &Request,
) -> CheckResult {
    let (verdict, skip) = match outcome.kind {
        Kind::Pass => (Verdict::Pass, None),
        Kind::Skip(skip) => (Verdict::Skipped, Some(skip)),
        Kind::Fail if entry.required => (Verdict::Fail, None),
        Kind::Fail => (Verdict::Warn, None),
        _ => (Verdict::Inconclusive, None),
    };
    let (id, evidence) = (&entry.check.id, &request.evidence);
    let impact = if entry.required {
        "The protocol requires this."
    } else {
        "The protocol does not require this, but sooner or later it costs you."
    };
    let rerun = evidence.redactor.clean(&format!(
        "{} --only {id} {}",
        request.rerun.0, request.rerun.1
    ));
    CheckResult {
        id: id.clone(),
        verdict,
        skip,
        summary: evidence.line(&outcome.summary),
        requirement: entry.check.requirement.clone(),
        grade: entry.check.grade.to_string(),
        findings: outcome
            .findings
            .iter()
            .take(12)
            .map(|finding| evidence.finding(finding))
            .collect(),
        remedy: (verdict > Verdict::Pass).then(|| Remedy {
            impact: impact.into(),
            owner: Owner::Client,
            advice: entry.advice.clone(),
            rerun,
            ..Remedy::default()
        }),
        evidence: output.into_iter().collect(),
        ..CheckResult::default()
    }
}
