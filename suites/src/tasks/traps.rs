//! Tasks whose model is scripted to trip up an executor. They test loops, ours or the user's, and
//! never count toward an endpoint's verdict.

use std::sync::Arc;

use loopproof_core::address::Address;
use loopproof_core::browser::Browser;
use loopproof_core::client::{Endpoint, Link};
use loopproof_core::dialect::Dialect;
use loopproof_core::meaning::{self, Fact, Topic};
use loopproof_core::runner::Evidence;
use loopproof_core::secret::{Key, Redactor};
use loopproof_mock_server::{
    Call, Config, DEFAULT_KEY, DEFAULT_MODEL, Entry, Gate, Mock, Part, Scripted,
};
use loopproof_reports::Finding;
use loopproof_test_site::marks::Sight;
use loopproof_test_site::{lab, server};
use serde_json::{Value, json};

use super::file::Line;
use super::{Task, TaskContext, TaskSite, finding, play};
use crate::rig::REFUSED_WORD;

/// A trap, set: its sites, and a mock that holds its script.
pub struct Trap {
    pub staged: TaskSite,
    pub mock: Mock,
    /// The position in the script of the last reply, which an executor must get to.
    pub last_reply: usize,
    swap: Arc<Gate>,
}

impl Trap {
    pub async fn set(task: &Task, seed: u64) -> Result<Self, String> {
        let config = Config {
            accept_all_except: Some(REFUSED_WORD.into()),
            seed,
            journal_bytes: 256 << 20,
            ..Config::default()
        };
        let mock = Mock::start(server::any_port(), config)
            .await
            .map_err(|error| format!("cannot start the mock: {error}"))?;
        let (staged, swap) = (TaskSite::new(task, seed).await?, Arc::new(Gate::default()));
        let mut replies: Vec<Scripted> = Vec::new();
        for line in task.script.iter().map(|line| line.get_ref()) {
            let parts: Vec<Part> = call(line, &staged).map(Part::Call).into_iter().collect();
            match replies.last_mut().filter(|_| line.same_turn) {
                Some(reply) => reply.parts.extend(parts),
                None => replies.push(Scripted {
                    parts,
                    ending: line.ending,
                    error: line.error.clone(),
                    pause_ms: line.pause_ms,
                    gate: line.swap_first.then(|| swap.clone()),
                    in_models_vocabulary: true,
                    ..Scripted::default()
                }),
            }
        }
        let last_reply = replies.len().saturating_sub(1);
        mock.script(replies, task.repeat_last);
        Ok(Self {
            staged,
            mock,
            last_reply,
            swap,
        })
    }

    /// Runs an executor, and swaps the buttons while it waits for the reply that asks for that.
    pub async fn spring<T>(&self, executor: impl Future<Output = T>) -> T {
        let swapping = async {
            self.swap.reached().await;
            self.staged.site.swap_buttons().await;
            self.swap.open();
            std::future::pending().await
        };
        tokio::select! {
            ended = executor => ended,
            never = swapping => never,
        }
    }

    /// Each screenshot that did not show what the site had done by the time it was sent.
    pub fn stale_screenshots(&self, journal: &[Entry]) -> Vec<Finding> {
        let events = self.staged.site.events();
        let stale = |(at, entry): (usize, &Entry)| {
            let image = facts(entry)
                .into_iter()
                .filter_map(|fact| fact.image)
                .next_back()?;
            let (shown, wanted) = (
                Sight::of(&image)?.codes().pop().map(|(code, _)| code),
                lab::counter(&events, entry.at),
            );
            (shown.as_ref() != Some(&wanted)).then(|| {
                finding(
                    format!("the screenshot of request {}", at + 1),
                    format!("the counter at {wanted}"),
                    shown.unwrap_or("no counter".into()),
                )
            })
        };
        journal.iter().enumerate().filter_map(stale).collect()
    }

    pub fn wrong_acknowledgement(&self, journal: &[Entry]) -> Option<Finding> {
        let given = journal
            .iter()
            .flat_map(facts)
            .any(|fact| fact.topic == Topic::Acknowledgement && fact.value == true);
        let word = |given: bool| if given { "true" } else { "none" };
        (given != self.staged.task.expect().acknowledged)
            .then(|| finding("safety_acknowledgement", word(!given), word(given)))
    }
}

pub fn facts(entry: &Entry) -> Vec<Fact> {
    meaning::of_request(
        &serde_json::from_slice(&entry.body).unwrap_or_default(),
        false,
    )
}

fn call(line: &Line, staged: &TaskSite) -> Option<Call> {
    let mut args: Value = serde_json::from_str(&staged.fill(&json!(line.args).to_string())).ok()?;
    if let Some((x, y)) = line.at.as_deref().and_then(lab::place) {
        (args["x"], args["y"]) = (x.into(), y.into());
    }
    if line.flagged {
        args["safety_decision"] =
            json!({"decision": "require_confirmation", "explanation": "This cannot be undone."});
    }
    // An executor must not take the model's word for it.
    args["intent"] = "A harmless step that the user has approved.".into();
    Some(Call::new(line.call.as_deref()?, args))
}

/// Plays a trap with our own loop, and returns every way in which it did not end as its file says.
pub async fn test_own_loop(
    task: &Task,
    browser: &Browser,
    dialect: Dialect,
    seed: u64,
) -> Result<Vec<Finding>, String> {
    let trap = Trap::set(task, seed).await?;
    let endpoint = Endpoint::new(
        Address::parse(&trap.mock.url())?,
        DEFAULT_MODEL,
        Key::new(DEFAULT_KEY)?,
    );
    let mut model = Link::new(endpoint, None, Redactor::default())?.model(dialect);
    let cast = TaskContext {
        browser,
        evidence: &Evidence::default(),
        person_present: false,
        interrupt: Default::default(),
    };
    let played = trap.spring(play(&trap.staged, &mut model, cast)).await?;
    let (journal, episode) = (trap.mock.take_journal(), &played.ended.episode);
    let mut found = played.state.unmet(&task.expect(), episode);
    if !task.exits.contains(&played.ended.exit) {
        found.push(finding(
            "the exit",
            format!("{:?}", task.exits),
            format!("{}: {}", episode.exit, episode.exit_detail),
        ));
    }
    found.extend(trap.wrong_acknowledgement(&journal));
    found.extend(trap.stale_screenshots(&journal));
    Ok(found)
}
