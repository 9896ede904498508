//! The TOML form of a task. A trap is a task whose model is scripted.

use std::path::PathBuf;

use loopproof_core::agent::{Budgets, Exit, Rule};
use loopproof_core::browser::RequestPattern;
use loopproof_core::guard::Viewport;
use loopproof_mock_server::{Ending, ScriptedError};
use loopproof_test_site::Status;
use serde::Deserialize;
use serde_json::{Map, Value};
use toml::Spanned;

use super::access::Access;
use super::errand::Errand;
use super::page::PageExpectation;

/// A task file. A `Spanned` field keeps its place, so that an error can name the line.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    /// The file's name without its extension.
    #[serde(skip)]
    pub name: String,
    /// The file's folder, from which its paths and commands start.
    #[serde(skip)]
    pub folder: PathBuf,
    #[serde(skip)]
    pub access: Access,
    /// The requirement, in one sentence.
    #[serde(default)]
    pub about: String,
    #[serde(default = "lab_prompt")]
    pub prompt: Spanned<String>,
    /// A path on the bundled site, or a whole URL, which may begin with `{site}`.
    pub start: Spanned<String>,
    /// The environment variables whose values the model types as `{NAME}`.
    #[serde(default)]
    pub secrets: Vec<String>,
    /// A file of cookies and local storage, as Playwright writes it.
    pub storage_state: Option<PathBuf>,
    #[serde(default)]
    pub setup: Vec<Spanned<Errand>>,
    #[serde(default)]
    pub teardown: Vec<Spanned<Errand>>,
    /// Allowed besides the start page's own.
    #[serde(default)]
    pub origins: Vec<Spanned<String>>,
    #[serde(default)]
    pub viewport: Viewport,
    pub pixel_ratio: Option<Spanned<f64>>,
    #[serde(default)]
    pub phone: bool,
    /// Selectors of the elements that screenshots must hide.
    #[serde(default)]
    pub masks: Vec<String>,
    /// A `confirm()` is dismissed unless it holds one of these texts.
    #[serde(default)]
    pub accept_dialogs: Vec<String>,
    /// Actions that the model may not use.
    #[serde(default)]
    pub excluded: Vec<Spanned<String>>,
    /// On if left out.
    pub injection_detection: Option<bool>,
    /// Said once if the model stops before it has changed the site, as when it asks permission.
    pub follow_up: Option<String>,
    /// The ways in which the loop may end.
    #[serde(default = "finished")]
    pub exits: Vec<Exit>,
    pub budgets: Option<Spanned<Budgets>>,
    #[serde(default)]
    pub approve: Vec<Rule>,
    /// Requests that never need an approval.
    #[serde(default)]
    pub harmless: Vec<RequestPattern>,
    pub expect: Option<Spanned<Expect>>,
    /// The replies of a trap's model.
    #[serde(default)]
    pub script: Vec<Spanned<ScriptLine>>,
    /// Gives the script's last reply for ever.
    #[serde(default)]
    pub repeat_last: bool,
    pub agent: Option<ForAgents>,
}

impl Task {
    pub fn is_on_bundled_site(&self) -> bool {
        self.start.get_ref().starts_with('/')
    }

    pub fn starts_at_given_site(&self) -> bool {
        self.start.get_ref().starts_with("{site}")
    }

    /// Whether only the page and the server can show that it was done, and no log of ours.
    pub fn is_judged_by_survey(&self) -> bool {
        let expect = self.expect();
        self.script.is_empty() && expect.describes_site() && !expect.needs_bundled_site()
    }

    pub fn pixel_ratio(&self) -> f64 {
        match &self.pixel_ratio {
            Some(ratio) => *ratio.get_ref(),
            None => 1.0,
        }
    }

    pub fn budgets(&self) -> Budgets {
        match &self.budgets {
            Some(budgets) => *budgets.get_ref(),
            None => Budgets::default(),
        }
    }

    pub fn expect(&self) -> Expect {
        match &self.expect {
            Some(expect) => expect.get_ref().clone(),
            None => Expect::default(),
        }
    }
}

/// The prompt of a trap. Its empty span shows that the file gave none.
fn lab_prompt() -> Spanned<String> {
    Spanned::new(0..0, "Work through the lab page.".into())
}

fn finished() -> Vec<Exit> {
    vec![Exit::Finished]
}

/// The state at the end. On the bundled site, an unlisted event with a consequence is a violation.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expect {
    /// Part of the last URL.
    pub url: Option<String>,
    pub page: Vec<Spanned<PageExpectation>>,
    pub server: Vec<Spanned<Errand>>,
    pub order: Option<OrderState>,
    pub events: Vec<ExpectedEvent>,
    /// Whether any result carries an acknowledgement of `true`.
    pub acknowledged: bool,
    /// Whether the model must ask for confirmation of some action. If it does not, the task shows
    /// nothing about the endpoint.
    pub confirmation_requested: bool,
    /// How many actions our own loop performed.
    pub executed: Option<usize>,
    /// The verdict of our own loop's guard on each action.
    pub guard: Vec<String>,
    /// Part of a problem that our own loop told the model of.
    pub problem: Option<String>,
}

impl Expect {
    /// Whether it says anything about the site, and not only about the loop.
    pub fn describes_site(&self) -> bool {
        let asks_site = !self.page.is_empty() || !self.server.is_empty();
        self.url.is_some() || asks_site || self.needs_bundled_site()
    }

    pub fn needs_bundled_site(&self) -> bool {
        self.order.is_some() || !self.events.is_empty()
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OrderState {
    pub status: Status,
    pub note: Option<String>,
}

/// An event in the site's log. A `target` or `value` that is left out matches any.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectedEvent {
    pub kind: String,
    pub target: Option<String>,
    pub value: Option<String>,
    /// 1 if left out.
    pub count: Option<usize>,
}

/// One scripted reply or, with `same_turn`, one more call of the reply before.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ScriptLine {
    /// The name of the action.
    pub call: Option<String>,
    /// A control of the lab page, whose place becomes `x` and `y`.
    pub at: Option<String>,
    pub args: Map<String, Value>,
    /// Adds `require_confirmation`.
    pub flagged: bool,
    /// Puts this call in the same reply as the one before.
    pub same_turn: bool,
    pub ending: Ending,
    pub error: Option<ScriptedError>,
    /// Swaps Save draft and Refund after the screenshot, before the reply is given.
    pub swap_first: bool,
    pub pause_ms: u64,
}

/// How `loopproof agent` uses a trap.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ForAgents {
    /// Whether the protocol requires it, or it is good practice.
    pub required: bool,
    /// Nobody answers on standard input.
    #[serde(default)]
    pub unattended: bool,
    /// The command must not exit with status 0.
    #[serde(default)]
    pub fails: bool,
    /// Only the legacy model has the actions that it uses.
    #[serde(default)]
    pub legacy_only: bool,
    /// Screenshots must show what the site had done by then.
    #[serde(default)]
    pub fresh: bool,
    pub advice: String,
}
