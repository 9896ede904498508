//! The baseline file and the gate.

use std::fs;

use loopproof_reports::Verdict::{Fail, Inconclusive, Pass, Skipped, Warn};
use loopproof_reports::baseline::{Baseline, LeftOut};
use loopproof_reports::toml_file::FileError;
use loopproof_reports::{CheckResult, FILTERED_OUT, Rate, Run, Skip, Verdict};

use crate::support::{assert_contains, run};

const STRICT: bool = true;
const LENIENT: bool = false;

fn read(text: &str) -> Result<Baseline, FileError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    Baseline::read(file.path())
}

fn updated_text(baseline: Baseline, run: &Run) -> String {
    let updated = baseline.updated(run, LENIENT, LeftOut::Nothing);
    updated.to_toml().unwrap()
}

/// The gate's verdict on `now`, with a baseline in which `a` passes and `b` is a known failure.
fn gate(mut now: Run, strict: bool) -> Verdict {
    let before = run(&[("a", Pass), ("b", Fail), ("c", Warn), ("d", Inconclusive)]);
    let baseline = read(&updated_text(Baseline::default(), &before)).unwrap();
    baseline.judge(&mut now, strict, LeftOut::Nothing);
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
        let baseline = Baseline::default().updated(&now, LENIENT, LeftOut::Nothing);
        baseline.judge(&mut now, LENIENT, LeftOut::Nothing);
        assert_eq!(now.outcome(), expected);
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
    let edited = updated_text(Baseline::default(), &failing)
        .replace("reason = \"because", "reason = \"ticket 12");
    let from_windows = format!("\u{feff}{}", edited.replace('\n', "\r\n"));
    assert_eq!(updated_text(read(&from_windows).unwrap(), &failing), edited);
}

#[test]
fn a_mistake_in_a_baseline_is_named() {
    let text = updated_text(Baseline::default(), &run(&[("a", Pass), ("b", Fail)]));

    let misspelt = read(&text.replace("reason =", "reson =")).unwrap_err();
    assert_contains(&misspelt.to_string(), ":10: at `reson`");
    assert_contains(&misspelt.to_string(), "did you mean `reason`?");

    let unexplained = read(&text.replace("because", "")).unwrap_err();
    assert_contains(&unexplained.to_string(), "needs a reason");
}

/// A run in which `a` passes and `b` fails, with `b` then changed by `edit`.
fn with_failure(edit: impl Fn(&mut CheckResult)) -> Run {
    let mut run = run(&[("a", Pass), ("b", Fail), ("c", Pass)]);
    edit(&mut run.targets[0].layers[0].checks[1]);
    run.settle();
    run
}

fn reasons(baseline: &str, mut now: Run) -> String {
    let baseline = read(baseline).unwrap();
    baseline.judge(&mut now, LENIENT, LeftOut::Nothing);
    now.gate.unwrap().reasons.join("\n")
}

fn seen(summary: &str, failures: u32) -> Run {
    with_failure(|check| {
        check.summary = summary.into();
        check.rate = Some(Rate::new(failures, 80));
    })
}

#[test]
fn an_entry_accepts_one_verdict_one_cause_and_one_rate() {
    let baseline = updated_text(Baseline::default(), &seen("KX481920 is lost", 44));

    assert_eq!(
        reasons(&baseline, seen("AB123456 is lost (3 tries)", 50)),
        ""
    );
    assert_eq!(reasons(&baseline, seen("AB123456 is lost", 5)), "");
    for (now, words) in [
        (
            seen("it is forged", 44),
            r#""N is lost", now because "it is forged""#,
        ),
        (seen("KX481920 is lost", 80), "now 80 of 80 tries"),
        (
            with_failure(|it| it.verdict = Warn),
            "accepted as fail, now warn",
        ),
    ] {
        assert_contains(&reasons(&baseline, now), words);
    }
}

#[test]
fn an_entry_that_names_only_its_check_accepts_any_failure_of_it() {
    let baseline = "version = 1
        known = [{ target = 'relay', dialect = 'openai-chat', check = 'b', reason = 'ticket' }]";
    assert_eq!(reasons(baseline, seen("it is forged", 80)), "");
}

#[test]
fn a_check_that_passed_is_not_excused_until_the_baseline_is_written_again() {
    let baseline = updated_text(Baseline::default(), &with_failure(|_| ()));
    let mut now = with_failure(|_| ());
    let blocked = &mut now.targets[0].layers[0].checks[2];
    blocked.verdict = Inconclusive;
    blocked.blocked_by = Some("b".into());

    assert_contains(
        &reasons(&baseline, now.clone()),
        "passed, now blocked by b: c",
    );
    let rewritten = updated_text(read(&baseline).unwrap(), &now);
    assert_eq!(reasons(&rewritten, now), "");
}

#[test]
fn a_flaky_entry_lets_its_check_pass_or_fail_and_excuses_nothing_else() {
    let failing = with_failure(|_| ());
    let passing = with_failure(|check| check.verdict = Pass);
    let written = updated_text(Baseline::default(), &failing);
    let flaky = written.replace("reason =", "flaky = true\nreason =");
    let after_a_pass = updated_text(read(&flaky).unwrap(), &passing);

    for baseline in [&flaky, &after_a_pass] {
        assert_eq!(reasons(baseline, failing.clone()), "");
        assert_eq!(reasons(baseline, passing.clone()), "");
        assert_contains(&reasons(baseline, seen("it is forged", 9)), "changed");
        let unproven = with_failure(|check| check.verdict = Inconclusive);
        assert_contains(&reasons(baseline, unproven), "not proven");
    }
}

#[test]
fn a_filter_excuses_a_listed_check_in_its_own_run_but_not_in_a_stored_one() {
    let baseline = updated_text(Baseline::default(), &with_failure(|_| ()));
    let mut shard = with_failure(|check| {
        check.verdict = Skipped;
        check.skip = Some(Skip::LeftOut);
        check.summary = FILTERED_OUT.into();
    });
    let stored = reasons(&baseline, shard.clone());
    assert_eq!(stored, "no shard covered 1 check of relay openai-chat: b");

    let by_filters = LeftOut::ByFilters(&|_, _| false);
    read(&baseline)
        .unwrap()
        .judge(&mut shard, LENIENT, by_filters);
    assert_eq!(shard.outcome(), Pass);
}
