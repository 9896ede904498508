//! A selection of checks, with what its run shows when nothing is edited.
//!
//! Generated conversations take most of a run's time, so a mutant meets them last, and at first
//! only the smallest family of them whose traffic it touches.

use std::sync::Arc;

use anyhow::{Result, ensure};
use loopproof_reports::Verdict;
use parking_lot::Mutex;

use crate::run::{self, Case, Stop, Verdicts, Way};
use crate::survey::Survey;

/// The checks that generate conversations, one for each family.
const GENERATED: &str = "protocol/content/";

pub struct Portion {
    pub case: Case,
    pub skipped: Vec<String>,
    pub clean: Verdicts,
    pub survey: Survey,
}

pub struct Portions {
    /// All but the generated conversations.
    pub fixed: Portion,
    /// Each is the fixed conversations and one family. Those with the least traffic come first.
    pub families: Vec<Portion>,
    pub whole: Portion,
}

impl Portions {
    pub fn of(case: Case) -> Result<Self> {
        let suite = loopproof_suites::suite(Vec::new())?;
        let mut generated: Vec<String> = suite.checks().map(|check| check.id.to_string()).collect();
        generated.retain(|id| case.way == Way::Through && id.starts_with(GENERATED));

        let mut families = Vec::new();
        for family in &generated {
            let mut others = generated.clone();
            others.retain(|id| id != family);
            families.push(Portion::of(case, others)?);
        }
        families.sort_by_key(|family| family.survey.bytes);
        Ok(Self {
            fixed: Portion::of(case, generated)?,
            families,
            whole: Portion::of(case, Vec::new())?,
        })
    }
}

impl Portion {
    fn of(case: Case, skipped: Vec<String>) -> Result<Self> {
        let survey = Arc::new(Mutex::new(Survey::default()));
        let recording = survey.clone();
        let record = move |place, body: &str| {
            recording.lock().add(place, body);
            None
        };
        let clean = run::run(case, &skipped, Box::new(record), Stop::AtTheEnd)?.verdicts;
        for (id, verdict) in &clean {
            ensure!(
                *verdict <= Verdict::Warn,
                "{case}: without any edit, the verdict on {id} is {verdict}"
            );
        }
        let survey = std::mem::take(&mut *survey.lock());
        Ok(Self {
            case,
            skipped,
            clean,
            survey,
        })
    }
}
