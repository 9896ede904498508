//! Comparing two runs.

use std::fs;

use loopproof_reports::Verdict::{Fail, Inconclusive, Pass, Skipped, Warn};
use loopproof_reports::compare::{Comparison, Kind};
use loopproof_reports::folder::{FolderError, write_comparison};
use loopproof_reports::{Run, Verdict};
use tempfile::tempdir;

use crate::support::{assert_contains, run};

fn compare(from: &Run, to: &Run) -> Comparison {
    Comparison::between(&from.targets, &to.targets, ["old".into(), "<new>".into()])
}

#[test]
fn only_what_both_sides_showed_is_a_gain_and_any_new_failure_is_a_loss() {
    for (old, new, kind) in [
        (Pass, Pass, None),
        (Fail, Fail, None),
        (Pass, Fail, Some(Kind::Lost)),
        (Skipped, Fail, Some(Kind::Lost)),
        (Pass, Skipped, Some(Kind::Lost)),
        (Pass, Inconclusive, Some(Kind::Unproven)),
        (Fail, Pass, Some(Kind::Gained)),
        (Pass, Warn, Some(Kind::Changed)),
        (Skipped, Pass, Some(Kind::NotCompared)),
        (Inconclusive, Pass, Some(Kind::NotCompared)),
        (Fail, Inconclusive, Some(Kind::NotCompared)),
        (Fail, Skipped, Some(Kind::NotCompared)),
    ] {
        let comparison = compare(&run(&[("a", old)]), &run(&[("a", new)]));
        let found = comparison.changes.first().map(|change| change.kind);
        assert_eq!(found, kind, "{old} to {new}");
    }
}

fn with_new_dialect(verdict: Verdict) -> Run {
    let mut both = run(&[("a", Pass)]);
    let mut target = run(&[("a", Pass), ("b", verdict)]).targets.remove(0);
    target.dialect = "interactions".into();
    both.targets.push(target);
    both
}

#[test]
fn a_new_dialect_is_a_gain_only_if_it_passes() {
    for (verdict, kind, on_the_move) in [
        (Pass, Kind::Gained, Pass),
        (Inconclusive, Kind::NotCompared, Pass),
        (Fail, Kind::Lost, Fail),
    ] {
        let comparison = compare(&run(&[("a", Pass)]), &with_new_dialect(verdict));
        let kinds: Vec<Kind> = comparison.changes.iter().map(|it| it.kind).collect();
        assert_eq!(kinds, [kind]);
        assert_eq!(comparison.verdict(), on_the_move);
    }
}

#[test]
fn the_files_set_old_beside_new_and_replace_none_of_the_users() {
    let mut old = run(&[("a", Pass), ("b", Pass)]);
    old.targets[0].median_latency_ms = 120;
    let mut new = run(&[("a", Pass), ("b", Fail)]);
    new.targets[0].tokens = 98_765;
    let comparison = compare(&old, &new);
    let out = tempdir().unwrap();

    write_comparison(out.path(), &comparison).unwrap();
    for name in ["compare.html", "compare.md"] {
        let text = fs::read_to_string(out.path().join(name)).unwrap();
        for part in ["You would lose", "120 ms", "98765"] {
            assert_contains(&text, part);
        }
        assert_eq!(text.contains("<new>"), name.ends_with("md"));
    }

    fs::write(out.path().join("compare.md"), "mine").unwrap();
    let refusal = write_comparison(out.path(), &comparison);
    assert!(matches!(refusal, Err(FolderError::ForeignFile { .. })));
}
