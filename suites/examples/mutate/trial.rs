//! Finds out whether a run notices one mutant, with as few requests as it can.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use loopproof_reports::Verdict;
use tokio_util::sync::CancellationToken;

use crate::mutant::Mutant;
use crate::portion::{Portion, Portions};
use crate::run::{self, Finished, Stop, Verdicts};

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

#[derive(Clone, Copy)]
enum Length {
    /// Until a probe fails, or soon after the first edit. Most edits show at once, but a difference
    /// between the two sides shows only in a run's record, so it pays to stop just to look.
    Glance,
    ToTheEnd,
}

/// `None` if the mutant never changed a byte.
pub fn try_mutant(
    mutant: &Mutant,
    is_harmless: bool,
    portions: &Portions,
) -> Result<Option<Outcome>> {
    let mut last = None;
    for (portion, length) in runs_to_try(mutant, is_harmless, portions) {
        let Some(run) = run_mutant(mutant, portion, length)? else {
            continue;
        };
        let outcome = compare(&run.verdicts, &portion.clean);
        // An interrupt itself leaves checks inconclusive, so then only a failure counts.
        if !run.is_complete && outcome.verdict() != Verdict::Fail {
            continue;
        }
        if is_harmless || outcome.verdict() > Verdict::Pass {
            return Ok(Some(outcome));
        }
        last = Some(outcome);
    }
    Ok(last)
}

/// The cheapest come first. The last one has all the traffic that the mutant touches.
fn runs_to_try<'a>(
    mutant: &Mutant,
    is_harmless: bool,
    portions: &'a Portions,
) -> Vec<(&'a Portion, Length)> {
    let chances_in = |portion: &Portion| portion.survey.chances_of(mutant);
    let mut families = portions.families.iter();
    let mut runs = Vec::new();
    let mut first = &portions.fixed;
    if chances_in(first) == 0 {
        let family = families.find(|family| chances_in(family) > 0);
        first = family.unwrap_or(&portions.whole);
    } else if !is_harmless {
        runs.push((first, Length::Glance));
    }
    runs.push((first, Length::ToTheEnd));
    // What one family's traffic shows may belong to the check of another, which was left out.
    let is_a_family = portions.families.iter().any(|it| std::ptr::eq(it, first));
    if is_a_family || chances_in(&portions.whole) > chances_in(first) {
        runs.push((&portions.whole, Length::ToTheEnd));
    }
    runs
}

impl Outcome {
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Survived => Verdict::Pass,
            Self::Noticed { verdict, .. } => *verdict,
        }
    }
}

fn run_mutant(mutant: &Mutant, portion: &Portion, length: Length) -> Result<Option<Finished>> {
    let interrupt = CancellationToken::new();
    let stop = match length {
        Length::Glance => Stop::Early(interrupt.clone()),
        Length::ToTheEnd => Stop::AtTheEnd,
    };
    let bodies_since_edit = Arc::new(AtomicUsize::new(0));
    let bodies = bodies_since_edit.clone();
    let mutant = mutant.clone();
    let editor = move |place, body: &str| {
        let edited = mutant.apply(place, body);
        if edited.is_some() || bodies.load(Ordering::Relaxed) > 0 {
            let count = bodies.fetch_add(1, Ordering::Relaxed);
            if count >= BODIES_IN_A_GLANCE {
                interrupt.cancel();
            }
        }
        edited
    };
    let run = run::run(portion.case, &portion.skipped, Box::new(editor), stop)?;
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
