//! JUnit XML. Whatever keeps the exit code from 0 is a failure or an error here too.

use std::time::Duration;

use quick_junit::{NonSuccessKind, Property, Report, TestCase, TestCaseStatus, TestSuite};

use crate::check::CheckResult;
use crate::record::{GENERATOR, LayerResult, Run, Target};
use crate::render::RenderError;
use crate::scope::scope;
use crate::summary;
use crate::text::join_lines;
use crate::verdict::Verdict;

/// Near the start of the XML, where it shows who wrote the file.
pub const ROOT_TAG_START: &str = r#"<testsuites name="loopproof""#;

pub fn render(run: &Run) -> Result<String, RenderError> {
    let mut report = Report::new(GENERATOR);
    report.set_time(Duration::from_millis(run.duration_ms));
    for target in run.graded() {
        for layer in &target.layers {
            report.add_test_suite(layer_suite(target, layer));
        }
    }
    report.add_test_suite(run_suite(run));
    report.to_string().map_err(RenderError::Junit)
}

fn layer_suite(target: &Target, layer: &LayerResult) -> TestSuite {
    let name = format!("{}.{}.{}", target.name, target.dialect, layer.layer);
    let mut suite = TestSuite::new(&name);
    for check in &layer.checks {
        suite.add_test_case(check_case(check, &name));
    }
    with_skipped(suite)
}

/// The library calls this count `disabled`, and most readers look for `skipped`.
fn with_skipped(mut suite: TestSuite) -> TestSuite {
    let skipped = suite.disabled.to_string();
    suite.extra.insert("skipped".into(), skipped.into());
    suite
}

fn check_case(check: &CheckResult, class: &str) -> TestCase {
    let mut status = match &check.known {
        Some(reason) => {
            let message = format!("known {}: {reason}", check.verdict);
            status(Verdict::Skipped, &message)
        }
        None => status(check.verdict, &check.summary),
    };
    status.set_description(description(check));

    let mut case = TestCase::new(&check.id, status);
    case.set_classname(class);
    if check.verdict == Verdict::Warn {
        case.set_system_out(format!("warn: {}", check.summary));
    }
    case
}

fn description(check: &CheckResult) -> String {
    let mut lines = Vec::new();
    for (label, text) in check.findings.iter().flat_map(summary::finding_rows) {
        lines.push(format!("{label}: {text}"));
    }
    if let Some(remedy) = &check.remedy {
        lines.push(format!("fix: {}", remedy.advice));
        lines.push(format!("rerun: {}", remedy.rerun));
    }
    join_lines(&lines)
}

/// The facts of the run, and its verdict.
fn run_suite(run: &Run) -> TestSuite {
    let mut suite = TestSuite::new(GENERATOR);
    suite.add_properties([
        Property::new("version", &run.version),
        Property::new("seed", run.seed.to_string()),
        Property::new("started_at", &run.started_at),
        Property::new("command", &run.command),
    ]);
    if let Some(scope) = scope(run) {
        suite.add_property(Property::new("scope", format!("{} {scope}", run.outcome())));
    }
    suite.add_test_case(verdict_case(run));
    with_skipped(suite)
}

/// Covers what no single check shows: an interrupt, a stale baseline, or a layer without a pass.
fn verdict_case(run: &Run) -> TestCase {
    let mut reasons = Vec::new();
    if let Some(gate) = &run.gate {
        reasons.extend_from_slice(&gate.reasons);
    }
    reasons.push(summary::totals(run));

    let mut case = TestCase::new("verdict", status(run.outcome(), &reasons.join("; ")));
    case.set_classname(GENERATOR);
    case.set_system_out(summary::not_checked(run).join("\n"));
    case
}

fn status(verdict: Verdict, message: &str) -> TestCaseStatus {
    let mut status = match verdict {
        Verdict::Pass | Verdict::Warn => return TestCaseStatus::success(),
        Verdict::Skipped => TestCaseStatus::skipped(),
        Verdict::Inconclusive => TestCaseStatus::non_success(NonSuccessKind::Error),
        Verdict::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
    };
    status.set_message(message);
    status.set_type(verdict.to_string());
    status
}
