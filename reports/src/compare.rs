//! What is lost and gained by moving from one target or run to another.

use std::collections::BTreeMap;

use crate::check::{CheckResult, Skip};
use crate::record::Target;
use crate::text::{count, join_lines, printable};
use crate::verdict::Verdict;

/// The differences between two sets of targets. Each list holds one line for each difference.
#[derive(Default)]
pub struct Comparison {
    pub lost: Vec<String>,
    pub gained: Vec<String>,
    /// How many checks held and are now undecided, by dialect and reason.
    pub unproven: BTreeMap<String, usize>,
    /// Passes that became warnings, and the like.
    pub changed: Vec<String>,
    pub unchanged: usize,
    /// With none, the two have nothing in common to compare.
    pub held_on_both: usize,
}

impl Comparison {
    pub fn between(from: &[Target], to: &[Target]) -> Self {
        let from = offered(from);
        let to = offered(to);
        let pairing = Pairing::of(&from, &to);

        let mut comparison = Self::default();
        for before in &from {
            if let Some(after) = to.iter().find(|after| pairing.pairs(before, after)) {
                comparison.add_pair(before, after);
            } else if has_passes(before) {
                let line = format!("{}: the whole dialect", before.label());
                comparison.lost.push(line);
            }
        }
        for after in &to {
            let is_new = !from.iter().any(|before| pairing.pairs(before, after));
            if is_new && has_passes(after) {
                let label = after.label();
                let line = format!("{label}: a new dialect, whose verdict is {}", after.verdict);
                comparison.gained.push(line);
            }
        }
        comparison
    }

    fn add_pair(&mut self, before: &Target, after: &Target) {
        let absent = CheckResult {
            verdict: Verdict::Skipped,
            summary: "no such check".into(),
            ..CheckResult::default()
        };
        let same_dialect = before.dialect == after.dialect;
        for id in ids_in_either(before, after) {
            let old = before.check(id).unwrap_or(&absent);
            let new = after.check(id).unwrap_or(&absent);
            if holds(old) && holds(new) {
                self.held_on_both += 1;
            }
            let line = format!(
                "{id} ({}): {} → {}: {}",
                after.dialect, old.verdict, new.verdict, new.summary
            );
            match Change::between(old, new, same_dialect) {
                Change::None => self.unchanged += 1,
                Change::Unproven => {
                    let reason = format!("({}): {}", after.dialect, new.summary);
                    *self.unproven.entry(reason).or_insert(0) += 1;
                }
                Change::Lost => self.lost.push(line),
                Change::Gained => self.gained.push(line),
                Change::Other => self.changed.push(line),
            }
        }
    }

    pub fn render(&self) -> String {
        let mut unproven = Vec::new();
        for (reason, checks) in &self.unproven {
            unproven.push(format!("{} {reason}", count(*checks, "check")));
        }
        let mut lines = Vec::new();
        for (heading, items) in [
            ("You would lose", &self.lost),
            ("No longer proven", &unproven),
            ("You would gain", &self.gained),
            ("Also changed", &self.changed),
        ] {
            if items.is_empty() {
                continue;
            }
            lines.push(format!("{heading}:"));
            for item in items {
                lines.push(format!("  {}", printable(item)));
            }
            lines.push(String::new());
        }
        lines.push(format!(
            "{}, {}, {} unchanged",
            count(self.lost.len(), "regression"),
            count(self.gained.len(), "gain"),
            self.unchanged
        ));
        join_lines(&lines)
    }
}

/// Decides which target on one side is compared with which on the other.
struct Pairing {
    /// Two single targets are compared whatever their dialects.
    any_dialect: bool,
    /// Two single endpoints are compared whatever their names.
    any_name: bool,
}

impl Pairing {
    fn of(from: &[&Target], to: &[&Target]) -> Self {
        Self {
            any_dialect: from.len() == 1 && to.len() == 1,
            any_name: is_one_endpoint(from) && is_one_endpoint(to),
        }
    }

    fn pairs(&self, before: &Target, after: &Target) -> bool {
        let dialects_fit = self.any_dialect || before.dialect == after.dialect;
        let names_fit = self.any_name || before.name == after.name;
        dialects_fit && names_fit
    }
}

/// What became of one check.
enum Change {
    None,
    Lost,
    Gained,
    Unproven,
    Other,
}

impl Change {
    fn between(old: &CheckResult, new: &CheckResult, same_dialect: bool) -> Self {
        if old.verdict == new.verdict {
            return Self::None;
        }
        match new.verdict {
            Verdict::Fail => Self::Lost,
            Verdict::Pass | Verdict::Warn if !holds(old) => Self::Gained,
            Verdict::Inconclusive if holds(old) => Self::Unproven,
            Verdict::Skipped if holds(old) && !is_harmless_skip(new, same_dialect) => Self::Lost,
            _ => Self::Other,
        }
    }
}

/// Nothing is lost when the model chose otherwise, or when another dialect has no such feature.
fn is_harmless_skip(check: &CheckResult, same_dialect: bool) -> bool {
    match check.skip {
        Some(Skip::NotElicited) => true,
        Some(Skip::NotApplicable) => !same_dialect,
        _ => false,
    }
}

fn holds(check: &CheckResult) -> bool {
    matches!(check.verdict, Verdict::Pass | Verdict::Warn)
}

fn ids_in_either<'a>(before: &'a Target, after: &'a Target) -> Vec<&'a str> {
    let mut ids: Vec<&str> = before.checks().map(|check| check.id.as_str()).collect();
    for check in after.checks() {
        if before.check(&check.id).is_none() {
            ids.push(&check.id);
        }
    }
    ids
}

fn offered(targets: &[Target]) -> Vec<&Target> {
    let is_offered = |target: &&Target| target.not_offered.is_none();
    targets.iter().filter(is_offered).collect()
}

fn is_one_endpoint(targets: &[&Target]) -> bool {
    targets.windows(2).all(|pair| pair[0].name == pair[1].name)
}

fn has_passes(target: &Target) -> bool {
    target.checks().any(|check| check.verdict == Verdict::Pass)
}
