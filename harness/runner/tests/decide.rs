//! `decide`: a table of cases, and the properties that hold for any samples.
#![allow(clippy::unwrap_used)]

use loopproof_reports::Verdict::{self, Fail, Inconclusive, Pass, Skipped, Warn};
use loopproof_reports::{Owner, Skip};
use loopproof_runner::Seen::{
    self, Deviated, Held, Missed, NotReached, Nothing, Suspected, Unproven, Violated,
};
use loopproof_runner::{CheckId, Decision, Job, Observation, Origin, Policy, Rule, Sample, decide};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

const FIRST: CheckId = CheckId::new("entry/test/first");
const SECOND: CheckId = CheckId::new("protocol/test/second");
const THIRD: CheckId = CheckId::new("loop/test/third");
const IDS: &[CheckId] = &[FIRST, SECOND, THIRD];
const NOT_APPLICABLE: Seen = Seen::Skipped(Skip::NotApplicable);

fn job(repeat: u32, attempt: u32) -> Job {
    Job {
        repeat,
        attempt,
        attempts_allowed: 4,
        ..Job::default()
    }
}

fn sample(check: CheckId, seen: Seen) -> Sample {
    Sample::bare(
        check,
        job(0, 0),
        Origin::Probe,
        Observation::new(seen, "seen"),
    )
}

fn pointing(check: CheckId, seen: Seen, cause: CheckId) -> Sample {
    let mut sample = sample(check, seen);
    sample.observation.because = Some(cause);
    sample
}

/// Samples of the first check, from one list of tries for each series.
fn tries(series: &[&[Seen]]) -> Vec<Sample> {
    let mut samples = Vec::new();
    for (repeat, tries) in (0..).zip(series) {
        for (attempt, seen) in (0..).zip(*tries) {
            samples.push(Sample {
                job: job(repeat, attempt),
                ..sample(FIRST, *seen)
            });
        }
    }
    samples
}

fn rules() -> Vec<Rule> {
    IDS.iter().copied().map(Rule::new).collect()
}

fn plainly(samples: &[Sample]) -> Vec<Decision> {
    decide(&rules(), samples, None, &Policy::default())
}

fn on_first(rule: Rule, samples: &[Sample], policy: &Policy) -> Decision {
    decide(&[rule], samples, None, policy).remove(0)
}

#[test]
fn tries_become_a_verdict() {
    let table: [(&[&[Seen]], Verdict); 21] = [
        (&[], Inconclusive),
        (&[&[Nothing]], Inconclusive),
        (&[&[Held]], Pass),
        (&[&[Held], &[Nothing]], Pass),
        (&[&[NOT_APPLICABLE]], Skipped),
        (&[&[NotReached, NOT_APPLICABLE]], Skipped),
        (&[&[Held], &[NOT_APPLICABLE]], Pass),
        (&[&[Held], &[Deviated]], Warn),
        // A violation is never outvoted.
        (&[&[Violated, Held], &[Held], &[Held]], Fail),
        // Three misses without a hit disprove a channel.
        (&[&[Missed, NotReached, Missed, Missed]], Fail),
        (&[&[Missed, Missed, Missed], &[Held]], Fail),
        (&[&[Missed, Missed, Unproven]], Inconclusive),
        (&[&[NotReached; 4]], Inconclusive),
        // Each mode has to be shown.
        (&[&[Held], &[Unproven]], Inconclusive),
        (&[&[Held, Unproven]], Pass),
        (&[&[Suspected, Held]], Inconclusive),
        // Where every series ends in a hit, the rate decides.
        (&[&[Missed, Held]], Warn),
        (&[&[Missed, Held], &[Missed, Held], &[Held], &[Held]], Warn),
        (&[&[Missed, Held, Held] as &[Seen]; 4], Inconclusive),
        (&[&[Missed, Missed, Missed, Held]], Fail),
        (&[&[Missed, Missed, Held] as &[Seen]; 4], Fail),
    ];
    for (series, expected) in table {
        assert_eq!(plainly(&tries(series))[0].verdict, expected, "{series:?}");
    }
}

#[test]
fn with_one_try_allowed_one_miss_fails() {
    let mut miss = sample(FIRST, Missed);
    miss.job.attempts_allowed = 1;
    assert_eq!(plainly(&[miss])[0].verdict, Fail);
}

