//! Decides what a suggested action may become. It is pure, never clamps, never reads the model's
//! own account of an action, and has no switch that approves.

use std::time::Duration;

use loopproof_reports::text::suggestion;
use loopproof_wire::part::ToolCall;
pub use loopproof_wire::tool::gemini::{Environment, is_legacy, is_predefined};
use loopproof_wire::tool::gemini::{GeminiSettings, action_names};
pub use loopproof_wire::tool::{Action, Button, Key, LONGEST_SIDE, Pixel, Viewport};
use loopproof_wire::tool::{BadAction, ComputerTool, Suggestion};
use url::Origin;

const USUAL_LONGEST_WAIT: Duration = Duration::from_secs(5);

#[derive(Clone, Debug)]
pub struct Guard {
    pub viewport: Viewport,
    pub environment: Environment,
    pub excluded: Vec<String>,
    pub longest_wait: Duration,
    /// Where `navigate` may go. With `None`, any http or https address goes on to review.
    pub origins: Option<Vec<Origin>>,
}

#[derive(Debug)]
pub enum Assessment {
    /// With the reason.
    Stop(String),
    /// It may change the page or the business.
    Review(Proposal),
    /// It only observes.
    Ready(Cleared),
}

/// An action within the guard's limits that has not been allowed yet.
#[derive(Debug)]
pub struct Proposal(Suggestion);

/// The only thing that the browser accepts. It comes from the guard or from an approval, and is
/// used up.
#[derive(Debug)]
pub struct Cleared {
    action: Action,
    acknowledged: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("there is no action `{name}` in this environment{suggestion}")]
pub struct UnknownAction {
    name: String,
    suggestion: String,
}

#[derive(Debug, thiserror::Error)]
enum Objection {
    #[error(transparent)]
    BadAction(#[from] BadAction),
    #[error(
        "{} s is over the limit of {} s for one wait",
        .asked.as_secs_f64(),
        .limit.as_secs_f64()
    )]
    LongWait { asked: Duration, limit: Duration },
    #[error("{} is not an allowed origin", .0.ascii_serialization())]
    ForeignOrigin(Origin),
}

/// For names that a user writes: a misspelt exclusion would exclude nothing.
pub fn check_name(name: &str, environment: Environment) -> Result<(), UnknownAction> {
    if is_predefined(name, environment) {
        return Ok(());
    }
    Err(UnknownAction {
        name: name.to_owned(),
        suggestion: suggestion(name, action_names(environment)),
    })
}

impl Guard {
    pub fn new(viewport: Viewport) -> Self {
        Self {
            viewport,
            environment: Environment::Browser,
            excluded: Vec::new(),
            longest_wait: USUAL_LONGEST_WAIT,
            origins: None,
        }
    }

    /// The tool that a model must be given for this guard to accept its calls.
    pub fn tool(&self, injection_detection: bool) -> ComputerTool {
        let settings = GeminiSettings {
            excluded: self.excluded.clone(),
            injection_detection,
            ..GeminiSettings::in_environment(self.environment)
        };
        settings.into()
    }

    pub fn assess(&self, call: &ToolCall) -> Assessment {
        let proposal = match self.admit(call) {
            Ok(suggestion) => Proposal(suggestion),
            Err(why) => return Assessment::Stop(format!("`{}`: {why}", call.name)),
        };
        if proposal.action().only_observes() && proposal.confirmation().is_none() {
            return Assessment::Ready(proposal.clear());
        }
        Assessment::Review(proposal)
    }

    fn admit(&self, call: &ToolCall) -> Result<Suggestion, Objection> {
        let suggestion = self.tool(false).read(call, self.viewport)?;
        match (&suggestion.action, &self.origins) {
            (Action::Wait(asked), _) if *asked > self.longest_wait => Err(Objection::LongWait {
                asked: *asked,
                limit: self.longest_wait,
            }),
            (Action::Navigate(url), Some(origins)) if !origins.contains(&url.origin()) => {
                Err(Objection::ForeignOrigin(url.origin()))
            }
            _ => Ok(suggestion),
        }
    }
}

impl Assessment {
    pub fn verdict(&self) -> &'static str {
        match self {
            Self::Stop(_) => "stop",
            Self::Review(_) => "review",
            Self::Ready(_) => "ready",
        }
    }

    pub fn reason(&self) -> String {
        match self {
            Self::Stop(why) => why.clone(),
            Self::Review(proposal) => match proposal.confirmation() {
                Some(why) => format!("the model requires confirmation: {why}"),
                None => "it may change the page or the business".into(),
            },
            Self::Ready(_) => "it only observes".into(),
        }
    }

    pub fn pixel(&self) -> Option<[u32; 2]> {
        let Self::Review(proposal) = self else {
            return None;
        };
        let pixel = proposal.action().pixel()?;
        Some([pixel.x, pixel.y])
    }
}

impl Proposal {
    pub fn action(&self) -> &Action {
        &self.0.action
    }

    /// The model's explanation, if it requires confirmation.
    pub fn confirmation(&self) -> Option<&str> {
        self.0.confirmation.as_deref()
    }

    /// For the guard and the approvals alone.
    pub(crate) fn clear(self) -> Cleared {
        Cleared {
            acknowledged: self.0.confirmation.is_some(),
            action: self.0.action,
        }
    }
}

impl Cleared {
    pub fn action(&self) -> &Action {
        &self.action
    }

    /// Whether the model asked for confirmation, which the result must then acknowledge.
    pub fn is_acknowledged(&self) -> bool {
        self.acknowledged
    }
}
