//! The browser that all the tasks of a run share.

use loopproof_client::Trust;
use loopproof_core::browser::{Browser, BrowserError};
use tokio::sync::OnceCell;
use url::Url;

/// One browser for a whole run, started when the first task needs it.
#[derive(Default)]
pub struct Browsers {
    remote: Option<Url>,
    trust: Trust,
    /// A failure is kept too, so that each task does not wait for it again.
    started: OnceCell<Result<Browser, BrowserError>>,
}

impl Browsers {
    /// With `remote`, connects to the browser at that address instead of launching one.
    pub fn new(remote: Option<Url>, trust: Trust) -> Self {
        Self {
            remote,
            trust,
            started: OnceCell::new(),
        }
    }

    pub async fn get(&self) -> Result<&Browser, BrowserError> {
        let started = self.started.get_or_init(|| self.start()).await;
        started.as_ref().map_err(BrowserError::clone)
    }

    pub async fn close(&self) {
        if let Some(Ok(browser)) = self.started.get() {
            browser.close().await;
        }
    }

    async fn start(&self) -> Result<Browser, BrowserError> {
        match &self.remote {
            Some(address) => Browser::connect_trusting(address, &self.trust).await,
            None => Browser::launch_trusting(&self.trust).await,
        }
    }
}
