//! Headless Chromium, confined. It performs only what the guard or an approver has cleared.

mod connection;
mod element;
mod events;
mod input;
mod launch;
mod proxy;
mod tab;

use std::sync::Arc;

pub use element::{Element, Form};
use serde_json::json;
pub use tab::{Inspection, Snapshot, Tab, TabOptions};

use self::connection::Connection;
use self::launch::Process;

#[derive(Clone, Debug, thiserror::Error)]
pub enum BrowserError {
    #[error("no browser: {0}")]
    Unavailable(String),
    #[error("the browser is gone: {0}")]
    Gone(String),
    #[error("{0}")]
    Command(String),
    /// `Tab::read` was given a selector that the browser cannot parse.
    #[error("{0}")]
    BadSelector(String),
}

pub struct Browser {
    connection: Arc<Connection>,
    process: parking_lot::Mutex<Option<Process>>,
    on_mac: bool,
}

impl Browser {
    /// Starts the browser that `LOOPPROOF_BROWSER` names, or else the first one found.
    pub async fn launch() -> Result<Self, BrowserError> {
        let (mut process, pipe) = Process::start()?;
        let connection = Connection::over_pipe(pipe);
        match Self::greet(&connection).await {
            Ok(on_mac) => Ok(Self {
                connection,
                process: Some(process).into(),
                on_mac,
            }),
            Err(error) => Err(BrowserError::Unavailable(process.explain(&error).await)),
        }
    }

    /// Uses a running browser, given its `ws://` DevTools address or its `http://host:port`.
    pub async fn connect(address: &url::Url) -> Result<Self, BrowserError> {
        let connection = Connection::over_websocket(address)
            .await
            .map_err(BrowserError::Unavailable)?;
        Ok(Self {
            on_mac: Self::greet(&connection).await?,
            connection,
            process: None.into(),
        })
    }

    /// Returns whether the browser runs on macOS.
    async fn greet(connection: &Connection) -> Result<bool, BrowserError> {
        // Every new tab waits until it has been confined and instrumented.
        let attach = json!({"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": [{"type": "page"}]});
        let (version, _) = tokio::try_join!(
            connection.call("", "Browser.getVersion", json!({})),
            connection.call("", "Target.setAutoAttach", attach)
        )?;
        Ok(crate::json::text(&version["userAgent"]).contains("Macintosh"))
    }

    /// Opens the start page in a clean context of its own.
    pub async fn open(&self, options: &TabOptions) -> Result<Tab, BrowserError> {
        Tab::open(self.connection.clone(), options.clone(), self.on_mac).await
    }

    /// Ends a launched browser and waits for it. Dropping the browser kills it without waiting.
    pub async fn close(&self) {
        let process = self.process.lock().take();
        if let Some(process) = process {
            process.end().await;
        }
    }
}
