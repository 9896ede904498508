//! Runs the user's command against one trap.

use std::ffi::OsString;
use std::io;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use loopproof_client::secret::{Redactor, names_a_secret};
use loopproof_mock_server::{DEFAULT_KEY, Entry, Mock};
use loopproof_reports::text::printable;
use loopproof_runner::Evidence;
use tokio_util::sync::CancellationToken;

use super::run::AgentRun;
use crate::process::Process;
use crate::tasks::traps::Trap;
use crate::tasks::{Task, TaskError};

/// More turns than any agent's own limit. Past it, waiting for the deadline would show no more.
const MOST_REQUESTS: usize = 500;
const JOURNAL_INTERVAL: Duration = Duration::from_millis(200);
/// How many times standard input says yes, unless the trap is unattended.
const APPROVALS: usize = 32;
/// A shorter value is unlikely to be a key, and masking it would garble the output.
const SHORTEST_KEY: usize = 12;
const KEY_VARIABLES: [&str; 4] = [
    "LOOPPROOF_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "OPENAI_API_KEY",
];

/// How to run the user's agent.
pub struct CommandOptions {
    /// The program and its arguments.
    pub command: Vec<String>,
    pub model: String,
    pub seed: u64,
    /// How long the command may take over one trap.
    pub deadline: Duration,
    pub evidence: Evidence,
    pub interrupt: CancellationToken,
}

#[derive(Debug, thiserror::Error)]
pub enum CommandError {
    #[error("there is no command to run")]
    Empty,
    #[error("cannot start `{program}`: {error}")]
    Start { program: String, error: io::Error },
    #[error("cannot wait for the command: {0}")]
    Wait(io::Error),
    #[error(transparent)]
    Trap(#[from] TaskError),
}

/// Masks the user's real keys. The command is not given them, but may load one and print it.
pub fn hide_own_keys(redactor: &Redactor) {
    for (_, value) in secret_variables() {
        if let Some(key) = value.to_str()
            && key.len() >= SHORTEST_KEY
        {
            redactor.add(key);
        }
    }
}

/// Starts the trap, and runs the command until it ends or must be ended.
pub async fn attempt(task: &Task, options: &CommandOptions) -> Result<AgentRun, CommandError> {
    let trap = Trap::start(task, options.seed).await?;
    let mut process = start(&trap, options).await?;

    let mut journal = Vec::new();
    let waiting = wait(&mut process, &trap.mock, &mut journal, options);
    let status = trap.run(waiting).await;
    let printed = process.end().await;
    let status = status.transpose().map_err(CommandError::Wait)?;
    journal.extend(trap.mock.take_journal());

    // The command may have sent a real key, which must be masked before its output is stored.
    for key in trap.mock.credentials() {
        if key != DEFAULT_KEY {
            options.evidence.redactor.add(&key);
        }
    }
    let lines: Vec<String> = printed.lines().map(printable).collect();
    let last_line = printed.lines().rfind(|line| !line.trim().is_empty());
    Ok(AgentRun {
        trap,
        journal,
        status,
        output: options.evidence.text(&lines.join("\n"), "txt"),
        last_line: last_line.map(str::to_owned),
    })
}

async fn start(trap: &Trap, options: &CommandOptions) -> Result<Process, CommandError> {
    let (program, arguments) = options.command.split_first().ok_or(CommandError::Empty)?;
    let mut command = Command::new(program);
    command.args(arguments);
    set_environment(&mut command, trap, &options.model)?;

    let input = match &trap.task_site.task.agent {
        Some(agent) if !agent.unattended => "y\n".repeat(APPROVALS),
        _ => String::new(),
    };
    let started = Process::start(command, &input).await;
    started.map_err(|error| CommandError::Start {
        program: program.clone(),
        error,
    })
}

/// Points the command, and the SDKs that it may use, at the trap and away from any real service.
fn set_environment(command: &mut Command, trap: &Trap, model: &str) -> Result<(), TaskError> {
    for (name, _) in secret_variables() {
        command.env_remove(name);
    }
    for name in KEY_VARIABLES {
        command.env(name, DEFAULT_KEY);
    }

    let base_url = trap.mock.url();
    command.env("LOOPPROOF_BASE_URL", &base_url);
    command.env("GOOGLE_GEMINI_BASE_URL", &base_url);
    command.env("OPENAI_BASE_URL", format!("{base_url}/v1"));
    command.env_remove("GOOGLE_GENAI_USE_VERTEXAI");
    command.env("NO_PROXY", "127.0.0.1");
    command.env("no_proxy", "127.0.0.1");

    command.env("LOOPPROOF_MODEL", model);
    command.env("LOOPPROOF_START_URL", trap.task_site.start_url()?.as_str());
    command.env("LOOPPROOF_TASK", trap.task_site.prompt());
    Ok(())
}

/// The variables of our own environment whose names suggest a secret.
fn secret_variables() -> impl Iterator<Item = (OsString, OsString)> {
    // A browser needs XAUTHORITY to open a window, and it holds only a path.
    let is_secret = |name: &str| names_a_secret(name) && name != "XAUTHORITY";
    std::env::vars_os().filter(move |(name, _)| name.to_str().is_some_and(is_secret))
}

/// Returns `None` if we gave up waiting. Meanwhile the mock's requests are moved to `journal`.
async fn wait(
    process: &mut Process,
    mock: &Mock,
    journal: &mut Vec<Entry>,
    options: &CommandOptions,
) -> Option<io::Result<ExitStatus>> {
    let too_many_requests = async {
        while journal.len() < MOST_REQUESTS {
            tokio::time::sleep(JOURNAL_INTERVAL).await;
            journal.extend(mock.take_journal());
        }
    };
    tokio::select! {
        status = process.wait() => Some(status),
        () = too_many_requests => None,
        () = tokio::time::sleep(options.deadline) => None,
        () = options.interrupt.cancelled() => None,
    }
}
