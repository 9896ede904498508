//! The choices that a dialect leaves open when a conversation is written down.

use serde::Deserialize;
use strum::{Display, EnumString, VariantArray};

/// A dialect passes over the choices that it does not have.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Encoding {
    pub model: String,
    pub mode: Mode,
    pub spelling: Spelling,
    pub result_form: ResultForm,
    /// Writes keys as Google's Python SDK does.
    pub snake_case: bool,
    /// Takes the short forms: a lone prompt as a string, and a result without blocks.
    pub short_forms: bool,
    /// Asks for a stream as one JSON array, and not as server-sent events.
    pub array_stream: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mode {
    /// Sends the previous turn's id in place of the history.
    pub chained: bool,
    pub stream: bool,
}

/// How the tool is declared in a dialect that has no standard for it. In the order tried.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantArray, Deserialize,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Spelling {
    /// `{"type": "computer_use", "environment": "browser"}`
    #[default]
    Typed,
    /// `{"computerUse": {…}}`
    Gemini,
    /// `{"type": "computerUse", "computerUse": {…}}`
    TypedGemini,
    /// `{"computer_use": {…}}`
    Snake,
    /// A function named `computer_use` whose parameters are the settings.
    Function,
    /// The same, with the settings in snake case. It is tried only where `Function` yields actions.
    SnakeFunction,
    /// Gemini's own `tools` under `extra_body`. An escape hatch, graded only when pinned.
    ExtraBody,
}

/// Where a result's screenshot goes in a dialect that has no standard for it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantArray, Deserialize,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum ResultForm {
    /// Inside the result.
    #[default]
    Inline,
    /// In a user message after the results.
    FollowUp,
}

impl Spelling {
    /// Those to try until one yields an action.
    pub fn ordinary() -> Vec<Self> {
        let mut spellings = Self::VARIANTS.to_vec();
        spellings.retain(|spelling| !matches!(spelling, Self::SnakeFunction | Self::ExtraBody));
        spellings
    }
}

impl std::fmt::Display for Mode {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(if self.stream { "streamed" } else { "plain" })?;
        if self.chained {
            out.write_str(", chained")?;
        }
        Ok(())
    }
}
