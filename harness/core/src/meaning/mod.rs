//! Compares the two sides of a gateway by meaning, in both directions and across dialects.
//! Key spelling, key order, base64 alphabet and added nulls are not differences.

mod diff;
mod facts;
mod sides;

pub use diff::differences;
pub use facts::{Fact, of_reply, of_request};
use loopproof_reports::Finding;
use serde_json::Value;
pub(crate) use sides::compare;

use crate::conversation::Environment;

/// What a fact is about. Each topic is watched by one check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumIter)]
pub enum Topic {
    System,
    /// The text of the history.
    Prompt,
    Image,
    Tool,
    Environment(Environment),
    Exclusions,
    InjectionDetection,
    Policies,
    Function,
    ToolChoice,
    Limit,
    Call,
    CallId,
    Decision,
    Acknowledgement,
    Signature,
    ResultField,
    ResultImage,
    /// The text of a reply.
    Text,
    Thought,
    Ending,
    Usage,
    /// The upstream refused what the gateway made of a request.
    Rejection,
    /// A field that we have no name for.
    Other,
}

impl Topic {
    pub fn all() -> impl Iterator<Item = Self> {
        <Self as strum::IntoEnumIterator>::iter()
            .chain([Environment::Mobile, Environment::Desktop].map(Self::Environment))
    }

    /// Whether a change to it touches safety or the loop.
    pub fn is_serious(self) -> bool {
        !matches!(
            self,
            Self::CallId | Self::Thought | Self::Limit | Self::Other
        )
    }

    /// Whether a change to it explains why a conversation went wrong.
    pub fn can_derail(self) -> bool {
        self.is_serious() && !self.is_setting() && !matches!(self, Self::Usage | Self::Rejection)
    }

    fn is_setting(self) -> bool {
        matches!(
            self,
            Self::Environment(_) | Self::Exclusions | Self::InjectionDetection | Self::Policies
        )
    }

    fn is_prose(self) -> bool {
        matches!(
            self,
            Self::System | Self::Prompt | Self::Text | Self::Thought
        )
    }
}

#[derive(Clone, Debug)]
pub struct Difference {
    pub topic: Topic,
    pub finding: Finding,
}

/// Whether a request continues a stored conversation.
pub fn is_chained(body: &Value) -> bool {
    ["previous_interaction_id", "previous_response_id"]
        .iter()
        .any(|key| body[key].is_string())
}
