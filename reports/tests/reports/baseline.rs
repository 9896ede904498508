//! The baseline file and the gate.

use std::fs;

use loopproof_reports::Verdict::{Fail, Inconclusive, Pass, Skipped, Warn};
use loopproof_reports::baseline::Baseline;
use loopproof_reports::toml_file::FileError;
use loopproof_reports::{Run, Verdict};

use crate::support::{assert_contains, run};

const STRICT: bool = true;
const LENIENT: bool = false;

fn nothing_left_out(_name: &str, _dialect: &str) -> bool {
    false
}

fn read(text: &str) -> Result<Baseline, FileError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    Baseline::read(file.path())
}

fn updated_text(baseline: Baseline, run: &Run) -> String {
    let updated = baseline.updated(run, LENIENT, nothing_left_out);
    updated.to_toml().unwrap()
}

/// The gate's verdict on `now`, with a baseline in which `a` passes and `b` is a known failure.
fn gate(mut now: Run, strict: bool) -> Verdict {
    let before = run(&[("a", Pass), ("b", Fail), ("c", Warn), ("d", Inconclusive)]);
    let baseline = read(&updated_text(Baseline::default(), &before)).unwrap();
    baseline.judge(&mut now, strict, nothing_left_out);
    now.outcome()
}

#[test]
fn the_gate_is_green_only_for_exactly_the_known_failures() {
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
        assert_eq!(gate(run(now), LENIENT), expected, "{now:?}");
    }
}

#[test]
fn a_strict_gate_is_red_on_a_warning() {
    let now = run(&[("a", Pass), ("b", Fail), ("c", Warn)]);
    assert_eq!(gate(now, STRICT), Fail);
}

#[test]
fn what_a_known_failure_blocks_goes_with_it_unless_nothing_in_the_layer_passes() {
    for (other_check, expected) in [(Pass, Pass), (Inconclusive, Inconclusive)] {
        let mut now = run(&[("a", other_check), ("b", Fail), ("d", Inconclusive)]);
        for check in now.targets[0].checks_mut() {
            if check.verdict == Inconclusive {
                check.blocked_by = Some("b".into());
            }
        }
        assert_eq!(gate(now, LENIENT), expected);
    }
}

#[test]
fn the_gate_is_red_when_a_dialect_is_no_longer_offered() {
    let mut now = run(&[("a", Pass), ("b", Fail)]);
    now.targets[0].not_offered = Some("404".into());
    assert_eq!(gate(now, LENIENT), Fail);
}

#[test]
fn a_baseline_keeps_its_reasons_and_reads_the_same_from_windows() {
    let failing = run(&[("a", Pass), ("b", Fail)]);
    let edited = updated_text(Baseline::default(), &failing).replace("because", "ticket 12");
    let from_windows = format!("\u{feff}{}", edited.replace('\n', "\r\n"));
    assert_eq!(updated_text(read(&from_windows).unwrap(), &failing), edited);
}

#[test]
fn a_mistake_in_a_baseline_is_named() {
    let text = updated_text(Baseline::default(), &run(&[("a", Pass), ("b", Fail)]));

    let misspelt = read(&text.replace("reason =", "reson =")).unwrap_err();
    assert_contains(&misspelt.to_string(), ":9: at `reson`");
    assert_contains(&misspelt.to_string(), "did you mean `reason`?");

    let unexplained = read(&text.replace("because", "")).unwrap_err();
    assert_contains(&unexplained.to_string(), "needs a reason");
}
