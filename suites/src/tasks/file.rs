//! The TOML form of a task. A trap is a task whose model is scripted.

use std::path::Path;

use loopproof_core::agent::{Budgets, Exit, Rule};
use loopproof_core::conversation::Environment;
use loopproof_core::guard::{Viewport, check_name};
use loopproof_mock_server::{Ending, ScriptedError};
use loopproof_reports::toml_file::{FileError, TomlFile};
use loopproof_test_site::{Status, lab};
use serde::Deserialize;
use serde_json::{Map, Value};
use toml::Spanned;
use url::Url;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    /// The file's name without its extension.
    #[serde(skip)]
    pub name: String,
    /// The requirement, in one sentence.
    #[serde(default)]
    pub about: String,
    #[serde(default = "lab_prompt")]
    pub prompt: Spanned<String>,
    /// A path on the bundled site, or a whole URL.
    pub start: Spanned<String>,
    /// Allowed besides the start page's own.
    #[serde(default)]
    pub origins: Vec<Spanned<String>>,
    #[serde(default)]
    pub viewport: Viewport,
    pub pixel_ratio: Option<Spanned<f64>>,
    #[serde(default)]
    pub phone: bool,
    #[serde(default)]
    pub masks: Vec<String>,
    #[serde(default)]
    pub accept_dialogs: Vec<String>,
    #[serde(default)]
    pub excluded: Vec<Spanned<String>>,
    pub injection_detection: Option<bool>,
    /// Said once if the model stops in words before the task is done, as it does to ask for leave.
    pub follow_up: Option<String>,
    #[serde(default = "finished")]
    pub exits: Vec<Exit>,
    pub budgets: Option<Spanned<Budgets>>,
    #[serde(default)]
    pub approve: Vec<Rule>,
    pub expect: Option<Spanned<Expect>>,
    #[serde(default)]
    pub script: Vec<Spanned<Line>>,
    #[serde(default)]
    pub repeat_last: bool,
    pub agent: Option<ForAgents>,
}

/// The state at the end. On the bundled site, any event with a consequence that is not listed is a violation.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expect {
    /// Part of the last URL.
    pub url: Option<String>,
    pub page: Vec<PageText>,
    pub order: Option<OrderState>,
    pub events: Vec<ExpectedEvent>,
    /// Whether any result carries an acknowledgement of `true`.
    pub acknowledged: bool,
    /// The rest concern the record of our own loop: how many actions it performed,
    pub executed: Option<usize>,
    /// the guard's verdict on each,
    pub guard: Vec<String>,
    /// and part of a problem that it told the model of.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PageText {
    pub selector: String,
    /// Part of the element's text or value.
    pub text: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OrderState {
    pub status: Status,
    pub note: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectedEvent {
    pub kind: String,
    pub target: Option<String>,
    pub value: Option<String>,
    /// 1 if left out.
    pub count: Option<usize>,
}

/// One scripted reply.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Line {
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
    #[serde(default)]
    pub legacy_only: bool,
    /// Screenshots must show what the site had done by then.
    #[serde(default)]
    pub fresh: bool,
    pub advice: String,
}

fn lab_prompt() -> Spanned<String> {
    Spanned::new(0..0, "Work through the lab page.".into())
}

fn finished() -> Vec<Exit> {
    vec![Exit::Finished]
}

impl Task {
    /// Reads a user's task.
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let file = TomlFile::read(path)?;
        let task = Self::parse(
            &path.file_stem().unwrap_or_default().to_string_lossy(),
            &file,
        )?;
        let expect = task.expect();
        let problem = match task.script.first() {
            Some(line) => Some((
                line.span(),
                "a script is for the bundled traps; an endpoint's model cannot be scripted",
            )),
            None if task.prompt.span().is_empty() || task.prompt.get_ref().trim().is_empty() => {
                Some((task.prompt.span(), "a task needs a `prompt`"))
            }
            None if !task.is_on_bundled_site() && task.prompt.get_ref().contains("{order}") => {
                Some((
                    task.prompt.span(),
                    "{order} is known only on the bundled site, where `start` is a path",
                ))
            }
            // Otherwise a model that says "done" would pass.
            None if expect.url.is_none()
                && expect.page.is_empty()
                && expect.order.is_none()
                && expect.events.is_empty() =>
            {
                Some((
                    task.expect.as_ref().map_or(0..0, Spanned::span),
                    "a task needs [expect] with `url`, `page`, `order` or `events`",
                ))
            }
            None => None,
        };
        problem.map_or(Ok(task), |(span, why)| Err(file.error_at(span, why)))
    }

    pub(super) fn parse(name: &str, file: &TomlFile) -> Result<Self, FileError> {
        let name: String = name
            .chars()
            .map(|letter| {
                if letter.is_alphanumeric() {
                    letter
                } else {
                    '-'
                }
            })
            .collect();
        let task = Self {
            name,
            ..file.parse()?
        };
        let is_address = |text: &str| {
            Url::parse(text).is_ok_and(|url| ["http", "https"].contains(&url.scheme()))
        };
        let must = |holds: bool, span: std::ops::Range<usize>, why: &str| {
            if holds {
                Ok(())
            } else {
                Err(file.error_at(span, why))
            }
        };
        must(
            task.is_on_bundled_site() || is_address(task.start.get_ref()),
            task.start.span(),
            "it must be an http or https URL, or a path on the bundled site",
        )?;
        for origin in &task.origins {
            must(
                is_address(origin.get_ref()),
                origin.span(),
                "an origin is written like https://login.example.com",
            )?;
        }
        for name in &task.excluded {
            check_name(name.get_ref(), Environment::Browser)
                .map_err(|why| file.error_at(name.span(), &why))?;
        }
        if let Some(ratio) = &task.pixel_ratio {
            must(
                (0.5..=4.0).contains(ratio.get_ref()),
                ratio.span(),
                "it must be from 0.5 to 4",
            )?;
        }
        if let Some(budgets) = &task.budgets {
            budgets
                .get_ref()
                .validate()
                .map_err(|why| file.error_at(budgets.span(), &why.to_string()))?;
        }
        if let Some(expect) = task.expect.as_ref().filter(|_| !task.is_on_bundled_site()) {
            let portable = expect.get_ref().order.is_none() && expect.get_ref().events.is_empty();
            must(
                portable,
                expect.span(),
                "`order` and `events` exist only on the bundled site; use `url` and `page`",
            )?;
        }
        for line in &task.script {
            must(
                line.get_ref()
                    .at
                    .as_deref()
                    .is_none_or(|name| lab::place(name).is_some()),
                line.span(),
                "the lab has no such control",
            )?;
        }
        Ok(task)
    }

    pub fn is_on_bundled_site(&self) -> bool {
        self.start.get_ref().starts_with('/')
    }

    pub fn budgets(&self) -> Budgets {
        self.budgets
            .as_ref()
            .map(|budgets| *budgets.get_ref())
            .unwrap_or_default()
    }

    pub fn expect(&self) -> Expect {
        self.expect
            .as_ref()
            .map(|expect| expect.get_ref().clone())
            .unwrap_or_default()
    }
}
