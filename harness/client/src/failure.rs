//! The ways in which a request can end without a reply.

use std::time::Duration;

use loopproof_wire::conversation::ApiError;
use loopproof_wire::dialect::ReadError;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    #[error("cannot connect: {0}")]
    Unreachable(String),
    #[error("no whole reply within the deadline of {} s", .0.as_secs_f32())]
    Timeout(Duration),
    #[error("the connection broke: {0}")]
    Broken(String),
    #[error("the reply is larger than the limit of {0} MiB")]
    TooLarge(usize),
    #[error(
        "redirected to {0}; a key is never sent after a redirect, so use that URL if you trust it"
    )]
    Redirected(String),
    #[error("{0}")]
    Refused(ApiError),
    #[error("the key's account has no credit or quota left; add some, or use another key ({0})")]
    NoCredit(ApiError),
    #[error("{0}")]
    BadReply(String),
    #[error("{0}")]
    BadStream(String),
    #[error("not sent: {0}")]
    Withheld(#[from] Withheld),
}

/// Why we did not send a request.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Withheld {
    #[error("the budget of {0} requests is used up; raise --max-requests")]
    Requests(u64),
    #[error("the budget of {0} tokens is used up; raise --max-tokens")]
    Tokens(u64),
    #[error("the endpoint stopped answering ({} s deadline)", .0.as_secs_f32())]
    Silence(Duration),
    #[error("the endpoint asks for more waiting than a run allows: {0}")]
    Waiting(String),
    #[error("every result so far has failed, so more would only cost money")]
    ResultsAreBlocked,
}

impl Failure {
    pub fn refusal(&self) -> Option<&ApiError> {
        match self {
            Self::Refused(error) => Some(error),
            _ => None,
        }
    }

    /// The same as [`Self::shows_nothing`], but for a bad gateway and a broken connection. The
    /// request's content may have caused those, which sending it again can tell.
    pub fn is_outage(&self) -> bool {
        match self {
            Self::Broken(_) => false,
            Self::Refused(error) if error.real_status() == 502 => false,
            other => other.shows_nothing(),
        }
    }

    /// Whether it leaves open what the endpoint would have done with the request.
    pub fn shows_nothing(&self) -> bool {
        match self {
            Self::Unreachable(_)
            | Self::Timeout(_)
            | Self::Broken(_)
            | Self::Redirected(_)
            | Self::NoCredit(_)
            | Self::Withheld(_) => true,
            Self::Refused(error) => error.is_transient(),
            Self::TooLarge(_) | Self::BadReply(_) | Self::BadStream(_) => false,
        }
    }
}

impl From<ReadError> for Failure {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Refused(error) => Self::Refused(error),
            ReadError::BadReply(why) => Self::BadReply(why),
            ReadError::BadStream(why) => Self::BadStream(why),
        }
    }
}
