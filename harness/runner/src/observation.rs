//! What a check makes of one conversation or one exchange. It is not yet a verdict.

use std::sync::Arc;

use loopproof_client::Exchange;
use loopproof_reports::text::count;
use loopproof_reports::{Finding, Owner, Skip};

use crate::check::CheckId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seen {
    /// This conversation has no bearing on the check.
    Nothing,
    Skipped(Skip),
    Held,
    /// A deviation that neither breaks nor endangers a loop.
    Deviated,
    /// What a model's slip, or the odd server error, can cause. It draws another try.
    Missed,
    /// The model did not get that far. It draws another try.
    NotReached,
    /// An outage, a limit or another failure kept it from being shown. It never becomes a failure.
    Unproven,
    /// It looks like a fault, but the vendor is not known to do better. A reference settles it.
    Suspected,
    /// What no slip can explain. No later success outweighs it.
    Violated,
}

#[derive(Clone, Debug)]
pub struct Observation {
    pub seen: Seen,
    pub summary: String,
    /// How many requests it rests on, each of which could have shown the fault.
    pub samples: u32,
    pub findings: Vec<Finding>,
    /// The exchange that shows it. Without one, the conversation's last.
    pub exchange: Option<Arc<Exchange>>,
    /// The check that holds the root cause, if that one did not hold either.
    pub because: Option<CheckId>,
    /// Checks whose failure can explain it too, the likeliest first.
    pub suspects: &'static [CheckId],
    /// A deviation, or a thing not reached, that counts against the endpoint only beside a
    /// reference which does better.
    pub unverified: bool,
    /// Nothing that happened to the request can explain it.
    pub has_own_cause: bool,
    pub owner: Option<Owner>,
    pub workaround: Option<String>,
}

impl Seen {
    /// Whether the requirement was shown to hold, with a deviation or without.
    pub fn is_success(self) -> bool {
        matches!(self, Self::Held | Self::Deviated)
    }

    /// Whether something went wrong that another fault may have caused.
    pub fn is_setback(self) -> bool {
        matches!(
            self,
            Self::Missed | Self::NotReached | Self::Unproven | Self::Suspected | Self::Violated
        )
    }

    pub fn draws_another_try(self) -> bool {
        matches!(self, Self::Missed | Self::NotReached)
    }
}

impl Observation {
    pub fn new(seen: Seen, summary: impl ToString) -> Self {
        Self {
            seen,
            summary: summary.to_string(),
            samples: 1,
            findings: Vec::new(),
            exchange: None,
            because: None,
            suspects: &[],
            unverified: false,
            has_own_cause: false,
            owner: None,
            workaround: None,
        }
    }

    /// For `findings` that are each a cause, with its trigger. The first is the worst.
    pub fn of_causes(seen: Seen, findings: Vec<Finding>) -> Self {
        let mut triggers = findings.iter().filter_map(|it| it.trigger.as_deref());
        let first = triggers.next().unwrap_or("it fails");
        let summary = match triggers.count() {
            0 => first.to_owned(),
            others => format!("{first} (and {})", count(others, "other cause")),
        };
        Self::new(seen, summary).with_findings(findings)
    }

    pub fn nothing() -> Self {
        Self::new(Seen::Nothing, "")
    }

    pub fn skipped(skip: Skip, summary: impl ToString) -> Self {
        Self::new(Seen::Skipped(skip), summary)
    }

    pub fn held(summary: impl ToString) -> Self {
        Self::new(Seen::Held, summary)
    }

    pub fn deviated(summary: impl ToString) -> Self {
        Self::new(Seen::Deviated, summary)
    }

    pub fn missed(summary: impl ToString) -> Self {
        Self::new(Seen::Missed, summary)
    }

    pub fn not_reached(summary: impl ToString) -> Self {
        Self::new(Seen::NotReached, summary)
    }

    pub fn unproven(summary: impl ToString) -> Self {
        Self::new(Seen::Unproven, summary)
    }

    pub fn suspected(summary: impl ToString) -> Self {
        Self::new(Seen::Suspected, summary)
    }

    pub fn violated(summary: impl ToString) -> Self {
        Self::new(Seen::Violated, summary)
    }

    /// Adds a finding: a place, what should be there, and what is.
    pub fn at(
        mut self,
        place: impl ToString,
        expected: impl ToString,
        actual: impl ToString,
    ) -> Self {
        let finding =
            Finding::expected(place.to_string(), expected.to_string(), actual.to_string());
        self.findings.push(finding);
        self
    }

    pub fn with_findings(self, findings: Vec<Finding>) -> Self {
        Self { findings, ..self }
    }

    pub fn shown_by(mut self, exchange: &Arc<Exchange>) -> Self {
        self.exchange = Some(exchange.clone());
        self
    }

    pub fn because(mut self, check: CheckId) -> Self {
        self.because = Some(check);
        self
    }

    /// The same, unless a cause is named already.
    pub fn or_because(mut self, check: CheckId) -> Self {
        self.because.get_or_insert(check);
        self
    }

    pub fn suspecting(self, suspects: &'static [CheckId]) -> Self {
        Self { suspects, ..self }
    }

    pub fn unverified(mut self) -> Self {
        self.unverified = true;
        self
    }

    pub fn of_its_own_cause(mut self) -> Self {
        self.has_own_cause = true;
        self
    }

    pub fn owned_by(mut self, owner: Owner) -> Self {
        self.owner = Some(owner);
        self
    }

    pub fn with_workaround(self, workaround: Option<String>) -> Self {
        Self { workaround, ..self }
    }

    pub fn has_held(&self) -> bool {
        self.seen == Seen::Held
    }
}
