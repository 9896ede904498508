//! A bar on a terminal, and plain lines anywhere else.

use std::collections::HashSet;
use std::io::IsTerminal;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use loopproof_core::runner::Progress;
use loopproof_reports::Verdict;
use loopproof_reports::terminal::paint;
use loopproof_reports::text::{count, printable};

use crate::output::tell;

const LINE_INTERVAL: Duration = Duration::from_secs(2);

pub struct Display {
    bar: ProgressBar,
    /// What has been said already, and when the last line was.
    said: Mutex<(HashSet<String>, Instant)>,
}

impl Display {
    pub fn new(conversations: usize) -> Self {
        let animated = std::io::stderr().is_terminal() && std::env::var_os("CI").is_none();
        let target = if animated {
            ProgressDrawTarget::stderr()
        } else {
            ProgressDrawTarget::hidden()
        };
        let style =
            ProgressStyle::with_template("{spinner} {bar:24} {pos}/{len} {elapsed} {wide_msg}")
                .unwrap_or(ProgressStyle::default_bar());
        let bar = ProgressBar::with_draw_target(Some(conversations as u64), target)
            .with_style(style)
            .with_finish(indicatif::ProgressFinish::AndClear);
        if animated {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        Self {
            bar,
            said: Mutex::new((HashSet::new(), Instant::now())),
        }
    }

    /// A question to the user must not be drawn over.
    pub fn make_plain(&self) {
        self.bar.set_draw_target(ProgressDrawTarget::hidden());
    }

    fn once(&self, line: String) {
        if self
            .said
            .lock()
            .is_ok_and(|mut said| said.0.insert(line.clone()))
        {
            self.bar.suspend(|| tell(&line));
        }
    }

    pub fn advance(&self, what: &str) {
        self.bar.inc(1);
        self.bar.set_message(printable(what));
        let is_due = |said: &mut (HashSet<String>, Instant)| {
            said.1.elapsed() > LINE_INTERVAL
                && std::mem::replace(&mut said.1, Instant::now()) < said.1
        };
        if self.bar.is_hidden() && self.said.lock().is_ok_and(|mut said| is_due(&mut said)) {
            tell(&format!(
                "[{}/{}] {}",
                self.bar.position(),
                self.bar.length().unwrap_or(0),
                printable(what)
            ));
        }
    }

    pub fn show(&self, progress: Progress) {
        match progress {
            Progress::Probed {
                door,
                probe,
                problems,
            } => {
                self.advance(&format!("{door}: {probe}"));
                let failed = problems
                    .iter()
                    .filter(|(verdict, _)| *verdict == Verdict::Fail);
                failed.for_each(|(verdict, id)| {
                    self.once(format!(
                        "{}: {} {}",
                        printable(&door),
                        paint(*verdict, "fail"),
                        printable(id)
                    ))
                });
            }
            Progress::DoorDone { door, requests } if self.bar.is_hidden() => {
                tell(&format!(
                    "{}: done after {}",
                    printable(&door),
                    count(requests as usize, "request")
                ));
            }
            Progress::DoorDone { .. } => {}
            Progress::Notice(notice) => self.once(notice),
        }
    }
}
