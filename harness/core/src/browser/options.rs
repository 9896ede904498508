//! The settings of a tab.

use std::fmt;

use loopproof_client::secret::Redactor;
use url::{Origin, Url};

use super::storage::StoredState;
use super::traffic::RequestPattern;
use crate::guard::Viewport;

#[derive(Clone, Debug)]
pub struct TabOptions {
    /// The page that is opened first.
    pub start: Url,
    /// A request to any other origin is refused.
    pub origins: Vec<Origin>,
    pub viewport: Viewport,
    /// Pixels of the screenshot for each CSS pixel.
    pub pixel_ratio: f64,
    /// Lays pages out as a phone does.
    pub phone: bool,
    /// Selectors of regions that are blacked out before a screenshot is taken.
    pub masks: Vec<String>,
    /// A `confirm()` is dismissed unless it holds one of these texts.
    pub accepted_dialogs: Vec<String>,
    /// Requests that never need an approval.
    pub harmless_requests: Vec<RequestPattern>,
    /// Requests that always need one, however innocent they look.
    pub guarded_requests: Vec<RequestPattern>,
    pub secrets: Vec<Secret>,
    /// The cookies and local storage with which the tab starts.
    pub stored_state: StoredState,
}

/// The model types the placeholder, and the page gets the value.
#[derive(Clone)]
pub struct Secret {
    pub placeholder: String,
    pub value: String,
}

impl Secret {
    /// `text` with each placeholder replaced by its value.
    pub fn fill_in(secrets: &[Self], text: &str) -> String {
        let mut filled = text.to_owned();
        for secret in secrets {
            filled = filled.replace(&secret.placeholder, &secret.value);
        }
        filled
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.placeholder)
    }
}

impl TabOptions {
    /// Allows only the origin of `start`.
    pub fn new(start: Url, viewport: Viewport) -> Self {
        Self {
            origins: vec![start.origin()],
            start,
            viewport,
            pixel_ratio: 1.0,
            phone: false,
            masks: Vec::new(),
            accepted_dialogs: Vec::new(),
            harmless_requests: Vec::new(),
            guarded_requests: Vec::new(),
            secrets: Vec::new(),
            stored_state: StoredState::default(),
        }
    }

    /// Tells `redactor` of every credential in here.
    pub fn tell_secrets(&self, redactor: &Redactor) {
        redactor.add_from_page(&self.start);
        let secrets = self.secrets.iter().map(|secret| secret.value.as_str());
        for secret in secrets.chain(self.stored_state.credentials()) {
            redactor.add_private(secret);
        }
    }

    pub(crate) fn is_placeholder(&self, text: &str) -> bool {
        self.secrets
            .iter()
            .any(|it| it.placeholder == text.trim_end())
    }
}
