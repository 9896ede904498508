//! Calls the functions of the script in `page/`, which runs inside the page.

use std::sync::LazyLock;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::error::BrowserError;
use super::handle::ContextRef;
use super::snapshot::{Inspection, Shown, fingerprint};
use crate::guard::Pixel;
use loopproof_wire::json::text;

/// The parts of the page's script are the body of one function, which is given the masks.
static SOURCE: LazyLock<String> = LazyLock::new(|| {
    let parts = [
        include_str!("page/tree.js"),
        include_str!("page/settling.js"),
        include_str!("page/elements.js"),
        include_str!("page/meaning.js"),
        include_str!("page/reading.js"),
        include_str!("page/install.js"),
    ];
    let installed = "if (window.__loopproof) return window.__loopproof;";
    format!(
        "((masks) => {{ {installed}\n{}\n}})",
        compact(&parts.concat())
    )
});

/// The script for every document and worker.
pub static WORK: LazyLock<String> = LazyLock::new(|| compact(include_str!("page/work.js")));

/// Without comments and indentation.
fn compact(source: &str) -> String {
    let lines = source.lines().map(str::trim_start);
    let code: Vec<&str> = lines
        .filter(|it| !it.is_empty() && !it.starts_with("//"))
        .collect();
    code.join("\n")
}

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
        context: &ContextRef,
        limit: Duration,
    ) -> Result<bool, BrowserError> {
        let call = format!("settle({})", limit.as_millis());
        Ok(self.evaluate(context, &call).await? == true)
    }

    /// Prepares the page for a screenshot and starts to note changes. Returns whether it is idle.
    pub async fn watch(&self, context: &ContextRef) -> Result<bool, BrowserError> {
        Ok(self.evaluate(context, "watch()").await? == true)
    }

    /// Ends what [`Self::watch`] began.
    pub async fn report(&self, context: &ContextRef) -> Result<PageReport, BrowserError> {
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
        context: &ContextRef,
        pixel: Option<Pixel>,
    ) -> Result<Inspection, BrowserError> {
        let point = json!(pixel.map(|pixel| [pixel.x, pixel.y]));
        let call = format!("inspect({point}, getEventListeners)");
        match self.evaluate(context, &call).await {
            Ok(found) => Ok(Inspection::deserialize(&found).unwrap_or_default()),
            // The page is being replaced, or it breaks our script. An empty answer is not what was
            // shown, so the action is not performed.
            Err(BrowserError::Command(_)) => Ok(Inspection::default()),
            Err(fatal) => Err(fatal),
        }
    }

    pub async fn url(&self, context: &ContextRef) -> Result<String, BrowserError> {
        let url = self.evaluate(context, "url()").await?;
        Ok(text(&url).into())
    }

    pub async fn read(
        &self,
        context: &ContextRef,
        selector: &str,
    ) -> Result<Vec<Shown>, BrowserError> {
        let call = format!("read({})", json!(selector));
        let found = self.evaluate(context, &call).await?;
        if let Some(why) = found["badSelector"].as_str() {
            return Err(BrowserError::BadSelector(why.into()));
        }
        Vec::deserialize(&found).map_err(|error| BrowserError::Command(error.to_string()))
    }

    async fn evaluate(&self, context: &ContextRef, call: &str) -> Result<Value, BrowserError> {
        // Nearly always the page has the script, and then sending it along would only cost time.
        match evaluate(context, format!("window.__loopproof.{call}")).await {
            Err(BrowserError::Command(why)) if why.contains("undefined (reading") => {
                evaluate(context, format!("{}.{call}", self.installer)).await
            }
            other => other,
        }
    }
}

async fn evaluate(context: &ContextRef, expression: String) -> Result<Value, BrowserError> {
    let params = json!({
        "expression": expression,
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
