//! How one sample is read in the light of the others, and of a reference.

use std::cmp::Reverse;

use crate::check::CheckId;
use crate::observation::Seen;
use crate::sample::{Job, Origin, Sample};

/// A sample, with what it counts as.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub sample: &'a Sample,
    pub seen: Seen,
    pub because: Option<CheckId>,
    pub adjustment: Option<Adjustment>,
}

/// Why a sample counts as something other than what was seen.
#[derive(Clone, Copy, PartialEq)]
pub enum Adjustment {
    ReferenceDoesBetter,
    ControlNeverHeld(CheckId),
}

/// Of readings with the same verdict, the greatest is the one to report.
type Preference<'a> = (bool, bool, Reverse<(Origin, Job, usize, &'a str)>);

impl<'a> Reading<'a> {
    pub fn of(sample: &'a Sample) -> Self {
        Self {
            sample,
            seen: sample.observation.seen,
            because: sample.observation.because,
            adjustment: None,
        }
    }

    /// `cause` is the check that saw the first difference which derailed the sample's conversation.
    pub fn explain(&mut self, cause: CheckId) {
        let is_exact = matches!(self.sample.origin, Origin::Difference { .. })
            || self.sample.observation.has_own_cause;
        if self.seen.is_setback() && !is_exact {
            self.because = (cause != self.sample.check).then_some(cause);
        }
    }

    /// A reference that passes settles what the vendor was not known to do. An outage stays what
    /// it is: it is never a broken protocol.
    pub fn beside_passing_reference(&mut self) {
        let is_unverified = self.sample.observation.unverified;
        self.seen = match self.seen {
            Seen::Suspected => Seen::Violated,
            Seen::Deviated if is_unverified => Seen::Violated,
            Seen::NotReached if is_unverified => Seen::Missed,
            _ => return,
        };
        self.adjustment = Some(Adjustment::ReferenceDoesBetter);
    }

    pub fn without_control(&mut self, control: CheckId) {
        if self.seen == Seen::Held {
            self.seen = Seen::Unproven;
            self.because = Some(control);
            self.adjustment = Some(Adjustment::ControlNeverHeld(control));
        }
    }

    /// Whether it only says that another check got in its way.
    pub fn is_blocked(&self) -> bool {
        matches!(self.seen, Seen::NotReached | Seen::Unproven) && self.because.is_some()
    }

    /// A cause of its own comes first, then the check's own probe, then the most exact and the
    /// earliest. The rest only makes the choice independent of the order of the samples.
    pub fn preference(&self) -> Preference<'a> {
        let sample = self.sample;
        let place = (
            sample.origin,
            sample.job,
            sample.position,
            sample.observation.summary.as_str(),
        );
        (self.because.is_none(), !sample.in_passing, Reverse(place))
    }

    pub fn summary(&self) -> String {
        let summary = &self.sample.observation.summary;
        match self.adjustment {
            None => summary.clone(),
            Some(Adjustment::ReferenceDoesBetter) => {
                format!("{summary}; the reference does better, so the relay is at fault")
            }
            Some(Adjustment::ControlNeverHeld(control)) => {
                format!("{summary}, but that shows nothing while {control} does not hold")
            }
        }
    }
}
