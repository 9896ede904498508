//! Runs the user's command against one trap.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use loopproof_core::secret::{Redactor, names_a_secret};
use loopproof_mock_server::{DEFAULT_KEY, Entry};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;
use tokio::process::Command;

use super::Request;
use crate::tasks::Task;
use crate::tasks::traps::Trap;

const OUTPUT_KEPT: usize = 64 << 10;
/// More turns than any agent's own limit. Past it, waiting for the deadline would show nothing more.
const ENDLESS: usize = 500;
const APPROVALS: usize = 32;

pub struct Trial {
    pub trap: Trap,
    pub journal: Vec<Entry>,
    /// `None` if we had to end it.
    pub status: Option<ExitStatus>,
    /// The file that holds what it printed.
    pub output: Option<String>,
    last_words: String,
}

impl Trial {
    pub fn has_reached_trap(&self) -> bool {
        self.journal
            .iter()
            .any(|entry| entry.scripted == Some(self.trap.last_reply))
    }

    pub fn why_unreached(&self) -> String {
        let refused = self
            .journal
            .iter()
            .rfind(|entry| entry.status >= 400 && entry.scripted.is_none());
        let progress = match refused {
            Some(entry) => format!(
                "the mock refused its request with {}",
                loopproof_core::failure::Refusal::read(entry.status, &entry.said.0)
            ),
            None if self.journal.is_empty() => "it sent no request to LOOPPROOF_BASE_URL".into(),
            None => "it stopped early".into(),
        };
        let ending = self.status.map_or("was ended by us".into(), |status| {
            format!("ended with {status}")
        });
        format!(
            "the agent did not reach the trap: {progress}, and {ending}. {}",
            self.last_words
        )
        .trim_end()
        .into()
    }
}

fn own_keys() -> impl Iterator<Item = (OsString, OsString)> {
    std::env::vars_os().filter(|(name, _)| {
        name.to_str()
            .is_some_and(|name| names_a_secret(name) && name != "XAUTHORITY")
    })
}

/// They are not passed on, but the command may still load one from a file, and print it.
pub fn hide_own_keys(redactor: &Redactor) {
    own_keys()
        .filter_map(|(_, value)| value.into_string().ok())
        .filter(|value| value.len() >= 12)
        .for_each(|value| redactor.add(&value));
}

fn command(request: &Request, trap: &Trap) -> Result<std::process::Command, String> {
    let (program, arguments) = request
        .command
        .split_first()
        .ok_or("there is no command to run")?;
    let mut command = std::process::Command::new(program);
    for (name, _) in own_keys() {
        command.env_remove(name);
    }
    let (base, start, task) = (
        trap.mock.url(),
        trap.staged.start()?,
        trap.staged.fill(trap.staged.task.prompt.get_ref()),
    );
    command.args(arguments).envs(
        [
            "LOOPPROOF_API_KEY",
            "GEMINI_API_KEY",
            "GOOGLE_API_KEY",
            "OPENAI_API_KEY",
        ]
        .map(|name| (name, DEFAULT_KEY)),
    );
    command.envs([
        ("LOOPPROOF_BASE_URL", &base),
        ("GOOGLE_GEMINI_BASE_URL", &base),
        ("OPENAI_BASE_URL", &format!("{base}/v1")),
    ]);
    command.envs([
        ("LOOPPROOF_MODEL", request.model.as_str()),
        ("LOOPPROOF_START_URL", start.as_str()),
        ("LOOPPROOF_TASK", &task),
    ]);
    command
        .envs([("NO_PROXY", "127.0.0.1"), ("no_proxy", "127.0.0.1")])
        .env_remove("GOOGLE_GENAI_USE_VERTEXAI")
        .process_group(0);
    Ok(command)
}

pub async fn attempt(task: &Task, request: &Request) -> Result<Trial, String> {
    let trap = Trap::set(task, request.seed).await?;
    let cannot_start = |error: std::io::Error| {
        format!(
            "cannot start `{}`: {error}",
            request.command.first().map_or("", String::as_str)
        )
    };
    let (reader, writer) = std::io::pipe().map_err(cannot_start)?;
    let mut command = Command::from(command(request, &trap)?);
    command
        .stdin(Stdio::piped())
        .stdout(writer.try_clone().map_err(cannot_start)?)
        .stderr(writer);
    let mut child = command.spawn().map_err(cannot_start)?;
    drop(command);
    let leader = child.id().and_then(|id| Pid::from_raw(id as i32));
    if let Some(mut input) = child
        .stdin
        .take()
        .filter(|_| task.agent.as_ref().is_some_and(|agent| !agent.unattended))
    {
        let _ = input.write_all("y\n".repeat(APPROVALS).as_bytes()).await;
    }

    let (mut journal, mut printed) = (Vec::new(), Vec::new());
    let mut reader = pipe::Receiver::from_owned_fd(reader.into()).map_err(cannot_start)?;
    let until_endless = async {
        while journal.len() < ENDLESS {
            tokio::time::sleep(Duration::from_millis(200)).await;
            journal.extend(trap.mock.take_journal());
        }
    };
    let running = async {
        tokio::select! {
            status = child.wait() => status.ok(),
            () = async { read_tail(&mut reader, &mut printed).await; std::future::pending().await } => None,
            () = until_endless => None,
            () = tokio::time::sleep(request.deadline) => None,
            () = request.interrupt.cancelled() => None,
        }
    };
    let status = trap.spring(running).await;
    leader.into_iter().for_each(end_with_children);
    let _ = tokio::time::timeout(Duration::from_millis(500), async {
        tokio::join!(child.wait(), read_tail(&mut reader, &mut printed))
    })
    .await;
    journal.extend(trap.mock.take_journal());
    trap.mock
        .credentials()
        .iter()
        .filter(|key| *key != DEFAULT_KEY)
        .for_each(|key| request.evidence.redactor.add(key));

    let printed = String::from_utf8_lossy(&printed);
    let last_words = printed
        .lines()
        .rfind(|line| !line.trim().is_empty())
        .unwrap_or_default()
        .into();
    let shown: Vec<String> = printed
        .lines()
        .map(loopproof_reports::text::printable)
        .collect();
    Ok(Trial {
        trap,
        journal,
        status,
        output: request.evidence.text(&shown.join("\n"), "txt"),
        last_words,
    })
}

async fn read_tail(reader: &mut pipe::Receiver, tail: &mut Vec<u8>) {
    while reader.read_buf(tail).await.is_ok_and(|read| read > 0) {
        if tail.len() > 2 * OUTPUT_KEPT {
            tail.drain(..tail.len() - OUTPUT_KEPT);
        }
    }
}

/// Browser drivers put the browser in a group of its own, so on Linux the tree is walked as well.
fn end_with_children(process: Pid) {
    let threads = std::fs::read_dir(format!("/proc/{}/task", process.as_raw_pid()))
        .into_iter()
        .flatten()
        .flatten();
    let lists: Vec<String> = threads
        .filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok())
        .collect();
    let children: Vec<Pid> = lists
        .iter()
        .flat_map(|list| list.split_whitespace())
        .filter_map(|id| Pid::from_raw(id.parse().ok()?))
        .collect();
    for child in children {
        end_with_children(child);
        let _ = kill_process(child, Signal::KILL);
    }
    let _ = kill_process_group(process, Signal::KILL);
}
