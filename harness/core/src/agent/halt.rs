//! The value with which any part of the loop ends the run.

use super::exit::Exit;
use crate::browser::BrowserError;
use loopproof_client::Failure;

pub struct Halt {
    pub exit: Exit,
    /// The reason in words, for the report.
    pub detail: String,
    /// Set if a failed request is the cause. Boxed, since most of the loop returns this type.
    pub failure: Option<Box<Failure>>,
}

impl Halt {
    pub fn new(exit: Exit, detail: impl Into<String>) -> Self {
        Self {
            exit,
            detail: detail.into(),
            failure: None,
        }
    }

    pub fn out_of_budget(exit: Exit) -> Self {
        Self::new(exit, "the task's budget is used up")
    }

    pub fn request_failed(exit: Exit, failure: Failure) -> Self {
        Self {
            exit,
            detail: failure.to_string(),
            failure: Some(Box::new(failure)),
        }
    }
}

impl From<BrowserError> for Halt {
    fn from(error: BrowserError) -> Self {
        Self::new(Exit::BrowserError, error.to_string())
    }
}
