//! How the process ends.

use loopproof_reports::Verdict;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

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

pub type Problem = Box<dyn std::error::Error>;
pub type Ended = Result<Exit, Problem>;

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Passed,
            Verdict::Fail => Self::Failed,
            Verdict::Skipped | Verdict::Warn | Verdict::Inconclusive => Self::Unproven,
        }
    }
}

/// Cancelled by the first Ctrl-C or SIGTERM, so that the report so far gets written. The second ends the process.
pub fn on_interrupt() -> std::io::Result<CancellationToken> {
    let (mut interrupt, mut terminate) = (
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
    );
    let token = CancellationToken::new();
    let interrupted = token.clone();
    tokio::spawn(async move {
        for _ in 0..2 {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            interrupted.cancel();
        }
        std::process::exit(Exit::Interrupted as i32);
    });
    Ok(token)
}
