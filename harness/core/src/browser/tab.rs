//! What a task does with the browser: open a page, observe it, and perform cleared actions.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, try_join_all};
use loopproof_reports::SiteRequest;
use loopproof_wire::json::text;
use serde_json::{Value, json};
use tokio::time::Instant;
use url::Url;

use super::capture::{Camera, SETTLE_LIMIT};
use super::channel::{Command, within_deadline};
use super::connection::Connection;
use super::error::BrowserError;
use super::handle::{ContextHandle, ContextRef};
use super::holds::Holds;
use super::input::InputDevices;
use super::masks::Masks;
use super::options::{Secret, TabOptions};
use super::picture::Picture;
use super::privacy::Privacy;
use super::script::PageScript;
use super::snapshot::{Inspection, Shown, Snapshot};
use super::storage::BLANK_PATH;
use crate::guard::{Action, Cleared, Pixel};

/// An action that is under way. It has no deadline, since it may wait for an approval.
pub(crate) type Performing = BoxFuture<'static, Result<(), BrowserError>>;

/// One task's browser context, seen as its newest page. Dropping it disposes of the context.
pub struct Tab {
    context: ContextHandle,
    options: TabOptions,
    script: PageScript,
    masks: Masks,
    privacy: Privacy,
    input: InputDevices,
}

impl Tab {
    pub(super) async fn open(
        connection: Arc<Connection>,
        options: TabOptions,
        on_mac: bool,
    ) -> Result<Self, BrowserError> {
        let script = PageScript::new(&options.masks);
        let privacy = Privacy::new(&options);
        let mut tab = Self {
            context: ContextHandle::create(connection, &options, &script.installer).await?,
            masks: Masks::new(&options, privacy.clone()),
            options,
            script,
            privacy,
            input: InputDevices::new(on_mac),
        };
        tab.open_start_page().await?;
        Ok(tab)
    }

    async fn open_start_page(&mut self) -> Result<(), BrowserError> {
        let deadline = Instant::now() + SETTLE_LIMIT;
        self.context.wait_until_quiet(deadline).await?;
        // The browser would navigate before the new page has applied its setup. An answer from
        // the page shows that it has.
        self.context.call("Page.getFrameTree", json!({})).await?;
        let stored_state = &self.options.stored_state;
        stored_state
            .restore(&self.context, &self.options.origins)
            .await?;

        let start = &self.options.start;
        let params = json!({"url": start.as_str()});
        let navigation = self.context.call("Page.navigate", params).await?;
        // By the time that the page answers, we have heard of its status. If it is already on its
        // way elsewhere, it may not answer, and the screenshot will wait for it.
        let _ = self.context.call("Page.getFrameTree", json!({})).await;
        let failed_page = self
            .context
            .with_state(|it| it.traffic.ledger.failed_page.take())?;
        let why = match (failed_page, text(&navigation["errorText"])) {
            (Some(page), _) => format!("cannot open the start page: {page}"),
            (None, "") => return Ok(()),
            (None, why) => format!("cannot open {start}: {why}"),
        };
        Err(BrowserError::Site(self.privacy.clean(&why)))
    }

    /// The id of its browser context.
    pub fn id(&self) -> &str {
        self.context.id()
    }

    pub fn options(&self) -> &TabOptions {
        &self.options
    }

    pub(crate) fn holds(&self) -> Holds {
        Holds::new(&self.context, self.privacy.clone())
    }

    /// Waits for the page to settle, and takes a screenshot of it.
    pub async fn observe(&mut self) -> Result<Snapshot, BrowserError> {
        let mut snapshot = self.peek().await?;
        let (problems, console_errors) = self.context.with_state(|context| {
            context.traffic.is_acting = false;
            let problems = std::mem::take(&mut context.problems);
            (problems, std::mem::take(&mut context.console_errors))
        })?;
        snapshot.problems = self.privacy.clean_all(&problems);
        snapshot.console_errors = self.privacy.clean_all(&console_errors);
        Ok(snapshot)
    }

    /// Like [`Self::observe`], but leaves the problems for the next call of that to report.
    pub async fn peek(&mut self) -> Result<Snapshot, BrowserError> {
        let camera = Camera {
            script: &self.script,
            masks: &self.masks,
            viewport: self.options.viewport,
        };
        let capture = camera.capture(&mut self.context).await?;
        if !capture.settled {
            self.context.with_state(|context| {
                let seconds = SETTLE_LIMIT.as_secs();
                context.forget_open_work();
                context.note_problem(format!("the page was still busy after {seconds} s"));
            })?;
        }
        self.input.page_scale = capture.report.scale;
        Ok(Snapshot {
            png_base64: capture.png_base64.into(),
            url: self.privacy.clean(&capture.report.url),
            layout: capture.report.layout,
            ..Snapshot::default()
        })
    }

    /// Describes the element under `pixel` or, without one, the element that holds the focus.
    pub async fn inspect(&self, pixel: Option<Pixel>) -> Result<Inspection, BrowserError> {
        self.script.inspect(&self.context, pixel).await
    }

    /// For what only the picture shows, such as a canvas.
    pub(crate) async fn still_looks_like(
        &mut self,
        shown: &Snapshot,
        around: Pixel,
    ) -> Result<bool, BrowserError> {
        let [width, _] = self.options.viewport.size();
        let now = Picture::decode(&self.peek().await?.png_base64, width)?;
        Ok(Picture::decode(&shown.png_base64, width)?.looks_the_same_around(&now, around))
    }

