//! What is known about each browser context: its pages, their open work, and what was refused.

use std::collections::{HashMap, HashSet};

use loopproof_reports::text::shortened;
use tokio::sync::watch;

use super::channel::Command;
use super::error::BrowserError;

/// Limits on what a page can make us report about one step.
const MOST_PROBLEMS: usize = 20;
const LONGEST_PROBLEM: usize = 300;

/// Our contexts, by their DevTools ids.
pub type Contexts = HashMap<String, Context>;

pub struct Context {
    /// The commands that prepare each new page.
    pub page_setup: Vec<Command>,
    /// Confirmation dialogs that hold one of these texts are accepted.
    pub accepted_dialogs: Vec<String>,
    /// Oldest first. The newest is the one that the model sees.
    pub pages: Vec<Page>,
    /// A new page has been asked for and has not appeared yet.
    pub expects_page: bool,
    /// What was refused or dismissed since the last snapshot.
    pub problems: Vec<String>,
    /// Set once the context can no longer be used.
    pub lost: Option<BrowserError>,
    activity: watch::Sender<()>,
}

impl Context {
    /// A context that is waiting for its first page.
    pub fn new(page_setup: Vec<Command>, accepted_dialogs: Vec<String>) -> Self {
        Self {
            page_setup,
            accepted_dialogs,
            pages: Vec::new(),
            expects_page: true,
            problems: Vec::new(),
            lost: None,
            activity: watch::Sender::new(()),
        }
    }

    /// The receiver is marked as changed by everything that may change the picture.
    pub fn watch_activity(&self) -> watch::Receiver<()> {
        self.activity.subscribe()
    }

    pub fn signal_activity(&self) {
        self.activity.send_replace(());
    }

    pub fn is_busy(&self) -> bool {
        self.expects_page || self.pages.last().is_none_or(Page::is_busy)
    }

    /// Stops waiting for what is open now, so that a request that never ends delays only one step.
    pub fn forget_open_work(&mut self) {
        self.expects_page = false;
        for page in &mut self.pages {
            page.requests.clear();
            page.loading_frames.clear();
        }
    }

    pub fn note_problem(&mut self, problem: String) {
        let problem = shortened(&problem, LONGEST_PROBLEM);
        if self.problems.len() < MOST_PROBLEMS && !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }
}

/// One of the browser's own tabs: a context's first, or a popup.
#[derive(Default)]
pub struct Page {
    /// The id under which commands reach it.
    pub session: String,
    /// Its target id, which is also the id of its main frame.
    pub target: String,
    /// Its open requests, by id.
    pub requests: HashMap<String, OpenRequest>,
    pub loading_frames: HashSet<String>,
    /// A navigation has given it something to show.
    pub has_document: bool,
}

pub struct OpenRequest {
    /// The loader id of the document that made the request.
    pub document: String,
    pub frame: String,
}

impl Page {
    fn is_busy(&self) -> bool {
        !self.requests.is_empty() || !self.loading_frames.is_empty()
    }

    /// The requests of a frame that is gone never report an end.
    pub fn remove_frame(&mut self, frame: &str) {
        self.loading_frames.remove(frame);
        self.requests.retain(|_, request| request.frame != frame);
    }

    /// The requests of the frame's earlier documents never report an end.
    pub fn replace_document(&mut self, frame: &str, document: &str) {
        self.has_document = true;
        self.requests
            .retain(|_, request| request.frame != frame || request.document == document);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_problem_is_noted_once() {
        let mut context = Context::new(Vec::new(), Vec::new());
        let problem = "a".repeat(2 * LONGEST_PROBLEM);
        context.note_problem(problem.clone());
        context.note_problem(problem);
        assert_eq!(context.problems.len(), 1);
    }
}
