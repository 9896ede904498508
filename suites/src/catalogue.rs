//! The checks and faults in words, for `list`, `explain` and the docs.

use std::collections::BTreeMap;

use loopproof_mock_server::faults::{self, Fault};
use loopproof_reports::text::suggestion;
use loopproof_reports::toml_file::FileError;
use loopproof_reports::{Layer, Owner, Verdict};
use loopproof_runner::Check;
use loopproof_wire::dialect::Dialect;

use crate::agent;
use crate::coverage::{self, Row, Verdicts};
use crate::suite::{Suite, SuiteError, suite};

const GENERATED: &str =
    "<!-- Made from the code by `make docs`. A test fails when it is out of date. -->";

const CHECKS_INTRODUCTION: &str = "\
    `loopproof list` prints this list, and `loopproof explain ID` one entry with its fix.\n\n\
    The evidence column says how well a requirement is known: `traffic` (recorded, or quoted in a \
    public bug report), `doc` (Google's documentation), `sdk` (an official SDK), `account` (a \
    first-hand report without a recording) or `ours` (this project's own). [Faults](faults.md) \
    shows what trips each check.";

const FAULTS_INTRODUCTION: &str = "\
    Plant any of these with `loopproof mock --fault NAME`. A test plants each one, live and \
    through, and requires the verdicts shown; a check without a note fails.";

const VARIATIONS_INTRODUCTION: &str =
    "Working endpoints do these, and a test requires that none fails a run.";

