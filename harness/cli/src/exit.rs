//! How the process ends.

use std::io;
use std::process::{Command, ExitCode};

use loopproof_reports::Verdict;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// The exit codes. CI systems depend on their numbers.
#[derive(Clone, Copy, Debug)]
pub enum Exit {
    Passed = 0,
    Failed = 1,
    /// Bad usage or config, or a report that cannot be written.
    Usage = 2,
    /// Nothing failed, but something is not proven.
    Unproven = 3,
    Interrupted = 130,
}

impl Exit {
    pub fn unless_interrupted(self, interrupt: &CancellationToken) -> Self {
        if interrupt.is_cancelled() {
            Self::Interrupted
        } else {
            self
        }
    }
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Passed,
            Verdict::Fail => Self::Failed,
            Verdict::Skipped | Verdict::Warn | Verdict::Inconclusive => Self::Unproven,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// A token that the first Ctrl-C, SIGTERM or hang-up cancels, so that the report so far gets
/// written. The next Ctrl-C or SIGTERM ends the process. A closing terminal may hang up twice.
pub fn on_interrupt() -> io::Result<CancellationToken> {
    let mut ctrl_c = signal(SignalKind::interrupt())?;
    let mut sigterm = signal(SignalKind::terminate())?;
    let token = CancellationToken::new();
    if !ignores_hang_ups() {
        let mut hang_up = signal(SignalKind::hangup())?;
        let interrupt = token.clone();
        tokio::spawn(async move {
            hang_up.recv().await;
            interrupt.cancel();
        });
    }
    let interrupt = token.clone();
    tokio::spawn(async move {
        either(&mut ctrl_c, &mut sigterm).await;
        interrupt.cancel();
        either(&mut ctrl_c, &mut sigterm).await;
        std::process::exit(Exit::Interrupted as i32);
    });
    Ok(token)
}

/// As under `nohup`. A child inherits that, and asking the system itself would take unsafe code.
fn ignores_hang_ups() -> bool {
    let hangs_up_on_itself = Command::new("/bin/sh")
        .args(["-c", "kill -HUP $$"])
        .status();
    hangs_up_on_itself.is_ok_and(|status| status.success())
}

async fn either(first: &mut Signal, second: &mut Signal) {
    tokio::select! {
        _ = first.recv() => {}
        _ = second.recv() => {}
    }
}
