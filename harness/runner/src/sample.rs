//! One observation, and where it was made.

use std::sync::Arc;

use loopproof_reports::{Episode, Exchange};
use loopproof_wire::dialect::Mode;

use crate::check::CheckId;
use crate::observation::Observation;

/// One try at one probe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Job {
    /// The probe's position in its suite.
    pub probe: usize,
    pub mode: Mode,
    pub repeat: u32,
    /// From 0, for a probe that takes several samples.
    pub sample: u32,
    /// From 0.
    pub attempt: u32,
    /// How many tries the probe may have in this series, while a check has no hit.
    pub attempts_allowed: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// The two sides of a gateway differ. That is exact, so nothing else explains it. If it
    /// `derails` the conversation, it explains whatever else went wrong there.
    Difference { derails: bool },
    /// The check judged its probe's result.
    Probe,
    /// The check judged one exchange.
    Exchange,
    /// The probe did not run, or did not finish.
    Schedule,
}

#[derive(Clone, Debug)]
pub struct Sample {
    pub check: CheckId,
    pub job: Job,
    pub origin: Origin,
    /// How many samples the job had made before this one.
    pub position: usize,
    /// The probe is not one of the check's own.
    pub in_passing: bool,
    /// With its text cleaned of keys, and without its exchange, so that no body stays in memory.
    pub observation: Observation,
    pub seen_in: Option<String>,
    /// Files under `evidence/`.
    pub evidence: Vec<String>,
    pub curl: Option<String>,
    /// The request that shows it, as a report may show it.
    pub exchange: Option<Arc<Exchange>>,
    pub episode: Option<Box<Episode>>,
}

impl Job {
    /// The first try in the same mode, repeat and sample, which stands for the whole series of tries.
    pub fn series(self) -> Self {
        Self { attempt: 0, ..self }
    }
}

impl Sample {
    /// With nothing to show for it.
    pub fn bare(check: CheckId, job: Job, origin: Origin, observation: Observation) -> Self {
        Self {
            check,
            job,
            origin,
            position: 0,
            in_passing: false,
            observation,
            seen_in: None,
            evidence: Vec::new(),
            curl: None,
            exchange: None,
            episode: None,
        }
    }
}
