//! The ways in which the browser can fail.

#[derive(Clone, Debug, thiserror::Error)]
pub enum BrowserError {
    /// No browser could be found, started or reached.
    #[error("no browser: {0}")]
    Unavailable(String),
    /// The browser or the tab has crashed, closed or stopped answering.
    #[error("the browser is gone: {0}")]
    Gone(String),
    /// The site did not give the start page.
    #[error("{0}")]
    Site(String),
    /// One command failed or was refused. The tab can still be used.
    #[error("{0}")]
    Command(String),
    /// [`Tab::read`](super::Tab::read) was given a selector that the browser cannot parse.
    #[error("{0}")]
    BadSelector(String),
}

impl BrowserError {
    pub(super) fn connection_closed() -> Self {
        Self::Gone("its connection closed".into())
    }
}
