//! The record of one task in a browser.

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
    /// Acting, settling and taking the next screenshot.
    pub browser_ms: f64,
}