#[test]
fn a_miss_is_counted_and_shown_even_when_a_hit_follows() {
    let samples = tries(&[&[Missed, Held], &[Held], &[Held]]);
    let decision = plainly(&samples).remove(0);
    let rate = decision.rate.unwrap();
    assert_eq!(
        (decision.verdict, rate.failures, rate.samples),
        (Warn, 1, 4)
    );
    assert!(
        decision.summary.contains("1 of 4 tries"),
        "{}",
        decision.summary
    );
}

#[test]
fn a_reference_settles_and_blames_but_never_excuses() {
    let table = [
        // Ours, whether it is unverified, the reference's, and the result.
        (Suspected, false, Held, Fail, Owner::Operator),
        (Suspected, false, Suspected, Inconclusive, Owner::Operator),
        (Deviated, true, Held, Fail, Owner::Operator),
        (Deviated, false, Held, Warn, Owner::Operator),
        (Deviated, true, Deviated, Warn, Owner::Vendor),
        (NotReached, true, Held, Fail, Owner::Operator),
        (NotReached, false, Held, Inconclusive, Owner::Operator),
        // An outage is never a broken protocol.
        (Unproven, true, Held, Inconclusive, Owner::Operator),
        (Violated, false, Violated, Fail, Owner::Vendor),
        (Held, false, Violated, Pass, Owner::Operator),
    ];
    for (ours, unverified, theirs, verdict, owner) in table {
        let mut samples = tries(&[&[ours; 3]]);
        for sample in &mut samples {
            sample.observation.unverified = unverified;
        }
        let reference = plainly(&[sample(FIRST, theirs)]);
        let decision = decide(&rules(), &samples, Some(&reference), &Policy::default()).remove(0);
        assert_eq!(
            (decision.verdict, decision.owner),
            (verdict, owner),
            "{ours:?} beside {theirs:?}"
        );
    }
}

#[test]
fn a_dialect_that_is_not_offered_is_still_judged_where_the_rule_says_so() {
    let policy = Policy {
        is_not_offered: true,
        ..Policy::default()
    };
    let always = Rule {
        even_if_not_offered: true,
        ..Rule::new(FIRST)
    };
    let table = [
        (Rule::new(FIRST), sample(FIRST, Violated), Skipped),
        (always, sample(FIRST, Violated), Fail),
        (always, sample(FIRST, Held), Pass),
        (always, sample(FIRST, Unproven), Inconclusive),
        (always, pointing(FIRST, Unproven, SECOND), Skipped),
    ];
    for (number, (rule, sample, expected)) in table.into_iter().enumerate() {
        assert_eq!(
            on_first(rule, &[sample], &policy).verdict,
            expected,
            "row {number}"
        );
    }
}

#[test]
fn a_refusal_passes_only_beside_its_control() {
    let rule = Rule {
        control: Some(SECOND),
        ..Rule::new(FIRST)
    };
    let beside = |ours: Seen, control: Seen| {
        on_first(
            rule,
            &[sample(FIRST, ours), sample(SECOND, control)],
            &Policy::default(),
        )
        .verdict
    };
    assert_eq!(beside(Held, Held), Pass);
    assert_eq!(beside(Held, Violated), Inconclusive);
    assert_eq!(beside(Violated, Violated), Fail);
}

#[test]
fn a_filter_skips_whatever_was_seen() {
    let samples = [sample(FIRST, Violated)];
    let filtered = Policy {
        left_out: [FIRST].into(),
        ..Policy::default()
    };
    assert_eq!(
        on_first(Rule::new(FIRST), &samples, &filtered).skip,
        Some(Skip::LeftOut)
    );
}