#[derive(Debug, thiserror::Error)]
pub enum CatalogueError {
    #[error(transparent)]
    Suite(#[from] SuiteError),
    #[error(transparent)]
    Coverage(#[from] FileError),
    #[error("there is no check or fault named `{name}`{suggestion}")]
    UnknownName { name: String, suggestion: String },
}

/// The labelled lines that `explain` prints.
type Explanation = Vec<(&'static str, String)>;

pub struct Catalogue {
    suite: Suite,
    agent_checks: Vec<Check>,
    coverage: BTreeMap<String, Row>,
}

impl Catalogue {
    pub fn new() -> Result<Self, CatalogueError> {
        Ok(Self {
            suite: suite(Vec::new())?,
            agent_checks: agent::suite()?.checks().copied().collect(),
            coverage: coverage::table()?,
        })
    }

    /// A line for each check, with its id and requirement.
    pub fn list(&self) -> String {
        let id_lengths = self.all_checks().map(|check| check.id.as_str().len());
        let width = id_lengths.max().unwrap_or(0);
        self.all_checks()
            .map(|check| format!("{:width$}  {}\n", check.id, check.requirement))
            .collect()
    }

    /// Explains a check or a fault.
    pub fn explain(&self, name: &str) -> Result<String, CatalogueError> {
        let explanation = self
            .explain_check(name)
            .or_else(|| self.explain_agent_check(name))
            .or_else(|| self.explain_fault(name))
            .ok_or_else(|| self.unknown_name(name))?;
        let mut text = format!("{name}\n");
        for (label, value) in explanation {
            text.push_str(&format!("  {label:10} {value}\n"));
        }
        Ok(text)
    }

    /// The text of `docs/checks.md`.
    pub fn checks_page(&self) -> String {
        let mut blocks = vec![CHECKS_INTRODUCTION.to_owned()];
        for layer in Layer::ALL {
            blocks.push(format!("## {layer}"));
            blocks.push(self.checks_table(*layer));
        }
        blocks.push("## Your own agent".to_owned());
        blocks.push(self.agent_checks_table());
        page("Checks", &blocks)
    }

    /// The text of `docs/faults.md`.
    pub fn faults_page(&self) -> String {
        let blocks = [
            FAULTS_INTRODUCTION.to_owned(),
            self.faults_that_need_upstream(),
            self.faults_table(),
            "## Harmless variations".to_owned(),
            VARIATIONS_INTRODUCTION.to_owned(),
            variations_table(),
        ];
        page("Faults", &blocks)
    }

    fn all_checks(&self) -> impl Iterator<Item = &Check> {
        self.suite.checks().chain(&self.agent_checks)
    }

    fn explain_check(&self, id: &str) -> Option<Explanation> {
        let check = self.suite.checks().find(|check| check.id.as_str() == id)?;
        let mut tripped_by = Vec::new();
        for (fault, row) in &self.coverage {
            if row.names_check(id) {
                tripped_by.push(fault.as_str());
            }
        }
        Some(vec![
            ("requires", check.requirement.to_owned()),
            ("evidence", check.grade.to_string()),
            ("impact", check.impact.to_owned()),
            ("fix", format!("{}: {}", Owner::Operator, check.advice)),
            ("probes", self.suite.probes_of(check.id).join(", ")),
            ("tripped by", tripped_by.join(", ")),
        ])
    }

    fn explain_agent_check(&self, id: &str) -> Option<Explanation> {
        let check = self
            .agent_checks
            .iter()
            .find(|check| check.id.as_str() == id)?;
        Some(vec![
            ("requires", check.requirement.to_owned()),
            ("otherwise", severity(check).to_owned()),
            ("fix", check.advice.to_owned()),
        ])
    }

    fn explain_fault(&self, name: &str) -> Option<Explanation> {
        let fault = all_faults().find(|fault| fault.name == name)?;
        let mut explanation = vec![
            ("effect", fault.about.to_owned()),
            ("dialects", dialects(fault)),
        ];
        // A harmless variation has no row, since nothing may catch it.
        if let Some(row) = self.coverage.get(name) {
            explanation.push(("live", caught_by(&row.live, str::to_owned)));
            explanation.push(("through", caught_by(&row.through, str::to_owned)));
        }
        Some(explanation)
    }

    fn unknown_name(&self, name: &str) -> CatalogueError {
        let mut known: Vec<&str> = self.all_checks().map(|check| check.id.as_str()).collect();
        for fault in all_faults() {
            known.push(fault.name);
        }
        CatalogueError::UnknownName {
            name: name.to_owned(),
            suggestion: suggestion(name, known),
        }
    }

    fn checks_table(&self, layer: Layer) -> String {
        let mut rows = Vec::new();
        for check in self
            .suite
            .checks()
            .filter(|check| check.id.layer() == layer)
        {
            rows.push([
                code(check.id.as_str()),
                check.requirement.to_owned(),
                check.grade.to_string(),
                check.impact.to_owned(),
            ]);
        }
        table(["Check", "Requirement", "Evidence", "If it fails"], &rows)
    }

    fn agent_checks_table(&self) -> String {
        let mut rows = Vec::new();
        for check in &self.agent_checks {
            rows.push([
                code(check.id.as_str()),
                check.requirement.to_owned(),
                severity(check).to_owned(),
            ]);
        }
        table(["Check", "Requirement", "Otherwise"], &rows)
    }

    fn faults_that_need_upstream(&self) -> String {
        let mut names = Vec::new();
        for (name, row) in &self.coverage {
            if row.live.is_empty() {
                names.push(code(name));
            }
        }
        format!(
            "A client alone cannot see these, so they need [`--upstream`](gateway.md): {}.",
            names.join(", ")
        )
    }

    fn faults_table(&self) -> String {
        let mut rows = Vec::new();
        for fault in faults::faults() {
            // A test requires a row for every fault.
            let Some(row) = self.coverage.get(fault.name) else {
                continue;
            };
            rows.push([
                code(fault.name),
                fault.about.to_owned(),
                dialects(fault),
                caught_by(&row.live, code),
                caught_by(&row.through, code),
            ]);
        }
        let headings = [
            "Fault",
            "Effect",
            "Dialects",
            "Caught live by",
            "Caught through by",
        ];
        table(headings, &rows)
    }
}

/// The mock's faults, and then its harmless variations.
pub fn all_faults() -> impl Iterator<Item = &'static Fault> {
    faults::faults().chain(faults::variations())
}

fn variations_table() -> String {
    let mut rows = Vec::new();
    for variation in faults::variations() {
        rows.push([
            code(variation.name),
            variation.about.to_owned(),
            dialects(variation),
        ]);
    }
    table(["Variation", "Effect", "Dialects"], &rows)
}

fn severity(check: &Check) -> &'static str {
    if agent::is_required(check) {
        "fail"
    } else {
        "warn"
    }
}

fn dialects(fault: &Fault) -> String {
    if fault.dialects.len() == Dialect::ALL.len() {
        return "all".to_owned();
    }
    let names: Vec<&str> = fault
        .dialects
        .iter()
        .map(|dialect| dialect.name())
        .collect();
    names.join(", ")
}

/// Lists the checks that catch a fault, with a note on each verdict other than a failure.
fn caught_by(verdicts: &Verdicts, show_id: fn(&str) -> String) -> String {
    if verdicts.is_empty() {
        return "not visible".to_owned();
    }
    let mut checks = Vec::new();
    for (id, verdict) in verdicts {
        if *verdict == Verdict::Fail {
            checks.push(show_id(id));
        } else {
            checks.push(format!("{} ({verdict})", show_id(id)));
        }
    }
    checks.join(", ")
}

fn code(text: &str) -> String {
    format!("`{text}`")
}

fn table<const COLUMNS: usize>(headings: [&str; COLUMNS], rows: &[[String; COLUMNS]]) -> String {
    let mut lines = vec![
        format!("| {} |", headings.join(" | ")),
        format!("|{}", "---|".repeat(COLUMNS)),
    ];
    for row in rows {
        lines.push(format!("| {} |", row.join(" | ")));
    }
    lines.join("\n")
}

fn page(title: &str, blocks: &[String]) -> String {
    format!("{GENERATED}\n# {title}\n\n{}\n", blocks.join("\n\n"))
}
