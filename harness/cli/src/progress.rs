//! Shows how a run is going: a bar on a terminal, and plain lines anywhere else.

use std::collections::HashSet;
use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use loopproof_reports::Verdict;
use loopproof_reports::terminal::paint;
use loopproof_reports::text::{count, printable};
use loopproof_runner::Progress;
use parking_lot::Mutex;

use crate::output::tell;

const BAR_TEMPLATE: &str = "{spinner} {bar:24} {pos}/{len} {elapsed} {wide_msg}";
const SPINNER_INTERVAL: Duration = Duration::from_millis(120);
/// The least time between two plain lines that only count steps.
const LINE_INTERVAL: Duration = Duration::from_secs(2);

pub struct ProgressDisplay {
    bar: ProgressBar,
    steps: usize,
    lines_told: Mutex<HashSet<String>>,
    last_count_at: Mutex<Instant>,
}

impl ProgressDisplay {
    pub fn new(steps: usize) -> Self {
        let style = ProgressStyle::with_template(BAR_TEMPLATE).expect("BAR_TEMPLATE is valid");
        let bar = ProgressBar::with_draw_target(Some(steps as u64), ProgressDrawTarget::hidden())
            .with_style(style)
            .with_finish(ProgressFinish::AndClear);
        if std::io::stderr().is_terminal() && std::env::var_os("CI").is_none() {
            bar.set_draw_target(ProgressDrawTarget::stderr());
            bar.enable_steady_tick(SPINNER_INTERVAL);
        }
        Self {
            bar,
            steps,
            lines_told: Mutex::new(HashSet::new()),
            last_count_at: Mutex::new(Instant::now()),
        }
    }

    /// Uses plain lines even on a terminal, since a bar would draw over a question to the user.
    pub fn make_plain(&self) {
        self.bar.set_draw_target(ProgressDrawTarget::hidden());
    }

    /// Counts one step as done.
    fn advance(&self, step: &str) {
        let step = printable(step);
        self.bar.inc(1);
        self.bar.set_message(step.clone());
        if !self.bar.is_hidden() {
            return;
        }
        let mut last_count_at = self.last_count_at.lock();
        if last_count_at.elapsed() > LINE_INTERVAL {
            *last_count_at = Instant::now();
            tell(&format!("[{}/{}] {step}", self.bar.position(), self.steps));
        }
    }

    pub fn show(&self, progress: Progress) {
        match progress {
            Progress::Probed {
                subject,
                probe,
                failed,
            } => {
                self.advance(&format!("{subject}: {probe}"));
                for id in failed {
                    self.tell_failure(&subject, id.as_str());
                }
            }
            Progress::SubjectDone { subject, requests } => {
                if self.bar.is_hidden() {
                    let requests = count(requests as usize, "request");
                    tell(&format!("{}: done after {requests}", printable(&subject)));
                }
            }
            Progress::Notice(notice) => self.tell_once(notice),
            Progress::Waiting(why) if self.bar.is_hidden() => tell(&printable(&why)),
            Progress::Waiting(why) => self.bar.set_message(printable(&why)),
        }
    }

    fn tell_failure(&self, label: &str, id: &str) {
        let fail = paint(Verdict::Fail, "fail");
        self.tell_once(format!("{}: {fail} {}", printable(label), printable(id)));
    }

    fn tell_once(&self, line: String) {
        let is_new = self.lines_told.lock().insert(line.clone());
        if is_new {
            self.bar.suspend(|| tell(&line));
        }
    }
}