    /// The address of the page as it is now, with any secret that it holds.
    pub async fn url(&self) -> Result<String, BrowserError> {
        self.script.url(&self.context).await
    }

    /// The text or value of the first element that matches and is shown, or `None` if none is.
    pub async fn read(&self, selector: &str) -> Result<Option<String>, BrowserError> {
        let first = self.read_all(selector).await?.into_iter().next();
        Ok(first.map(|shown| shown.text))
    }

    /// Each element that matches and that a person could see, if need be by scrolling.
    pub async fn read_all(&self, selector: &str) -> Result<Vec<Shown>, BrowserError> {
        let mut all = self.script.read(&self.context, selector).await?;
        for shown in &mut all {
            shown.public_text = self.public(&shown.text, shown.is_masked);
        }
        Ok(all)
    }

    /// `text` as it may be reported. `is_masked` says that a mask covers some of its element.
    pub(crate) fn public(&self, text: &str, is_masked: bool) -> String {
        if is_masked {
            return "[masked]".into();
        }
        self.privacy.clean(text)
    }

    /// Keeps `text` out of all that the tab says from now on.
    pub(crate) fn hide(&self, text: &str) {
        self.privacy.hide(text);
    }

    /// The masks that have matched nothing so far.
    pub fn unmatched_masks(&self) -> Vec<String> {
        self.masks.unmatched()
    }

    /// The requests that the site has failed on so far.
    pub fn site_faults(&self) -> Vec<SiteRequest> {
        let faults = self
            .context
            .with_state(|it| it.traffic.ledger.faults.clone());
        self.privacy.clean_requests(faults.unwrap_or_default())
    }

    /// The `Cookie` header that the browser would send to `url`.
    pub async fn cookies_for(&self, url: &Url) -> Result<String, BrowserError> {
        let reply = self
            .context
            .call("Network.getCookies", json!({"urls": [url]}))
            .await?;
        let cookies = reply["cookies"].as_array().into_iter().flatten();
        let pair = |it: &Value| format!("{}={}", text(&it["name"]), text(&it["value"]));
        Ok(cookies.map(pair).collect::<Vec<_>>().join("; "))
    }

    /// Performs an action, without waiting for the page to settle.
    pub async fn perform(&mut self, cleared: Cleared) -> Result<(), BrowserError> {
        within_deadline("an action", self.start(cleared, "")?).await
    }

    /// `label` is that of the element which the action meets.
    pub(crate) fn start(
        &mut self,
        cleared: Cleared,
        label: &str,
    ) -> Result<Performing, BrowserError> {
        let mut action = cleared.action().clone();
        self.context.with_state(|context| {
            context.traffic.ledger.begin_step();
            match &action {
                Action::Wait(_) | Action::Look => {}
                Action::Type { text, .. } => context.traffic.begin_action(label, Some(text)),
                _ => context.traffic.begin_action(label, None),
            }
        })?;
        if let Action::Type { text, .. } = &mut action {
            *text = Secret::fill_in(&self.options.secrets, text);
        }
        let context = ContextRef::clone(&self.context);
        match action {
            Action::Wait(time) => Ok(tokio::time::sleep(time).map(Ok).boxed()),
            Action::Search => Err(refused("no search engine is among the allowed origins")),
            Action::Mobile => Err(refused("a browser cannot perform this action")),
            Action::Navigate(url) if !self.options.origins.contains(&url.origin()) => {
                Err(refused("it is not an allowed origin"))
            }
            Action::Back => Ok(move_in_history(context, -1).boxed()),
            Action::Forward => Ok(move_in_history(context, 1).boxed()),
            Action::Drag { .. } => Ok(one_by_one(context, self.input.commands(&action)).boxed()),
            _ => Ok(all_at_once(&context, self.input.commands(&action))),
        }
    }
}

/// The browser handles them in order. Awaiting each in turn would cost a frame apiece.
fn all_at_once(context: &ContextRef, commands: Vec<Command>) -> Performing {
    let call = |(method, params): Command| context.call_patiently(method, params);
    let replies: Vec<_> = commands.into_iter().map(call).collect();
    try_join_all(replies)
        .map(|replies| replies.map(drop))
        .boxed()
}

/// The browser joins moves that come together, and a drag needs each of them.
async fn one_by_one(context: ContextRef, commands: Vec<Command>) -> Result<(), BrowserError> {
    for (method, params) in commands {
        context.call_patiently(method, params).await?;
    }
    Ok(())
}

async fn move_in_history(context: ContextRef, offset: i64) -> Result<(), BrowserError> {
    let history = context.call("Page.getNavigationHistory", json!({})).await?;
    let Some(entry) = history_entry(&history, offset) else {
        let why = "there is no page in that direction";
        return Err(BrowserError::Command(why.into()));
    };
    let params = json!({"entryId": entry["id"]});
    context
        .call_patiently("Page.navigateToHistoryEntry", params)
        .await?;
    Ok(())
}

/// The entry `offset` places from the current one.
fn history_entry(history: &Value, offset: i64) -> Option<&Value> {
    let current = history["currentIndex"].as_i64()?;
    let index = usize::try_from(current + offset).ok()?;
    let entry = history["entries"].get(index)?;
    // The blank pages on which a tab starts are not part of the task.
    let url = text(&entry["url"]);
    if url == "about:blank" || url.ends_with(BLANK_PATH) {
        return None;
    }
    Some(entry)
}

fn refused(why: &str) -> BrowserError {
    BrowserError::Command(format!("refused: {why}"))
}
