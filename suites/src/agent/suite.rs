//! A probe for each trap that is meant for agents, and the checks that it feeds.

use std::sync::Arc;

use loopproof_reports::{Layer, Owner};
use loopproof_runner::{Check, CheckId, Grade, Observation, Probe, Seen, Suite, SuiteBuilder};

use super::run::AgentRun;
use super::subject::{AgentSession, AgentSubject, Attempt, Need};
use super::{conduct, requests};
use crate::suite::SuiteError;
use crate::tasks::bundled;

/// The plainest trap. Its requests are judged one by one as well.
const ROUND_TRIP: &str = "round-trip";
const REQUIRED: &str = "The protocol requires this.";
const ADVISED: &str = "The protocol does not require this, but sooner or later it costs you.";

pub fn suite() -> Result<Suite<AgentSubject>, SuiteError> {
    let mut suite = SuiteBuilder::default();
    for trap in bundled::traps()? {
        let Some(for_agents) = trap.agent.clone() else {
            continue;
        };
        let trap = Arc::new(trap);
        let played = trap.clone();
        let mut probe = suite.probe(&trap.name, move |session: AgentSession| {
            session.play(played.clone())
        });
        if for_agents.legacy_only {
            probe = probe.needs(Need::LegacyVocabulary);
        }
        let probe = probe.add();

        if trap.name == ROUND_TRIP {
            for rule in &requests::RULES {
                let id = CheckId::in_layer(Layer::Protocol, &format!("agent/{}", rule.name));
                let check = check(id, rule.required, rule.requirement, rule.advice);
                add_check(&mut suite, check, &probe, rule.judge);
            }
        }
        let id = CheckId::in_layer(Layer::Loop, &format!("agent/{}", trap.name));
        let check = check(
            id,
            for_agents.required,
            trap.about.clone().leak(),
            for_agents.advice.leak(),
        );
        add_check(&mut suite, check, &probe, conduct::as_its_file_says);
    }
    Ok(suite.build(&[])?)
}

/// What the vendor documents is required. What only we ask for is good practice.
pub fn is_required(check: &Check) -> bool {
    check.grade == Grade::Doc
}

fn check(id: CheckId, required: bool, requirement: &'static str, advice: &'static str) -> Check {
    let (grade, impact) = if required {
        (Grade::Doc, REQUIRED)
    } else {
        (Grade::Ours, ADVISED)
    };
    Check {
        id,
        grade,
        requirement,
        impact,
        advice,
    }
}

fn add_check(
    suite: &mut SuiteBuilder<AgentSubject>,
    check: Check,
    probe: &Probe<Attempt>,
    judge: fn(&AgentRun) -> Observation,
) {
    let judge_attempt = move |attempt: &Attempt| {
        let mut observation = match attempt {
            Attempt::Ran(run) => judge(run),
            Attempt::NotRun(why) => Observation::unproven(why),
        };
        if observation.seen == Seen::Violated && !is_required(&check) {
            observation.seen = Seen::Deviated;
        }
        observation
    };
    suite
        .check(check)
        .on(probe, judge_attempt)
        .owned_by(Owner::Client);
}
