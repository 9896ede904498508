//! Probes and checks, as a suite declares them.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use loopproof_reports::{Layer, Owner, RunKind, Skip};

use super::{Outcome, Session, Transcript};
use crate::meaning::Topic;
use crate::route::Route;

pub struct Suite<E> {
    pub probes: Vec<Probe<E>>,
    pub checks: Vec<Check>,
}

impl<E> Suite<E> {
    /// Whether anything can be learnt about `check` on this route, as far as is known before a run.
    pub fn can_judge(&self, check: &Check, route: &Route, way: RunKind) -> bool {
        let feeds = |probe: &Probe<E>| {
            check.probes.contains(&probe.id) && probe.exemption(route, way).is_none()
        };
        (check.exemption)(route, way).is_none() && self.probes.iter().any(feeds)
    }
}

type Conversing<E> = dyn for<'a> Fn(&'a mut Session<E>) -> BoxFuture<'a, ()> + Send + Sync;
type Exemption = fn(&Route, RunKind) -> Option<(Skip, &'static str)>;

/// One conversation with the endpoint, written once for all dialects. It may feed many checks.
pub struct Probe<E> {
    pub id: String,
    pub stage: Stage,
    pub modes: Modes,
    /// Checks of earlier stages that must have held.
    pub needs: &'static [&'static str],
    /// What it costs in one mode on a correct endpoint.
    pub requests: u64,
    /// How often a live run may try it while a check is undecided.
    pub attempts: u32,
    /// It has effects outside the run. So a reference never takes it, and only the first open door does unless doors are named.
    pub has_effects: bool,
    pub exemptions: Vec<Exemption>,
    pub run: Arc<Conversing<E>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, strum::VariantArray)]
pub enum Stage {
    /// The first three find the way in: the route that their probe ends on is kept.
    Entrance,
    Declaration,
    ResultForm,
    Main,
    /// Last, and one at a time.
    Errors,
}

impl Stage {
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    pub fn finds_route(self) -> bool {
        self < Self::Main
    }
}

/// The modes that a live run takes. Thorough, mock and through runs take every mode for all but `Own`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modes {
    /// The probe chooses its modes itself, or has none.
    Own,
    Usual,
    PlainAndStreamed,
    Every,
}

impl<E> Probe<E> {
    pub fn new(
        id: &str,
        run: impl for<'a> Fn(&'a mut Session<E>) -> BoxFuture<'a, ()> + Send + Sync + 'static,
    ) -> Self {
        let run = Arc::new(run);
        Self {
            id: id.into(),
            stage: Stage::Main,
            modes: Modes::Usual,
            needs: &[],
            requests: 1,
            attempts: 4,
            has_effects: false,
            exemptions: Vec::new(),
            run,
        }
    }

    pub fn stage(self, stage: Stage) -> Self {
        Self {
            stage,
            modes: Modes::Own,
            ..self
        }
    }

    pub fn modes(self, modes: Modes) -> Self {
        Self { modes, ..self }
    }

    pub fn needs(self, needs: &'static [&'static str]) -> Self {
        Self { needs, ..self }
    }

    pub fn requests(self, requests: u64) -> Self {
        Self { requests, ..self }
    }

    pub fn attempts(self, attempts: u32) -> Self {
        Self { attempts, ..self }
    }

    pub fn unless(mut self, exemption: Exemption) -> Self {
        self.exemptions.push(exemption);
        self
    }

    pub fn exemption(&self, route: &Route, way: RunKind) -> Option<(Skip, &'static str)> {
        self.exemptions
            .iter()
            .find_map(|exemption| exemption(route, way))
    }
}

/// How well a requirement is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Grade {
    /// Recorded traffic, or an error quoted in a public report.
    Traffic,
    /// The vendor's documentation.
    Doc,
    /// An official SDK.
    Sdk,
    /// A first-hand account without a recording.
    Account,
    /// A requirement of this project's own.
    Ours,
}

/// A pure function of transcripts, with the words that explain it.
#[derive(Clone)]
pub struct Check {
    /// Its first segment names the layer.
    pub id: String,
    pub requirement: String,
    pub grade: Grade,
    /// What the user suffers when it fails.
    pub impact: &'static str,
    pub owner: Owner,
    pub advice: &'static str,
    pub probes: Vec<String>,
    /// Whether the judge also looks for trouble in the transcripts of all other probes.
    pub everywhere: bool,
    /// In through runs, any difference in these topics is this check's to report.
    pub watches: Vec<Topic>,
    /// Where it does not apply, although its probes do.
    pub exemption: Exemption,
    pub judge: Arc<dyn Fn(&Transcript) -> Outcome + Send + Sync>,
}

impl Check {
    pub fn new(id: &str, grade: Grade, requirement: &str) -> Self {
        Self {
            id: id.into(),
            requirement: requirement.into(),
            grade,
            impact: "",
            owner: Owner::Operator,
            advice: "",
            probes: Vec::new(),
            everywhere: false,
            watches: Vec::new(),
            exemption: |_, _| None,
            judge: Arc::new(|_| Outcome::silent()),
        }
    }

    pub fn on(
        self,
        probes: &[&str],
        judge: impl Fn(&Transcript) -> Outcome + Send + Sync + 'static,
    ) -> Self {
        Self {
            probes: probes.iter().map(|id| id.to_string()).collect(),
            judge: Arc::new(judge),
            ..self
        }
    }

    pub fn otherwise(self, impact: &'static str, advice: &'static str) -> Self {
        Self {
            impact,
            advice,
            ..self
        }
    }

    pub fn unless(self, exemption: Exemption) -> Self {
        Self { exemption, ..self }
    }

    pub fn outcome(&self, transcript: &Transcript) -> Outcome {
        (self.exemption)(&transcript.route, transcript.way).map_or_else(
            || (self.judge)(transcript),
            |(skip, why)| Outcome::skip(skip, why),
        )
    }

    pub fn everywhere(self) -> Self {
        Self {
            everywhere: true,
            ..self
        }
    }

    pub fn watching(self, topics: &[Topic]) -> Self {
        Self {
            watches: topics.to_vec(),
            ..self
        }
    }

    pub fn layer(&self) -> Layer {
        self.id
            .split('/')
            .next()
            .and_then(|name| name.parse().ok())
            .unwrap_or(Layer::Protocol)
    }
}
