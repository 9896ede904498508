//! Takes a screenshot that shows the page as it will stay.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::error::BrowserError;
use super::handle::ContextHandle;
use super::script::{PageReport, PageScript};
use loopproof_wire::json::text;

/// A page that is still busy after this long is shown as it is, and the model is told.
pub const SETTLE_LIMIT: Duration = Duration::from_secs(5);

pub struct Capture {
    /// The browser's reply as it came, so that a capture that is discarded costs no copy.
    screenshot: Value,
    pub report: PageReport,
    /// False if the page was still busy at the limit.
    pub settled: bool,
}

impl Capture {
    pub fn png_base64(&self) -> &str {
        text(&self.screenshot["data"])
    }
}

/// Captures the page once it has settled, or as it is after [`SETTLE_LIMIT`].
pub async fn capture(
    context: &mut ContextHandle,
    script: &PageScript,
) -> Result<Capture, BrowserError> {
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
            wait_and_capture(context, script, time_left).await.map(Some)
        } else {
            capture_if_idle(context, script).await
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
    context: &ContextHandle,
    script: &PageScript,
) -> Result<Option<Capture>, BrowserError> {
    let is_idle = script.watch(context).await?;
    if !is_idle || context.has_new_activity() {
        return Ok(None);
    }
    let screenshot = take_screenshot(context).await?;
    let report = script.report(context).await?;
    if !report.unchanged {
        return Ok(None);
    }
    Ok(Some(Capture {
        screenshot,
        report,
        settled: true,
    }))
}

/// Waits up to `limit` for the page to settle, and captures it whether it has or not.
async fn wait_and_capture(
    context: &ContextHandle,
    script: &PageScript,
    limit: Duration,
) -> Result<Capture, BrowserError> {
    let settled = script.settle(context, limit).await?;
    script.watch(context).await?;
    let screenshot = take_screenshot(context).await?;
    let report = script.report(context).await?;
    Ok(Capture {
        screenshot,
        report,
        settled,
    })
}

async fn take_screenshot(context: &ContextHandle) -> Result<Value, BrowserError> {
    let params = json!({"format": "png", "optimizeForSpeed": true});
    context.call("Page.captureScreenshot", params).await
}
