//! What goes into `decide` besides the samples, and what comes out.

use std::collections::HashSet;

use loopproof_reports::{Owner, Rate, Skip, Verdict};

use crate::check::CheckId;
use crate::sample::Sample;

#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// The user asked for repeats, and so wants to hear of occasional misses.
    pub is_repeated: bool,
    /// The endpoint is taken not to offer the tool in this dialect.
    pub is_not_offered: bool,
    /// The checks that the user's filters leave out.
    pub left_out: HashSet<CheckId>,
}

#[derive(Clone, Debug)]
pub struct Decision {
    pub check: CheckId,
    pub verdict: Verdict,
    pub skip: Option<Skip>,
    pub summary: String,
    /// Given whenever something was missed, or repeats were asked for.
    pub rate: Option<Rate>,
    /// The check that holds the root cause.
    pub root: Option<CheckId>,
    pub owner: Owner,
    pub workaround: Option<String>,
    /// Whether the requirement held at least once. Only then do the probes that rest on it run.
    pub has_held: bool,
    /// In how many requests it held.
    pub hits: u32,
    /// The sample that shows the verdict best.
    pub sample: Option<Sample>,
}
