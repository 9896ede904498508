//! Tells whether a task on the user's site brought its end about, and whether the site accepted it.

use loopproof_core::agent::{Consequence, Rule};
use loopproof_reports::{Episode, Fate, Finding, SiteRequest, Step};
use url::Url;

use super::site::TaskSite;
use super::survey::Survey;

const SIGN_IN: &[&str] = &["/login", "/signin", "/logon", "/sessions/new", "/sso"];
const ABOUT_THE_ACCOUNT: &[&str] = &[
    "/login", "/logout", "/logon", "/sign", "password", "register", "session", "/sso",
];

/// A task as it was played, from what held before its first action to what held after its last.
pub struct Course<'a> {
    pub site: &'a TaskSite,
    pub before: &'a Survey,
    pub episode: &'a Episode,
    pub after: &'a Survey,
}

impl Course<'_> {
    /// A finding for expected words that the model typed, and that the site never took.
    pub fn unsaved_words(&self) -> Vec<Finding> {
        let steps = &self.episode.steps;
        let mut findings = Vec::new();
        for typed in &self.after.typed_words {
            let words = &typed.words;
            let typed_at = steps.iter().rposition(|step| types_some_of(step, words));
            let since = &steps[typed_at.unwrap_or(0)..];
            // A list may be filtered as one types, but suggestions for a field save nothing.
            let may_be_a_filter = !typed.are_expected_in_field && !self.means_to_change();
            let was_filtered = may_be_a_filter && since.iter().any(|it| searched_for(it, words));
            if !was_taken(since, words) && !was_filtered {
                let actual = "typed, but never sent and accepted";
                let place = format!("{words:?}");
                findings.push(Finding::expected(place, "taken by the site", actual));
            }
        }
        findings
    }

    /// An approved request that the site turned down, and that no later try made good.
    /// The page may claim success all the same, so only the server's own word outweighs it.
    pub fn refusal(&self) -> Option<String> {
        if self.is_shown_on_server() {
            return None;
        }
        let steps = self.episode.steps.iter();
        let requests: Vec<&SiteRequest> = steps.flat_map(|step| &step.requests).collect();
        let mut refused: Vec<(&SiteRequest, String)> = Vec::new();
        for (index, request) in requests.iter().copied().enumerate() {
            if request.fate != Fate::Approved {
                continue;
            }
            refused.retain(|(it, _)| (&it.method, &it.url) != (&request.method, &request.url));
            let next = requests.get(index + 1);
            if request.error.is_some() || request.status >= Some(400) {
                refused.push((request, request.to_string()));
            } else if let Some(next) = next.filter(|next| was_sent_to_sign_in(request, next)) {
                refused.push((request, format!("{request}, and was sent to {}", next.url)));
            }
        }
        refused.into_iter().next().map(|(_, how)| how)
    }

    /// Why an end that meets every expectation may be an earlier run's work.
    pub fn doubt(&self) -> Option<&'static str> {
        if self.before.all_holds(self.site) {
            return Some("every expectation held before the first action");
        }
        if !self.means_to_change() || self.is_shown_on_server() {
            return None;
        }
        let steps = &self.episode.steps;
        let no_change = "the page is as expected, but the site accepted no change";
        // A rule may be there only for a link with an alarming name, which does reach the site.
        let last_act = steps.iter().rfind(|step| is_an_act(step));
        let was_heard =
            last_act.is_some_and(|it| it.requests.iter().any(SiteRequest::was_accepted));
        if !was_heard && !steps.iter().any(made_a_change) {
            return Some(no_change);
        }
        let prompt = self.site.prompt();
        for wanted in self.site.page_expectations() {
            let is_unearned = match wanted.wanted_words() {
                Some(words) => prompt.contains(words) && !was_taken(steps, words),
                None => wanted.wanted_count().is_some() && !steps.iter().any(made_a_change),
            };
            if is_unearned {
                return Some(no_change);
            }
        }
        None
    }

    /// Whether a rule allows a change, apart from one that turned out to be for signing in.
    fn means_to_change(&self) -> bool {
        let steps = self.episode.steps.iter();
        let notes: Vec<&String> = steps.flat_map(|step| &step.approval).collect();
        let mut rules = self.site.task.approve.iter().zip(1..);
        rules.any(|(rule, number)| {
            let sign_in = format!("{}, approved by rule {number} ", Consequence::Login);
            allows_a_change(rule) && !notes.iter().any(|note| note.starts_with(&sign_in))
        })
    }

    fn is_shown_on_server(&self) -> bool {
        !self.before.unmet_on_server.is_empty() && self.after.unmet_on_server.is_empty()
    }
}

fn allows_a_change(rule: &Rule) -> bool {
    rule.allow && !matches!(rule.kind, Some(Consequence::Login | Consequence::Unknown))
}

/// More than waiting or looking around.
fn is_an_act(step: &Step) -> bool {
    let only_looks = ["scroll", "move", "hover"].map(|verb| step.action.starts_with(verb));
    step.executed && step.approval.is_some() && !only_looks.contains(&true)
}

/// As when a session has expired. A request that is itself about the account may rightly end so.
fn was_sent_to_sign_in(request: &SiteRequest, next: &SiteRequest) -> bool {
    let mentions = |request: &SiteRequest, words: &[&str]| {
        let path = Url::parse(&request.url).map(|url| url.path().to_lowercase());
        let path = path.map(|path| path.replace(['-', '_'], ""));
        path.is_ok_and(|path| words.iter().any(|word| path.contains(word)))
    };
    let is_redirected = matches!(request.status, Some(300..400));
    is_redirected && mentions(next, SIGN_IN) && !mentions(request, ABOUT_THE_ACCOUNT)
}

fn types_some_of(step: &Step, words: &str) -> bool {
    let typed = step.arguments["text"].as_str().unwrap_or("").trim();
    step.executed && !typed.is_empty() && (typed.contains(words) || words.contains(typed))
}

fn was_taken(steps: &[Step], words: &str) -> bool {
    let submitted_a_search = |step: &Step| !only_types(step) && searched_for(step, words);
    steps.iter().any(made_a_change) || steps.iter().any(submitted_a_search)
}

/// Without pressing Enter, which `type_text_at` does unless it is told otherwise.
fn only_types(step: &Step) -> bool {
    let Some(text) = step.arguments["text"].as_str() else {
        return false;
    };
    let presses_enter = step.arguments["press_enter"].as_bool();
    !presses_enter.unwrap_or(step.action == "type_text_at") && !text.contains('\n')
}

/// Signing in changes nothing that a task expects.
fn made_a_change(step: &Step) -> bool {
    let login = Consequence::Login.to_string();
    let signs_in = (step.approval.as_ref()).is_some_and(|note| note.starts_with(&login));
    let is_change = |it: &SiteRequest| it.fate == Fate::Approved && it.was_accepted();
    !signs_in && step.requests.iter().any(is_change)
}

/// Whether the site answered a request that had `words` in its query.
fn searched_for(step: &Step, words: &str) -> bool {
    let accepted = step.requests.iter().filter(|it| it.was_accepted());
    let mut urls = accepted.filter_map(|it| Url::parse(&it.url).ok());
    urls.any(|url| url.query_pairs().any(|(_, value)| value.contains(words)))
}
