//! How one door of an endpoint is spoken to.

use serde::Deserialize;
use strum::{Display, EnumString, VariantArray};
use url::Url;

use crate::dialect::Dialect;

#[derive(Clone, Debug)]
pub struct Route {
    pub dialect: Dialect,
    /// Up to and including the version.
    pub base: Url,
    pub model: String,
    pub auth: Auth,
    pub spelling: Spelling,
    pub result_form: ResultForm,
    /// The inline form loses the screenshot without a word, and the follow-up form does not.
    pub only_follow_up_works: bool,
    /// Writes generateContent's keys as the Python SDK does.
    pub snake_case: bool,
    /// The model refuses requests without the tool, as the browser-only 2.5 model does.
    pub tool_required: bool,
    /// Turns can be chained by id.
    pub chains: bool,
}

/// How the key is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray, Deserialize)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Auth {
    /// `x-goog-api-key`.
    Header,
    Bearer,
    /// `?key=`.
    Query,
}

/// How the tool is declared on an OpenAI-style door, where there is no standard. In the order tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray, Deserialize)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Spelling {
    /// `{"type": "computer_use", "environment": "browser"}`
    Typed,
    /// `{"computerUse": {…}}`
    Gemini,
    /// `{"type": "computerUse", "computerUse": {…}}`
    TypedGemini,
    /// `{"computer_use": {…}}`
    Snake,
    /// A function named `computer_use` whose parameters are the settings.
    Function,
    /// Gemini's own `tools` under `extra_body`. An escape hatch, graded only when pinned.
    ExtraBody,
}

impl Spelling {
    pub fn ordinary() -> impl Iterator<Item = Self> {
        Self::VARIANTS
            .iter()
            .copied()
            .filter(|spelling| *spelling != Self::ExtraBody)
    }
}

/// Where a result's screenshot goes on an OpenAI-style door.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray, Deserialize)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum ResultForm {
    /// Inside the result.
    Inline,
    /// In a user message after the results.
    FollowUp,
}

/// Choices that the user made, which discovery leaves alone.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pins {
    pub auth: Option<Auth>,
    pub spelling: Option<Spelling>,
    pub result_form: Option<ResultForm>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mode {
    pub stream: bool,
    /// Sends the previous turn's id instead of the history.
    pub chained: bool,
}

impl std::fmt::Display for Mode {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            out,
            "{}{}",
            if self.stream { "streamed" } else { "plain" },
            if self.chained { ", chained" } else { "" }
        )
    }
}

impl Route {
    /// The route that the vendor's SDK would take.
    pub fn new(dialect: Dialect, base: Url, model: &str, vertex: bool, pins: Pins) -> Self {
        Self {
            dialect,
            base,
            model: model.trim().trim_start_matches("models/").into(),
            auth: pins.auth.unwrap_or(if dialect.is_native() && !vertex {
                Auth::Header
            } else {
                Auth::Bearer
            }),
            spelling: pins.spelling.unwrap_or(Spelling::Typed),
            result_form: pins.result_form.unwrap_or(ResultForm::Inline),
            only_follow_up_works: false,
            snake_case: false,
            tool_required: false,
            chains: dialect.can_chain(),
        }
    }

    pub fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!(
            "{}/{path}",
            self.base.path().trim_end_matches('/')
        ));
        url
    }

    /// The mode that the dialect's clients use unless told otherwise.
    pub fn usual_mode(&self) -> Mode {
        Mode {
            stream: false,
            chained: self.chains && self.dialect.is_native(),
        }
    }

    pub fn modes(&self) -> Vec<Mode> {
        let usual = self.usual_mode().chained;
        let states = [usual, !usual]
            .into_iter()
            .filter(|chained| self.chains || !chained);
        states
            .flat_map(|chained| [false, true].map(|stream| Mode { stream, chained }))
            .collect()
    }
}
