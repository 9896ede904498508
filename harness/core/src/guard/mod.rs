//! Decides what a suggested action may become. It is pure, never clamps, never reads `intent`,
//! and has no switch that approves.

mod action;
mod grid;
mod keys;

use std::time::Duration;

pub use action::{Action, Button, check_name, is_legacy, is_predefined};
pub use grid::{LONGEST_SIDE, Pixel, Viewport};
pub use keys::Key;
use url::Origin;

use crate::conversation::Environment;
use crate::reply::Call;

#[derive(Clone, Debug)]
pub struct Guard {
    pub viewport: Viewport,
    pub environment: Environment,
    /// Enforced here too, since Google is reported to ignore exclusions at times.
    pub excluded: Vec<String>,
    pub longest_wait: Duration,
    /// Where `navigate` may go. With `None`, any http or https address goes on to review.
    pub origins: Option<Vec<Origin>>,
}

#[derive(Debug)]
pub enum Assessment {
    Stop(String),
    /// It may change the page or the business.
    Review(Proposal),
    /// It only observes.
    Ready(Cleared),
}

/// A well-formed action that has not been allowed yet.
#[derive(Debug)]
pub struct Proposal {
    action: Action,
    confirmation: Option<String>,
}

/// The only thing that the browser accepts. It comes from the guard or from an approval, and is used up.
#[derive(Debug)]
pub struct Cleared {
    action: Action,
    acknowledged: bool,
}

impl Guard {
    pub fn new(viewport: Viewport) -> Self {
        Self {
            viewport,
            environment: Environment::Browser,
            excluded: Vec::new(),
            longest_wait: Duration::from_secs(5),
            origins: None,
        }
    }

    pub fn assess(&self, call: &Call) -> Assessment {
        match self.admit(call) {
            Err(why) => Assessment::Stop(format!("`{}`: {why}", call.name)),
            Ok(Proposal {
                action,
                confirmation: None,
            }) if action.only_observes() => Assessment::Ready(Cleared {
                action,
                acknowledged: false,
            }),
            Ok(proposal) => Assessment::Review(proposal),
        }
    }

    fn admit(&self, call: &Call) -> Result<Proposal, String> {
        if !is_predefined(&call.name, self.environment) {
            return Err(format!(
                "not an action of the {} environment",
                self.environment
            ));
        }
        if self.excluded.contains(&call.name) {
            return Err("the action is excluded".into());
        }
        let action = Action::parse(&call.name, &call.args, self.viewport)?;
        match &action {
            Action::Wait(time) if *time > self.longest_wait => Err(format!(
                "{} s is over the limit of {} s for one wait",
                time.as_secs_f64(),
                self.longest_wait.as_secs_f64()
            )),
            Action::Navigate(url)
                if self
                    .origins
                    .as_ref()
                    .is_some_and(|origins| !origins.contains(&url.origin())) =>
            {
                Err(format!(
                    "{} is not an allowed origin",
                    url.origin().ascii_serialization()
                ))
            }
            _ => Ok(Proposal {
                action,
                confirmation: confirmation(call)?,
            }),
        }
    }
}

/// The explanation, if the model asks for confirmation. Any other safety value may be a block, so it stops.
fn confirmation(call: &Call) -> Result<Option<String>, String> {
    if let Some(key) = call
        .args
        .keys()
        .find(|key| key.to_lowercase().starts_with("safety") && *key != "safety_decision")
    {
        return Err(format!(
            "`{key}` is not a safety field that the guard knows"
        ));
    }
    match call.safety_decision() {
        None => Ok(None),
        Some(given) if given["decision"] == "require_confirmation" => {
            Ok(Some(crate::json::text(&given["explanation"]).into()))
        }
        Some(given) => Err(format!(
            "{given} is not a safety decision that the guard knows"
        )),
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
            Self::Review(Proposal {
                confirmation: Some(why),
                ..
            }) => format!("the model requires confirmation: {why}"),
            Self::Review(_) => "it may change the page or the business".into(),
            Self::Ready(_) => "it only observes".into(),
        }
    }

    pub fn pixel(&self) -> Option<[u32; 2]> {
        let Self::Review(proposal) = self else {
            return None;
        };
        proposal.action.pixel().map(|pixel| [pixel.x, pixel.y])
    }
}

impl Proposal {
    pub fn action(&self) -> &Action {
        &self.action
    }

    /// The model's explanation, if it requires confirmation.
    pub fn confirmation(&self) -> Option<&str> {
        self.confirmation.as_deref()
    }

    /// For the approvals alone.
    pub(crate) fn clear(self) -> Cleared {
        Cleared {
            acknowledged: self.confirmation.is_some(),
            action: self.action,
        }
    }
}

impl Cleared {
    pub fn action(&self) -> &Action {
        &self.action
    }

    /// Whether the result must carry `safety_acknowledgement`.
    pub fn is_acknowledged(&self) -> bool {
        self.acknowledged
    }
}
