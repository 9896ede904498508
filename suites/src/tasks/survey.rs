//! Looks at the page and asks the server, to see which of a task's expectations hold.

use std::collections::HashMap;

use loopproof_client::Trust;
use loopproof_core::browser::{BrowserError, Shown, Tab};
use loopproof_reports::Finding;

use super::error::TaskError;
use super::page::url_holds;
use super::site::TaskSite;

#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// `None` if the browser can no longer tell.
    pub url: Option<String>,
    pub unmet_on_page: Vec<Finding>,
    pub unmet_on_server: Vec<Finding>,
    pub typed_words: Vec<TypedWords>,
}

/// Expected words that stand in a field which was changed since the page was loaded.
#[derive(Clone, Debug)]
pub struct TypedWords {
    pub words: String,
    /// The expectation is about that field, and not about another element with the same words.
    pub are_expected_in_field: bool,
}

impl Survey {
    /// What the browser can no longer tell meets no expectation.
    /// Words that have faded since the last step, as a notice does, are looked for in `last_seen`.
    pub async fn of_page(
        site: &TaskSite,
        tab: &Tab,
        last_seen: &HashMap<String, Vec<Shown>>,
    ) -> Result<Self, TaskError> {
        let mut survey = Self {
            url: tab.url().await.ok(),
            ..Self::default()
        };
        for wanted in site.page_expectations() {
            let mut shown = match tab.read_all(&wanted.selector).await {
                Ok(shown) => shown,
                Err(error @ BrowserError::BadSelector(_)) => {
                    return Err(TaskError::Selector(error));
                }
                Err(error) => {
                    let finding = Finding::expected(&wanted.selector, "a page", error.to_string());
                    survey.unmet_on_page.push(finding);
                    continue;
                }
            };
            let is_gone = shown.iter().all(|it| it.text.trim().is_empty());
            if let Some(earlier) = last_seen.get(&wanted.selector)
                && is_gone
                && wanted.wanted_words().is_some()
                && !earlier.iter().any(|it| it.is_edited)
            {
                shown.clone_from(earlier);
            }
            survey.unmet_on_page.extend(wanted.unmet(&shown));

            // A preview elsewhere on the page only repeats what stands in its field.
            let fields = tab.read_all("input, textarea, [contenteditable]").await;
            let fields = fields.unwrap_or_else(|_| shown.clone());
            if let Some(words) = wanted.wanted_words()
                && (shown.iter().chain(&fields)).any(|it| it.is_edited && it.text.contains(words))
            {
                survey.typed_words.push(TypedWords {
                    words: words.to_owned(),
                    are_expected_in_field: shown.iter().any(|it| it.is_edited),
                });
            }
        }
        Ok(survey)
    }

    pub async fn ask_server(
        &mut self,
        site: &TaskSite,
        trust: &Trust,
        tab: &Tab,
    ) -> Result<(), TaskError> {
        for errand in site.task.expect().server {
            let unmet = errand.get_ref().unmet(site, trust, Some(tab)).await?;
            self.unmet_on_server.extend(unmet);
        }
        Ok(())
    }

    pub fn all_holds(&self, site: &TaskSite) -> bool {
        let is_at_url = match (site.task.expect().url, &self.url) {
            (None, _) => true,
            (Some(wanted), Some(url)) => url_holds(url, &site.fill(&wanted)),
            (Some(_), None) => false,
        };
        is_at_url && self.unmet_on_page.is_empty() && self.unmet_on_server.is_empty()
    }
}
