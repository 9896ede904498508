//! Runs the suite for agents, and makes its record.

use std::sync::Arc;

use loopproof_reports::{RunKind, Target};
use loopproof_runner::{
    CheckId, FilterError, Plan, Progress, Runner, Selection, Settings, Suite, decide, layers,
};
use tokio_util::sync::CancellationToken;

use super::command::{self, CommandError, CommandOptions};
use super::subject::AgentSubject;
use super::suite::suite;
use crate::suite::SuiteError;

pub struct AgentOptions {
    pub command: CommandOptions,
    pub selection: Selection,
    /// Traps at a time.
    pub jobs: usize,
    /// Our own command line, before and after the place for a filter.
    pub rerun: [String; 2],
}

#[derive(Debug, thiserror::Error)]
pub enum AgentError {
    #[error(transparent)]
    Suite(#[from] SuiteError),
    #[error(transparent)]
    Filter(#[from] FilterError),
    #[error(transparent)]
    Command(#[from] CommandError),
}

/// A test of an agent that has not begun yet.
pub struct PreparedAgent {
    suite: Suite<AgentSubject>,
    settings: Settings,
    subject: Arc<AgentSubject>,
}

impl PreparedAgent {
    pub fn new(options: AgentOptions) -> Result<Self, AgentError> {
        let suite = suite()?;
        let ids: Vec<CheckId> = suite.checks().map(|check| check.id).collect();
        options.selection.validate(&ids)?;
        command::hide_own_keys(&options.command.evidence.redactor);
        let settings = Settings {
            seed: options.command.seed,
            selection: options.selection,
            jobs: options.jobs,
            ..Settings::default()
        };
        let subject = Arc::new(AgentSubject::new(options.command, options.rerun));
        Ok(Self {
            suite,
            settings,
            subject,
        })
    }

    pub fn trap_count(&self) -> usize {
        Plan::of(&self.suite, &self.settings, &self.subject).conversations
    }

    pub async fn run(
        self,
        progress: impl Fn(Progress) + Send + Sync + 'static,
    ) -> Result<Target, AgentError> {
        let subject = self.subject;
        let runner = Runner {
            suite: Arc::new(self.suite),
            settings: self.settings,
            evidence: subject.options().evidence.clone(),
            progress: Arc::new(progress),
            // Each probe watches for the interrupt itself, since it has a process to end.
            interrupt: CancellationToken::new(),
        };
        let samples = runner.run(&[vec![subject.clone()]]).await.concat().concat();
        let tally = subject.take_tally();
        if let Some(error) = tally.error {
            return Err(error.into());
        }
        let decisions = decide(&runner.suite.rules(), &samples, None, &runner.policy());
        let note = tally.dialect.map(|dialect| format!("it speaks {dialect}"));
        Ok(Target {
            name: "agent".into(),
            dialect: "any".into(),
            model: subject.options().model.clone(),
            way: RunKind::Agent,
            requests: tally.requests,
            notes: note.into_iter().collect(),
            layers: layers(&runner.suite, &subject, &decisions, &runner.evidence),
            ..Target::default()
        })
    }
}
