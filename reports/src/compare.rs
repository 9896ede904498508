//! What is lost and gained by moving from one target or run to another.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::text::{count, printable};
use crate::{CheckResult, Skip, Target, Verdict};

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
        let offered = |targets: &[Target]| -> Vec<Target> {
            targets
                .iter()
                .filter(|target| target.not_offered.is_none())
                .cloned()
                .collect()
        };
        let (from, to) = (offered(from), offered(to));
        let one_endpoint =
            |targets: &[Target]| targets.iter().all(|target| target.name == targets[0].name);
        // Two single doors are compared whatever their dialects, and two endpoints whatever their names.
        let (any_dialect, any_name) = (
            from.len() == 1 && to.len() == 1,
            one_endpoint(&from) && one_endpoint(&to),
        );
        let is_pair = |a: &Target, b: &Target| {
            (any_dialect || a.dialect == b.dialect) && (any_name || a.name == b.name)
        };
        let mut comparison = Self::default();
        for before in &from {
            match to.iter().find(|after| is_pair(before, after)) {
                Some(after) => comparison.add(before, after),
                None if has_passes(before) => comparison
                    .lost
                    .push(format!("{}: the whole door", before.label())),
                None => {}
            }
        }
        let new_doors = to
            .iter()
            .filter(|after| has_passes(after) && !from.iter().any(|before| is_pair(before, after)));
        comparison.gained.extend(new_doors.map(|after| {
            format!(
                "{}: a new door, whose verdict is {}",
                after.label(),
                after.verdict
            )
        }));
        comparison
    }

    fn add(&mut self, before: &Target, after: &Target) {
        let absent = CheckResult {
            verdict: Verdict::Skipped,
            summary: "no such check".into(),
            ..CheckResult::default()
        };
        let only_after = after
            .checks()
            .filter(|check| before.check(&check.id).is_none());
        for id in before.checks().chain(only_after).map(|check| &check.id) {
            let (old, new) = (
                before.check(id).unwrap_or(&absent),
                after.check(id).unwrap_or(&absent),
            );
            let holds =
                |check: &CheckResult| matches!(check.verdict, Verdict::Pass | Verdict::Warn);
            let excused = new.skip == Some(Skip::NotElicited)
                || (new.skip == Some(Skip::NotApplicable) && before.dialect != after.dialect);
            self.held_on_both += usize::from(holds(old) && holds(new));
            let list = match (holds(old), holds(new)) {
                _ if old.verdict == new.verdict => {
                    self.unchanged += 1;
                    continue;
                }
                (true, false) if new.verdict == Verdict::Inconclusive => {
                    *self
                        .unproven
                        .entry(format!("({}): {}", after.dialect, new.summary))
                        .or_default() += 1;
                    continue;
                }
                (true, false) if !excused => &mut self.lost,
                (false, false) if new.verdict == Verdict::Fail => &mut self.lost,
                (false, true) => &mut self.gained,
                _ => &mut self.changed,
            };
            list.push(format!(
                "{id} ({}): {} → {}: {}",
                after.dialect, old.verdict, new.verdict, new.summary
            ));
        }
    }

    pub fn render(&self) -> String {
        let mut out = String::new();
        let unproven = self
            .unproven
            .iter()
            .map(|(why, checks)| format!("{} {why}", count(*checks, "check")))
            .collect();
        for (heading, lines) in [
            ("You would lose", &self.lost),
            ("No longer proven", &unproven),
            ("You would gain", &self.gained),
            ("Also changed", &self.changed),
        ] {
            if !lines.is_empty() {
                let _ = writeln!(out, "{heading}:");
                lines
                    .iter()
                    .for_each(|line| out.push_str(&format!("  {}\n", printable(line))));
                out.push('\n');
            }
        }
        let _ = writeln!(
            out,
            "{}, {}, {} unchanged",
            count(self.lost.len(), "regression"),
            count(self.gained.len(), "gain"),
            self.unchanged
        );
        out
    }
}

fn has_passes(target: &Target) -> bool {
    target.checks().any(|check| check.verdict == Verdict::Pass)
}
