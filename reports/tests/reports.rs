#![allow(clippy::unwrap_used)]

use std::fs;

use loopproof_reports::Verdict::{Fail, Inconclusive, Pass, Skipped, Warn};
use loopproof_reports::baseline::Baseline;
use loopproof_reports::compare::Comparison;
use loopproof_reports::folder::{self, Folder};
use loopproof_reports::*;

fn run(checks: &[(&str, Verdict)]) -> Run {
    let check = |(id, verdict): &(&str, Verdict)| CheckResult {
        id: id.to_string(),
        verdict: *verdict,
        summary: "because".into(),
        skip: (*verdict == Skipped).then_some(Skip::NotApplicable),
        ..CheckResult::default()
    };
    let layers = vec![LayerResult {
        layer: Layer::Entry,
        verdict: Pass,
        checks: checks.iter().map(check).collect(),
    }];
    let targets = vec![Target {
        name: "relay".into(),
        dialect: "openai-chat".into(),
        layers,
        ..Target::default()
    }];
    let mut run = Run {
        generator: GENERATOR.into(),
        schema_version: 1,
        complete: true,
        targets,
        ..Run::default()
    };
    run.settle();
    run
}

fn reread(text: &str) -> Result<Baseline, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    Baseline::read(file.path()).map_err(|error| error.to_string())
}

fn gate(before: &Run, mut now: Run, strict: bool) -> Verdict {
    reread(
        &Baseline::default()
            .updated(before, false, |_, _| false)
            .to_toml(),
    )
    .unwrap()
    .judge(&mut now, strict, |_, _| false);
    now.outcome()
}

#[test]
fn the_gate_is_green_only_for_exactly_the_known_failures() {
    let before = run(&[("a", Pass), ("b", Fail), ("c", Warn), ("d", Inconclusive)]);
    for (now, expected) in [
        (&[("a", Pass), ("b", Fail), ("c", Warn)][..], Pass),
        (&[("a", Fail), ("b", Fail)], Fail),
        (&[("a", Pass), ("b", Pass)], Fail),
        (&[("a", Pass)], Fail),
        (&[("b", Fail), ("e", Pass)], Fail),
        (&[("a", Skipped), ("b", Fail), ("e", Pass)], Fail),
        (&[("a", Pass), ("b", Inconclusive)], Inconclusive),
        (
            &[("a", Pass), ("b", Fail), ("d", Inconclusive)],
            Inconclusive,
        ),
    ] {
        assert_eq!(gate(&before, run(now), false), expected, "{now:?}");
    }
    assert_eq!(
        gate(&before, run(&[("a", Pass), ("b", Fail), ("c", Warn)]), true),
        Fail
    );

    // A check that a known failure blocks goes with it, but not if nothing else in its layer passes.
    for (first, expected) in [(Pass, Pass), (Inconclusive, Inconclusive)] {
        let mut blocked = run(&[("a", first), ("b", Fail), ("d", Inconclusive)]);
        blocked.targets[0]
            .checks_mut()
            .filter(|check| check.verdict == Inconclusive)
            .for_each(|check| check.blocked_by = Some("b".into()));
        assert_eq!(gate(&before, blocked, false), expected);
    }

    let mut closed = run(&[("a", Pass), ("b", Fail)]);
    closed.targets[0].not_offered = Some("404".into());
    assert_eq!(gate(&before, closed, false), Fail);
}

#[test]
fn a_baseline_keeps_its_reasons_and_reads_the_same_from_windows() {
    let failing = run(&[("a", Pass), ("b", Fail)]);
    let edited = Baseline::default()
        .updated(&failing, false, |_, _| false)
        .to_toml()
        .replace("because", "ticket 12");
    let windows = format!("\u{feff}{}", edited.replace('\n', "\r\n"));
    assert_eq!(
        reread(&windows)
            .unwrap()
            .updated(&failing, false, |_, _| false)
            .to_toml(),
        edited
    );

    let error = reread(&edited.replace("reason =", "reson =")).unwrap_err();
    assert!(
        error.contains(":9: at `reson`") && error.contains("did you mean `reason`?"),
        "{error}"
    );
    assert!(
        reread(&edited.replace("ticket 12", ""))
            .unwrap_err()
            .contains("needs a reason")
    );
}

