//! What is known about each browser context: its pages, their open work, and what was refused.

use std::collections::{HashMap, HashSet};

use loopproof_reports::text::shortened;
use tokio::sync::watch;

use super::channel::Command;
use super::error::BrowserError;
use super::options::TabOptions;
use super::traffic::{Sender, Traffic};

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
    /// The same for errors in the console.
    pub console_errors: Vec<String>,
    /// The sessions of its service workers and shared workers.
    pub shared_workers: HashSet<String>,
    pub traffic: Traffic,
    /// Set once the context can no longer be used.
    pub lost: Option<BrowserError>,
    activity: watch::Sender<()>,
    traffic_changes: watch::Sender<()>,
}

impl Context {
    /// A context that is waiting for its first page.
    pub fn new(page_setup: Vec<Command>, options: &TabOptions) -> Self {
        Self {
            page_setup,
            accepted_dialogs: options.accepted_dialogs.clone(),
            pages: Vec::new(),
            expects_page: true,
            problems: Vec::new(),
            console_errors: Vec::new(),
            shared_workers: HashSet::new(),
            traffic: Traffic::new(options),
            lost: None,
            activity: watch::Sender::new(()),
            traffic_changes: watch::Sender::new(()),
        }
    }

    /// The receiver is marked as changed by everything that may change the picture.
    pub fn watch_activity(&self) -> watch::Receiver<()> {
        self.activity.subscribe()
    }

    pub fn signal_activity(&self) {
        self.activity.send_replace(());
    }

    pub fn watch_traffic(&self) -> watch::Receiver<()> {
        self.traffic_changes.subscribe()
    }

    pub fn signal_traffic(&self) {
        self.traffic_changes.send_replace(());
    }

    /// Who in this context has the session, if anyone.
    pub fn sender(&self, session: &str) -> Option<Sender> {
        if self.shared_workers.contains(session) {
            return Some(Sender::SharedWorker);
        }
        let mut newest_first = self.pages.iter().rev();
        match newest_first.position(|page| page.has(session))? {
            0 => Some(Sender::NewestPage),
            _ => Some(Sender::OlderPage),
        }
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
        add_once(&mut self.problems, &problem);
    }

    /// The lines after the first are a stack trace.
    pub fn note_console_error(&mut self, error: &str) {
        add_once(&mut self.console_errors, error.lines().next().unwrap_or(""));
    }
}

fn add_once(notes: &mut Vec<String>, note: &str) {
    let note = shortened(note, LONGEST_PROBLEM);
    if notes.len() < MOST_PROBLEMS && !notes.contains(&note) {
        notes.push(note);
    }
}

/// One of the browser's own tabs: a context's first, or a popup.
#[derive(Default)]
pub struct Page {
    /// The id under which commands reach it.
    pub session: String,
    /// Its target id, which is also the id of its main frame.
    pub target: String,
    /// The sessions of its workers, and of its frames in other processes.
    pub children: HashSet<String>,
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
    pub fn has(&self, session: &str) -> bool {
        self.session == session || self.children.contains(session)
    }

    pub fn is_leaving(&self) -> bool {
        self.loading_frames.contains(&self.target)
    }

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
        let options = TabOptions::new("http://shop.test".parse().unwrap(), Default::default());
        let mut context = Context::new(Vec::new(), &options);
        let problem = "a".repeat(2 * LONGEST_PROBLEM);
        context.note_problem(problem.clone());
        context.note_problem(problem);
        assert_eq!(context.problems.len(), 1);
    }
}
