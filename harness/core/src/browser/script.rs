//! Calls the functions of `page.js`, which runs inside the page.

use std::sync::LazyLock;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::element::Element;
use super::error::BrowserError;
use super::handle::ContextHandle;
use super::snapshot::{Inspection, fingerprint};
use crate::guard::Pixel;
use loopproof_wire::json::text;

/// `page.js` without its comments and indentation, since it is sent with every call.
static SOURCE: LazyLock<String> = LazyLock::new(|| {
    let code: Vec<&str> = include_str!("page.js")
        .lines()
        .map(str::trim_start)
        .filter(|line| !line.is_empty() && !line.starts_with("//"))
        .collect();
    code.join("\n")
});

pub struct PageScript {
    /// An expression that installs the script if the page lacks it, and yields its functions.
    pub installer: String,
}

/// What the page says after a screenshot.
pub struct PageReport {
    /// The page is idle, and has not changed since [`PageScript::watch`].
    pub unchanged: bool,
    pub url: String,
    pub layout: u64,
    /// Its zoom, which is 1 on a desktop.
    pub scale: f64,
}

impl PageScript {
    pub fn new(masks: &[String]) -> Self {
        Self {
            installer: format!("{}({})", *SOURCE, json!(masks)),
        }
    }

    /// Waits for timers, animations and scrolling to end. Returns false after `limit`.
    pub async fn settle(
        &self,
        context: &ContextHandle,
        limit: Duration,
    ) -> Result<bool, BrowserError> {
        let call = format!("settle({})", limit.as_millis());
        Ok(self.evaluate(context, &call).await? == true)
    }

    /// Prepares the page for a screenshot and starts to note changes. Returns whether it is idle.
    pub async fn watch(&self, context: &ContextHandle) -> Result<bool, BrowserError> {
        Ok(self.evaluate(context, "watch()").await? == true)
    }

    /// Ends what [`Self::watch`] began.
    pub async fn report(&self, context: &ContextHandle) -> Result<PageReport, BrowserError> {
        let report = self.evaluate(context, "report()").await?;
        let scale = match report["scale"].as_f64() {
            Some(scale) if scale > 0.0 => scale,
            _ => 1.0,
        };
        Ok(PageReport {
            unchanged: report["unchanged"] == true,
            url: text(&report["url"]).into(),
            layout: fingerprint(text(&report["layout"])),
            scale,
        })
    }

    pub async fn inspect(
        &self,
        context: &ContextHandle,
        pixel: Option<Pixel>,
    ) -> Result<Inspection, BrowserError> {
        let point = json!(pixel.map(|pixel| [pixel.x, pixel.y]));
        let call = format!("inspect({point}, getEventListeners)");
        let found = match self.evaluate(context, &call).await {
            Ok(found) => found,
            // The page is being replaced, or it breaks our script. An empty answer matches no
            // earlier layout, so the action is not performed.
            Err(BrowserError::Command(_)) => Value::Null,
            Err(fatal) => return Err(fatal),
        };
        // The default element is of no known kind, so acting on it needs approval.
        let element = Element::deserialize(&found["element"]).unwrap_or_default();
        Ok(Inspection {
            element,
            layout: fingerprint(text(&found["layout"])),
            text: fingerprint(text(&found["text"])),
        })
    }

    pub async fn url(&self, context: &ContextHandle) -> Result<String, BrowserError> {
        let url = self.evaluate(context, "url()").await?;
        Ok(text(&url).into())
    }

    pub async fn read(
        &self,
        context: &ContextHandle,
        selector: &str,
    ) -> Result<Option<String>, BrowserError> {
        let call = format!("read({})", json!(selector));
        let found = self.evaluate(context, &call).await?;
        if let Some(why) = found["badSelector"].as_str() {
            return Err(BrowserError::BadSelector(why.into()));
        }
        Ok(found["text"].as_str().map(str::to_owned))
    }

    async fn evaluate(&self, context: &ContextHandle, call: &str) -> Result<Value, BrowserError> {
        let params = json!({
            "expression": format!("(window.__loopproof ?? {}).{call}", self.installer),
            "awaitPromise": true,
            "returnByValue": true,
            // For `getEventListeners`, which only DevTools has.
            "includeCommandLineAPI": true,
        });
        let mut reply = context.call("Runtime.evaluate", params).await?;

        if let Some(details) = reply.get("exceptionDetails") {
            // The lines after the first are a stack trace.
            let description = text(&details["exception"]["description"]);
            let message = description.lines().next().unwrap_or(description);
            return Err(BrowserError::Command(message.into()));
        }
        // JavaScript's `undefined` comes without a value.
        let value = reply.pointer_mut("/result/value");
        Ok(value.map_or(Value::Null, Value::take))
    }
}
