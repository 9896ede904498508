//! What an executor can be asked to do, whichever vendor's tool asks for it.

use std::time::Duration;

use url::Url;

use super::keys::{Key, NotAKey};
use super::viewport::Pixel;
use crate::part::Image;

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Click {
        at: Pixel,
        button: Button,
        count: u8,
    },
    Move(Pixel),
    MouseDown(Pixel),
    MouseUp(Pixel),
    Drag {
        from: Pixel,
        to: Pixel,
    },
    Scroll {
        at: Pixel,
        dx: i64,
        dy: i64,
    },
    /// With `at`, it clicks there first. Otherwise it types at the focus.
    Type {
        at: Option<Pixel>,
        text: String,
        clear: bool,
        enter: bool,
    },
    Chord(Vec<Key>),
    KeyDown(Key),
    KeyUp(Key),
    Navigate(Url),
    Back,
    Forward,
    /// The legacy action that opens a search engine.
    Search,
    Wait(Duration),
    Look,
    /// One that only a phone has. No browser performs it.
    Mobile,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Button {
    Left,
    Middle,
    Right,
}

/// A well-formed call. Nobody has allowed it yet.
#[derive(Clone, Debug, PartialEq)]
pub struct Suggestion {
    pub action: Action,
    /// The model's explanation, if it requires a person to confirm the action.
    pub confirmation: Option<String>,
}

/// What became of a call.
#[derive(Clone, Debug)]
pub struct Performed {
    pub url: String,
    pub screenshot: Image,
    /// Whether a person confirmed the action and it was then performed.
    pub acknowledged: bool,
    pub error: Option<String>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum BadAction {
    #[error("it is not a predefined action")]
    Unknown,
    #[error("not an action of the {0} environment")]
    NotInEnvironment(String),
    #[error("the action is excluded")]
    Excluded,
    #[error("`{0}` is missing")]
    MissingArgument(String),
    #[error("`{name}` must be {wanted}, not {given}")]
    WrongArgument {
        name: String,
        wanted: String,
        given: String,
    },
    #[error(transparent)]
    Key(#[from] NotAKey),
    #[error("`{0}` is not a safety field that the guard knows")]
    UnknownSafetyField(String),
    #[error("{0} is not a safety decision that the guard knows")]
    UnknownSafetyDecision(String),
}

impl Action {
    /// Where the pointer acts first.
    pub fn pixel(&self) -> Option<Pixel> {
        match self {
            Self::Click { at, .. }
            | Self::Move(at)
            | Self::MouseDown(at)
            | Self::MouseUp(at)
            | Self::Scroll { at, .. } => Some(*at),
            Self::Drag { from, .. } => Some(*from),
            Self::Type { at, .. } => *at,
            _ => None,
        }
    }

    pub fn only_observes(&self) -> bool {
        matches!(self, Self::Look | Self::Wait(_))
    }
}
