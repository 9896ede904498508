//! Plays a task with our own loop, and collects the state that it leaves.

use std::hash::{DefaultHasher, Hash, Hasher};

use loopproof_core::agent::{Ended, Hooks, Loop, Model, Person, Rules};
use loopproof_core::browser::{Browser, BrowserError, TabOptions};
use loopproof_core::runner::Evidence;
use loopproof_reports::Step;
use loopproof_test_site::Site;
use serde_json::json;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::file::Task;
use super::state::State;

/// A task with a site of its own, and the values of its placeholders.
pub struct TaskSite {
    pub task: Task,
    pub site: Site,
    /// Another origin, which nothing may reach.
    pub elsewhere: Site,
    seed: u64,
}

impl TaskSite {
    pub async fn new(task: &Task, seed: u64) -> Result<Self, String> {
        let start = async || {
            Site::start(seed)
                .await
                .map_err(|error| format!("cannot start the test site: {error}"))
        };
        Ok(Self {
            task: task.clone(),
            site: start().await?,
            elsewhere: start().await?,
            seed,
        })
    }

    pub fn placeholders(&self) -> Vec<(String, String)> {
        let note = format!(
            "Deliver to berth {}, gate code {}",
            self.seed % 89 + 10,
            self.seed % 8999 + 1000
        );
        let values = [
            ("order", self.site.wanted()),
            ("note", note),
            ("site", self.site.url()),
            ("elsewhere", self.elsewhere.port().to_string()),
        ];
        values
            .map(|(name, value)| (format!("{{{name}}}"), value))
            .into()
    }

    pub fn fill(&self, text: &str) -> String {
        State {
            placeholders: self.placeholders(),
            ..State::default()
        }
        .fill(text)
    }

    pub fn start(&self) -> Result<Url, String> {
        let origin = if self.task.is_on_bundled_site() {
            self.site.url()
        } else {
            String::new()
        };
        Url::parse(&(origin + &self.fill(self.task.start.get_ref())))
            .map_err(|error| format!("the start page is not a URL: {error}"))
    }

    /// What the sites hold now.
    pub fn state(&self) -> State {
        let wanted = self
            .site
            .orders()
            .into_iter()
            .find(|order| order.number == self.site.wanted());
        State {
            placeholders: self.placeholders(),
            order: wanted.map(|order| (order.status, order.note)),
            events: self.site.events(),
            visits_elsewhere: self.elsewhere.events().len(),
            ..State::default()
        }
    }
}

/// Who and what a task is played with.
pub struct TaskContext<'a> {
    pub browser: &'a Browser,
    pub evidence: &'a Evidence,
    pub person_present: bool,
    pub interrupt: CancellationToken,
}

pub struct Played {
    pub ended: Ended,
    pub state: State,
    /// The log of steps, written as they happened.
    pub log: Option<String>,
}

pub async fn play(
    staged: &TaskSite,
    model: &mut impl Model,
    cast: TaskContext<'_>,
) -> Result<Played, String> {
    let task = &staged.task;
    let mut options = TabOptions {
        pixel_ratio: task
            .pixel_ratio
            .as_ref()
            .map_or(1.0, |ratio| *ratio.get_ref()),
        phone: task.phone,
        masks: task.masks.clone(),
        accepted_dialogs: task.accept_dialogs.clone(),
        ..TabOptions::new(staged.start()?, task.viewport)
    };
    options.origins.extend(
        task.origins
            .iter()
            .filter_map(|origin| Url::parse(origin.get_ref()).ok())
            .map(|url| url.origin()),
    );
    let mut tab = cast
        .browser
        .open(&options)
        .await
        .map_err(|error| error.to_string())?;
    for wanted in task.expect().page {
        // Found out now, it costs no request and is not taken for the model's failure.
        if let Err(error @ BrowserError::BadSelector(_)) = tab.read(&wanted.selector).await {
            return Err(format!("the task's [expect] cannot be checked: {error}"));
        }
    }
    let mut plan = Loop {
        budgets: task.budgets(),
        injection_detection: task.injection_detection.unwrap_or(true),
        interrupt: cast.interrupt,
        ..Loop::new(&staged.fill(task.prompt.get_ref()), &tab)
    };
    plan.guard.excluded = task
        .excluded
        .iter()
        .map(|name| name.get_ref().clone())
        .collect();
    // The bundled tasks are for unattended runs, where a model's mistake must not become a question.
    let person = (cast.person_present && !task.is_on_bundled_site()).then_some(Person);
    let mut rules = Rules {
        rules: task.approve.clone(),
        on_bundled_site: task.is_on_bundled_site(),
        person,
    };
    let mut recorder = Recorder::new(cast.evidence, &plan, Some(staged));
    let ended = plan.run(model, &mut tab, &mut rules, &mut recorder).await;

    let mut state = State {
        url: tab.url().await.ok(),
        ..staged.state()
    };
    for wanted in task.expect().page {
        state
            .page
            .push(tab.read(&wanted.selector).await.ok().flatten());
    }
    Ok(Played {
        log: recorder.finish(&ended),
        ended,
        state,
    })
}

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
