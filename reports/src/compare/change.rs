//! What became of one check, or of one dialect.

use serde::Serialize;

use crate::check::{CheckResult, Skip};
use crate::fingerprint::causes_of;
use crate::record::Target;
use crate::verdict::Verdict;

/// In the order in which they are reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Lost,
    /// It held, and is now undecided.
    Unproven,
    Gained,
    /// A pass that became a warning, a failure with another cause, and the like.
    Changed,
    /// One side did not show it either way.
    NotCompared,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub kind: Kind,
    /// The id of a check, or the words for a whole dialect.
    pub subject: String,
    pub dialect: String,
    /// What the user suffers on the side where it goes wrong.
    pub impact: Option<String>,
    pub old: Side,
    pub new: Side,
}

#[derive(Debug, Serialize)]
pub struct Side {
    pub verdict: Verdict,
    pub summary: String,
}

impl Kind {
    pub const ALL: [Self; 5] = [
        Self::Lost,
        Self::Unproven,
        Self::Gained,
        Self::Changed,
        Self::NotCompared,
    ];

    pub fn heading(self) -> &'static str {
        match self {
            Self::Lost => "You would lose",
            Self::Unproven => "No longer proven",
            Self::Gained => "You would gain",
            Self::Changed => "Also changed",
            Self::NotCompared => "Not compared",
        }
    }

    /// `None` if nothing has changed.
    pub(super) fn between(
        old: &CheckResult,
        new: &CheckResult,
        same_dialect: bool,
    ) -> Option<Self> {
        use Verdict::{Fail, Inconclusive, Pass, Skipped, Warn};
        Some(match (old.verdict, new.verdict) {
            (Pass, Pass) | (Warn, Warn) | (Skipped, Skipped) => return None,
            (Fail, Fail) if is_more_frequent(old, new) => Self::Lost,
            (Fail, Fail) if !same_dialect || causes_of(old) == causes_of(new) => return None,
            (Fail, Fail) | (Pass, Warn) | (Warn, Pass) => Self::Changed,
            (_, Fail) => Self::Lost,
            (Fail, Pass | Warn) => Self::Gained,
            (Pass | Warn, Inconclusive) => Self::Unproven,
            (Pass | Warn, Skipped) if !is_harmless_skip(new, same_dialect) => Self::Lost,
            (Skipped | Inconclusive, _) | (_, Skipped | Inconclusive) => Self::NotCompared,
        })
    }
}

fn is_more_frequent(old: &CheckResult, new: &CheckResult) -> bool {
    let rates = old.rate.zip(new.rate);
    rates.is_some_and(|(old, new)| new.is_worse_than(&old))
}

/// Nothing is lost when the model chose otherwise, or when another dialect has no such feature.
fn is_harmless_skip(check: &CheckResult, same_dialect: bool) -> bool {
    match check.skip {
        Some(Skip::NotElicited) => true,
        Some(Skip::NotApplicable) => !same_dialect,
        _ => false,
    }
}

impl Change {
    pub(super) fn of_check(
        kind: Kind,
        dialect: &str,
        old: &CheckResult,
        new: &CheckResult,
    ) -> Self {
        let mut gone_wrong = [new, old].into_iter().filter(|it| it.has_gone_wrong());
        let remedy = gone_wrong.find_map(|check| check.remedy.as_ref());
        Self {
            kind,
            subject: old.id.clone().max(new.id.clone()),
            dialect: dialect.to_owned(),
            impact: remedy.map(|remedy| remedy.impact.clone()),
            old: Side::of_check(old),
            new: Side::of_check(new),
        }
    }

    pub(super) fn of_dialect(kind: Kind, old: Option<&Target>, new: Option<&Target>) -> Self {
        Self {
            kind,
            subject: "the whole dialect".into(),
            dialect: old.or(new).map_or(String::new(), Target::label),
            impact: None,
            old: Side::of_target(old),
            new: Side::of_target(new),
        }
    }
}

impl Side {
    fn of_check(check: &CheckResult) -> Self {
        let summary = match check.rate {
            Some(rate) if check.has_gone_wrong() => format!("{}; {rate}", check.summary),
            _ => check.summary.clone(),
        };
        Self {
            verdict: check.verdict,
            summary,
        }
    }

    fn of_target(target: Option<&Target>) -> Self {
        match target {
            Some(target) => Self {
                verdict: target.verdict,
                summary: "offered".into(),
            },
            None => Self {
                verdict: Verdict::Skipped,
                summary: "not offered, or not tried".into(),
            },
        }
    }
}
