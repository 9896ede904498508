//! Which checks a run judges, which probes that takes, and what they will cost.

use std::collections::{BTreeSet, HashSet};

use crate::check::CheckId;
use crate::sample::Job;
use crate::settings::{Selection, Settings};
use crate::subject::{Subject, first_lack};
use crate::suite::{Modes, Suite};

/// What one subject is expected to cost, if it is correct.
pub struct Plan {
    pub checks: usize,
    pub conversations: usize,
    pub requests: u64,
}

/// The checks that are selected, those that they rest on, and the probes of both.
pub(crate) struct Scope {
    pub checks: HashSet<CheckId>,
    pub probes: BTreeSet<usize>,
}

impl Plan {
    pub fn of<S: Subject>(suite: &Suite<S>, settings: &Settings, subject: &S) -> Self {
        let meets = |need| subject.lacks(need).is_none();
        let is_judged = |id: CheckId| settings.selection.includes(id) && suite.can_judge(id, meets);
        let mut plan = Self {
            checks: suite.checks().filter(|check| is_judged(check.id)).count(),
            conversations: 0,
            requests: 0,
        };
        for position in Scope::of(suite, &settings.selection).probes {
            let probe = &suite.probes[position];
            if first_lack(subject, &probe.needs).is_none() {
                let conversations = first_tries(suite, settings, subject, position).len();
                plan.conversations += conversations;
                plan.requests += conversations as u64 * probe.requests;
            }
        }
        plan
    }
}

impl Scope {
    pub fn of<S: Subject>(suite: &Suite<S>, selection: &Selection) -> Self {
        let mut checks = HashSet::new();
        let mut probes = BTreeSet::new();
        let mut wanted: Vec<CheckId> = suite.checks().map(|check| check.id).collect();
        wanted.retain(|id| selection.includes(*id));
        while let Some(id) = wanted.pop() {
            let Some(check) = suite.find(id).filter(|_| checks.insert(id)) else {
                continue;
            };
            wanted.extend(check.rule.control);
            for probe in check.probes() {
                probes.insert(probe);
                wanted.extend(&suite.probes[probe].after);
            }
        }
        for (position, probe) in suite.probes.iter().enumerate() {
            if probe
                .accompanies
                .is_some_and(|other| probes.contains(&other))
            {
                probes.insert(position);
            }
        }
        Self { checks, probes }
    }
}

/// The first try at a probe, in each mode and repeat in which it runs.
pub(crate) fn first_tries<S: Subject>(
    suite: &Suite<S>,
    settings: &Settings,
    subject: &S,
    position: usize,
) -> Vec<Job> {
    let probe = &suite.probes[position];
    let mut modes = subject.modes();
    match probe.modes {
        Modes::Own => modes.truncate(1),
        _ if settings.thorough || !subject.is_live() => {}
        Modes::Usual => modes.truncate(1),
        Modes::PlainAndStreamed => modes.truncate(2),
        Modes::Every => {}
    }
    let runs_once = probe.stage.is_discovery() || probe.has_side_effects;
    let repeats = if runs_once { 1 } else { settings.repeat };
    // Behind a mock there is no model to slip.
    let attempts_allowed = if subject.is_live() { probe.attempts } else { 1 };
    let mut jobs = Vec::new();
    let samples = probe.samples.max(modes.len() as u32);
    for (sample, mode) in (0..samples).zip(modes.into_iter().cycle()) {
        for repeat in 0..repeats {
            jobs.push(Job {
                probe: position,
                mode,
                repeat,
                sample,
                attempt: 0,
                attempts_allowed,
            });
        }
    }
    jobs
}
