//! What is lost and gained by moving from one target or run to another.

mod change;
mod pairing;
mod render;

use serde::Serialize;

pub use self::change::{Change, Kind, Side};
use self::pairing::{Pair, pairs};
use crate::check::CheckResult;
use crate::harm;
use crate::record::Target;
use crate::verdict::Verdict;

#[derive(Default)]
pub struct Comparison {
    /// Of each kind, the most harmful first.
    pub changes: Vec<Change>,
    pub unchanged: usize,
    /// With none, the two have nothing in common to compare.
    held_on_both: usize,
    /// The old side, and the new.
    names: [String; 2],
    costs: Vec<Costs>,
}

/// One dialect on both sides.
#[derive(Serialize)]
struct Costs {
    dialect: String,
    old: Option<Cost>,
    new: Option<Cost>,
}

#[derive(Serialize)]
struct Cost {
    verdict: Verdict,
    requests: u64,
    tokens: u64,
    median_latency_ms: u64,
    longest_latency_ms: u64,
}

impl Comparison {
    /// `names` says what the two sides are called.
    pub fn between(from: &[Target], to: &[Target], names: [String; 2]) -> Self {
        let mut comparison = Self {
            names,
            ..Self::default()
        };
        for pair in pairs(from, to) {
            match pair {
                Pair::Both(before, after) => comparison.add_both(before, after),
                Pair::Gone(before) => comparison.add_gone(before),
                Pair::New(after) => comparison.add_new(after),
            }
        }
        let order = |change: &Change| (change.kind, harm::rank(&change.subject));
        comparison.changes.sort_by_key(order);
        comparison
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(move |it| it.kind == kind)
    }

    /// The verdict on the move.
    pub fn verdict(&self) -> Verdict {
        let has = |kind| self.of_kind(kind).next().is_some();
        if has(Kind::Lost) {
            Verdict::Fail
        } else if has(Kind::Unproven) || self.held_on_both == 0 {
            Verdict::Inconclusive
        } else {
            Verdict::Pass
        }
    }

    fn add_both(&mut self, before: &Target, after: &Target) {
        let absent = absent_check();
        let same_dialect = before.dialect == after.dialect;
        let only_after = after.checks().filter(|it| before.check(&it.id).is_none());
        for check in before.checks().chain(only_after) {
            let old = before.check(&check.id).unwrap_or(&absent);
            let new = after.check(&check.id).unwrap_or(&absent);
            if holds(old) && holds(new) {
                self.held_on_both += 1;
            }
            match Kind::between(old, new, same_dialect) {
                Some(kind) => self
                    .changes
                    .push(Change::of_check(kind, &after.dialect, old, new)),
                None if old.verdict != Verdict::Skipped => self.unchanged += 1,
                None => {}
            }
        }
        let dialect = if same_dialect {
            after.dialect.clone()
        } else {
            format!("{} → {}", before.dialect, after.dialect)
        };
        self.add_costs(dialect, Some(before), Some(after));
    }

    fn add_gone(&mut self, before: &Target) {
        if before.checks().any(|check| check.verdict == Verdict::Pass) {
            let change = Change::of_dialect(Kind::Lost, Some(before), None);
            self.changes.push(change);
        }
        self.add_costs(before.dialect.clone(), Some(before), None);
    }

    fn add_new(&mut self, after: &Target) {
        let absent = absent_check();
        for check in after.checks().filter(|it| it.verdict == Verdict::Fail) {
            let change = Change::of_check(Kind::Lost, &after.dialect, &absent, check);
            self.changes.push(change);
        }
        if after.not_offered.is_some() {
            return;
        }
        let kind = match after.verdict {
            Verdict::Pass => Some(Kind::Gained),
            Verdict::Fail => None,
            _ => Some(Kind::NotCompared),
        };
        let change = kind.map(|kind| Change::of_dialect(kind, None, Some(after)));
        self.changes.extend(change);
        self.add_costs(after.dialect.clone(), None, Some(after));
    }

    fn add_costs(&mut self, dialect: String, old: Option<&Target>, new: Option<&Target>) {
        self.costs.push(Costs {
            dialect,
            old: old.map(Cost::of),
            new: new.map(Cost::of),
        });
    }
}

impl Cost {
    fn of(target: &Target) -> Self {
        Self {
            verdict: target.verdict,
            requests: target.requests,
            tokens: target.tokens,
            median_latency_ms: target.median_latency_ms,
            longest_latency_ms: target.longest_latency_ms,
        }
    }
}

fn absent_check() -> CheckResult {
    CheckResult {
        verdict: Verdict::Skipped,
        summary: "not checked".into(),
        ..CheckResult::default()
    }
}

fn holds(check: &CheckResult) -> bool {
    matches!(check.verdict, Verdict::Pass | Verdict::Warn)
}
