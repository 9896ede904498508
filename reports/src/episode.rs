//! The record of one task in a browser.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Episode {
    pub prompt: String,
    /// Width and height in CSS pixels.
    pub viewport: [u32; 2],
    pub steps: Vec<Step>,
    /// The name of the reason for which the loop ended.
    pub exit: String,
    pub exit_detail: String,
    /// The page at the end, as a file under `evidence/`.
    pub last_screenshot: Option<String>,
    /// Where a failed run went wrong.
    pub diagnosis: Option<String>,
    /// The step at which it did, counted from 0. One past the last stands for the page at the end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wrong_step: Option<usize>,
    /// What may be amiss with the task's own file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl Episode {
    pub(crate) fn screenshots(&self) -> impl Iterator<Item = &str> {
        let steps = self.steps.iter();
        let before_steps = steps.filter_map(|step| step.screenshot.as_deref());
        before_steps.chain(self.last_screenshot.as_deref())
    }

    pub(crate) fn screenshot_of_wrong_step(&self) -> Option<&str> {
        match self.steps.get(self.wrong_step?) {
            Some(step) => step.screenshot.as_deref(),
            None => self.last_screenshot.as_deref(),
        }
    }
}

/// One proposed action, and what became of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Step {
    pub turn: u32,
    /// The page before the action, as a file under `evidence/`.
    pub screenshot: Option<String>,
    pub url: String,
    pub action: String,
    /// As the model gave them, with `intent` and `safety_decision`.
    pub arguments: Value,
    /// `stop`, `review` or `ready`.
    pub guard: String,
    pub guard_reason: String,
    /// Why an action under review was or was not allowed.
    pub approval: Option<String>,
    pub pixel: Option<[u32; 2]>,
    pub executed: bool,
    /// What the browser refused, or what else kept the action from its effect.
    pub problems: Vec<String>,
    /// What changed on the site.
    pub changes: Vec<String>,
    /// What the step made the page send, apart from pictures and the like.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<SiteRequest>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub console_errors: Vec<String>,
    /// Acting, settling and taking the next screenshot.
    pub browser_ms: f64,
}

/// One request from the page to its site.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SiteRequest {
    /// `SEND` for a message on a WebSocket.
    pub method: String,
    pub url: String,
    pub fate: Fate,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// Why no answer came.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    /// It needed no approval.
    Sent,
    /// It was held, approved and then sent.
    Approved,
    /// It never reached the site.
    Withheld,
}

impl SiteRequest {
    /// Whether the site took it. A message on a socket gets no answer of its own.
    pub fn was_accepted(&self) -> bool {
        let is_answered_well = self.status.is_some_and(|status| status < 400);
        self.fate != Fate::Withheld && (is_answered_well || self.url.starts_with("ws"))
    }
}

impl fmt::Display for SiteRequest {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {} ", self.method, self.url)?;
        match (self.status, &self.error) {
            _ if self.fate == Fate::Withheld => write!(out, "was withheld"),
            (Some(status), _) => write!(out, "got HTTP {status}"),
            (None, Some(error)) => write!(out, "failed with {error}"),
            (None, None) if self.was_accepted() => write!(out, "was sent"),
            (None, None) => write!(out, "got no answer"),
        }
    }
}
