//! Which checks a run makes, which probes that takes, and what they may cost.

use std::collections::HashSet;

use loopproof_reports::text::suggestion;
use loopproof_reports::{Layer, RunKind};
use wildmatch::WildMatch;

use super::{Check, Modes, Probe, Stage, Subject, Suite};
use crate::dialect::Dialect;
use crate::route::{Mode, Route};

const LIVE_REQUESTS: u64 = 120;
const LIVE_TOKENS: u64 = 1_000_000;

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Empty for all.
    pub layers: Vec<Layer>,
    pub only: Vec<String>,
    pub skip: Vec<String>,
}

/// A glob, or the name of a family such as `protocol/safety`.
fn matches(pattern: &str, id: &str) -> bool {
    WildMatch::new(pattern).matches(id)
        || id
            .strip_prefix(pattern.trim_end_matches('/'))
            .is_some_and(|rest| rest.starts_with('/'))
}

impl Selection {
    pub fn includes(&self, check: &Check) -> bool {
        let any = |patterns: &[String]| patterns.iter().any(|pattern| matches(pattern, &check.id));
        (self.layers.is_empty() || self.layers.contains(&check.layer()))
            && (self.only.is_empty() || any(&self.only))
            && !any(&self.skip)
    }

    /// A filter that matches nothing is a mistake, and would make a run that proves nothing.
    pub fn validate(&self, checks: &[Check]) -> Result<(), String> {
        let ids = || checks.iter().map(|check| check.id.as_str());
        if let Some(pattern) = self
            .only
            .iter()
            .chain(&self.skip)
            .find(|pattern| !ids().any(|id| matches(pattern, id)))
        {
            let groups = ids().filter_map(|id| Some(id.rsplit_once('/')?.0));
            return Err(format!(
                "the filter `{pattern}` matches no check{}",
                suggestion(pattern, ids().chain(groups))
            ));
        }
        checks
            .iter()
            .any(|check| self.includes(check))
            .then_some(())
            .ok_or("together, the filters leave no check to run".into())
    }
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub seed: u64,
    pub selection: Selection,
    pub thorough: bool,
    pub repeat: u32,
    /// Conversations at a time.
    pub jobs: usize,
    /// For each door.
    pub max_requests: Option<u64>,
    /// For each endpoint.
    pub max_tokens: Option<u64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            seed: 0,
            selection: Selection::default(),
            thorough: false,
            repeat: 1,
            jobs: 4,
            max_requests: None,
            max_tokens: None,
        }
    }
}

impl Settings {
    /// Only a live run has limits by default. They grow with what the user asked for.
    fn limit(&self, given: Option<u64>, usual: u64, way: RunKind) -> Option<u64> {
        given.or((way == RunKind::Live)
            .then(|| usual * u64::from(self.repeat) * if self.thorough { 4 } else { 1 }))
    }

    pub fn most_requests(&self, way: RunKind) -> Option<u64> {
        self.limit(self.max_requests, LIVE_REQUESTS, way)
    }

    pub fn most_tokens(&self, way: RunKind) -> Option<u64> {
        self.limit(self.max_tokens, LIVE_TOKENS, way)
    }

    /// Each mode and repeat in which `probe` runs.
    pub(super) fn samples<E>(
        &self,
        probe: &Probe<E>,
        route: &Route,
        way: RunKind,
    ) -> Vec<(Mode, u32)> {
        let count = match probe.modes {
            Modes::Own => 1,
            _ if self.thorough || way != RunKind::Live => usize::MAX,
            Modes::Usual => 1,
            Modes::PlainAndStreamed => 2,
            Modes::Every => usize::MAX,
        };
        let repeats = if probe.stage.finds_route() || probe.has_effects {
            1
        } else {
            self.repeat
        };
        route
            .modes()
            .into_iter()
            .take(count)
            .flat_map(|mode| (0..repeats).map(move |repeat| (mode, repeat)))
            .collect()
    }

    /// The ids of the checks that must be judged, selected or needed, and the probes that this takes.
    pub(super) fn work<'a, E>(&self, suite: &'a Suite<E>) -> (HashSet<&'a str>, Vec<usize>) {
        let mut checks: HashSet<&str> = suite
            .checks
            .iter()
            .filter(|check| self.selection.includes(check))
            .map(|check| &*check.id)
            .collect();
        loop {
            let feeds = |probe: &Probe<E>| {
                suite
                    .checks
                    .iter()
                    .any(|check| checks.contains(&*check.id) && check.probes.contains(&probe.id))
            };
            let mut probes: Vec<usize> = (0..suite.probes.len())
                .filter(|at| feeds(&suite.probes[*at]))
                .collect();
            let needed: Vec<&str> = probes
                .iter()
                .flat_map(|at| suite.probes[*at].needs)
                .copied()
                .filter(|id| !checks.contains(id))
                .collect();
            if needed.is_empty() {
                // The result form feeds no check, but every probe that uses the tool rests on it.
                if probes
                    .iter()
                    .any(|at| suite.probes[*at].stage == Stage::Declaration)
                {
                    probes.extend(
                        (0..suite.probes.len())
                            .filter(|at| suite.probes[*at].stage == Stage::ResultForm),
                    );
                }
                return (checks, probes);
            }
            checks.extend(needed);
        }
    }
}

/// What one door is expected to cost, if it is correct.
pub struct Plan {
    pub dialect: Dialect,
    pub checks: usize,
    pub conversations: usize,
    pub requests: u64,
}

impl Plan {
    pub fn of<E>(suite: &Suite<E>, settings: &Settings, subject: &Subject<E>) -> Vec<Self> {
        let (_, probes) = settings.work(suite);
        let plan = |dialect: &Dialect| {
            let route = subject.link.endpoint.first_route(*dialect);
            let probes: Vec<&Probe<E>> = probes
                .iter()
                .map(|at| &suite.probes[*at])
                .filter(|probe| probe.exemption(&route, subject.way).is_none())
                .collect();
            let samples = |probe: &Probe<E>| settings.samples(probe, &route, subject.way).len();
            let is_fed = |check: &&Check| {
                settings.selection.includes(check) && suite.can_judge(check, &route, subject.way)
            };
            Self {
                dialect: *dialect,
                checks: suite.checks.iter().filter(is_fed).count(),
                conversations: probes.iter().map(|probe| samples(probe)).sum(),
                requests: probes
                    .iter()
                    .map(|probe| samples(probe) as u64 * probe.requests)
                    .sum(),
            }
        };
        subject.doors().iter().map(plan).collect()
    }
}
