//! One task's browser context, seen as the tab that is in front.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};
use url::{Origin, Url};

use super::BrowserError;
use super::connection::Connection;
use super::element::Element;
use super::events::Context;
use super::input::InputDevices;
use super::proxy::{RefusingProxy, bypass_list};
use crate::guard::{Action, Cleared, Pixel, Viewport};
use crate::json::text;

/// A page that is still busy after this long is shown as it is, and the model is told.
const SETTLE_LIMIT: Duration = Duration::from_secs(5);

#[derive(Clone, Debug)]
pub struct TabOptions {
    pub start: Url,
    /// Everything else is refused.
    pub origins: Vec<Origin>,
    pub viewport: Viewport,
    pub pixel_ratio: f64,
    pub phone: bool,
    /// Selectors of regions that are blacked out before a screenshot is taken.
    pub masks: Vec<String>,
    /// A `confirm()` is dismissed unless it holds one of these texts.
    pub accepted_dialogs: Vec<String>,
}

impl TabOptions {
    pub fn new(start: Url, viewport: Viewport) -> Self {
        Self {
            origins: vec![start.origin()],
            start,
            viewport,
            pixel_ratio: 1.0,
            phone: false,
            masks: Vec::new(),
            accepted_dialogs: Vec::new(),
        }
    }
}

/// The page once it has settled.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub png_base64: Arc<str>,
    pub url: String,
    /// A fingerprint of the URL and of every control's place, label and value.
    pub layout: u64,
    /// What was refused or dismissed since the last look.
    pub problems: Vec<String>,
}

struct Capture {
    shot: Value,
    page: Value,
    settled: bool,
}

/// What an action would meet.
#[derive(Clone, Debug, Hash)]
pub struct Inspection {
    pub element: Element,
    pub layout: u64,
    text: u64,
}

fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Snapshot {
    pub fn fingerprint(&self) -> u64 {
        fingerprint((&self.png_base64, self.layout))
    }
}

impl Inspection {
    /// A changed `href` leaves the pixels the same, and a redrawn canvas the DOM, so it covers both.
    pub fn fingerprint(&self, picture: &Snapshot) -> u64 {
        fingerprint((self, picture.fingerprint()))
    }

    /// The label that a person would name: for Enter in a field, that of the form's button.
    pub fn label_for(&self, action: &Action) -> &str {
        match &self.element.form {
            Some(form)
                if !form.button.is_empty()
                    && self.element.kind == "text"
                    && !matches!(action, Action::Click { .. }) =>
            {
                &form.button
            }
            _ => &self.element.label,
        }
    }
}

/// Its context is disposed of when it is dropped.
pub struct Tab {
    connection: Arc<Connection>,
    id: String,
    options: TabOptions,
    /// An expression for the helpers in `page.js`, which installs them where they are missing.
    helpers: String,
    input: InputDevices,
    activity: watch::Receiver<u64>,
    _fence: RefusingProxy,
}

