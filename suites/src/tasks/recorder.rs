//! Keeps the evidence of a loop while it runs, so that a crash does not lose it.

use loopproof_core::agent::{Ended, Hooks, Loop};
use loopproof_reports::Step;
use loopproof_runner::Evidence;
use loopproof_test_site::Event;
use serde_json::json;

use super::site::TaskSite;
use super::state::describe;

/// The site's log opens with the visit to the start page, which no step caused.
const EVENTS_BEFORE_FIRST_STEP: usize = 1;

/// Writes each step to the evidence as it happens, and gives the task's follow-up.
pub struct Recorder<'a> {
    evidence: &'a Evidence,
    /// `None` if the loop runs without a task file.
    task_site: Option<&'a TaskSite>,
    log_id: u64,
    events_seen: usize,
    has_followed_up: bool,
}

impl<'a> Recorder<'a> {
    pub fn new(evidence: &'a Evidence, plan: &Loop, task_site: Option<&'a TaskSite>) -> Self {
        // Not from the seed, since every target plays the same task with the same seed.
        let log_id = fastrand::u64(..);
        let opening = json!({"task": plan.prompt, "viewport": plan.guard.viewport.size()});
        evidence.log(log_id, &opening);
        Self {
            evidence,
            task_site,
            log_id,
            events_seen: EVENTS_BEFORE_FIRST_STEP,
            has_followed_up: false,
        }
    }

    /// Records the ending, and returns the name of the log's file if evidence is stored.
    pub fn finish(self, ended: &Ended) -> Option<String> {
        let ending = json!({
            "exit": ended.episode.exit,
            "detail": ended.episode.exit_detail,
            "screenshot": ended.episode.last_screenshot,
        });
        self.evidence.log(self.log_id, &ending)
    }
}

impl Hooks for Recorder<'_> {
    fn screenshot(&mut self, png: &[u8]) -> Option<String> {
        self.evidence.image(png)
    }

    fn secret(&mut self, text: &str) {
        self.evidence.take_out(text);
    }

    fn performing(&mut self, step: &Step) {
        self.evidence.log(self.log_id, &json!({"performing": step}));
    }

    fn step(&mut self, step: &mut Step) {
        if let Some(task_site) = self.task_site {
            let events = task_site.site.events();
            step.changes = events.iter().skip(self.events_seen).map(describe).collect();
            self.events_seen += step.changes.len();
        }
        self.evidence.log(self.log_id, &json!({"step": step}));
    }

    fn follow_up(&mut self) -> Option<String> {
        let task_site = self.task_site?;
        let has_acted = task_site.site.events().iter().any(Event::has_consequence);
        if self.has_followed_up || has_acted {
            return None;
        }
        self.has_followed_up = true;
        task_site.task.follow_up.clone()
    }
}