#[test]
fn each_setback_points_to_its_root() {
    let difference = Sample {
        origin: Origin::Difference { derails: true },
        ..sample(FIRST, Violated)
    };
    let table = [
        // A chain is followed to its end.
        (
            [
                sample(FIRST, Violated),
                pointing(SECOND, Violated, FIRST),
                pointing(THIRD, Unproven, SECOND),
            ],
            [None, Some(FIRST), Some(FIRST)],
        ),
        // A check that held is no cause, and an unproven one does not hide a failure.
        (
            [
                sample(FIRST, Held),
                pointing(SECOND, Unproven, FIRST),
                pointing(THIRD, Violated, SECOND),
            ],
            [None, None, None],
        ),
        // A circle hides nothing.
        (
            [
                pointing(FIRST, Violated, SECOND),
                pointing(SECOND, Violated, FIRST),
                sample(THIRD, Held),
            ],
            [None, None, None],
        ),
        // A difference explains what went wrong in its conversation.
        (
            [difference, sample(SECOND, Violated), sample(THIRD, Held)],
            [None, Some(FIRST), None],
        ),
    ];
    for (number, (samples, expected)) in table.into_iter().enumerate() {
        let roots: Vec<_> = plainly(&samples)
            .iter()
            .map(|decision| decision.root)
            .collect();
        assert_eq!(roots, expected, "row {number}");
    }
}

const BAD: &[Seen] = &[Missed, NotReached, Unproven, Suspected, Violated];
const ANY: &[Seen] = &[
    Nothing,
    NOT_APPLICABLE,
    Held,
    Held,
    Held,
    Deviated,
    Missed,
    Missed,
    Missed,
    NotReached,
    Unproven,
    Suspected,
    Violated,
];

fn samples_of(kinds: &'static [Seen]) -> impl Strategy<Value = Sample> {
    let origins = prop_oneof![
        8 => Just(Origin::Probe),
        1 => select(&[
            Origin::Exchange,
            Origin::Schedule,
            Origin::Difference { derails: true },
        ][..]),
    ];
    let observations = (
        select(kinds),
        option::of(select(IDS)),
        any::<bool>(),
        option::of("[ab]"),
    );
    (select(IDS), 0..3u32, 0..4u32, origins, observations).prop_map(
        |(check, repeat, attempt, origin, (seen, because, unverified, workaround))| {
            let summary = format!("{seen:?} {because:?} {unverified} {workaround:?}");
            let observation = Observation {
                because,
                unverified,
                workaround,
                ..Observation::new(seen, summary)
            };
            Sample::bare(check, job(repeat, attempt), origin, observation)
        },
    )
}

/// All that `decide` takes besides the samples.
#[derive(Clone, Debug)]
struct Circumstances {
    rules: Vec<Rule>,
    reference: Vec<Sample>,
    policy: Policy,
}

impl Circumstances {
    fn decide(&self, samples: &[Sample]) -> Vec<Decision> {
        decide(
            &self.rules,
            samples,
            Some(&plainly(&self.reference)),
            &self.policy,
        )
    }
}

fn circumstances() -> impl Strategy<Value = Circumstances> {
    (any::<[bool; 3]>(), vec(samples_of(ANY), 0..4)).prop_map(|(flags, reference)| {
        let [is_repeated, is_not_offered, has_control] = flags;
        let mut rules = rules();
        rules[0].even_if_not_offered = true;
        rules[2].control = has_control.then_some(FIRST);
        let policy = Policy {
            is_repeated,
            is_not_offered,
            ..Policy::default()
        };
        Circumstances {
            rules,
            reference,
            policy,
        }
    })
}

/// How far from green a verdict is.
fn badness(verdict: Verdict) -> u8 {
    match verdict {
        Skipped | Pass => 0,
        Warn => 1,
        Inconclusive => 2,
        Fail => 3,
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn the_order_of_samples_does_not_matter(
        circumstances in circumstances(),
        (samples, shuffled) in vec(samples_of(ANY), 0..24)
            .prop_flat_map(|samples| (Just(samples.clone()), Just(samples).prop_shuffle())),
    ) {
        let in_order = format!("{:?}", circumstances.decide(&samples));
        prop_assert_eq!(in_order, format!("{:?}", circumstances.decide(&shuffled)));
    }

    #[test]
    fn adding_a_bad_sample_never_improves_a_verdict(
        circumstances in circumstances(),
        mut samples in vec(samples_of(ANY), 0..24),
        bad in samples_of(BAD),
    ) {
        let before = circumstances.decide(&samples);
        samples.push(bad);
        for (before, after) in before.iter().zip(circumstances.decide(&samples)) {
            prop_assert!(badness(after.verdict) >= badness(before.verdict), "{:?}", after);
        }
    }
}
