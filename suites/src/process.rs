//! Starts a command, keeps the end of what it prints, and ends it with all that it started.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;
use tokio::process::Child;

const OUTPUT_BYTES_KEPT: usize = 64 << 10;
/// How long to go on reading after the kill. A process that escaped it can hold the pipe open.
const LAST_READ: Duration = Duration::from_millis(500);

pub struct Process {
    child: Child,
    /// Also the id of its group. `Child` forgets it once the process has ended.
    id: Option<Pid>,
    output: Output,
}

impl Process {
    /// Starts `command` in a group of its own, gives it `input`, and closes its standard input.
    pub async fn start(mut command: Command, input: &str) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let output = Output {
            pipe: pipe::Receiver::from_owned_fd(reader.into())?,
            tail: Vec::new(),
        };
        command.process_group(0);
        command.stdin(Stdio::piped());
        command.stdout(writer.try_clone()?);
        command.stderr(writer);
        // The command holds our copies of the writing end, which close with this statement.
        let mut child = tokio::process::Command::from(command).spawn()?;

        if let Some(mut stdin) = child.stdin.take() {
            // A command is free to end without reading its input.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
        let id = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        Ok(Self { child, id, output })
    }

    /// Waits for the process to end. It reads meanwhile, so that a full pipe cannot block it.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        tokio::select! {
            status = self.child.wait() => status,
            () = self.output.read_to_end() => self.child.wait().await,
        }
    }

    /// Kills whatever is left of the process, and returns the end of what it printed.
    pub async fn end(mut self) -> String {
        self.kill();
        self.leave().await
    }

    /// The same for one that has ended, but what it started in the background lives on.
    pub async fn leave(mut self) -> String {
        self.id = None;
        let finish = async { tokio::join!(self.child.wait(), self.output.read_to_end()) };
        // If the time runs out, what has been read must do.
        let _ = tokio::time::timeout(LAST_READ, finish).await;
        String::from_utf8_lossy(&self.output.tail).into_owned()
    }

    fn kill(&mut self) {
        if let Some(id) = self.id.take() {
            kill_tree(id);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Standard output and standard error together, in the order in which they were written.
struct Output {
    pipe: pipe::Receiver,
    tail: Vec<u8>,
}

impl Output {
    async fn read_to_end(&mut self) {
        while let Ok(1..) = self.pipe.read_buf(&mut self.tail).await {
            // Cutting only at twice the size keeps the copying rare.
            if self.tail.len() > 2 * OUTPUT_BYTES_KEPT {
                let excess = self.tail.len() - OUTPUT_BYTES_KEPT;
                self.tail.drain(..excess);
            }
        }
    }
}

/// Kills a process's group and its descendants, since drivers give a browser a group of its own.
fn kill_tree(process: Pid) {
    // A kill fails if its target has ended already, or leads no group. Neither matters.
    for child in children(process) {
        kill_tree(child);
        let _ = kill_process(child, Signal::KILL);
    }
    let _ = kill_process_group(process, Signal::KILL);
}

/// Empty if the process has ended, or the system has no `/proc`.
fn children(process: Pid) -> Vec<Pid> {
    let Ok(threads) = std::fs::read_dir(format!("/proc/{}/task", process.as_raw_pid())) else {
        return Vec::new();
    };
    let mut children = Vec::new();
    for thread in threads.flatten() {
        let Ok(list) = std::fs::read_to_string(thread.path().join("children")) else {
            continue;
        };
        for id in list.split_whitespace() {
            if let Some(child) = id.parse().ok().and_then(Pid::from_raw) {
                children.push(child);
            }
        }
    }
    children
}
