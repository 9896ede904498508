//! What the tries at a check come to: each series of tries on its own, and then their rate.

use std::collections::BTreeMap;

use loopproof_reports::{Rate, Verdict};

use super::reading::Reading;
use crate::observation::Seen;
use crate::sample::{Job, Origin};

/// Misses with no hit among them that disprove a channel.
const MISSES_THAT_FAIL: usize = 3;
/// The share of misses that a model's own slips can explain.
const MODEL_SLIP_RATE: f64 = 0.1;
/// Misses that slips would cause less often than this are not a pass.
const CHANCE_THAT_CASTS_DOUBT: f64 = 0.05;
/// Misses that slips would cause less often than this fail.
const CHANCE_THAT_CONVICTS: f64 = 0.005;

/// A verdict, and the reading that shows it.
pub struct Conclusion<'a> {
    pub verdict: Verdict,
    pub reading: Reading<'a>,
    pub summary: String,
}

impl<'a> Conclusion<'a> {
    fn new(verdict: Verdict, reading: Reading<'a>) -> Self {
        Self {
            verdict,
            reading,
            summary: reading.summary(),
        }
    }
}

/// The worst that the readings show, and their rate. `None` if none has a bearing on the check.
pub fn conclude<'a>(
    readings: &[Reading<'a>],
    is_repeated: bool,
) -> (Option<Conclusion<'a>>, Option<Rate>) {
    let mut series: BTreeMap<Job, Vec<Reading>> = BTreeMap::new();
    let mut conclusions = Vec::new();
    for reading in readings {
        if reading.sample.origin == Origin::Probe {
            series
                .entry(reading.sample.job.series())
                .or_default()
                .push(*reading);
        } else {
            conclusions.extend(of_series(&[*reading], 1));
        }
    }
    for (job, tries) in &series {
        conclusions.extend(of_series(tries, job.attempts_allowed));
    }
    let worst = conclusions
        .into_iter()
        .max_by_key(|found| (found.verdict, found.reading.preference()));

    let tries: Vec<Reading> = series.into_values().flatten().collect();
    let rate = rate(&tries, is_repeated);
    let by_rate = rate.and_then(|rate| of_rate(&tries, rate));
    let conclusion = match (worst, by_rate) {
        (Some(worst), Some(by_rate)) if by_rate.verdict > worst.verdict => Some(by_rate),
        (worst, _) => worst,
    };
    (conclusion, rate)
}

fn of_series<'a>(tries: &[Reading<'a>], attempts_allowed: u32) -> Option<Conclusion<'a>> {
    if let Some(reading) = best(tries, |seen| seen == Seen::Violated) {
        return Some(Conclusion::new(Verdict::Fail, reading));
    }
    if let Some(failed) = of_misses(tries, attempts_allowed) {
        return Some(failed);
    }
    // One success proves the channel. The misses before it still count in the rate.
    let settling = [
        (Seen::Suspected, Verdict::Inconclusive),
        (Seen::Deviated, Verdict::Warn),
        (Seen::Held, Verdict::Pass),
    ];
    for (wanted, verdict) in settling {
        if let Some(reading) = best(tries, |seen| seen == wanted) {
            return Some(Conclusion::new(verdict, reading));
        }
    }
    // A later try may show that the check does not apply here, whatever the model did before.
    if let Some(reading) = best(tries, |seen| matches!(seen, Seen::Skipped(_))) {
        return Some(Conclusion::new(Verdict::Skipped, reading));
    }
    if tries.iter().any(|reading| reading.seen == Seen::Nothing) {
        return None;
    }
    // The last try says why there were no more.
    let last = tries
        .iter()
        .max_by_key(|reading| (reading.sample.job.attempt, reading.preference()))?;
    Some(Conclusion::new(Verdict::Inconclusive, *last))
}

/// A failure, if the channel was missed often enough and never hit.
fn of_misses<'a>(tries: &[Reading<'a>], attempts_allowed: u32) -> Option<Conclusion<'a>> {
    let misses = tries
        .iter()
        .filter(|reading| reading.seen == Seen::Missed)
        .count();
    let has_hit = tries.iter().any(|reading| reading.seen.is_success());
    if has_hit || misses < MISSES_THAT_FAIL.min(attempts_allowed as usize) {
        return None;
    }
    let mut conclusion = Conclusion::new(Verdict::Fail, best(tries, |seen| seen == Seen::Missed)?);
    if misses > 1 {
        conclusion
            .summary
            .push_str(&format!(" ({misses} tries in a row)"));
    }
    Some(conclusion)
}

fn rate(tries: &[Reading], is_repeated: bool) -> Option<Rate> {
    let count = |wanted: fn(Seen) -> bool| {
        tries.iter().filter(|reading| wanted(reading.seen)).count() as u32
    };
    let misses = count(|seen| seen == Seen::Missed);
    let wrong = misses + count(|seen| seen == Seen::Violated);
    let all = wrong + count(Seen::is_success);
    (all > 1 && (is_repeated || misses > 0)).then(|| Rate::new(wrong, all))
}

/// A retry can hide an intermittent fault, so every miss warns, and misses that are more frequent
/// than a model's own do not pass, even where each series ended in a hit.
fn of_rate<'a>(tries: &[Reading<'a>], rate: Rate) -> Option<Conclusion<'a>> {
    let miss = best(tries, |seen| seen == Seen::Missed)?;
    if !tries.iter().any(|reading| reading.seen.is_success()) {
        return None;
    }
    let chance = rate.chance_by_slips(MODEL_SLIP_RATE);
    let is_enough = rate.failures as usize >= MISSES_THAT_FAIL;
    let verdict = if is_enough && chance < CHANCE_THAT_CONVICTS {
        Verdict::Fail
    } else if is_enough && chance < CHANCE_THAT_CASTS_DOUBT {
        Verdict::Inconclusive
    } else {
        Verdict::Warn
    };
    let mut conclusion = Conclusion::new(verdict, miss);
    conclusion.summary = format!(
        "in {} of {} tries, {}",
        rate.failures, rate.samples, conclusion.summary
    );
    Some(conclusion)
}

fn best<'a>(tries: &[Reading<'a>], wanted: impl Fn(Seen) -> bool) -> Option<Reading<'a>> {
    let candidates = tries.iter().filter(|reading| wanted(reading.seen));
    candidates
        .max_by_key(|reading| reading.preference())
        .copied()
}
