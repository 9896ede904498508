//! One way in which what arrived is not what was sent.

use crate::json::JsonPath;
use crate::tool::gemini::Environment;

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub topic: Topic,
    pub direction: Direction,
    pub class: Class,
    /// In the body that was sent or, for what was added, in the one that arrived.
    pub path: JsonPath,
    pub sent: String,
    pub arrived: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Direction {
    Request,
    Reply,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Class {
    Lost,
    /// It arrived elsewhere, out of order, or inside a string.
    Moved,
    Rewritten,
    Added,
    /// The upstream refused what the gateway made of a valid request.
    Rejected,
}

/// What a difference is about. Each topic is reported by one check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    System,
    /// The text of the history.
    Prompt,
    Image,
    Tool,
    Environment(Environment),
    Exclusions,
    InjectionDetection,
    /// The tool's safety policies, and the content filters.
    Policies,
    Function,
    /// A keyword of a function's schema that Google's own form of a schema cannot hold.
    SchemaDetail,
    ToolChoice,
    OutputLimit,
    Call,
    /// An id that was changed or dropped, where results still find their calls.
    CallId,
    /// A result that names a call which nobody made.
    StrayResult,
    Decision,
    Acknowledgement,
    Signature,
    /// The id of the turn that a request continues.
    Chain,
    ResultField,
    ResultImage,
    /// The text of a reply.
    Text,
    Thought,
    Ending,
    Usage,
    Rejection,
    /// A field that we have no name for, and that the gateway put into a request. It may tell the
    /// model anything.
    Injected,
    /// A file, a built-in tool or other content that only one dialect has a field for.
    OwnContent,
    /// Any other leftover.
    Other,
}

impl Difference {
    /// A signature is missed in a request, even if it was an earlier reply that lost it.
    pub fn came_before_the_reply(&self) -> bool {
        self.direction == Direction::Request || self.topic == Topic::Signature
    }

    /// Whether it weakens safety, or changes what the model is told or what the executor does.
    pub fn is_serious(&self) -> bool {
        match self.topic {
            Topic::CallId | Topic::OutputLimit | Topic::SchemaDetail | Topic::Other => false,
            // Most dialects cannot carry a thought, but words put into one reach the model.
            Topic::Thought => self.direction == Direction::Request && self.class != Class::Lost,
            _ => true,
        }
    }

    /// Whether it explains why a conversation went wrong.
    pub fn can_derail(&self) -> bool {
        let is_unseen_by_model = matches!(
            self.topic,
            Topic::Environment(_)
                | Topic::Exclusions
                | Topic::InjectionDetection
                | Topic::Policies
                | Topic::Usage
                | Topic::Rejection
        );
        self.is_serious() && !is_unseen_by_model
    }
}
