//! A suite that has been built, with the types of its probes' results erased.

use std::any::Any;

use futures_util::future::BoxFuture;

use crate::check::{Check, CheckId, Rule};
use crate::log::Invariant;
use crate::observation::Observation;
use crate::subject::Subject;

/// A probe's result. Only the judges that were given its [`super::Probe`] look at it.
pub type ProbeResult = Box<dyn Any + Send>;
pub type Play<S> =
    Box<dyn Fn(<S as Subject>::Session) -> BoxFuture<'static, ProbeResult> + Send + Sync>;
pub type Adopt<S> = Box<dyn Fn(&S, &ProbeResult) + Send + Sync>;
pub type Judge = Box<dyn Fn(&ProbeResult) -> Observation + Send + Sync>;

pub struct Suite<S: Subject> {
    pub(crate) probes: Vec<DeclaredProbe<S>>,
    pub(crate) checks: Vec<DeclaredCheck<S>>,
}

/// A stage ends on all the dialects of an endpoint before the next begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, strum::VariantArray)]
pub enum Stage {
    /// Finds the path, and the way to send the key.
    Entrance,
    /// Finds how the tool must be declared.
    Declaration,
    /// Finds how a result must be sent.
    ResultForm,
    /// The only stage whose probes run side by side.
    Main,
    /// Varies the traffic, once the faults of plain traffic are known.
    Search,
    /// Last, since a gateway may set a model aside for a while after an error.
    Errors,
}

/// The modes that a live run takes. Other runs, and thorough ones, take every mode for all but
/// `Own`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modes {
    /// The probe chooses its modes itself, or has none.
    Own,
    Usual,
    PlainAndStreamed,
    Every,
}

pub(crate) struct DeclaredProbe<S: Subject> {
    pub name: String,
    pub stage: Stage,
    pub modes: Modes,
    /// Checks of earlier stages that must have held.
    pub after: Vec<CheckId>,
    pub needs: Vec<S::Need>,
    /// It feeds no check, but runs whenever this other probe does.
    pub accompanies: Option<usize>,
    /// What it costs in one mode on a correct endpoint.
    pub requests: u64,
    /// How often it is played at least, in its modes in turn.
    pub samples: u32,
    /// How often a live run may try it while a check has no hit.
    pub attempts: u32,
    /// How often in all, with the tries that misses draw.
    pub most_tries: u32,
    pub has_side_effects: bool,
    pub play: Play<S>,
    pub adopt: Option<Adopt<S>>,
}

pub(crate) struct DeclaredCheck<S: Subject> {
    pub check: Check,
    pub rule: Rule,
    pub needs: Vec<S::Need>,
    /// Each with the position of its probe.
    pub judges: Vec<(usize, Judge)>,
    pub invariant: Option<Invariant>,
}

impl Stage {
    pub(crate) const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    pub(crate) fn is_discovery(self) -> bool {
        self < Self::Main
    }
}

impl<S: Subject> DeclaredCheck<S> {
    pub fn id(&self) -> CheckId {
        self.check.id
    }

    pub fn probes(&self) -> impl Iterator<Item = usize> {
        self.judges.iter().map(|(probe, _)| *probe)
    }

    pub fn judge_of(&self, probe: usize) -> Option<&Judge> {
        let (_, judge) = self.judges.iter().find(|(own, _)| *own == probe)?;
        Some(judge)
    }
}

impl<S: Subject> Suite<S> {
    pub fn checks(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().map(|declared| &declared.check)
    }

    /// In the order of [`Self::checks`].
    pub fn rules(&self) -> Vec<Rule> {
        self.checks.iter().map(|declared| declared.rule).collect()
    }

    /// The names of the probes that feed a check.
    pub fn probes_of(&self, id: CheckId) -> Vec<&str> {
        let probes = self.find(id).into_iter().flat_map(DeclaredCheck::probes);
        probes
            .map(|probe| self.probes[probe].name.as_str())
            .collect()
    }

    /// Whether anything can be learnt about a check, on a subject that meets these needs.
    pub fn can_judge(&self, id: CheckId, meets: impl Fn(S::Need) -> bool) -> bool {
        let Some(check) = self.find(id) else {
            return false;
        };
        let meets_all = |needs: &[S::Need]| needs.iter().all(|need| meets(*need));
        meets_all(&check.needs)
            && check
                .probes()
                .any(|probe| meets_all(&self.probes[probe].needs))
    }

    /// Sets the order in which reports list the checks of a layer.
    pub fn sort_checks<K: Ord>(&mut self, key: impl Fn(CheckId) -> K) {
        self.checks
            .sort_by_key(|check| (check.id().layer(), key(check.id())));
    }

    pub(crate) fn find(&self, id: CheckId) -> Option<&DeclaredCheck<S>> {
        self.checks.iter().find(|check| check.id() == id)
    }

    pub(crate) fn fed_by(&self, probe: usize) -> impl Iterator<Item = &DeclaredCheck<S>> {
        self.checks
            .iter()
            .filter(move |check| check.judge_of(probe).is_some())
    }
}
