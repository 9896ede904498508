//! Why a task could not be played at all. A task that is played and goes wrong is not an error.

use std::io;

use loopproof_core::browser::BrowserError;
use loopproof_reports::Owner;

use super::access::AccessError;
use super::errand::NoAnswer;

#[derive(Debug, thiserror::Error)]
pub enum TaskError {
    #[error("cannot start the test site: {0}")]
    Site(io::Error),
    #[error("cannot start the mock: {0}")]
    Mock(io::Error),
    #[error("cannot make a client for the mock: {0}")]
    Client(#[from] loopproof_client::SetupError),
    #[error("the start page is not a URL: {0}")]
    StartUrl(url::ParseError),
    #[error("an origin is not a URL: {0}")]
    Origin(url::ParseError),
    #[error("the task's [expect] cannot be checked: {0}")]
    Selector(BrowserError),
    #[error(
        "every expectation holds before the first action, so the task would prove nothing; \
         reset the site with `setup`, or expect something that only the task brings about"
    )]
    NothingToDo,
    #[error("the setup failed: {0}")]
    Setup(String),
    #[error("the server cannot be asked with {0}")]
    Server(#[from] NoAnswer),
    #[error(transparent)]
    Access(#[from] AccessError),
    #[error(transparent)]
    Browser(#[from] BrowserError),
}

impl TaskError {
    /// Who can put it right.
    pub fn owner(&self) -> Owner {
        match self {
            Self::Setup(_) | Self::Server(_) | Self::Browser(BrowserError::Site(_)) => Owner::Site,
            _ => Owner::Client,
        }
    }
}
