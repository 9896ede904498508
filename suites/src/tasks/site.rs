//! The sites on which one task is played.

use loopproof_core::browser::Secret;
use loopproof_test_site::Site;
use url::form_urlencoded::byte_serialize;
use url::{Position, Url};

use super::error::TaskError;
use super::file::Task;
use super::page::PageExpectation;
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
        placeholders.add("{site}", base_url(task, &site));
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
        // `{site}` may hold a password, which the endpoint is not told.
        let site = without_credentials(&self.fill("{site}"));
        self.fill(&self.task.prompt.get_ref().replace("{site}", &site))
    }

    pub fn start_url(&self) -> Result<Url, TaskError> {
        let mut start = self.fill_url(self.task.start.get_ref());
        if self.task.is_on_bundled_site() {
            start.insert_str(0, &self.site.url());
        }
        Url::parse(&start).map_err(TaskError::StartUrl)
    }

    /// `address` is a whole URL, or a path on the start page's host.
    pub fn url_of(&self, address: &str) -> Result<Url, TaskError> {
        let url = self.start_url()?.join(&self.fill_url(address));
        url.map_err(TaskError::StartUrl)
    }

    /// For what goes to the site and nowhere else.
    pub fn fill_with_secrets(&self, text: &str) -> String {
        Secret::fill_in(&self.task.access.secrets, &self.fill(text))
    }

    fn fill_url(&self, text: &str) -> String {
        let mut filled = self.fill(text);
        for secret in &self.task.access.secrets {
            let encoded: String = byte_serialize(secret.value.as_bytes()).collect();
            filled = filled.replace(&secret.placeholder, &encoded.replace('+', "%20"));
        }
        filled
    }

    pub fn page_expectations(&self) -> Vec<PageExpectation> {
        let all = self.task.expect().page.into_iter();
        all.map(|it| it.get_ref().filled(&self.placeholders))
            .collect()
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

/// What `{site}` stands for: the site that was given, or else the start page's origin.
fn base_url(task: &Task, bundled: &Site) -> String {
    match (&task.access.site, Url::parse(task.start.get_ref())) {
        (Some(given), _) => given[..Position::AfterPath].trim_end_matches('/').into(),
        (None, Ok(start)) => start.origin().ascii_serialization(),
        (None, Err(_)) => bundled.url(),
    }
}

fn without_credentials(url: &str) -> String {
    let Ok(parsed) = Url::parse(url) else {
        return url.to_owned();
    };
    let path = parsed.path().trim_end_matches('/');
    format!("{}{path}", parsed.origin().ascii_serialization())
}

/// A note with two numbers that differ from seed to seed, so that a stored reply cannot pass.
fn note(seed: u64) -> String {
    let two_digits = 10 + seed % 89;
    let four_digits = 1000 + seed % 8999;
    format!("Deliver to berth {two_digits}, gate code {four_digits}")
}
