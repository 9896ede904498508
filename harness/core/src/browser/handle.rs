//! Owns one browser context: creates it confined, sends commands to its newest page, and disposes
//! of it.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::channel::{BROWSER, Channel, Command, CommandResult, within_deadline};
use super::connection::Connection;
use super::context::Context;
use super::error::BrowserError;
use super::network;
use super::options::TabOptions;
use super::proxy::{RefusingProxy, bypass_list};
use super::script::WORK;
use loopproof_wire::json::text;

/// Reaches a context, without keeping it open.
#[derive(Clone)]
pub struct ContextRef {
    connection: Arc<Connection>,
    id: String,
}

pub struct ContextHandle {
    context: ContextRef,
    activity: watch::Receiver<()>,
    pub traffic_changes: watch::Receiver<()>,
    _proxy: RefusingProxy,
}

impl ContextHandle {
    /// Creates a context with one blank page. `script` runs first in each of its documents.
    pub async fn create(
        connection: Arc<Connection>,
        options: &TabOptions,
        script: &str,
    ) -> Result<Self, BrowserError> {
        // The context needs the proxy's address, so the proxy learns the context's id afterwards.
        let id_for_proxy = Arc::new(OnceLock::new());
        let proxy = start_proxy(&connection, id_for_proxy.clone()).await?;
        let confinement = json!({
            "disposeOnDetach": true,
            "proxyServer": proxy.url,
            "proxyBypassList": bypass_list(&options.origins),
        });
        let created = connection
            .channel
            .call(BROWSER, "Target.createBrowserContext", confinement)
            .await?;
        let id = id_for_proxy.get_or_init(|| text(&created["browserContextId"]).to_owned());

        let setup = page_setup(options, script);
        let context = Context::new(setup, options);
        let activity = context.watch_activity();
        let traffic_changes = context.watch_traffic();
        connection.contexts.lock().insert(id.clone(), context);

        let handle = Self {
            context: ContextRef {
                connection,
                id: id.clone(),
            },
            activity,
            traffic_changes,
            _proxy: proxy,
        };
        handle.open_blank_page(options).await?;
        Ok(handle)
    }

    async fn open_blank_page(&self, options: &TabOptions) -> Result<(), BrowserError> {
        let [width, height] = options.viewport.size();
        let no_downloads = json!({
            "browserContextId": self.id,
            "behavior": "deny",
            "eventsEnabled": true,
        });
        let blank_page = json!({
            "browserContextId": self.id,
            "url": "about:blank",
            "width": width,
            "height": height,
        });
        let channel = &self.connection.channel;
        tokio::try_join!(
            channel.call(BROWSER, "Browser.setDownloadBehavior", no_downloads),
            channel.call(BROWSER, "Target.createTarget", blank_page),
        )?;
        Ok(())
    }

    /// Waits until no request is open and no frame is loading. Returns false at the deadline.
    pub async fn wait_until_quiet(&mut self, deadline: Instant) -> Result<bool, BrowserError> {
        loop {
            self.activity.mark_unchanged();
            if !self.with_state(|context| context.is_busy())? {
                return Ok(true);
            }
            if timeout_at(deadline, self.activity.changed()).await.is_err() {
                return Ok(false);
            }
        }
    }

    /// Whether anything that may change the picture has happened since `wait_until_quiet`.
    pub fn has_new_activity(&self) -> bool {
        matches!(self.activity.has_changed(), Ok(true))
    }
}

impl Deref for ContextHandle {
    type Target = ContextRef;

    fn deref(&self) -> &ContextRef {
        &self.context
    }
}

impl ContextRef {
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Runs `use_state` on the context's state, unless the context is lost.
    pub fn with_state<T>(
        &self,
        use_state: impl FnOnce(&mut Context) -> T,
    ) -> Result<T, BrowserError> {
        let mut contexts = self.connection.contexts.lock();
        let Some(context) = contexts.get_mut(&self.id) else {
            return Err(BrowserError::Gone("the context is closed".into()));
        };
        if let Some(error) = &context.lost {
            return Err(error.clone());
        }
        Ok(use_state(context))
    }

    pub fn channel(&self) -> &Channel {
        &self.connection.channel
    }

    /// Sends a command to the newest page at once, and returns a future of its reply.
    pub fn call(
        &self,
        method: &'static str,
        params: Value,
    ) -> impl Future<Output = CommandResult> + use<> {
        within_deadline(method, self.call_patiently(method, params))
    }

    /// The same without a deadline.
    pub fn call_patiently(
        &self,
        method: &'static str,
        params: Value,
    ) -> impl Future<Output = CommandResult> + use<> {
        let reply = self.newest_session().map(|session| {
            self.connection
                .channel
                .call_patiently(&session, method, params)
        });
        async move { reply?.await }
    }

    fn newest_session(&self) -> Result<String, BrowserError> {
        self.with_state(|context| match context.pages.last() {
            Some(page) => Ok(page.session.clone()),
            None => Err(BrowserError::Gone("it has no tab".into())),
        })?
    }
}

impl Drop for ContextHandle {
    fn drop(&mut self) {
        let context = self.connection.contexts.lock().remove(&self.id);
        // The browser would send a request that outlives its page.
        for held in context.iter().flat_map(|context| &context.traffic.held) {
            network::let_go(self.channel(), &held.ticket, false);
        }
        let params = json!({"browserContextId": self.id});
        self.connection
            .channel
            .send(BROWSER, "Target.disposeBrowserContext", params);
    }
}

/// Starts a proxy that notes each refusal as a problem of the context.
async fn start_proxy(
    connection: &Arc<Connection>,
    context_id: Arc<OnceLock<String>>,
) -> Result<RefusingProxy, BrowserError> {
    let connection = Arc::downgrade(connection);
    let note_refusal = move |address: &str| {
        if let Some(connection) = connection.upgrade()
            && let Some(id) = context_id.get()
            && let Some(context) = connection.contexts.lock().get_mut(id)
        {
            let problem =
                format!("refused: a request to {address}, which is not an allowed origin");
            context.note_problem(problem);
        }
    };
    RefusingProxy::start(note_refusal)
        .await
        .map_err(|error| BrowserError::Command(format!("cannot confine the browser: {error}")))
}

/// The commands that prepare each new page.
fn page_setup(options: &TabOptions, script: &str) -> Vec<Command> {
    let [width, height] = options.viewport.size();
    let screen = json!({
        "width": width,
        "height": height,
        "deviceScaleFactor": options.pixel_ratio,
        "mobile": options.phone,
    });
    let cancel_uploads = json!({"enabled": true, "cancel": true});
    let our_script = json!({"source": format!("{script};\n{}", *WORK)});
    let always_focused = json!({"enabled": true});
    vec![
        ("Page.enable", json!({})),
        ("Inspector.enable", json!({})),
        ("Page.setInterceptFileChooserDialog", cancel_uploads),
        ("Page.addScriptToEvaluateOnNewDocument", our_script),
        ("Emulation.setFocusEmulationEnabled", always_focused),
        ("Emulation.setDeviceMetricsOverride", screen),
    ]
}
