//! What is under test: one endpoint in one dialect, or a user's agent.

use loopproof_reports::Skip;
use loopproof_wire::dialect::Mode;

use crate::check::CheckId;
use crate::log::Log;
use crate::observation::Observation;
use crate::sample::Job;

pub trait Subject: Send + Sync + 'static {
    /// What a probe is given to talk with.
    type Session: Send;
    /// What a probe or a check may ask of the subject.
    type Need: Copy + Send + Sync;

    /// For progress lines. It also seeds the probes, so it must be the same in every run.
    fn label(&self) -> String;

    /// Why the subject cannot meet `need`, as far as is known by now.
    fn lacks(&self, need: Self::Need) -> Option<Exemption>;

    /// `seed` differs for each job, and is the same when the run is repeated.
    fn session(&self, job: Job, seed: u64, log: Log) -> Self::Session;

    /// The requests so far.
    fn requests(&self) -> u64;

    /// The command that runs only these checks on this subject.
    fn rerun(&self, only: &[CheckId]) -> String;

    /// The usual mode first.
    fn modes(&self) -> Vec<Mode> {
        vec![Mode::default()]
    }

    /// Whether a real model answers. Such a model may slip, and each request costs money.
    fn is_live(&self) -> bool {
        false
    }

    fn side_effects(&self) -> SideEffects {
        SideEffects::Allowed
    }

    /// False once the subject is seen to be absent, or to refuse the tool openly.
    fn is_offered(&self) -> bool {
        true
    }

    /// Something to tell the user at once, if every subject of its group has it after a stage.
    fn take_notice(&self) -> Option<String> {
        None
    }
}

/// Why a probe or check does not apply.
#[derive(Clone, Copy, Debug)]
pub struct Exemption {
    pub skip: Skip,
    pub why: &'static str,
}

/// Whether a subject runs the probes that change something outside the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SideEffects {
    Allowed,
    /// Only if no earlier subject of its group does.
    OncePerGroup,
    Forbidden,
}

impl Exemption {
    pub fn not_applicable(why: &'static str) -> Self {
        Self {
            skip: Skip::NotApplicable,
            why,
        }
    }
}

impl From<Exemption> for Observation {
    fn from(exemption: Exemption) -> Self {
        Self::skipped(exemption.skip, exemption.why)
    }
}

pub(crate) fn first_lack<S: Subject>(subject: &S, needs: &[S::Need]) -> Option<Exemption> {
    needs.iter().find_map(|need| subject.lacks(*need))
}