impl Tab {
    pub(super) async fn open(
        connection: Arc<Connection>,
        options: TabOptions,
        on_mac: bool,
    ) -> Result<Self, BrowserError> {
        let (name_context, context_name) = watch::channel(String::new());
        let reporter = Arc::downgrade(&connection);
        let fence = RefusingProxy::start(move |address| {
            let Some(connection) = reporter.upgrade() else {
                return;
            };
            if let Some(context) = connection
                .contexts
                .lock()
                .0
                .get_mut(&*context_name.borrow())
            {
                context.note(format!(
                    "refused: a request to {address}, which is not an allowed origin"
                ));
            }
        });
        let fence = fence.await.map_err(|error| {
            BrowserError::Command(format!("cannot confine the browser: {error}"))
        })?;
        let confined = json!({"disposeOnDetach": true, "proxyServer": fence.proxy, "proxyBypassList": bypass_list(&options.origins)});
        let id = text(
            &connection
                .call("", "Target.createBrowserContext", confined)
                .await?["browserContextId"],
        )
        .to_owned();
        name_context.send_replace(id.clone());

        let helpers = format!("{}({})", include_str!("page.js"), json!(options.masks));
        let [width, height] = options.viewport.size();
        let setup = vec![
            ("Page.enable", json!({})),
            (
                "Network.enable",
                json!({"maxTotalBufferSize": 0, "maxResourceBufferSize": 0}),
            ),
            ("Inspector.enable", json!({})),
            (
                "Page.setInterceptFileChooserDialog",
                json!({"enabled": true, "cancel": true}),
            ),
            (
                "Page.addScriptToEvaluateOnNewDocument",
                json!({"source": helpers}),
            ),
            (
                "Emulation.setFocusEmulationEnabled",
                json!({"enabled": true}),
            ),
            (
                "Emulation.setDeviceMetricsOverride",
                json!({"width": width, "height": height, "deviceScaleFactor": options.pixel_ratio, "mobile": options.phone}),
            ),
        ];
        let (counter, activity) = watch::channel(0);
        let accepted_dialogs = options.accepted_dialogs.clone();
        let context = Context {
            setup,
            accepted_dialogs,
            pages: Vec::new(),
            expects_tab: true,
            problems: Vec::new(),
            lost: None,
            activity: counter,
        };
        connection.contexts.lock().0.insert(id.clone(), context);
        let mut tab = Self {
            connection,
            id,
            options,
            helpers,
            input: InputDevices::new(on_mac),
            activity,
            _fence: fence,
        };

        let no_downloads =
            json!({"behavior": "deny", "eventsEnabled": true, "browserContextId": tab.id});
        let blank = json!({"url": "about:blank", "browserContextId": tab.id, "width": width, "height": height});
        tokio::try_join!(
            tab.connection
                .call("", "Browser.setDownloadBehavior", no_downloads),
            tab.connection.call("", "Target.createTarget", blank)
        )?;
        tab.until_quiet(Instant::now() + SETTLE_LIMIT).await?;
        // The browser would navigate before the new renderer has taken the setup, so wait for one answer from it.
        tab.call("Page.getFrameTree", json!({})).await?;
        match tab
            .call("Page.navigate", json!({"url": tab.options.start.as_str()}))
            .await?["errorText"]
            .as_str()
        {
            Some(why) if !why.is_empty() => Err(BrowserError::Command(format!(
                "cannot open {}: {why}",
                tab.options.start
            ))),
            _ => Ok(tab),
        }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn options(&self) -> &TabOptions {
        &self.options
    }

    fn with_context<T>(&self, read: impl FnOnce(&mut Context) -> T) -> Result<T, BrowserError> {
        match self.connection.contexts.lock().0.get_mut(&self.id) {
            Some(Context {
                lost: Some(error), ..
            }) => Err(error.clone()),
            Some(context) => Ok(read(context)),
            None => Err(BrowserError::Gone("the context is closed".into())),
        }
    }

    /// Sends a command to the tab in front, at once.
    fn call(
        &self,
        method: &'static str,
        params: Value,
    ) -> impl Future<Output = Result<Value, BrowserError>> + use<> {
        let session =
            self.with_context(|context| context.pages.last().map(|page| page.session.clone()));
        let session =
            session.and_then(|session| session.ok_or(BrowserError::Gone("it has no tab".into())));
        let sent = session.map(|session| self.connection.call(&session, method, params));
        async move { sent?.await }
    }

    async fn helper(&self, call: &str) -> Result<Value, BrowserError> {
        let expression = format!("(window.__loopproof ?? {}).{call}", self.helpers);
        let params = json!({"expression": expression, "awaitPromise": true, "returnByValue": true, "includeCommandLineAPI": true});
        let mut result = self.call("Runtime.evaluate", params).await?;
        match result.get("exceptionDetails") {
            Some(thrown) => Err(BrowserError::Command(
                text(&thrown["exception"]["description"])
                    .lines()
                    .next()
                    .unwrap_or_default()
                    .into(),
            )),
            None => Ok(result["result"]["value"].take()),
        }
    }

    /// Waits until no request is open and no frame is loading. Returns false at the deadline.
    async fn until_quiet(&mut self, deadline: Instant) -> Result<bool, BrowserError> {
        loop {
            self.activity.mark_unchanged();
            if !self.with_context(|context| context.is_busy())? {
                return Ok(true);
            }
            if timeout_at(deadline, self.activity.changed()).await.is_err() {
                return Ok(false);
            }
        }
    }

    /// Waits for the page to settle, and takes a screenshot that nothing overtook.
    pub async fn observe(&mut self) -> Result<Snapshot, BrowserError> {
        let deadline = Instant::now() + SETTLE_LIMIT;
        // Most pages are settled already. Waiting for a frame first would cost each a third of its step,
        // so the first screenshot is taken at once, and kept if nothing changed meanwhile.
        let mut patient = false;
        loop {
            let quiet = self.until_quiet(deadline).await?;
            let left = deadline.saturating_duration_since(Instant::now());
            patient |= left.is_zero();
            let captured = self.capture(patient.then_some(left)).await;
            if !left.is_zero() && self.is_overtaken() {
                continue;
            }
            let Capture {
                shot,
                page,
                settled,
            } = match captured {
                Ok(Some(capture)) => capture,
                // An error that is not due to haste comes again on the patient try.
                Err(error) if patient || !matches!(error, BrowserError::Command(_)) => {
                    return Err(error);
                }
                _ => {
                    patient = true;
                    continue;
                }
            };
            let problems = self.with_context(|context| {
                if !quiet || !settled {
                    context.forget_open_work();
                    context.note(format!(
                        "the page was still busy after {} s",
                        SETTLE_LIMIT.as_secs()
                    ));
                }
                std::mem::take(&mut context.problems)
            })?;
            self.input.scale = page["scale"]
                .as_f64()
                .filter(|scale| *scale > 0.0)
                .unwrap_or(1.0);
            let layout = fingerprint(text(&page["layout"]));
            return Ok(Snapshot {
                png_base64: text(&shot["data"]).into(),
                url: text(&page["url"]).into(),
                layout,
                problems,
            });
        }
    }

    /// Whether a request or a navigation has begun since the tab was last quiet.
    fn is_overtaken(&self) -> bool {
        self.activity.has_changed().unwrap_or(false)
    }

    /// With `patience`, it waits that long for the page to settle. Without, it gives up on a page that is not still.
    async fn capture(&self, patience: Option<Duration>) -> Result<Option<Capture>, BrowserError> {
        let settled = match patience {
            Some(most) => {
                self.helper(&format!("settle({})", most.as_millis()))
                    .await?
                    == true
            }
            None => true,
        };
        let is_idle = self.helper("watch()").await? == true;
        if patience.is_none() && (!is_idle || self.is_overtaken()) {
            return Ok(None);
        }
        let shot = self
            .call(
                "Page.captureScreenshot",
                json!({"format": "png", "optimizeForSpeed": true}),
            )
            .await?;
        let page = self.helper("report()").await?;
        Ok(
            (patience.is_some() || page["unchanged"] == true).then_some(Capture {
                shot,
                page,
                settled,
            }),
        )
    }

    /// Describes the element under `pixel` or, without one, the element that holds the focus.
    pub async fn inspect(&self, pixel: Option<Pixel>) -> Result<Inspection, BrowserError> {
        let call = format!(
            "inspect({}, getEventListeners)",
            json!(pixel.map(|pixel| [pixel.x, pixel.y]))
        );
        let mut found = match self.helper(&call).await {
            // A page that is being replaced, or that breaks our script, matches no earlier layout.
            Err(BrowserError::Command(_)) => json!({}),
            found => found?,
        };
        let (layout, words) = (
            fingerprint(text(&found["layout"])),
            fingerprint(text(&found["text"])),
        );
        let element = found
            .get_mut("element")
            .and_then(|element| serde_json::from_value(element.take()).ok());
        Ok(Inspection {
            element: element.unwrap_or_default(),
            layout,
            text: words,
        })
    }

    pub async fn url(&self) -> Result<String, BrowserError> {
        Ok(text(&self.helper("url()").await?).into())
    }

    /// The text or value of the first element that matches.
    pub async fn read(&self, selector: &str) -> Result<Option<String>, BrowserError> {
        let found = self.helper(&format!("read({})", json!(selector))).await?;
        if let Some(why) = found["badSelector"].as_str() {
            return Err(BrowserError::BadSelector(why.into()));
        }
        Ok(found["text"].as_str().map(str::to_owned))
    }

    pub async fn perform(&mut self, cleared: Cleared) -> Result<(), BrowserError> {
        let refuse = |why: &str| Err(BrowserError::Command(format!("refused: {why}")));
        match cleared.action() {
            Action::Wait(time) => tokio::time::sleep(*time).await,
            Action::Search => return refuse("no search engine is among the allowed origins"),
            Action::Mobile => return refuse("a browser cannot perform this action"),
            Action::Navigate(url) if !self.options.origins.contains(&url.origin()) => {
                return refuse("it is not an allowed origin");
            }
            Action::Back => self.go(-1).await?,
            Action::Forward => self.go(1).await?,
            action => {
                // All are sent at once and handled in order; awaiting each would cost a frame apiece.
                let commands = self.input.commands(action);
                try_join_all(
                    commands
                        .into_iter()
                        .map(|(method, params)| self.call(method, params)),
                )
                .await?;
            }
        }
        Ok(())
    }

    async fn go(&self, step: i64) -> Result<(), BrowserError> {
        let history = self.call("Page.getNavigationHistory", json!({})).await?;
        let wanted = history["currentIndex"]
            .as_i64()
            .and_then(|index| usize::try_from(index + step).ok());
        let entry = wanted
            .and_then(|index| history["entries"].get(index))
            .filter(|entry| entry["url"] != "about:blank");
        let entry = entry.ok_or(BrowserError::Command(
            "there is no page in that direction".into(),
        ))?;
        self.call(
            "Page.navigateToHistoryEntry",
            json!({"entryId": entry["id"]}),
        )
        .await
        .map(drop)
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        self.connection.contexts.lock().0.remove(&self.id);
        self.connection.send(
            "",
            "Target.disposeBrowserContext",
            json!({"browserContextId": self.id}),
        );
    }
}
