//! The probes, checks and tasks, and the one way to run them that the command line and `cargo test` share.

pub mod agent;
pub mod catalogue;
pub mod coverage;
mod entry;
mod ids;
mod judging;
mod protocol;
pub mod rig;
pub mod run;
mod talking;
pub mod tasks;

use loopproof_core::runner;

pub type Suite = runner::Suite<rig::Rig>;
type Session = runner::Session<rig::Rig>;

/// All three layers, with the user's own tasks after the bundled ones.
pub fn suite(own_tasks: Vec<tasks::Task>) -> Result<Suite, String> {
    let mut tasks = tasks::bundled::tasks().map_err(|error| error.to_string())?;
    for task in own_tasks {
        if tasks.iter().any(|other| other.name == task.name) {
            return Err(format!(
                "two tasks are named `{}`; rename the file",
                task.name
            ));
        }
        tasks.push(task);
    }
    let mut suite = Suite {
        probes: Vec::new(),
        checks: Vec::new(),
    };
    entry::add_to(&mut suite);
    protocol::add_to(&mut suite);
    tasks::add_to(&mut suite, tasks);
    // The slowest start first, so that the quick ones fill the gaps.
    suite
        .probes
        .sort_by_key(|probe| !probe.id.starts_with("task:"));
    suite
        .checks
        .sort_by_cached_key(|check| (check.layer(), family_rank(&check.id)));
    Ok(suite)
}

/// Reports list the families in the order in which they rest on one another.
fn family_rank(id: &str) -> Option<usize> {
    const FAMILIES: &str =
        "model api auth input usage limits errors tool action result safety state stream wire task";
    FAMILIES
        .split(' ')
        .position(|family| id.split('/').nth(1) == Some(family))
}
