//! Comparing two runs.

use loopproof_reports::Verdict::{Fail, Inconclusive, Pass, Warn};
use loopproof_reports::compare::Comparison;

use crate::support::run;

#[test]
fn a_comparison_tells_what_is_lost_from_what_is_no_longer_proven() {
    let from = run(&[
        ("breaks", Pass),
        ("becomes-unproven", Pass),
        ("is-fixed", Fail),
        ("starts-to-warn", Pass),
        ("vanishes", Pass),
        ("stays", Pass),
    ]);
    let to = run(&[
        ("breaks", Fail),
        ("becomes-unproven", Inconclusive),
        ("is-fixed", Pass),
        ("starts-to-warn", Warn),
        ("stays", Pass),
    ]);
    let comparison = Comparison::between(&from.targets, &to.targets);
    assert_eq!(comparison.lost.len(), 2);
    assert_eq!(comparison.gained.len(), 1);
    assert_eq!(comparison.changed.len(), 1);
    assert_eq!(comparison.unchanged, 1);
    assert_eq!(comparison.unproven.values().sum::<usize>(), 1);
}
