//! What every format must do with a record.

use std::fs;

use loopproof_reports::Verdict::{Fail, Inconclusive, Pass, Skipped, Warn};
use loopproof_reports::folder::{self, Folder};
use loopproof_reports::{Episode, Exchange, Finding, Rate, Remedy, Run, Step, terminal};
use serde_json::json;
use tempfile::tempdir;

use crate::support::{assert_contains, run};

const HOSTILE: &str = "<script>x</script>``|\u{1b}[2J\0\u{9b}\n::error::y ]]> \u{202e}";

fn hostile_run() -> Run {
    let step = Step {
        screenshot: Some("../../etc/passwd".into()),
        action: HOSTILE.into(),
        ..Step::default()
    };
    let mut run = run(&[("a", Fail)]);
    run.targets[0].name = HOSTILE.into();
    let check = &mut run.targets[0].layers[0].checks[0];
    check.summary = HOSTILE.into();
    check.findings = vec![Finding::expected(HOSTILE, HOSTILE, HOSTILE)];
    check.exchange = Some(Exchange {
        url: HOSTILE.into(),
        request: json!({HOSTILE: HOSTILE}),
        response: Some(HOSTILE.replace("::error", "")),
        ..Exchange::default()
    });
    check.remedy = Some(Remedy {
        impact: HOSTILE.into(),
        rerun: HOSTILE.into(),
        curl: Some(HOSTILE.into()),
        ..Remedy::default()
    });
    check.episode = Some(Episode {
        steps: vec![step],
        ..Episode::default()
    });
    run
}

#[test]
fn hostile_text_stays_text_in_every_format() {
    let run = hostile_run();
    let out = tempdir().unwrap();
    Folder::for_new_run(out.path())
        .unwrap()
        .write(&run)
        .unwrap();
    let read = |name: &str| fs::read_to_string(out.path().join(name)).unwrap();
    let html = read("report.html");
    let junit = read("junit.xml");
    let markdown = read("report.md");
    let terminal = terminal::render(&run).unwrap();

    for text in [&html, &junit, &markdown, &terminal] {
        for danger in ["\u{1b}[2J", "\0", "\u{9b}", "\u{202e}", "\n::error"] {
            assert!(!text.contains(danger), "{danger:?} is in {text:?}");
        }
    }
    assert_eq!(html.matches("<script").count(), 1, "only our own");
    assert!(!junit.contains("<script"));
    assert_contains(&markdown, "``` <script>x</script>``|");
    // The screenshot's name points outside the folder, so it is not read.
    assert_contains(&html, "The screenshot is missing");
    // The JSON keeps the text as it was.
    assert_eq!(folder::read(out.path()).unwrap().targets[0].name, HOSTILE);
}

#[test]
fn a_record_that_cannot_be_rendered_is_an_error_and_not_an_empty_report() {
    let mut run = run(&[("a", Fail)]);
    run.targets[0].layers[0].checks[0].rate = Some(Rate {
        low: f64::NAN,
        ..Rate::new(1, 2)
    });
    let out = tempdir().unwrap();

    assert!(terminal::render(&run).is_err());
    assert!(
        Folder::for_new_run(out.path())
            .unwrap()
            .write(&run)
            .is_err()
    );
}

#[test]
fn each_junit_suite_counts_its_skipped_cases() {
    let out = tempdir().unwrap();
    let mut run = run(&[("a", Fail), ("b", Skipped), ("c", Fail)]);
    run.targets[0].layers[0].checks[0].known = Some("ticket".into());
    Folder::for_new_run(out.path())
        .unwrap()
        .write(&run)
        .unwrap();

    let junit = fs::read_to_string(out.path().join("junit.xml")).unwrap();
    for suite in junit.split("<testsuite ").skip(1) {
        let skipped = suite.matches("<skipped").count();
        assert_contains(
            suite.lines().next().unwrap(),
            &format!(r#"skipped="{skipped}""#),
        );
    }
    assert_contains(&junit, r#"skipped="2""#);
}

#[test]
fn the_terminal_has_one_table_and_its_cells_have_every_count() {
    let run = run(&[("a", Fail), ("b", Inconclusive), ("c", Warn), ("d", Pass)]);
    let terminal = terminal::render(&run).unwrap();
    let cell = "fail on 1 of 4, 1 inconclusive, 1 warn";
    assert_eq!(terminal.matches(cell).count(), 1, "{terminal}");
}
