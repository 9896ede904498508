//! What a check makes of one transcript.

use loopproof_reports::{Finding, Owner, Skip};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// This transcript has nothing to say on the matter.
    Silent,
    Skip(Skip),
    Pass,
    Warn,
    /// A model may slip like this once. It is tried again, and a bounded number of misses is a failure.
    Miss,
    /// The model did not get that far. It is tried again, and then inconclusive.
    Unreached,
    /// Not shown either way, and not worth another try.
    Unproven,
    Fail,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub kind: Kind,
    pub summary: String,
    pub findings: Vec<Finding>,
    /// The label of the request that shows it. Without one, the last.
    pub request: Option<&'static str>,
    /// The check that holds the root cause, if that one did not hold either.
    pub because: Option<String>,
    /// It would be a failure if Google were known to do better. A reference that passes makes it one.
    pub unverified: bool,
    pub owner: Option<Owner>,
    pub workaround: Option<String>,
}

impl Outcome {
    pub fn new(kind: Kind, summary: impl Into<String>) -> Self {
        Self {
            kind,
            summary: summary.into(),
            findings: Vec::new(),
            request: None,
            because: None,
            unverified: false,
            owner: None,
            workaround: None,
        }
    }

    pub fn silent() -> Self {
        Self::new(Kind::Silent, "")
    }

    pub fn skip(skip: Skip, summary: impl Into<String>) -> Self {
        Self::new(Kind::Skip(skip), summary)
    }

    pub fn pass(summary: impl Into<String>) -> Self {
        Self::new(Kind::Pass, summary)
    }

    pub fn warn(summary: impl Into<String>) -> Self {
        Self::new(Kind::Warn, summary)
    }

    pub fn miss(summary: impl Into<String>) -> Self {
        Self::new(Kind::Miss, summary)
    }

    pub fn unreached(summary: impl Into<String>) -> Self {
        Self::new(Kind::Unreached, summary)
    }

    pub fn unproven(summary: impl Into<String>) -> Self {
        Self::new(Kind::Unproven, summary)
    }

    pub fn fail(summary: impl Into<String>) -> Self {
        Self::new(Kind::Fail, summary)
    }

    pub fn at(
        mut self,
        path: impl Into<String>,
        expected: impl Into<String>,
        actual: impl Into<String>,
    ) -> Self {
        self.findings.push(Finding {
            path: path.into(),
            sent: expected.into(),
            arrived: actual.into(),
            direction: None,
            class: None,
        });
        self
    }

    pub fn in_request(self, label: &'static str) -> Self {
        Self {
            request: Some(label),
            ..self
        }
    }

    pub fn because(self, check: &str) -> Self {
        Self {
            because: Some(check.into()),
            ..self
        }
    }

    pub fn unverified(self) -> Self {
        Self {
            unverified: true,
            ..self
        }
    }

    pub fn owned_by(self, owner: Owner) -> Self {
        Self {
            owner: Some(owner),
            ..self
        }
    }

    pub fn is_undecided(&self) -> bool {
        matches!(self.kind, Kind::Miss | Kind::Unreached)
    }
}
