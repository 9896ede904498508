//! The checks and faults in words, for `list`, `explain` and the docs.

use std::collections::BTreeMap;
use std::fmt::Write;

use loopproof_core::runner::Check;
use loopproof_mock_server::faults::{self, Fault};
use loopproof_reports::text::suggestion;
use loopproof_reports::{Layer, Verdict};

use crate::coverage::{self, Row};
use crate::{agent, suite};

const GENERATED: &str =
    "<!-- Made from the code by `make docs`. A test fails when it is out of date. -->";

pub struct Catalogue {
    checks: Vec<Check>,
    agent_checks: Vec<agent::AgentCheck>,
    coverage: BTreeMap<String, Row>,
}

impl Catalogue {
    pub fn new() -> Result<Self, String> {
        Ok(Self {
            checks: suite(Vec::new())?.checks,
            agent_checks: agent::checks()?,
            coverage: coverage::table().map_err(|error| error.to_string())?,
        })
    }

    fn all(&self) -> impl Iterator<Item = &Check> {
        self.checks
            .iter()
            .chain(self.agent_checks.iter().map(|entry| &entry.check))
    }

    pub fn list(&self) -> String {
        let width = self.all().map(|check| check.id.len()).max().unwrap_or(0);
        self.all()
            .map(|check| format!("{:width$}  {}\n", check.id, check.requirement))
            .collect()
    }

    fn tripped_by(&self, id: &str) -> Vec<&str> {
        let rows = self
            .coverage
            .iter()
            .filter(|(_, row)| row.live.contains_key(id) || row.through.contains_key(id));
        rows.map(|(fault, _)| fault.as_str()).collect()
    }

    /// Explains a check or a fault.
    pub fn explain(&self, name: &str) -> Result<String, String> {
        let rows = if let Some(check) = self.checks.iter().find(|check| check.id == name) {
            vec![
                ("requires", check.requirement.clone()),
                ("evidence", check.grade.to_string()),
                ("impact", check.impact.into()),
                ("fix", format!("{}: {}", check.owner, check.advice)),
                ("probes", check.probes.join(", ")),
                ("tripped by", self.tripped_by(name).join(", ")),
            ]
        } else if let Some(entry) = self
            .agent_checks
            .iter()
            .find(|entry| entry.check.id == name)
        {
            vec![
                ("requires", entry.check.requirement.clone()),
                ("otherwise", severity(entry).into()),
                ("fix", entry.advice.clone()),
            ]
        } else if let Some(fault) = all_faults().find(|fault| fault.name == name) {
            let caught = self.coverage.get(name).map(|row| {
                [
                    ("live", catchers(&row.live, "")),
                    ("through", catchers(&row.through, "")),
                ]
            });
            [("effect", fault.about.into()), ("doors", doors(fault))]
                .into_iter()
                .chain(caught.into_iter().flatten())
                .collect()
        } else {
            let known = self
                .all()
                .map(|check| check.id.as_str())
                .chain(all_faults().map(|fault| fault.name));
            return Err(format!(
                "there is no check or fault named `{name}`{}",
                suggestion(name, known)
            ));
        };
        Ok(rows
            .iter()
            .fold(format!("{name}\n"), |text, (label, value)| {
                format!("{text}  {label:10} {value}\n")
            }))
    }

    pub fn checks_page(&self) -> String {
        let mut page = format!(
            "{GENERATED}\n# Checks\n\n`loopproof list` prints this list, and `loopproof explain ID` one entry with its fix.\n\n\
             The evidence column says how well a requirement is known: `traffic` (recorded, or quoted in a public bug report), \
             `doc` (Google's documentation), `sdk` (an official SDK), `account` (a first-hand report without a recording) or \
             `ours` (this project's own). [Faults](faults.md) shows what trips each check.\n"
        );
        for layer in Layer::ALL {
            let _ = write!(
                page,
                "\n## {layer}\n\n| Check | Requirement | Evidence | If it fails |\n|---|---|---|---|\n"
            );
            for check in self.checks.iter().filter(|check| check.layer() == *layer) {
                let _ = writeln!(
                    page,
                    "| `{}` | {} | {} | {} |",
                    check.id, check.requirement, check.grade, check.impact
                );
            }
        }
        page.push_str(
            "\n## Your own agent\n\n| Check | Requirement | Otherwise |\n|---|---|---|\n",
        );
        for entry in &self.agent_checks {
            let _ = writeln!(
                page,
                "| `{}` | {} | {} |",
                entry.check.id,
                entry.check.requirement,
                severity(entry)
            );
        }
        page
    }

    pub fn faults_page(&self) -> String {
        let unseen: Vec<String> = self
            .coverage
            .iter()
            .filter(|(_, row)| row.live.is_empty())
            .map(|(name, _)| format!("`{name}`"))
            .collect();
        let mut page = format!(
            "{GENERATED}\n# Faults\n\nPlant any of these with `loopproof mock --fault NAME`. A test plants each one, live and \
             through, and requires the verdicts shown; a check without a note fails.\n\n\
             A client alone cannot see these, so they need [`--upstream`](gateway.md): {}.\n\n\
             | Fault | Effect | Doors | Caught live by | Caught through by |\n|---|---|---|---|---|\n",
            unseen.join(", ")
        );
        for (fault, row) in
            faults::faults().filter_map(|fault| Some((fault, self.coverage.get(fault.name)?)))
        {
            let _ = writeln!(
                page,
                "| `{}` | {} | {} | {} | {} |",
                fault.name,
                fault.about,
                doors(fault),
                catchers(&row.live, "`"),
                catchers(&row.through, "`")
            );
        }
        page.push_str("\n## Harmless variations\n\nWorking endpoints do these, and a test requires that none fails a run.\n\n| Variation | Effect | Doors |\n|---|---|---|\n");
        faults::variations().for_each(|fault| {
            page.push_str(&format!(
                "| `{}` | {} | {} |\n",
                fault.name,
                fault.about,
                doors(fault)
            ))
        });
        page
    }
}

pub fn all_faults() -> impl Iterator<Item = &'static Fault> {
    faults::faults().chain(faults::variations())
}

fn severity(entry: &agent::AgentCheck) -> &'static str {
    if entry.required { "fail" } else { "warn" }
}

fn doors(fault: &Fault) -> String {
    if fault.dialects.len() == 4 {
        "all".into()
    } else {
        fault
            .dialects
            .iter()
            .map(|door| door.name())
            .collect::<Vec<_>>()
            .join(", ")
    }
}

fn catchers(checks: &BTreeMap<String, Verdict>, quote: &str) -> String {
    let named = checks.iter().map(|(id, verdict)| {
        format!(
            "{quote}{id}{quote}{}",
            if *verdict == Verdict::Fail {
                String::new()
            } else {
                format!(" ({verdict})")
            }
        )
    });
    if checks.is_empty() {
        "not visible".into()
    } else {
        named.collect::<Vec<_>>().join(", ")
    }
}
