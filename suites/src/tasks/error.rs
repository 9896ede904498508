//! Why a task could not be played at all. A task that is played and goes wrong is not an error.

use std::io;

use loopproof_core::browser::BrowserError;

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
    #[error(transparent)]
    Browser(#[from] BrowserError),
}
