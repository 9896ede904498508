//! The decision with which every report opens.

use loopproof_reports::Verdict::{Fail, Inconclusive, Pass, Skipped, Warn};
use loopproof_reports::answer::{Decision, answers};
use loopproof_reports::causes::causes;
use loopproof_reports::{FILTERED_OUT, Owner, Remedy, Route, Run, Skip, Verdict};
use serde_json::Value;

use crate::support::run;

const DECISION: &str = "protocol/safety/decision-reaches-client";
const LISTED: &str = "entry/model/listed";

/// Ten checks that pass, and these.
fn passing_but(checks: &[(&str, Verdict)]) -> Run {
    let ids: Vec<String> = (0..10).map(|number| format!("entry/{number}")).collect();
    let passing = ids.iter().map(|id| (id.as_str(), Pass));
    let mut run = run(&passing.chain(checks.iter().copied()).collect::<Vec<_>>());
    for check in run.targets[0].checks_mut() {
        check.remedy = Some(Remedy {
            impact: format!("{} hurts", check.id),
            ..Remedy::default()
        });
        if check.verdict == Skipped {
            check.skip = Some(Skip::LeftOut);
            check.summary = FILTERED_OUT.into();
        }
    }
    run
}

fn remedy_of_last(run: &mut Run) -> &mut Remedy {
    let last = run.targets[0].checks_mut().last().unwrap();
    last.remedy.as_mut().unwrap()
}

fn decision(run: &Run) -> Decision {
    answers(run, &causes(run))[0].decision
}

#[test]
fn the_decision_follows_what_was_shown_and_what_was_left_out() {
    for (check, expected) in [
        ((LISTED, Warn), Decision::Use),
        ((LISTED, Skipped), Decision::Use),
        ((DECISION, Skipped), Decision::NotProven),
        ((LISTED, Inconclusive), Decision::NotProven),
        ((LISTED, Fail), Decision::DoNotUse),
    ] {
        assert_eq!(decision(&passing_but(&[check])), expected, "{check:?}");
    }
}

#[test]
fn a_run_that_did_not_end_or_that_the_users_settings_spoilt_proves_nothing() {
    let mut interrupted = passing_but(&[]);
    interrupted.complete = false;
    assert_eq!(decision(&interrupted), Decision::NotProven);

    let mut wrong_model = passing_but(&[("entry/model/answers", Fail)]);
    remedy_of_last(&mut wrong_model).owner = Owner::Client;
    assert_eq!(decision(&wrong_model), Decision::NotProven);
}

#[test]
fn a_workaround_counts_only_if_it_gets_past_every_failure() {
    for (other, expected) in [
        (Pass, Decision::UseWithWorkaround),
        (Fail, Decision::DoNotUse),
    ] {
        let mut run = passing_but(&[(LISTED, other), (DECISION, Fail)]);
        remedy_of_last(&mut run).workaround = Some("go round".into());
        run.targets[0].workaround_route = Some(Route {
            url: String::new(),
            auth: String::new(),
            flags: String::new(),
            declaration: Value::Null,
            result: Value::Null,
            code: Vec::new(),
            command: None,
        });
        assert_eq!(decision(&run), expected);
    }
}

#[test]
fn one_sound_dialect_is_enough_unless_another_gives_the_key_away() {
    for (failure, headline) in [
        (
            DECISION,
            "Use it, but only through interactions, and not openai-chat.",
        ),
        ("entry/errors/no-secret", "Do not use it for Computer Use."),
    ] {
        let mut run = passing_but(&[(failure, Fail)]);
        let mut sound = passing_but(&[]).targets.remove(0);
        sound.dialect = "interactions".into();
        run.targets.push(sound);
        assert_eq!(answers(&run, &causes(&run))[0].headline, headline);
    }
}

#[test]
fn the_most_harmful_finding_comes_first_and_is_headed_by_what_the_user_suffers() {
    let blind = "protocol/result/screenshot-arrives";
    let run = passing_but(&[(LISTED, Fail), (blind, Fail), (DECISION, Fail)]);
    let headings: Vec<String> = causes(&run).iter().map(|it| it.heading.into()).collect();
    assert_eq!(
        headings,
        [DECISION, blind, LISTED].map(|id| format!("{id} hurts"))
    );
}
