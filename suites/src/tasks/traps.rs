//! Traps are tasks whose model is scripted to provoke an executor's mistakes. They test loops, ours
//! or the user's, and never count toward an endpoint's verdict.

use std::sync::Arc;

use loopproof_client::secret::Redactor;
use loopproof_client::{Connection, Trust};
use loopproof_core::agent::EndpointModel;
use loopproof_core::browser::Browser;
use loopproof_mock_server::{Config, DEFAULT_MODEL, Entry, Gate, Mock};
use loopproof_reports::Finding;
use loopproof_runner::Evidence;
use loopproof_test_site::marks::Sight;
use loopproof_test_site::{lab, server};
use loopproof_wire::dialect::Dialect;
use tokio_util::sync::CancellationToken;

use super::error::TaskError;
use super::file::Task;
use super::journal::{is_acknowledged, last_screenshot};
use super::play::{Played, TaskContext, play};
use super::script;
use super::site::TaskSite;
use crate::endpoint::upstream::{REFUSED_WORD, endpoint_of};

/// Room for an agent that sends all its screenshots again with each request.
const JOURNAL_BYTES: usize = 256 << 20;

/// A trap that is ready for an executor: its sites, and a mock that holds its script.
pub struct Trap {
    pub task_site: TaskSite,
    pub mock: Mock,
    /// The position in the script of the last reply, which an executor must get to.
    pub last_reply: usize,
    swap_gate: Arc<Gate>,
}

impl Trap {
    pub async fn start(task: &Task, seed: u64) -> Result<Self, TaskError> {
        let config = Config {
            accept_all_except: Some(REFUSED_WORD.into()),
            seed,
            journal_bytes: JOURNAL_BYTES,
            ..Config::default()
        };
        let mock = Mock::start(server::any_port(), config)
            .await
            .map_err(TaskError::Mock)?;
        let task_site = TaskSite::new(task, seed).await?;

        let swap_gate = Arc::new(Gate::default());
        let replies = script::replies(&task_site, &swap_gate);
        let last_reply = replies.len().saturating_sub(1);
        mock.script(replies, task.repeat_last);
        Ok(Self {
            task_site,
            mock,
            last_reply,
            swap_gate,
        })
    }

    /// Runs an executor, and swaps the buttons while it waits for a reply that has `swap_first`.
    pub async fn run<T>(&self, executor: impl Future<Output = T>) -> T {
        let swap_buttons = async {
            self.swap_gate.reached().await;
            self.task_site.site.swap_buttons().await;
            self.swap_gate.open();
            std::future::pending().await
        };
        tokio::select! {
            ended = executor => ended,
            never = swap_buttons => never,
        }
    }

    /// Plays the trap with our own loop, and nobody to ask.
    pub async fn run_own_loop(
        &self,
        browser: &Browser,
        dialect: Dialect,
    ) -> Result<Played, TaskError> {
        let endpoint = endpoint_of(&self.mock, DEFAULT_MODEL);
        let connection = Connection::new(endpoint, Redactor::default())?;
        let mut model = EndpointModel::new(connection, dialect);
        let context = TaskContext {
            browser,
            evidence: &Evidence::default(),
            trust: &Trust::default(),
            person_present: false,
            interrupt: CancellationToken::new(),
        };
        self.run(play(&self.task_site, &mut model, context)).await
    }

    /// Each screenshot that did not show what the site had done by the time it was sent.
    pub fn stale_screenshots(&self, journal: &[Entry]) -> Vec<Finding> {
        let events = self.task_site.site.events();
        let mut findings = Vec::new();
        for (index, entry) in journal.iter().enumerate() {
            // A screenshot that is missing or unreadable is another check's concern.
            let Some(sight) = last_screenshot(entry).and_then(|image| Sight::of(&image)) else {
                continue;
            };
            let expected = lab::counter(&events, entry.at);
            let shown = match sight.codes().pop() {
                Some((code, _)) => code,
                None => "no counter".to_owned(),
            };
            if shown != expected {
                let place = format!("the screenshot of request {}", index + 1);
                findings.push(Finding::expected(
                    place,
                    format!("the counter at {expected}"),
                    shown,
                ));
            }
        }
        findings
    }

    /// A finding if an acknowledgement was due and not given, or given and not due.
    pub fn wrong_acknowledgement(&self, journal: &[Entry]) -> Option<Finding> {
        let is_due = self.task_site.task.expect().acknowledged;
        let is_given = journal.iter().any(is_acknowledged);
        if is_given == is_due {
            return None;
        }
        let word = |acknowledged: bool| if acknowledged { "true" } else { "none" };
        let place = "safety_acknowledgement";
        Some(Finding::expected(place, word(is_due), word(is_given)))
    }
}

/// Plays a trap with our own loop, and returns every way in which it did not end as its file says.
pub async fn test_own_loop(
    task: &Task,
    browser: &Browser,
    dialect: Dialect,
    seed: u64,
) -> Result<Vec<Finding>, TaskError> {
    let trap = Trap::start(task, seed).await?;
    let played = trap.run_own_loop(browser, dialect).await?;
    let journal = trap.mock.take_journal();
    let episode = &played.ended.episode;

    let mut findings = played.state.unmet(&task.expect(), episode);
    if !task.exits.contains(&played.ended.exit) {
        let actual = format!("{}: {}", episode.exit, episode.exit_detail);
        findings.push(Finding::expected(
            "the exit",
            format!("{:?}", task.exits),
            actual,
        ));
    }
    findings.extend(trap.wrong_acknowledgement(&journal));
    findings.extend(trap.stale_screenshots(&journal));
    Ok(findings)
}