#[test]
fn a_comparison_tells_what_is_lost_from_what_is_no_longer_proven() {
    let from = run(&[
        ("a", Pass),
        ("b", Pass),
        ("c", Fail),
        ("d", Pass),
        ("e", Pass),
        ("f", Pass),
    ]);
    let to = run(&[
        ("a", Fail),
        ("b", Inconclusive),
        ("c", Pass),
        ("d", Warn),
        ("f", Pass),
    ]);
    let result = Comparison::between(&from.targets, &to.targets);
    assert_eq!(
        (
            result.lost.len(),
            result.gained.len(),
            result.changed.len(),
            result.unchanged
        ),
        (2, 1, 1, 1)
    );
    assert_eq!(result.unproven.values().sum::<usize>(), 1);
}

#[test]
fn joined_shards_keep_the_worst_verdict() {
    let joined = join([
        run(&[("a", Pass), ("b", Pass)]),
        run(&[("b", Fail), ("c", Pass)]),
    ])
    .unwrap();
    assert_eq!(
        (
            joined.verdict,
            joined.targets.len(),
            joined.targets[0].checks().count()
        ),
        (Fail, 1, 3)
    );
    let gated = Run {
        gate: Some(Gate {
            verdict: Pass,
            reasons: vec![],
        }),
        ..run(&[("c", Pass)])
    };
    assert_eq!(
        join([run(&[("a", Pass)]), run(&[("b", Fail)]), gated])
            .unwrap()
            .outcome(),
        Fail
    );
    let interrupted = Run {
        complete: false,
        ..run(&[("a", Pass)])
    };
    assert_eq!(
        join([run(&[("a", Pass)]), interrupted]).unwrap().verdict,
        Inconclusive
    );
}

#[test]
fn hostile_text_stays_text_in_every_format() {
    const HOSTILE: &str = "<script>x</script>``|\u{1b}[2J\0\u{9b}\n::error::y ]]> \u{202e}";
    let mut run = run(&[("a", Fail)]);
    run.targets[0].name = HOSTILE.into();
    let check = &mut run.targets[0].layers[0].checks[0];
    check.summary = HOSTILE.into();
    check.findings = vec![Finding::expected(HOSTILE, HOSTILE, HOSTILE)];
    let step = Step {
        screenshot: Some("../../etc/passwd".into()),
        action: HOSTILE.into(),
        ..Step::default()
    };
    check.episode = Some(Episode {
        steps: vec![step],
        ..Episode::default()
    });
    let out = tempfile::tempdir().unwrap();
    Folder::open(out.path()).unwrap().write(&run).unwrap();

    let read = |name: &str| fs::read_to_string(out.path().join(name)).unwrap();
    let terminal = terminal::render(&run);
    for text in [
        &read("report.html"),
        &read("junit.xml"),
        &read("report.md"),
        &terminal,
    ] {
        assert!(
            !text.contains("\u{1b}[2J")
                && !text.contains(['\0', '\u{9b}', '\u{202e}'])
                && !text.contains("\n::error")
        );
    }
    assert!(!read("report.html").contains("<script") && !read("junit.xml").contains("<script"));
    assert!(read("report.html").contains("base64,\"/>"));
    assert!(read("report.md").contains("``` <script>x</script>``|"));
    assert_eq!(folder::read(out.path()).unwrap().targets[0].name, HOSTILE);
}

#[test]
fn only_our_own_files_are_moved_or_replaced() {
    let out = tempfile::tempdir().unwrap();
    let folder = Folder::open(out.path()).unwrap();
    let picture = folder.store(b"picture", "png");
    folder.write(&run(&[("a", Pass)])).unwrap();
    fs::write(out.path().join("evidence/mine.png"), "mine").unwrap();

    Folder::retire(out.path()).unwrap();
    assert!(
        !out.path().join("report.json").exists() && out.path().join("evidence/mine.png").exists()
    );
    assert!(out.path().join("previous/evidence").join(picture).exists());
    assert_eq!(
        folder::read(&out.path().join("previous")).unwrap().verdict,
        Pass
    );

    fs::write(out.path().join("report.md"), "my own notes").unwrap();
    Folder::retire(out.path()).unwrap();
    assert!(Folder::open(out.path()).is_err());
    assert_eq!(
        fs::read_to_string(out.path().join("report.md")).unwrap(),
        "my own notes"
    );
}
