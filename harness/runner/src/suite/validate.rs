//! The mistakes in a suite that the compiler cannot see.

use std::collections::HashSet;

use super::declared::{DeclaredProbe, Suite};
use crate::check::CheckId;
use crate::subject::Subject;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum BuildError {
    #[error("two checks have the id `{0}`")]
    DuplicateCheck(CheckId),
    #[error("two probes are named `{0}`")]
    DuplicateProbe(String),
    #[error("`{0}` is referred to, but no check has that id")]
    UnknownCheck(CheckId),
    #[error("the check `{0}` has no probe, so it could never pass")]
    CheckWithoutProbe(CheckId),
    #[error("the probe `{0}` feeds no check, so it would never run")]
    ProbeWithoutCheck(String),
    #[error("the probe `{probe}` waits for `{check}`, which is not decided in an earlier stage")]
    NotEarlier { probe: String, check: CheckId },
}

pub fn validate<S: Subject>(suite: &Suite<S>, referred_to: &[CheckId]) -> Result<(), BuildError> {
    let mut ids = HashSet::new();
    for check in &suite.checks {
        if !ids.insert(check.id()) {
            return Err(BuildError::DuplicateCheck(check.id()));
        }
        if check.judges.is_empty() {
            return Err(BuildError::CheckWithoutProbe(check.id()));
        }
    }
    let controls = suite.checks.iter().filter_map(|check| check.rule.control);
    for id in referred_to.iter().copied().chain(controls) {
        if !ids.contains(&id) {
            return Err(BuildError::UnknownCheck(id));
        }
    }
    let mut names = HashSet::new();
    for (position, probe) in suite.probes.iter().enumerate() {
        if !names.insert(&probe.name) {
            return Err(BuildError::DuplicateProbe(probe.name.clone()));
        }
        if probe.accompanies.is_none() && suite.fed_by(position).next().is_none() {
            return Err(BuildError::ProbeWithoutCheck(probe.name.clone()));
        }
        validate_order(suite, probe)?;
    }
    Ok(())
}

/// Each wait points to an earlier stage, so waits cannot form a circle.
fn validate_order<S: Subject>(
    suite: &Suite<S>,
    probe: &DeclaredProbe<S>,
) -> Result<(), BuildError> {
    for id in &probe.after {
        let check = suite.find(*id).ok_or(BuildError::UnknownCheck(*id))?;
        if check
            .probes()
            .any(|other| suite.probes[other].stage >= probe.stage)
        {
            return Err(BuildError::NotEarlier {
                probe: probe.name.clone(),
                check: *id,
            });
        }
    }
    Ok(())
}
