//! The release gate: known failures, and the rules that keep their list honest.

use std::collections::HashMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::text::{printable, suggestion};
use crate::toml_file::{FileError, TomlFile};
use crate::{CheckResult, Gate, Run, Skip, Target, Verdict};

const VERSION: u32 = 1;
const HEADER: &str = "# loopproof baseline. Say in each `reason` why the failure is accepted for now.\n\
    # The gate turns red on a new failure, on a known one that passes, and on a check that vanishes.\n";

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    version: Spanned<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    known: Vec<Known>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    passing: Vec<Passing>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Known {
    target: String,
    dialect: String,
    check: Spanned<String>,
    reason: Spanned<String>,
}

/// Listed so that a check, or a whole door, cannot disappear unnoticed.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Passing {
    target: String,
    dialect: String,
    checks: Vec<String>,
}

fn unplaced<T>(value: T) -> Spanned<T> {
    Spanned::new(0..0, value)
}

fn is_red(check: &CheckResult, strict: bool) -> bool {
    check.verdict == Verdict::Fail || (strict && check.verdict == Verdict::Warn)
}

impl Default for Baseline {
    fn default() -> Self {
        Self {
            version: unplaced(VERSION),
            known: Vec::new(),
            passing: Vec::new(),
        }
    }
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let file = TomlFile::read(path)?;
        let baseline: Self = file.parse()?;
        if *baseline.version.get_ref() != VERSION {
            return Err(file.error_at(baseline.version.span(), "this release reads version 1"));
        }
        let mut seen = std::collections::HashSet::new();
        for known in &baseline.known {
            if known.reason.get_ref().trim().is_empty() {
                return Err(file.error_at(known.reason.span(), "a known failure needs a reason"));
            }
            if !seen.insert((&known.target, &known.dialect, known.check.get_ref())) {
                return Err(file.error_at(known.check.span(), "this check is listed twice"));
            }
        }
        Ok(baseline)
    }

    /// This baseline brought up to date with `run`. Reasons are kept, and so is whatever the run did not decide.
    pub fn updated(
        mut self,
        run: &Run,
        strict: bool,
        left_out: impl Fn(&str, &str) -> bool,
    ) -> Self {
        let stays = |name: &str, dialect: &str| {
            left_out(name, dialect)
                || run
                    .graded()
                    .any(|target| target.name == name && target.dialect == dialect)
        };
        self.known
            .retain(|known| stays(&known.target, &known.dialect));
        self.passing
            .retain(|passing| stays(&passing.target, &passing.dialect));
        for target in run.graded() {
            let ours = |name: &str, dialect: &str| name == target.name && dialect == target.dialect;
            let undecided = |id: &str| {
                target.check(id).is_some_and(|check| {
                    check.verdict == Verdict::Inconclusive || check.skip == Some(Skip::LeftOut)
                })
            };
            let outdated = self.known.extract_if(.., |known| {
                ours(&known.target, &known.dialect) && !undecided(known.check.get_ref())
            });
            let mut reasons: HashMap<String, String> = outdated
                .map(|known| (known.check.into_inner(), known.reason.into_inner()))
                .collect();
            self.known.extend(
                target
                    .checks()
                    .filter(|check| is_red(check, strict))
                    .map(|check| Known {
                        target: target.name.clone(),
                        dialect: target.dialect.clone(),
                        check: unplaced(check.id.clone()),
                        reason: unplaced(
                            reasons
                                .remove(&check.id)
                                .unwrap_or_else(|| printable(&check.summary)),
                        ),
                    }),
            );
            let earlier = self
                .passing
                .extract_if(.., |passing| ours(&passing.target, &passing.dialect));
            let mut checks: Vec<String> = earlier
                .flat_map(|passing| passing.checks)
                .filter(|id| undecided(id))
                .collect();
            checks.extend(
                target
                    .checks()
                    .filter(|check| check.verdict == Verdict::Pass)
                    .map(|check| check.id.clone()),
            );
            if !checks.is_empty() {
                self.passing.push(Passing {
                    target: target.name.clone(),
                    dialect: target.dialect.clone(),
                    checks,
                });
            }
        }
        self
    }

    pub fn to_toml(&self) -> String {
        format!(
            "{HEADER}{}",
            toml::to_string_pretty(self).unwrap_or_default()
        )
    }

    /// Sets the run's gate. `left_out` tells whether the user left a target and dialect out of this run.
    pub fn judge(&self, run: &mut Run, strict: bool, left_out: impl Fn(&str, &str) -> bool) {
        let mut red = Vec::new();
        let mut unproven = Vec::new();
        let listed = self.known.iter().map(|known| {
            (
                &known.target,
                &known.dialect,
                std::slice::from_ref(known.check.get_ref()),
            )
        });
        for (name, dialect, ids) in listed.chain(
            self.passing
                .iter()
                .map(|passing| (&passing.target, &passing.dialect, &passing.checks[..])),
        ) {
            match run
                .graded()
                .find(|target| target.name == *name && target.dialect == *dialect)
            {
                None if left_out(name, dialect) => {}
                None => red.push(format!(
                    "vanished: {name} {dialect} is in the baseline but not in this run"
                )),
                Some(Target {
                    not_offered: Some(why),
                    ..
                }) => red.push(format!(
                    "vanished: {name} {dialect} is no longer offered ({why})"
                )),
                Some(target) => red.extend(ids.iter().filter_map(|id| vanished(target, id))),
            }
        }
        red.dedup();
        for target in run.targets.iter_mut().filter(|target| !target.reference) {
            let label = target.label();
            let ours = self
                .known
                .iter()
                .filter(|known| known.target == target.name && known.dialect == target.dialect);
            let reasons: HashMap<&String, &String> = ours
                .map(|known| (known.check.get_ref(), known.reason.get_ref()))
                .collect();
            for check in target.checks_mut() {
                let (reason, id) = (reasons.get(&check.id), &check.id);
                match (reason, check.verdict) {
                    (None, verdict) if is_red(check, strict) => {
                        red.push(format!("new {verdict}: {id} ({label})"))
                    }
                    (Some(_), Verdict::Pass) => red.push(format!(
                        "now passes, so take it out of the baseline: {id} ({label})"
                    )),
                    _ => {}
                }
                check.known = reason
                    .filter(|_| is_red(check, true))
                    .map(|reason| reason.to_string());
            }
            let known: Vec<String> = target
                .checks()
                .filter(|check| check.known.is_some())
                .map(|check| check.id.clone())
                .collect();
            for layer in target
                .layers
                .iter_mut()
                .filter(|layer| layer.verdict != Verdict::Skipped)
            {
                // What a known failure blocks is part of that failure, as long as the layer still shows something.
                let shows_something = layer
                    .checks
                    .iter()
                    .any(|check| check.verdict == Verdict::Pass);
                for check in layer
                    .checks
                    .iter_mut()
                    .filter(|check| shows_something && check.verdict == Verdict::Inconclusive)
                {
                    check.known = check
                        .blocked_by
                        .as_ref()
                        .filter(|root| known.contains(root))
                        .map(|root| format!("blocked by {root}"));
                }
                // Known failures apart, the layer must stand on its own.
                let rest = layer.checks.iter().map(|check| {
                    if check.known.is_some() {
                        Verdict::Pass
                    } else {
                        check.verdict
                    }
                });
                if Verdict::of_group(rest) == Verdict::Inconclusive {
                    unproven.push(format!(
                        "not proven, which no baseline excuses: {} ({label})",
                        layer.layer
                    ));
                }
            }
        }
        if !run.complete
            || run
                .graded()
                .all(|target| target.verdict == Verdict::Skipped)
        {
            unproven.push("the run is incomplete".into());
        }
        let verdict = match (red.is_empty(), unproven.is_empty()) {
            (false, _) => Verdict::Fail,
            (true, false) => Verdict::Inconclusive,
            (true, true) => Verdict::Pass,
        };
        run.gate = Some(Gate {
            verdict,
            reasons: [red, unproven].concat(),
        });
    }
}

fn vanished(target: &Target, id: &str) -> Option<String> {
    let why = match target.check(id) {
        None => format!(
            "there is no such check{}",
            suggestion(id, target.checks().map(|check| check.id.as_str()))
        ),
        Some(CheckResult {
            skip: None | Some(Skip::LeftOut | Skip::NotElicited),
            ..
        }) => return None,
        Some(skipped) => skipped.summary.clone(),
    };
    Some(format!("vanished: {id} ({}): {why}", target.label()))
}
