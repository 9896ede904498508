//! What must not leave a tab: credentials, typed passwords and the text under masks.

use loopproof_client::secret::Redactor;
use loopproof_reports::SiteRequest;

use super::options::TabOptions;

/// Every text that a tab gives out about its page goes through this.
#[derive(Clone)]
pub struct Privacy(Redactor);

impl Privacy {
    pub fn new(options: &TabOptions) -> Self {
        let redactor = Redactor::default();
        options.tell_secrets(&redactor);
        Self(redactor)
    }

    pub fn hide(&self, text: &str) {
        self.0.add_private(text);
    }

    pub fn clean(&self, text: &str) -> String {
        self.0.clean(text)
    }

    pub fn clean_all(&self, texts: &[String]) -> Vec<String> {
        texts.iter().map(|text| self.clean(text)).collect()
    }

    pub fn clean_requests(&self, mut requests: Vec<SiteRequest>) -> Vec<SiteRequest> {
        for request in &mut requests {
            request.url = self.clean(&request.url);
        }
        requests
    }
}
