//! What a task does with the browser: open a page, observe it, and perform cleared actions.

use std::sync::Arc;

use futures_util::future::try_join_all;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::capture::{SETTLE_LIMIT, capture};
use super::connection::Connection;
use super::error::BrowserError;
use super::handle::ContextHandle;
use super::input::InputDevices;
use super::options::TabOptions;
use super::script::PageScript;
use super::snapshot::{Inspection, Snapshot};
use crate::guard::{Action, Cleared, Pixel};
use loopproof_wire::json::text;

/// One task's browser context, seen as its newest page. Dropping it disposes of the context.
pub struct Tab {
    context: ContextHandle,
    options: TabOptions,
    script: PageScript,
    input: InputDevices,
}

impl Tab {
    pub(super) async fn open(
        connection: Arc<Connection>,
        options: TabOptions,
        on_mac: bool,
    ) -> Result<Self, BrowserError> {
        let script = PageScript::new(&options.masks);
        let context = ContextHandle::create(connection, &options, &script.installer).await?;
        let mut tab = Self {
            context,
            options,
            script,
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

        let start = &self.options.start;
        let params = json!({"url": start.as_str()});
        let navigation = self.context.call("Page.navigate", params).await?;
        match text(&navigation["errorText"]) {
            "" => Ok(()),
            why => Err(BrowserError::Command(format!("cannot open {start}: {why}"))),
        }
    }

    /// The id of its browser context.
    pub fn id(&self) -> &str {
        self.context.id()
    }

    pub fn options(&self) -> &TabOptions {
        &self.options
    }

    /// Waits for the page to settle, and takes a screenshot of it.
    pub async fn observe(&mut self) -> Result<Snapshot, BrowserError> {
        let mut snapshot = self.peek().await?;
        snapshot.problems = self
            .context
            .with_state(|context| std::mem::take(&mut context.problems))?;
        Ok(snapshot)
    }

    /// Like [`Self::observe`], but leaves the problems for the next call of that to report.
    pub(crate) async fn peek(&mut self) -> Result<Snapshot, BrowserError> {
        let capture = capture(&mut self.context, &self.script).await?;
        if !capture.settled {
            self.context.with_state(|context| {
                let seconds = SETTLE_LIMIT.as_secs();
                context.forget_open_work();
                context.note_problem(format!("the page was still busy after {seconds} s"));
            })?;
        }
        self.input.page_scale = capture.report.scale;
        Ok(Snapshot {
            png_base64: capture.png_base64().into(),
            url: capture.report.url,
            layout: capture.report.layout,
            problems: Vec::new(),
        })
    }

    /// Describes the element under `pixel` or, without one, the element that holds the focus.
    pub async fn inspect(&self, pixel: Option<Pixel>) -> Result<Inspection, BrowserError> {
        self.script.inspect(&self.context, pixel).await
    }

    /// The address of the page as it is now.
    pub async fn url(&self) -> Result<String, BrowserError> {
        self.script.url(&self.context).await
    }

    /// The text or value of the first element that matches, or `None` if none does.
    pub async fn read(&self, selector: &str) -> Result<Option<String>, BrowserError> {
        self.script.read(&self.context, selector).await
    }

    /// Performs an action, without waiting for the page to settle.
    pub async fn perform(&mut self, cleared: Cleared) -> Result<(), BrowserError> {
        match cleared.action() {
            Action::Wait(time) => {
                tokio::time::sleep(*time).await;
                Ok(())
            }
            Action::Search => Err(refused("no search engine is among the allowed origins")),
            Action::Mobile => Err(refused("a browser cannot perform this action")),
            Action::Navigate(url) if !self.options.origins.contains(&url.origin()) => {
                Err(refused("it is not an allowed origin"))
            }
            Action::Back => self.move_in_history(-1).await,
            Action::Forward => self.move_in_history(1).await,
            action => self.send_input(action).await,
        }
    }

    async fn send_input(&mut self, action: &Action) -> Result<(), BrowserError> {
        // The browser handles them in order. Awaiting each in turn would cost a frame apiece.
        let mut replies = Vec::new();
        for (method, params) in self.input.commands(action) {
            replies.push(self.context.call(method, params));
        }
        try_join_all(replies).await?;
        Ok(())
    }

    async fn move_in_history(&self, offset: i64) -> Result<(), BrowserError> {
        let history = self
            .context
            .call("Page.getNavigationHistory", json!({}))
            .await?;
        let Some(entry) = history_entry(&history, offset) else {
            let why = "there is no page in that direction";
            return Err(BrowserError::Command(why.into()));
        };
        let params = json!({"entryId": entry["id"]});
        self.context
            .call("Page.navigateToHistoryEntry", params)
            .await?;
        Ok(())
    }
}

/// The entry `offset` places from the current one.
fn history_entry(history: &Value, offset: i64) -> Option<&Value> {
    let current = history["currentIndex"].as_i64()?;
    let index = usize::try_from(current + offset).ok()?;
    let entry = history["entries"].get(index)?;
    // The blank page on which every tab starts is not part of the task.
    if entry["url"] == "about:blank" {
        return None;
    }
    Some(entry)
}

fn refused(why: &str) -> BrowserError {
    BrowserError::Command(format!("refused: {why}"))
}
