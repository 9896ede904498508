//! How the process ends.

use std::io;
use std::process::ExitCode;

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

/// A token that the first Ctrl-C or SIGTERM cancels, so that the report so far gets written.
/// The second ends the process.
pub fn on_interrupt() -> io::Result<CancellationToken> {
    let mut ctrl_c = signal(SignalKind::interrupt())?;
    let mut sigterm = signal(SignalKind::terminate())?;
    let token = CancellationToken::new();
    let interrupt = token.clone();
    tokio::spawn(async move {
        either(&mut ctrl_c, &mut sigterm).await;
        interrupt.cancel();
        either(&mut ctrl_c, &mut sigterm).await;
        std::process::exit(Exit::Interrupted as i32);
    });
    Ok(token)
}

async fn either(first: &mut Signal, second: &mut Signal) {
    tokio::select! {
        _ = first.recv() => {}
        _ = second.recv() => {}
    }
}
