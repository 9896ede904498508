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
