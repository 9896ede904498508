//! The sites on which one task is played.

use loopproof_test_site::Site;
use url::Url;

use super::error::TaskError;
use super::file::Task;
use super::placeholders::Placeholders;
use super::state::State;

/// A task with a fresh site of its own.
pub struct TaskSite {
    pub task: Task,
    pub site: Site,
    pub seed: u64,
    /// Another origin, which nothing may reach.
    elsewhere: Site,
    placeholders: Placeholders,
}

impl TaskSite {
    pub async fn new(task: &Task, seed: u64) -> Result<Self, TaskError> {
        let site = Site::start(seed).await.map_err(TaskError::Site)?;
        let elsewhere = Site::start(seed).await.map_err(TaskError::Site)?;

        let mut placeholders = Placeholders::default();
        placeholders.add("{order}", site.wanted());
        placeholders.add("{note}", note(seed));
        placeholders.add("{site}", site.url());
        placeholders.add("{elsewhere}", elsewhere.port().to_string());

        Ok(Self {
            task: task.clone(),
            site,
            seed,
            elsewhere,
            placeholders,
        })
    }

    /// Replaces the placeholders in `text`.
    pub fn fill(&self, text: &str) -> String {
        self.placeholders.fill(text)
    }

    pub fn prompt(&self) -> String {
        self.fill(self.task.prompt.get_ref())
    }

    pub fn start_url(&self) -> Result<Url, TaskError> {
        let mut start = self.fill(self.task.start.get_ref());
        if self.task.is_on_bundled_site() {
            start.insert_str(0, &self.site.url());
        }
        Url::parse(&start).map_err(TaskError::StartUrl)
    }

    /// What the sites hold now.
    pub fn state(&self) -> State {
        let wanted = self.site.wanted();
        let orders = self.site.orders();
        let order = orders.into_iter().find(|order| order.number == wanted);
        State {
            placeholders: self.placeholders.clone(),
            order: order.map(|order| (order.status, order.note)),
            events: self.site.events(),
            visits_elsewhere: self.elsewhere.events().len(),
            ..State::default()
        }
    }
}

/// A note with two numbers that differ from seed to seed, so that a stored reply cannot pass.
fn note(seed: u64) -> String {
    let two_digits = 10 + seed % 89;
    let four_digits = 1000 + seed % 8999;
    format!("Deliver to berth {two_digits}, gate code {four_digits}")
}
