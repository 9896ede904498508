//! Joining the runs of several machines.

use loopproof_reports::Verdict::{Fail, Inconclusive, Pass};
use loopproof_reports::{Gate, join};

use crate::support::run;

#[test]
fn joined_shards_keep_the_worst_verdict() {
    let first = run(&[("a", Pass), ("b", Pass)]);
    let second = run(&[("b", Fail), ("c", Pass)]);
    let joined = join([first, second]).unwrap();
    assert_eq!(joined.verdict, Fail);
    assert_eq!(joined.targets.len(), 1);
    assert_eq!(joined.targets[0].checks().count(), 3);
}

#[test]
fn one_shards_green_gate_does_not_excuse_anothers_failure() {
    let mut gated = run(&[("c", Pass)]);
    gated.gate = Some(Gate {
        verdict: Pass,
        reasons: Vec::new(),
    });
    let joined = join([run(&[("a", Pass)]), run(&[("b", Fail)]), gated]).unwrap();
    assert_eq!(joined.outcome(), Fail);
}

#[test]
fn an_interrupted_shard_makes_the_joined_run_inconclusive() {
    let mut interrupted = run(&[("a", Pass)]);
    interrupted.complete = false;
    let joined = join([run(&[("a", Pass)]), interrupted]).unwrap();
    assert_eq!(joined.verdict, Inconclusive);
}
