//! One accepted failure, and what exactly it accepts.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::check::CheckResult;
use crate::fingerprint::{causes_of, in_general};
use crate::rate::Rate;
use crate::record::Target;
use crate::text::printable;
use crate::verdict::Verdict;

/// Where it names no verdict, cause or rate, it accepts any.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Known {
    pub target: String,
    pub dialect: String,
    pub check: Spanned<String>,
    pub reason: Spanned<String>,
    /// The check may pass as well.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub flaky: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<Accepted>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    causes: BTreeSet<String>,
    /// With `tries`, the rate.
    #[serde(skip_serializing_if = "Option::is_none")]
    failures: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tries: Option<u32>,
}

/// The verdicts that can be listed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Accepted {
    Warn,
    Fail,
}

impl Known {
    /// Accepts `check` as it is. What the user wrote in an `earlier` entry is kept.
    pub fn of(target: &Target, check: &CheckResult, earlier: Option<&Self>) -> Self {
        let causes = causes_of(check);
        let reason = match earlier {
            Some(earlier) if !earlier.has_outdated_reason(&causes) => earlier.reason().to_owned(),
            _ => printable(&check.summary),
        };
        Self {
            target: target.name.clone(),
            dialect: target.dialect.clone(),
            check: without_span(check.id.clone()),
            reason: without_span(reason),
            flaky: earlier.is_some_and(|earlier| earlier.flaky),
            verdict: Some(match check.verdict {
                Verdict::Warn => Accepted::Warn,
                _ => Accepted::Fail,
            }),
            causes,
            failures: check.rate.map(|rate| rate.failures),
            tries: check.rate.map(|rate| rate.samples),
        }
    }

    pub fn check(&self) -> &str {
        self.check.get_ref()
    }

    pub fn reason(&self) -> &str {
        self.reason.get_ref()
    }

    pub fn mistake(&self) -> Option<&'static str> {
        match (self.failures, self.tries) {
            _ if self.reason().trim().is_empty() => Some("a known failure needs a reason"),
            (None, None) => None,
            (Some(failures), Some(tries)) if failures <= tries => None,
            _ => Some("a rate needs `failures`, and at least as many `tries`"),
        }
    }

    /// How `check`, which fails or warns, differs from what is accepted.
    pub fn mismatch(&self, check: &CheckResult) -> Option<String> {
        let accepted = match self.verdict {
            Some(Accepted::Warn) => Verdict::Warn,
            Some(Accepted::Fail) => Verdict::Fail,
            None => check.verdict,
        };
        let summary = &check.summary;
        if check.verdict > accepted || (check.verdict < accepted && !self.flaky) {
            let verdict = check.verdict;
            return Some(format!("accepted as {accepted}, now {verdict}: {summary}"));
        }
        // What follows from another failure takes its words from that, which is judged by itself.
        let has_own_cause = check.blocked_by.is_none() && check.verdict == accepted;
        if has_own_cause && !self.causes.is_empty() {
            let new = &causes_of(check) - &self.causes;
            if !new.is_empty() {
                let [accepted, new] = [&self.causes, &new].map(in_words);
                return Some(format!("accepted because {accepted}, now because {new}"));
            }
        }
        let accepted = Rate::new(self.failures?, self.tries?);
        let now = check.rate.filter(|now| now.is_worse_than(&accepted))?;
        Some(format!("accepted when {accepted}, now {now}"))
    }

    /// Whether the reason is the one that we wrote, for a cause that is gone.
    fn has_outdated_reason(&self, causes_now: &BTreeSet<String>) -> bool {
        let reason = in_general(self.reason());
        self.causes.contains(&reason) && !causes_now.contains(&reason)
    }
}

fn in_words(causes: &BTreeSet<String>) -> String {
    let quoted: Vec<String> = causes.iter().map(|cause| format!("\"{cause}\"")).collect();
    quoted.join(" and ")
}

/// For a value that was not read from a file.
pub(super) fn without_span<T>(value: T) -> Spanned<T> {
    Spanned::new(0..0, value)
}
