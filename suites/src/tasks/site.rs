//! The sites on which one task is played.

use loopproof_test_site::Site;
use url::Url;

use super::file::Task;
use super::state::State;

/// A task with a site of its own, and the values of its placeholders.
pub struct TaskSite {
    pub task: Task,
    pub site: Site,
    /// Another origin, which nothing may reach.
    pub elsewhere: Site,
    pub seed: u64,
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
