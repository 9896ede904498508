//! A suite with a mistake in it is refused when it is built.

use loopproof_runner::{
    BuildError, Check, CheckId, Exemption, Grade, Job, Log, Observation, Stage, Subject,
    SuiteBuilder,
};

const GREETS: CheckId = CheckId::new("entry/test/greets");
const ACTS: CheckId = CheckId::new("protocol/test/acts");

struct Nobody;

impl Subject for Nobody {
    type Session = ();
    type Need = ();

    fn label(&self) -> String {
        "nobody".into()
    }

    fn lacks(&self, (): ()) -> Option<Exemption> {
        None
    }

    fn session(&self, _: Job, _: u64, _: Log) {}

    fn requests(&self) -> u64 {
        0
    }

    fn rerun(&self, _: &[CheckId]) -> String {
        String::new()
    }
}

type Builder = SuiteBuilder<Nobody>;

fn check(id: CheckId) -> Check {
    Check {
        id,
        grade: Grade::Ours,
        requirement: "",
        impact: "",
        advice: "",
    }
}

fn add(suite: &mut Builder, name: &str, stage: Stage, after: &[CheckId], id: CheckId) {
    let probe = suite
        .probe(name, async |()| ())
        .stage(stage)
        .after(after)
        .add();
    suite
        .check(check(id))
        .on(&probe, |()| Observation::held(""));
}

/// What is wrong with a sound suite after `change`.
fn problem_after(change: impl Fn(&mut Builder), referred_to: &[CheckId]) -> Option<BuildError> {
    let mut suite = Builder::default();
    add(&mut suite, "greeting", Stage::Entrance, &[], GREETS);
    change(&mut suite);
    suite.build(referred_to).err()
}

#[test]
fn a_sound_suite_builds() {
    let problem = problem_after(
        |suite| add(suite, "click", Stage::Main, &[GREETS], ACTS),
        &[ACTS],
    );
    assert_eq!(problem, None);
}

#[test]
fn an_id_that_no_check_has_is_refused() {
    let typo = CheckId::new("entry/test/greet");
    let unknown = Some(BuildError::UnknownCheck(typo));
    assert_eq!(problem_after(|_| (), &[typo]), unknown);
    assert_eq!(
        problem_after(|suite| add(suite, "click", Stage::Main, &[typo], ACTS), &[]),
        unknown
    );
}

#[test]
fn a_probe_cannot_wait_for_its_own_stage() {
    let problem = problem_after(|suite| add(suite, "click", Stage::Main, &[ACTS], ACTS), &[]);
    assert!(matches!(problem, Some(BuildError::NotEarlier { .. })));
}

#[test]
fn a_name_cannot_be_used_twice() {
    let problem = problem_after(|suite| add(suite, "click", Stage::Main, &[], GREETS), &[]);
    assert_eq!(problem, Some(BuildError::DuplicateCheck(GREETS)));
    let problem = problem_after(|suite| add(suite, "greeting", Stage::Main, &[], ACTS), &[]);
    assert_eq!(problem, Some(BuildError::DuplicateProbe("greeting".into())));
}

#[test]
fn a_check_and_a_probe_each_need_the_other() {
    let lone_check = |suite: &mut Builder| {
        suite.check(check(ACTS));
    };
    assert_eq!(
        problem_after(lone_check, &[]),
        Some(BuildError::CheckWithoutProbe(ACTS))
    );
    let lone_probe = |suite: &mut Builder| {
        suite.probe("click", async |()| ()).add();
    };
    assert_eq!(
        problem_after(lone_probe, &[]),
        Some(BuildError::ProbeWithoutCheck("click".into()))
    );
}
