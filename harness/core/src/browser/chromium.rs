//! The browser as a whole, whether we started it or connected to it.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;
use url::Url;

use super::channel::{BROWSER, Channel};
use super::connection::Connection;
use super::error::BrowserError;
use super::launch::Process;
use super::options::TabOptions;
use super::socket::Socket;
use super::tab::Tab;
use loopproof_client::Trust;
use loopproof_wire::json::text;

/// One Chromium, in which any number of tabs can be open at once without sharing anything.
pub struct Browser {
    connection: Arc<Connection>,
    /// `None` for a remote browser, and after `close`.
    process: Mutex<Option<Process>>,
    on_mac: bool,
}

impl Browser {
    /// Starts the browser that `LOOPPROOF_BROWSER` names, or else the first one found.
    pub async fn launch() -> Result<Self, BrowserError> {
        Self::launch_trusting(&Trust::default()).await
    }

    /// The same, for sites whose certificates come from the user's own authorities.
    pub async fn launch_trusting(trust: &Trust) -> Result<Self, BrowserError> {
        let (mut process, pipe) = Process::start(trust)?;
        let connection = Connection::start(Socket::over_pipe(pipe));
        match handshake(&connection.channel).await {
            Ok(user_agent) => Ok(Self::new(connection, Some(process), &user_agent)),
            Err(error) => Err(process.explain_failed_start(&error).await),
        }
    }

    /// Uses a running browser, given its DevTools address or the origin of its HTTP server.
    pub async fn connect(address: &Url) -> Result<Self, BrowserError> {
        Self::connect_trusting(address, &Trust::default()).await
    }

    /// `trust` is for the way to the browser. Which sites the browser trusts is its own matter.
    pub async fn connect_trusting(address: &Url, trust: &Trust) -> Result<Self, BrowserError> {
        let connection = Connection::start(Socket::over_websocket(address, trust).await?);
        let user_agent = handshake(&connection.channel).await?;
        Ok(Self::new(connection, None, &user_agent))
    }

    fn new(connection: Arc<Connection>, process: Option<Process>, user_agent: &str) -> Self {
        Self {
            connection,
            process: Mutex::new(process),
            on_mac: user_agent.contains("Macintosh"),
        }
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

/// Has the browser pause each new page until we have set it up. Returns its user agent.
async fn handshake(channel: &Channel) -> Result<String, BrowserError> {
    let pause_new_pages = json!({
        "autoAttach": true,
        "waitForDebuggerOnStart": true,
        "flatten": true,
        "filter": [{"type": "page"}, {"type": "service_worker"}, {"type": "shared_worker"}],
    });
    let (version, _) = tokio::try_join!(
        channel.call(BROWSER, "Browser.getVersion", json!({})),
        channel.call(BROWSER, "Target.setAutoAttach", pause_new_pages),
    )?;
    Ok(text(&version["userAgent"]).into())
}
