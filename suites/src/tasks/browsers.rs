//! The browser that all the tasks of a run share.

use loopproof_core::browser::{Browser, BrowserError};
use tokio::sync::OnceCell;
use url::Url;

/// One browser for a whole run, started when the first task needs it.
#[derive(Default)]
pub struct Browsers {
    pub remote: Option<Url>,
    started: OnceCell<Result<Browser, BrowserError>>,
}

impl Browsers {
    pub fn new(remote: Option<Url>) -> Self {
        Self {
            remote,
            started: OnceCell::new(),
        }
    }

    pub async fn get(&self) -> Result<&Browser, BrowserError> {
        let start = async || match &self.remote {
            Some(address) => Browser::connect(address).await,
            None => Browser::launch().await,
        };
        self.started
            .get_or_init(start)
            .await
            .as_ref()
            .map_err(BrowserError::clone)
    }

    pub async fn close(&self) {
        if let Some(Ok(browser)) = self.started.get() {
            browser.close().await;
        }
    }
}
