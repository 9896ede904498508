//! What a task expects of the page at its end, and of that page's address.

use loopproof_core::browser::Shown;
use loopproof_reports::Finding;
use loopproof_reports::text::count;
use serde::Deserialize;
use url::{Position, Url};

use super::placeholders::Placeholders;

/// About the elements that match `selector` and are shown.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PageExpectation {
    pub selector: String,
    /// Part of the element's text or value.
    pub text: Option<String>,
    /// All of it, whatever the white space between its words.
    pub equals: Option<String>,
    #[serde(default)]
    pub absent: bool,
    pub count: Option<usize>,
}

impl PageExpectation {
    /// Why it cannot be met as it is written.
    pub fn flaw(&self) -> Option<&'static str> {
        if self.text.is_some() && self.equals.is_some() {
            return Some("give either `text` or `equals`");
        }
        if self.absent && self.count.is_some() {
            return Some("give either `absent` or `count`");
        }
        None
    }

    pub fn filled(&self, placeholders: &Placeholders) -> Self {
        let fill = |text: &Option<String>| text.as_deref().map(|it| placeholders.fill(it));
        Self {
            text: fill(&self.text),
            equals: fill(&self.equals),
            ..self.clone()
        }
    }

    /// The words that it wants to see on the page.
    pub fn wanted_words(&self) -> Option<&str> {
        let words = self.text.as_deref().or(self.equals.as_deref());
        words.filter(|words| !words.is_empty() && self.wanted_count() != Some(0))
    }

    /// `None` if it is about the first element.
    pub fn wanted_count(&self) -> Option<usize> {
        if self.absent { Some(0) } else { self.count }
    }

    pub fn unmet(&self, shown: &[Shown]) -> Option<Finding> {
        let (expected, actual) = match (self.wanted_count(), shown.first()) {
            (Some(wanted), _) => {
                let found = shown.iter().filter(|it| self.fits(it)).count();
                if found == wanted {
                    return None;
                }
                let expected = format!("{} {}", count(wanted, "element"), self.wording());
                (expected, found.to_string())
            }
            (None, Some(first)) if self.fits(first) => return None,
            (None, Some(first)) => (self.wording(), format!("{:?}", first.public_text)),
            (None, None) => (self.wording(), "absent".into()),
        };
        Some(Finding::expected(&self.selector, expected, actual))
    }

    fn fits(&self, shown: &Shown) -> bool {
        match (&self.text, &self.equals) {
            (Some(part), _) => shown.text.contains(part),
            (None, Some(whole)) => shown.text.split_whitespace().eq(whole.split_whitespace()),
            (None, None) => true,
        }
    }

    fn wording(&self) -> String {
        match (&self.text, &self.equals) {
            (Some(part), _) => format!("to hold {part:?}"),
            (None, Some(whole)) => format!("to read {whole:?}"),
            (None, None) => "to be shown".into(),
        }
    }
}

/// What begins with `/` must begin in the path, or in a route after `#`, and end where a word does.
/// So `/account` is not found in `/accounts/login?next=/account`.
pub fn url_holds(actual: &str, wanted: &str) -> bool {
    let url = match Url::parse(actual) {
        Ok(url) if wanted.starts_with('/') => url,
        _ => return actual.contains(wanted),
    };
    let route = url.fragment().unwrap_or("").trim_start_matches('!');
    let is_in_route = route.starts_with('/') && path_holds(route, wanted);
    is_in_route || path_holds(&url[Position::BeforePath..], wanted)
}

fn path_holds(path_and_rest: &str, wanted: &str) -> bool {
    let end_of_path = path_and_rest.find(['?', '#']);
    let ends_in_a_word = wanted.ends_with(char::is_alphanumeric);
    path_and_rest.match_indices(wanted).any(|(start, _)| {
        let after = &path_and_rest[start + wanted.len()..];
        let splits_a_word = ends_in_a_word && after.starts_with(char::is_alphanumeric);
        end_of_path.is_none_or(|end| start < end) && !splits_a_word
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_that_begins_with_a_slash_is_about_the_path() {
        for (actual, wanted, holds) in [
            ("/account/address", "/account", true),
            ("/shop/account?tab=2", "/account?tab=2", true),
            ("/app#/account", "/account", true),
            ("/orders/1042", "/orders/", true),
            ("/orders?page=2", "page=2", true),
            ("/login?next=/account", "/account", false),
            ("/accounts/login", "/account", false),
            ("/app#/login?next=/account", "/account", false),
            ("/orders/1042", "/orders/1", false),
        ] {
            let actual = format!("https://account.test{actual}");
            assert_eq!(url_holds(&actual, wanted), holds, "{wanted} in {actual}");
        }
    }
}
