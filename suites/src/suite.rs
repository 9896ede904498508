//! Puts the three layers together.

use loopproof_reports::toml_file::FileError;
use loopproof_runner::{BuildError, CheckId};

use crate::endpoint::{Builder, EndpointSubject};
use crate::tasks::{self, Task};
use crate::{entry, ids, protocol};

/// Reports list the families in the order in which they rest on one another. Others come last.
const FAMILIES: [&str; 16] = [
    "model", "api", "auth", "input", "usage", "limits", "errors", "tool", "action", "result",
    "safety", "state", "stream", "wire", "content", "task",
];

pub type Suite = loopproof_runner::Suite<EndpointSubject>;

#[derive(Debug, thiserror::Error)]
pub enum SuiteError {
    #[error("two tasks are named `{0}`; rename the file")]
    DuplicateTask(String),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Build(#[from] BuildError),
}

/// All three layers, with the user's own tasks after the bundled ones.
pub fn suite(own_tasks: Vec<Task>) -> Result<Suite, SuiteError> {
    let mut tasks = tasks::bundled::tasks()?;
    for task in own_tasks {
        if tasks.iter().any(|other| other.name == task.name) {
            return Err(SuiteError::DuplicateTask(task.name));
        }
        tasks.push(task);
    }
    let mut builder = Builder::default();
    // Tasks take longest, so they start first and the quick probes fill the gaps.
    tasks::add_to(&mut builder, tasks);
    let shared = entry::add_to(&mut builder);
    protocol::add_to(&mut builder, &shared);

    let mut suite = builder.build(ids::ALL)?;
    suite.sort_checks(family_rank);
    Ok(suite)
}

fn family_rank(id: CheckId) -> usize {
    let family = id.as_str().split('/').nth(1);
    let rank = FAMILIES.iter().position(|known| family == Some(known));
    rank.unwrap_or(FAMILIES.len())
}
