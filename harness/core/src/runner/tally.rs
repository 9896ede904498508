//! Adds up a check's outcomes over attempts, modes and repeats.

use loopproof_reports::{Episode, Rate, Verdict};

use super::{Kind, Outcome};

/// Misses in a row that disprove a channel.
const MISSES_THAT_FAIL: usize = 3;
/// Under `--repeat`, a share of misses that a model's own slips do not explain.
const MODEL_SLIP_RATE: f64 = 0.15;

/// An outcome with what is needed to report it.
#[derive(Clone, Debug)]
pub struct Sample {
    pub outcome: Outcome,
    pub probe: String,
    /// The probe is not one of the check's own.
    pub in_passing: bool,
    pub seen_in: Option<String>,
    pub evidence: Vec<String>,
    pub curl: Option<String>,
    pub episode: Option<Episode>,
}

impl Sample {
    pub fn bare(outcome: Outcome) -> Self {
        Self {
            outcome,
            probe: String::new(),
            in_passing: false,
            seen_in: None,
            evidence: Vec::new(),
            curl: None,
            episode: None,
        }
    }

    pub fn verdict(&self) -> Verdict {
        match self.outcome.kind {
            Kind::Silent | Kind::Skip(_) => Verdict::Skipped,
            Kind::Pass => Verdict::Pass,
            Kind::Warn => Verdict::Warn,
            Kind::Miss | Kind::Unreached | Kind::Unproven => Verdict::Inconclusive,
            Kind::Fail => Verdict::Fail,
        }
    }

    /// Of equal verdicts, one with a cause of its own says the most.
    fn weight(&self) -> (Verdict, bool, bool, bool) {
        (
            self.verdict(),
            self.outcome.kind != Kind::Silent,
            self.outcome.because.is_none(),
            !self.in_passing,
        )
    }

    /// What the attempts at one probe in one mode come to.
    pub fn of_attempts(mut attempts: Vec<Self>) -> Option<Self> {
        let find = |attempts: &[Self], kinds: &[Kind]| {
            attempts
                .iter()
                .rposition(|sample| kinds.contains(&sample.outcome.kind))
        };
        let misses = attempts
            .iter()
            .filter(|sample| sample.outcome.kind == Kind::Miss)
            .count();
        let decided = find(&attempts, &[Kind::Fail])
            .or(find(&attempts, &[Kind::Warn]))
            .or(find(&attempts, &[Kind::Pass]));
        let cut_short = attempts.last()?.outcome.kind == Kind::Unproven;
        match (decided, find(&attempts, &[Kind::Miss])) {
            (Some(at), _) => Some(attempts.swap_remove(at)),
            (None, Some(at))
                if misses >= MISSES_THAT_FAIL || (misses == attempts.len() && !cut_short) =>
            {
                let mut sample = attempts.swap_remove(at);
                sample.outcome.kind = Kind::Fail;
                if misses > 1 {
                    sample
                        .outcome
                        .summary
                        .push_str(&format!(" ({misses} tries)"));
                }
                Some(sample)
            }
            _ => attempts.pop(),
        }
    }
}

#[derive(Debug, Default)]
pub struct Tally {
    worst: Option<Sample>,
    last_miss: Option<Sample>,
    workaround: Option<String>,
    has_held: bool,
    tries: u32,
    wrong: u32,
    /// Probes that have not been scheduled, and samples that have not finished.
    pub pending: usize,
}

impl Tally {
    /// Counts one attempt towards the rate.
    pub fn count(&mut self, sample: &Sample) {
        let kind = sample.outcome.kind;
        self.tries += u32::from(matches!(
            kind,
            Kind::Pass | Kind::Warn | Kind::Miss | Kind::Fail
        ));
        self.wrong += u32::from(matches!(kind, Kind::Miss | Kind::Fail));
        if kind == Kind::Miss {
            self.last_miss = Some(sample.clone());
        }
    }

    pub fn add(&mut self, sample: Sample) {
        self.has_held |= matches!(sample.verdict(), Verdict::Pass | Verdict::Warn);
        self.workaround = self.workaround.take().or(sample.outcome.workaround.clone());
        if self
            .worst
            .as_ref()
            .is_none_or(|worst| sample.weight() > worst.weight())
        {
            self.worst = Some(sample);
        }
    }

    pub fn has_failed(&self) -> bool {
        self.worst
            .as_ref()
            .is_some_and(|worst| worst.verdict() == Verdict::Fail)
    }

    /// The outcome that keeps dependent probes from running, if the check never held.
    pub fn obstacle(&self) -> Option<&Outcome> {
        self.worst
            .as_ref()
            .filter(|worst| !self.has_held && worst.verdict() > Verdict::Warn)
            .map(|worst| &worst.outcome)
    }

    pub fn result(&self, repeated: bool) -> (Sample, Option<Rate>) {
        let rate = (repeated && self.tries > 1).then(|| Rate::new(self.wrong, self.tries));
        let mut sample = match self
            .worst
            .clone()
            .filter(|worst| worst.outcome.kind != Kind::Silent)
        {
            Some(worst) if self.pending == 0 || worst.verdict() >= Verdict::Inconclusive => worst,
            _ if self.pending > 0 => {
                Sample::bare(Outcome::unproven("the run ended before this was decided"))
            }
            _ => Sample::bare(Outcome::unproven("nothing in the run showed it either way")),
        };
        // Trying again forgives a relay that drops things now and then, so the rate has a say too.
        if let (Some(rate), Some(miss), Kind::Pass | Kind::Warn) =
            (rate, &self.last_miss, sample.outcome.kind)
        {
            sample = miss.clone();
            sample.outcome.kind = if rate.low > MODEL_SLIP_RATE {
                Kind::Fail
            } else {
                Kind::Warn
            };
            sample.outcome.summary.insert_str(0, "only sometimes: ");
        }
        sample.outcome.workaround = self
            .workaround
            .clone()
            .filter(|_| sample.verdict() > Verdict::Pass);
        (sample, rate)
    }
}
