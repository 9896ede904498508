//! JUnit XML. Whatever keeps the exit code from 0 is a failure or an error here too.

use quick_junit::{NonSuccessKind, Property, Report, TestCase, TestCaseStatus, TestSuite};

use crate::{CheckResult, GENERATOR, Run, Verdict, summary};

fn status(verdict: Verdict, message: &str) -> TestCaseStatus {
    let mut status = match verdict {
        Verdict::Pass | Verdict::Warn => return TestCaseStatus::success(),
        Verdict::Skipped => TestCaseStatus::skipped(),
        Verdict::Inconclusive => TestCaseStatus::non_success(NonSuccessKind::Error),
        Verdict::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
    };
    status.set_message(message).set_type(verdict.to_string());
    status
}

fn case(check: &CheckResult, class: &str) -> TestCase {
    let mut status = match &check.known {
        Some(reason) => status(
            Verdict::Skipped,
            &format!("known {}: {reason}", check.verdict),
        ),
        None => status(check.verdict, &check.summary),
    };
    let remedy = check.remedy.iter().flat_map(|remedy| {
        [
            ("fix", remedy.advice.clone()),
            ("rerun", remedy.rerun.clone()),
        ]
    });
    let rows = check
        .findings
        .iter()
        .flat_map(summary::finding_rows)
        .chain(remedy);
    status.set_description(
        rows.map(|(label, text)| format!("{label}: {text}\n"))
            .collect::<String>(),
    );
    let mut case = TestCase::new(&check.id, status);
    case.set_classname(class);
    if check.verdict == Verdict::Warn {
        case.set_system_out(format!("warn: {}", check.summary));
    }
    case
}

pub fn render(run: &Run) -> String {
    let mut report = Report::new(GENERATOR);
    report.set_time(std::time::Duration::from_millis(run.duration_ms));
    for target in run.graded() {
        for layer in &target.layers {
            let name = format!("{}.{}.{}", target.name, target.dialect, layer.layer);
            let mut suite = TestSuite::new(&name);
            suite.add_test_cases(layer.checks.iter().map(|check| case(check, &name)));
            report.add_test_suite(suite);
        }
    }
    // Covers what no single check shows: an interrupt, a stale baseline, a layer in which nothing passed.
    let reasons = run
        .gate
        .iter()
        .flat_map(|gate| gate.reasons.clone())
        .chain([summary::headline(run)]);
    let mut overall = TestCase::new(
        "verdict",
        status(run.outcome(), &reasons.collect::<Vec<_>>().join("; ")),
    );
    overall
        .set_classname(GENERATOR)
        .set_system_out(summary::not_checked(run).join("\n"));
    let mut suite = TestSuite::new(GENERATOR);
    let seed = run.seed.to_string();
    let facts = [
        ("version", &run.version),
        ("seed", &seed),
        ("started_at", &run.started_at),
        ("command", &run.command),
    ];
    suite
        .add_properties(facts.map(|(name, value)| Property::new(name, value)))
        .add_test_case(overall);
    report.add_test_suite(suite).to_string().unwrap_or_default()
}
