//! Declares probes and checks. A probe returns a type of its own, and its judges take that type,
//! so a wrong probe or field does not compile.

use std::marker::PhantomData;

use loopproof_reports::Owner;

use super::declared::{DeclaredCheck, DeclaredProbe, Modes, ProbeResult, Stage, Suite};
use super::validate::{BuildError, validate};
use crate::check::{Check, CheckId, Rule};
use crate::log::Invariant;
use crate::observation::Observation;
use crate::subject::Subject;

const USUAL_ATTEMPTS: u32 = 4;
const USUAL_MOST_TRIES: u32 = 14;

pub struct SuiteBuilder<S: Subject> {
    suite: Suite<S>,
}

/// A probe whose result is a `T`.
pub struct Probe<T> {
    position: usize,
    result: PhantomData<fn() -> T>,
}

#[must_use = "a probe joins its suite with `add`"]
pub struct ProbeBuilder<'a, S: Subject, T> {
    probes: &'a mut Vec<DeclaredProbe<S>>,
    probe: DeclaredProbe<S>,
    result: PhantomData<fn() -> T>,
}

pub struct CheckBuilder<'a, S: Subject> {
    check: &'a mut DeclaredCheck<S>,
}

impl<S: Subject> Default for SuiteBuilder<S> {
    fn default() -> Self {
        let suite = Suite {
            probes: Vec::new(),
            checks: Vec::new(),
        };
        Self { suite }
    }
}

impl<S: Subject> SuiteBuilder<S> {
    /// Within a stage, probes start in the order in which they are added.
    pub fn probe<T, F>(
        &mut self,
        name: &str,
        play: impl Fn(S::Session) -> F + Send + Sync + 'static,
    ) -> ProbeBuilder<'_, S, T>
    where
        T: Send + 'static,
        F: Future<Output = T> + Send + 'static,
    {
        let probe = DeclaredProbe {
            name: name.to_owned(),
            stage: Stage::Main,
            modes: Modes::Usual,
            after: Vec::new(),
            needs: Vec::new(),
            accompanies: None,
            requests: 1,
            samples: 1,
            attempts: USUAL_ATTEMPTS,
            most_tries: USUAL_MOST_TRIES,
            has_side_effects: false,
            play: Box::new(move |session| {
                let playing = play(session);
                Box::pin(async move { Box::new(playing.await) as ProbeResult })
            }),
            adopt: None,
        };
        ProbeBuilder {
            probes: &mut self.suite.probes,
            probe,
            result: PhantomData,
        }
    }

    pub fn check(&mut self, check: Check) -> CheckBuilder<'_, S> {
        let position = self.suite.checks.len();
        self.suite.checks.push(DeclaredCheck {
            check,
            rule: Rule::new(check.id),
            needs: Vec::new(),
            judges: Vec::new(),
            invariant: None,
        });
        CheckBuilder {
            check: &mut self.suite.checks[position],
        }
    }

    /// `referred_to` are the ids that the checks may name as a cause.
    pub fn build(self, referred_to: &[CheckId]) -> Result<Suite<S>, BuildError> {
        validate(&self.suite, referred_to)?;
        Ok(self.suite)
    }
}

impl<S: Subject, T: 'static> ProbeBuilder<'_, S, T> {
    /// Outside the main stage, a probe chooses its own modes.
    pub fn stage(mut self, stage: Stage) -> Self {
        self.probe.stage = stage;
        self.probe.modes = Modes::Own;
        self
    }

    pub fn modes(mut self, modes: Modes) -> Self {
        self.probe.modes = modes;
        self
    }

    /// It runs only if these checks, of earlier stages, have held.
    pub fn after(mut self, checks: &[CheckId]) -> Self {
        self.probe.after.extend_from_slice(checks);
        self
    }

    /// Its checks are skipped on a subject that lacks this.
    pub fn needs(mut self, need: S::Need) -> Self {
        self.probe.needs.push(need);
        self
    }

    /// It feeds no check, but runs whenever `other` does.
    pub fn accompanies<U>(mut self, other: &Probe<U>) -> Self {
        self.probe.accompanies = Some(other.position);
        self
    }

    /// What it costs in one mode on a correct endpoint, for the plan that a run prints.
    pub fn requests(mut self, requests: u64) -> Self {
        self.probe.requests = requests;
        self
    }

    /// It is played at least this often, in its modes in turn.
    pub fn samples(mut self, samples: u32) -> Self {
        self.probe.samples = samples;
        self
    }

    /// For a costly probe: how often a live run may try it in all.
    pub fn attempts(mut self, attempts: u32) -> Self {
        self.probe.attempts = attempts;
        self.probe.most_tries = attempts;
        self
    }

    /// It changes something outside the run, so it is never repeated or tried again.
    pub fn has_side_effects(mut self) -> Self {
        self.probe.has_side_effects = true;
        self.attempts(1)
    }

    /// Tells the subject what the probe found out, for the later stages to use.
    pub fn discovers(mut self, adopt: fn(&S, &T)) -> Self {
        self.probe.adopt = Some(Box::new(move |subject, result| {
            adopt(subject, typed(result))
        }));
        self
    }

    #[allow(
        clippy::should_implement_trait,
        reason = "it adds to the suite, not to a number"
    )]
    pub fn add(self) -> Probe<T> {
        let position = self.probes.len();
        self.probes.push(self.probe);
        Probe {
            position,
            result: PhantomData,
        }
    }
}

impl<S: Subject> CheckBuilder<'_, S> {
    /// Judges each result of `probe`. A check may have several probes.
    pub fn on<T: 'static>(
        self,
        probe: &Probe<T>,
        judge: impl Fn(&T) -> Observation + Send + Sync + 'static,
    ) -> Self {
        let erased = move |result: &ProbeResult| judge(typed(result));
        self.check.judges.push((probe.position, Box::new(erased)));
        self
    }

    /// Also judges every exchange of every probe, retries and trials included.
    pub fn on_every_exchange(self, invariant: Invariant) -> Self {
        self.check.invariant = Some(invariant);
        self
    }

    /// It is skipped on a subject that lacks this, although its probes run.
    pub fn needs(self, need: S::Need) -> Self {
        self.check.needs.push(need);
        self
    }

    /// See [`Rule::control`].
    pub fn controlled_by(self, control: CheckId) -> Self {
        self.check.rule.control = Some(control);
        self
    }

    pub fn even_if_not_offered(self) -> Self {
        self.check.rule.even_if_not_offered = true;
        self
    }

    /// See [`Rule::is_vital`].
    #[allow(
        clippy::wrong_self_convention,
        reason = "it states a fact, and asks nothing"
    )]
    pub fn is_vital(self) -> Self {
        self.check.rule.is_vital = true;
        self
    }

    pub fn owned_by(self, owner: Owner) -> Self {
        self.check.rule.owner = owner;
        self
    }
}

fn typed<T: 'static>(result: &ProbeResult) -> &T {
    result
        .downcast_ref()
        .expect("a Probe<T> stands for a probe that returns a T")
}
