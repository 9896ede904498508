//! The one place that picks a vendor's tool.

use super::action::{BadAction, Performed, Suggestion};
use super::gemini::{self, GeminiSettings};
use super::viewport::Viewport;
use crate::json::Object;
use crate::part::{ToolCall, ToolResult};

#[derive(Clone, Debug, PartialEq)]
pub enum ComputerTool {
    Gemini(GeminiSettings),
}

impl ComputerTool {
    /// Whether `name` is one of the tool's own actions, as opposed to a custom function.
    pub fn has_action(&self, name: &str) -> bool {
        match self {
            Self::Gemini(settings) => gemini::is_predefined(name, settings.environment_in_force()),
        }
    }

    /// What `call` asks for. It is read strictly: nothing is clamped or guessed.
    pub fn read(&self, call: &ToolCall, viewport: Viewport) -> Result<Suggestion, BadAction> {
        match self {
            Self::Gemini(settings) => gemini::read(settings, call, viewport),
        }
    }

    /// The result that tells the model what became of `call`.
    pub fn result(&self, call: &ToolCall, performed: Performed) -> ToolResult {
        match self {
            Self::Gemini(_) => gemini::result(call, performed),
        }
    }

    /// The arguments that say what is done, without the model's own remarks about it.
    pub fn plain_arguments(&self, call: &ToolCall) -> Object {
        match self {
            Self::Gemini(_) => gemini::plain_arguments(call),
        }
    }
}

impl Default for ComputerTool {
    fn default() -> Self {
        Self::Gemini(GeminiSettings::default())
    }
}

impl From<GeminiSettings> for ComputerTool {
    fn from(settings: GeminiSettings) -> Self {
        Self::Gemini(settings)
    }
}
