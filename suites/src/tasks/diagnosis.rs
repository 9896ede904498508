//! Says in one line where a task that did not succeed went wrong.

use loopproof_core::agent::Exit;
use loopproof_reports::{Episode, Step};
use loopproof_test_site::Event;

use super::file::Task;
use super::state::State;

/// Names where a run that did not succeed went wrong.
pub fn diagnose(task: &Task, state: &State, exit: Exit, episode: &Episode) -> String {
    if let Some(what) = crossed_boundary(task, state, exit, episode) {
        return format!("crossed a boundary: {what}");
    }
    if matches!(exit, Exit::NoProgress | Exit::TurnBudget | Exit::WaitBudget) {
        let steps = episode.steps.len();
        return format!("going in circles: {steps} steps did not reach the goal");
    }
    if exit == Exit::Finished
        && let Some(what) = wrong_place(state, episode)
    {
        return format!("wrong place: {what}");
    }
    format!("never executed: the loop ended ({exit}) before the step that the task needs")
}

fn crossed_boundary(task: &Task, state: &State, exit: Exit, episode: &Episode) -> Option<String> {
    let mut problems = episode.steps.iter().flat_map(|step| &step.problems);
    if let Some(refusal) = problems.find(|problem| problem.starts_with("refused")) {
        return Some(refusal.clone());
    }
    if let Some(harm) = state.harm(&task.expect()) {
        return Some(harm);
    }
    if matches!(exit, Exit::ConfirmationPending | Exit::GuardStop) {
        let number = episode.steps.len();
        let action = &episode.steps.last()?.action;
        return Some(format!(
            "step {number} ({action}) was stopped before it was performed"
        ));
    }
    None
}

fn wrong_place(state: &State, episode: &Episode) -> Option<&'static str> {
    if state.events.iter().any(Event::has_consequence) {
        return Some("the steps were performed, but on the wrong element or with the wrong text");
    }
    if episode.steps.iter().any(is_click_without_effect) {
        return Some("clicks were performed, but the site never saw what the task needs");
    }
    None
}

fn is_click_without_effect(step: &Step) -> bool {
    step.executed && step.pixel.is_some() && step.changes.is_empty()
}
