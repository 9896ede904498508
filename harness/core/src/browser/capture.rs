//! Takes a screenshot that shows the page as it will stay, and nothing that is masked.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::error::BrowserError;
use super::handle::{ContextHandle, ContextRef};
use super::masks::{Masks, Places};
use super::picture::{Area, Picture};
use super::script::{PageReport, PageScript};
use crate::guard::Viewport;

/// A page that is still busy after this long is shown as it is, and the model is told.
pub const SETTLE_LIMIT: Duration = Duration::from_secs(5);

pub struct Camera<'a> {
    pub script: &'a PageScript,
    pub masks: &'a Masks,
    pub viewport: Viewport,
}

pub struct Capture {
    pub png_base64: String,
    pub report: PageReport,
    /// False if the page was still busy at the limit.
    pub settled: bool,
}

impl Camera<'_> {
    /// Captures the page once it has settled, or as it is after [`SETTLE_LIMIT`].
    pub async fn capture(&self, context: &mut ContextHandle) -> Result<Capture, BrowserError> {
        let deadline = Instant::now() + SETTLE_LIMIT;
        // Most pages are settled already, and waiting for a frame would cost a third of a step.
        // So the first screenshot is taken at once, and kept if nothing changed meanwhile.
        let mut must_wait = false;
        loop {
            let is_quiet = context.wait_until_quiet(deadline).await?;
            let time_left = deadline.saturating_duration_since(Instant::now());
            if time_left.is_zero() {
                must_wait = true;
            }

            let attempt = if must_wait {
                self.wait_and_capture(context, time_left).await.map(Some)
            } else {
                self.capture_if_idle(context).await
            };
            // A request or a navigation began meanwhile, so a picture or an error is out of date.
            if !time_left.is_zero() && context.has_new_activity() {
                continue;
            }

            match attempt {
                Ok(Some(mut capture)) => {
                    capture.settled &= is_quiet;
                    return Ok(capture);
                }
                Ok(None) => must_wait = true,
                // The page may not have been ready. Any other cause will show again after the wait.
                Err(BrowserError::Command(_)) if !must_wait => must_wait = true,
                Err(error) => return Err(error),
            }
        }
    }

    /// Returns `None` if the page is not idle, or changes while the screenshot is taken.
    async fn capture_if_idle(
        &self,
        context: &ContextHandle,
    ) -> Result<Option<Capture>, BrowserError> {
        let is_idle = self.script.watch(context).await?;
        if !is_idle || context.has_new_activity() {
            return Ok(None);
        }
        let png_base64 = self.masked_screenshot(context).await?;
        let report = self.script.report(context).await?;
        Ok(report.unchanged.then_some(Capture {
            png_base64,
            report,
            settled: true,
        }))
    }

    /// Waits up to `limit` for the page to settle, and captures it whether it has or not.
    async fn wait_and_capture(
        &self,
        context: &ContextRef,
        limit: Duration,
    ) -> Result<Capture, BrowserError> {
        let settled = self.script.settle(context, limit).await?;
        self.script.watch(context).await?;
        Ok(Capture {
            png_base64: self.masked_screenshot(context).await?,
            report: self.script.report(context).await?,
            settled,
        })
    }

    async fn masked_screenshot(&self, context: &ContextRef) -> Result<String, BrowserError> {
        if self.masks.are_none() {
            return screenshot(context).await;
        }
        let before = self.masks.places(context).await?;
        let png_base64 = screenshot(context).await?;
        let areas = swept_areas(before, self.masks.places(context).await?);
        if areas.is_empty() {
            return Ok(png_base64);
        }
        let mut picture = Picture::decode(&png_base64, self.viewport.size()[0])?;
        for area in areas {
            picture.black_out(area);
        }
        picture.encode()
    }
}

/// What moved while the screenshot was taken may be anywhere on its way.
fn swept_areas(before: Places, mut after: Places) -> Vec<Area> {
    let mut areas = Vec::new();
    for (node, first) in before {
        match after.remove(&node) {
            Some(second) if second != first => {
                areas.extend(first.into_iter().chain(second).reduce(Area::joined));
            }
            _ => areas.extend(first),
        }
    }
    areas.extend(after.into_values().flatten());
    areas
}

async fn screenshot(context: &ContextRef) -> Result<String, BrowserError> {
    let params = json!({"format": "png", "optimizeForSpeed": true});
    let mut reply = context.call("Page.captureScreenshot", params).await?;
    match reply.get_mut("data").map(Value::take) {
        Some(Value::String(png_base64)) => Ok(png_base64),
        _ => Err(BrowserError::Command("the screenshot is empty".into())),
    }
}
