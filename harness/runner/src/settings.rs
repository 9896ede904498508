//! What the user chose for a run.

use loopproof_reports::Layer;
use loopproof_reports::text::suggestion;
use wildmatch::WildMatch;

use crate::check::CheckId;

/// A sound endpoint takes far less of both. The rest is for finding causes and rates.
const LIVE_REQUESTS: u64 = 250;
const LIVE_TOKENS: u64 = 3_000_000;
/// A thorough run takes up to four modes for each probe.
const THOROUGH_FACTOR: u64 = 4;

#[derive(Clone, Debug)]
pub struct Settings {
    pub seed: u64,
    pub selection: Selection,
    pub thorough: bool,
    pub repeat: u32,
    /// Conversations at a time.
    pub jobs: usize,
    /// For each dialect.
    pub max_requests: Option<u64>,
    /// For each endpoint.
    pub max_tokens: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Empty for all.
    pub layers: Vec<Layer>,
    pub only: Vec<String>,
    pub skip: Vec<String>,
}

/// A filter that matches nothing is a mistake, and would make a run that proves nothing.
#[derive(Clone, Debug, thiserror::Error)]
pub enum FilterError {
    #[error("the filter `{pattern}` matches no check{suggestion}")]
    NoMatch { pattern: String, suggestion: String },
    #[error("together, the filters leave no check to run")]
    NothingLeft,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            seed: 0,
            selection: Selection::default(),
            thorough: false,
            repeat: 1,
            jobs: 4,
            max_requests: None,
            max_tokens: None,
        }
    }
}

impl Settings {
    pub fn most_requests(&self, is_live: bool) -> Option<u64> {
        self.max_requests
            .or(self.usual_limit(LIVE_REQUESTS, is_live))
    }

    pub fn most_tokens(&self, is_live: bool) -> Option<u64> {
        self.max_tokens.or(self.usual_limit(LIVE_TOKENS, is_live))
    }

    /// Only a live run has limits by default. They grow with what the user asked for.
    fn usual_limit(&self, limit: u64, is_live: bool) -> Option<u64> {
        let factor = if self.thorough { THOROUGH_FACTOR } else { 1 };
        is_live.then_some(limit * u64::from(self.repeat) * factor)
    }
}

impl Selection {
    pub fn includes(&self, id: CheckId) -> bool {
        let matches_any = |patterns: &[String]| patterns.iter().any(|pattern| matches(pattern, id));
        let is_in_layers = self.layers.is_empty() || self.layers.contains(&id.layer());
        let is_wanted = self.only.is_empty() || matches_any(&self.only);
        is_in_layers && is_wanted && !matches_any(&self.skip)
    }

    pub fn validate(&self, ids: &[CheckId]) -> Result<(), FilterError> {
        for pattern in self.only.iter().chain(&self.skip) {
            if !ids.iter().any(|id| matches(pattern, *id)) {
                let names = ids.iter().map(|id| id.as_str());
                let families = names
                    .clone()
                    .filter_map(|name| Some(name.rsplit_once('/')?.0));
                return Err(FilterError::NoMatch {
                    pattern: pattern.clone(),
                    suggestion: suggestion(pattern, names.chain(families)),
                });
            }
        }
        if !ids.iter().any(|id| self.includes(*id)) {
            return Err(FilterError::NothingLeft);
        }
        Ok(())
    }
}

/// A glob, or the name of a family such as `protocol/safety`.
fn matches(pattern: &str, id: CheckId) -> bool {
    let family = pattern.trim_end_matches('/');
    let rest = id.as_str().strip_prefix(family);
    rest.is_some_and(|rest| rest.starts_with('/')) || WildMatch::new(pattern).matches(id.as_str())
}
