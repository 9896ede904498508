//! What every format must do with a record.

use std::fs;

use loopproof_reports::Verdict::Fail;
use loopproof_reports::folder::{self, Folder};
use loopproof_reports::{Episode, Finding, Rate, Run, Step, terminal};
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
    Folder::open(out.path()).unwrap().write(&run).unwrap();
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
    assert!(!html.contains("<script"));
    assert!(!junit.contains("<script"));
    assert_contains(&markdown, "``` <script>x</script>``|");
    // The screenshot's name points outside the folder, so its picture is empty.
    assert_contains(&html, "base64,\"/>");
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
    assert!(Folder::open(out.path()).unwrap().write(&run).is_err());
}
