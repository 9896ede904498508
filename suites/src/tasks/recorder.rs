//! Keeps the evidence of a loop while it runs.

use std::hash::{DefaultHasher, Hash, Hasher};

use loopproof_core::agent::{Ended, Hooks, Loop};
use loopproof_core::runner::Evidence;
use loopproof_reports::Step;
use serde_json::json;

use super::site::TaskSite;

/// Writes each step to the evidence as it happens.
pub struct Recorder<'a> {
    evidence: &'a Evidence,
    staged: Option<&'a TaskSite>,
    log: u64,
    events_seen: usize,
    has_followed_up: bool,
}

impl<'a> Recorder<'a> {
    pub fn new(evidence: &'a Evidence, plan: &Loop, staged: Option<&'a TaskSite>) -> Self {
        let mut hasher = DefaultHasher::new();
        (
            &plan.prompt,
            staged.map(|staged| (staged.seed, &staged.task.name)),
        )
            .hash(&mut hasher);
        let log = hasher.finish();
        evidence.log(
            log,
            &json!({"task": plan.prompt, "viewport": plan.guard.viewport.size()}),
        );
        Self {
            evidence,
            staged,
            log,
            events_seen: 0,
            has_followed_up: false,
        }
    }

    pub fn finish(self, ended: &Ended) -> Option<String> {
        let episode = &ended.episode;
        self.evidence.log(
            self.log,
            &json!({"exit": episode.exit, "detail": episode.exit_detail, "screenshot": episode.last_screenshot}),
        )
    }
}

impl Hooks for Recorder<'_> {
    fn screenshot(&mut self, png: &[u8]) -> Option<String> {
        self.evidence.image(png)
    }

    fn performing(&mut self, step: &Step) {
        self.evidence.log(self.log, &json!({"performing": step}));
    }

    fn step(&mut self, step: &mut Step) {
        let events = self
            .staged
            .map(|staged| staged.site.events())
            .unwrap_or_default();
        // The first event is the visit to the start page, which no step caused.
        step.changes = events
            .iter()
            .skip(self.events_seen.max(1))
            .map(super::state::describe)
            .collect();
        self.events_seen = events.len();
        self.evidence.log(self.log, &json!({"step": step}));
    }

    fn follow_up(&mut self) -> Option<String> {
        let staged = self
            .staged
            .filter(|_| !std::mem::replace(&mut self.has_followed_up, true))?;
        let has_acted = staged
            .site
            .events()
            .iter()
            .any(|event| event.has_consequence());
        staged.task.follow_up.clone().filter(|_| !has_acted)
    }
}
