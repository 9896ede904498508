//! Finds out whether a run notices one mutant, with as few requests as it can.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use loopproof_reports::Verdict;
use tokio_util::sync::CancellationToken;

use crate::mutant::Mutant;
use crate::run::{self, Case, Finished, Stop, Verdicts};

/// How many bodies pass in a glance, from the first edited one on.
const BODIES_IN_A_GLANCE: usize = 12;

pub enum Outcome {
    Survived,
    /// The worst of the checks that are worse than in the clean run.
    Noticed {
        check: String,
        verdict: Verdict,
    },
}

/// A difference between the two sides shows only in the run's record, and not in its progress. So
/// a short run is tried first, and longer ones only if it shows no failure.
#[derive(Clone, Copy, PartialEq)]
enum Length {
    Glance,
    UntilAProbeFails,
    Whole,
}

/// `None` if the mutant never changed a byte.
pub fn try_mutant(
    case: Case,
    mutant: &Mutant,
    is_harmless: bool,
    clean: &Verdicts,
) -> Result<Option<Outcome>> {
    let lengths: &[Length] = if is_harmless {
        &[Length::Whole]
    } else {
        &[Length::Glance, Length::UntilAProbeFails, Length::Whole]
    };
    for &length in lengths {
        let Some(run) = run_mutant(case, mutant, length)? else {
            return Ok(None);
        };
        let outcome = compare(&run.verdicts, clean);
        // An interrupt itself leaves checks inconclusive, so then only a failure counts.
        if run.is_complete || outcome.verdict() == Verdict::Fail {
            return Ok(Some(outcome));
        }
    }
    unreachable!("a whole run is complete")
}

impl Outcome {
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Survived => Verdict::Pass,
            Self::Noticed { verdict, .. } => *verdict,
        }
    }
}

fn run_mutant(case: Case, mutant: &Mutant, length: Length) -> Result<Option<Finished>> {
    let interrupt = CancellationToken::new();
    let stop = match length {
        Length::Glance | Length::UntilAProbeFails => Stop::Early(interrupt.clone()),
        Length::Whole => Stop::AtTheEnd,
    };
    let bodies_since_edit = Arc::new(AtomicUsize::new(0));
    let bodies = bodies_since_edit.clone();
    let mutant = mutant.clone();
    let editor = move |place, body: &str| {
        let edited = mutant.apply(place, body);
        if edited.is_some() || bodies.load(Ordering::Relaxed) > 0 {
            let count = bodies.fetch_add(1, Ordering::Relaxed);
            if length == Length::Glance && count >= BODIES_IN_A_GLANCE {
                interrupt.cancel();
            }
        }
        edited
    };
    let run = run::run(case, Box::new(editor), stop)?;
    let has_edited = bodies_since_edit.load(Ordering::Relaxed) > 0;
    Ok(has_edited.then_some(run))
}

fn compare(verdicts: &Verdicts, clean: &Verdicts) -> Outcome {
    let mut worst = Outcome::Survived;
    for (check, verdict) in verdicts {
        if Some(verdict) > clean.get(check) && *verdict > worst.verdict() {
            worst = Outcome::Noticed {
                check: check.clone(),
                verdict: *verdict,
            };
        }
    }
    worst
}
