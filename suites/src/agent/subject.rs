//! The user's command as a subject of the runner.

use std::sync::Arc;

use loopproof_mock_server::LEGACY_MODEL;
use loopproof_runner::{CheckId, Exemption, Job, Log, Subject};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::command::{self, CommandError, CommandOptions};
use super::run::AgentRun;
use crate::tasks::Task;

const INTERRUPTED: &str = "the run was interrupted";

#[derive(Clone, Copy)]
pub enum Need {
    LegacyVocabulary,
}

#[derive(Clone)]
pub struct AgentSubject(Arc<Agent>);

struct Agent {
    options: CommandOptions,
    /// Our own command line, before and after the place for a filter.
    rerun: [String; 2],
    /// Set by the first run: why no other is worth starting, if that is so.
    obstacle: OnceCell<Option<String>>,
    tally: Mutex<Tally>,
}

/// What all the runs of the command come to.
#[derive(Default)]
pub struct Tally {
    pub requests: u64,
    pub dialect: Option<&'static str>,
    /// The first reason for which the command could not be run at all.
    pub error: Option<CommandError>,
}

pub struct AgentSession {
    subject: AgentSubject,
    log: Log,
}

pub enum Attempt {
    Ran(Box<AgentRun>),
    /// With the reason.
    NotRun(String),
}

impl AgentSubject {
    pub fn new(options: CommandOptions, rerun: [String; 2]) -> Self {
        Self(Arc::new(Agent {
            options,
            rerun,
            obstacle: OnceCell::new(),
            tally: Mutex::default(),
        }))
    }

    pub fn options(&self) -> &CommandOptions {
        &self.0.options
    }

    pub fn take_tally(&self) -> Tally {
        std::mem::take(&mut self.0.tally.lock())
    }
}

impl Subject for AgentSubject {
    type Session = AgentSession;
    type Need = Need;

    fn label(&self) -> String {
        "agent".into()
    }

    fn lacks(&self, Need::LegacyVocabulary: Need) -> Option<Exemption> {
        let why = "only the legacy vocabulary has this; see --model";
        (self.options().model != LEGACY_MODEL).then_some(Exemption::not_applicable(why))
    }

    fn session(&self, _job: Job, _seed: u64, log: Log) -> AgentSession {
        AgentSession {
            subject: self.clone(),
            log,
        }
    }

    fn requests(&self) -> u64 {
        self.0.tally.lock().requests
    }

    fn rerun(&self, only: &[CheckId]) -> String {
        let ids: Vec<&str> = only.iter().map(|id| id.as_str()).collect();
        let [before, after] = &self.0.rerun;
        format!("{before} --only {} {after}", ids.join(","))
    }
}

impl AgentSession {
    /// The first trap runs alone, so that a command which never calls the mock costs one deadline
    /// and not one for each trap.
    pub async fn play(self, trap: Arc<Task>) -> Attempt {
        let mut first_attempt = None;
        let run_first = async || {
            let attempt = self.run_command(&trap).await;
            let obstacle = attempt.obstacle();
            first_attempt = Some(attempt);
            obstacle
        };
        let obstacle = self.subject.0.obstacle.get_or_init(run_first).await;
        match (first_attempt, obstacle) {
            (Some(attempt), _) => attempt,
            (None, Some(why)) => Attempt::NotRun(why.clone()),
            (None, None) => self.run_command(&trap).await,
        }
    }

    async fn run_command(&self, trap: &Task) -> Attempt {
        let options = self.subject.options();
        if options.interrupt.is_cancelled() {
            return Attempt::NotRun(INTERRUPTED.into());
        }
        let result = command::attempt(trap, options).await;
        let mut tally = self.subject.0.tally.lock();
        let run = match result {
            Ok(_) if options.interrupt.is_cancelled() => {
                return Attempt::NotRun(INTERRUPTED.into());
            }
            Ok(run) => run,
            Err(error) => {
                let why = error.to_string();
                tally.error.get_or_insert(error);
                return Attempt::NotRun(why);
            }
        };
        tally.requests += run.journal.len() as u64;
        if let Some(dialect) = run.journal.iter().find_map(|entry| entry.dialect) {
            tally.dialect = Some(dialect.name());
        }
        if let Some(file) = &run.output {
            self.log.attach(file.clone());
        }
        Attempt::Ran(Box::new(run))
    }
}

impl Attempt {
    fn obstacle(&self) -> Option<String> {
        match self {
            Self::Ran(run) if run.journal.is_empty() => Some(run.why_unreached()),
            Self::Ran(_) => None,
            Self::NotRun(why) => Some(why.clone()),
        }
    }
}
