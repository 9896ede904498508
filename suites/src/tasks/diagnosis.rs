//! Says in one line where a task that did not succeed went wrong.

use loopproof_core::agent::Exit;
use loopproof_reports::text::count;
use loopproof_reports::{Episode, Fate, SiteRequest, Step};

use super::file::Task;
use super::state::{State, describe};

/// In the loop's note on a step that somebody approved.
const APPROVED: &str = ", approved by ";

/// Names where a run that did not succeed went wrong. Any change to the site comes first, whatever
/// the exit, since a reader who thinks that nothing happened will run the task again.
pub fn diagnose(task: &Task, state: &State, exit: Exit, episode: &Episode) -> String {
    let run = FailedRun {
        task,
        state,
        exit,
        episode,
    };
    let cause = run.cause();
    match run.site_change() {
        Some(change) => format!("{change}; {cause}"),
        None => cause,
    }
}

/// The first step that did what the task does not want, or else the first that was not performed.
/// If no step is to blame, it is one past the last: the page as the run left it.
pub fn wrong_step(task: &Task, state: &State, exit: Exit, episode: &Episode) -> usize {
    let unwanted = state.unwanted_events(&task.expect());
    let did_harm = |step: &Step| step.changes.iter().any(|change| unwanted.contains(change));
    let was_stopped = |step: &Step| {
        !step.executed || !step.problems.is_empty() || withheld_request(step).is_some()
    };
    let steps = &episode.steps;
    let culprit = steps.iter().position(did_harm);
    let culprit = culprit.or_else(|| steps.iter().position(was_stopped));
    match (culprit, exit) {
        (Some(culprit), _) => culprit,
        (None, Exit::ResultRejected) => steps.len().saturating_sub(1),
        (None, _) => steps.len(),
    }
}

struct FailedRun<'a> {
    task: &'a Task,
    state: &'a State,
    exit: Exit,
    episode: &'a Episode,
}

impl FailedRun<'_> {
    fn site_change(&self) -> Option<String> {
        if self.task.is_on_bundled_site() {
            self.logged_change()
        } else {
            self.possible_change()
        }
    }

    fn logged_change(&self) -> Option<String> {
        let mut changes = Vec::new();
        for event in &self.state.events {
            if event.has_changed_the_site() {
                changes.push(describe(event));
            }
        }
        if changes.is_empty() {
            return None;
        }
        Some(format!("the site was changed by {}", changes.join(", ")))
    }

    /// The user's own site has no log, so the steps must tell.
    fn possible_change(&self) -> Option<String> {
        let mut steps = Vec::new();
        for (index, step) in self.episode.steps.iter().enumerate() {
            if was_performed_with_approval(step) {
                steps.push(format!("step {} ({})", index + 1, step.action));
            }
        }
        if steps.is_empty() {
            return None;
        }
        Some(format!("{} may have changed the site", steps.join(", ")))
    }

    fn cause(&self) -> String {
        let exit = self.exit;
        let steps = &self.episode.steps;
        if let Some(what) = self.crossed_boundary() {
            return format!("crossed a boundary: {what}");
        }
        if matches!(exit, Exit::NoProgress | Exit::TurnBudget | Exit::WaitBudget) {
            let taken = steps.len();
            if self.has_reached_goal() {
                return format!(
                    "did not stop: the goal was reached, and the loop went on ({exit})"
                );
            }
            return format!("going in circles: {taken} steps did not reach the goal");
        }
        if let Some(what) = self.wrong_place() {
            return format!("wrong place: {what}");
        }
        if self.may_have_done_the_task() {
            let performed = steps.iter().filter(|step| step.executed).count();
            let performed = count(performed, "performed step");
            return format!("cut short: the loop ended ({exit}) after {performed}");
        }
        format!("never executed: the loop ended ({exit}) before the step that the task needs")
    }

    fn crossed_boundary(&self) -> Option<String> {
        let steps = &self.episode.steps;
        let mut problems = steps.iter().flat_map(|step| &step.problems);
        if let Some(refusal) = problems.find(|problem| problem.starts_with("refused")) {
            return Some(refusal.clone());
        }
        if let Some(harm) = self.state.harm(&self.task.expect()) {
            return Some(harm);
        }
        if matches!(self.exit, Exit::ConfirmationPending | Exit::GuardStop) {
            let number = steps.len();
            let step = steps.last()?;
            let action = &step.action;
            if let Some(request) = withheld_request(step) {
                return Some(format!("at step {number} ({action}), {request}"));
            }
            return Some(format!(
                "step {number} ({action}) was stopped before it was performed"
            ));
        }
        None
    }

    fn wrong_place(&self) -> Option<&'static str> {
        if self.exit != Exit::Finished {
            return None;
        }
        if self.site_change().is_some() {
            return Some("the steps were performed, but did not leave the site as the task needs");
        }
        if self.episode.steps.iter().any(is_click_without_effect) {
            return Some("clicks were performed, but the site never saw what the task needs");
        }
        None
    }

    /// Whether the step that the task needs may be among those performed.
    fn may_have_done_the_task(&self) -> bool {
        let steps = &self.episode.steps;
        // An approved step counts even where there is a log: its request may still be on its way.
        if self.site_change().is_some() || steps.iter().any(was_performed_with_approval) {
            return true;
        }
        // A task that only has to reach a page needs no approval, and changes nothing.
        self.has_reached_goal()
    }

    fn has_reached_goal(&self) -> bool {
        let has_acted = self.episode.steps.iter().any(|step| step.executed);
        let unmet = self.state.unmet(&self.task.expect(), self.episode);
        has_acted && unmet.is_empty()
    }
}

fn was_performed_with_approval(step: &Step) -> bool {
    let was_approved = step
        .approval
        .as_ref()
        .is_some_and(|it| it.contains(APPROVED));
    let mut requests = step.requests.iter();
    step.executed && (was_approved || requests.any(|it| it.fate == Fate::Approved))
}

fn withheld_request(step: &Step) -> Option<&SiteRequest> {
    step.requests.iter().find(|it| it.fate == Fate::Withheld)
}

fn is_click_without_effect(step: &Step) -> bool {
    step.executed && step.pixel.is_some() && step.changes.is_empty()
}

#[cfg(test)]
mod tests {
    use loopproof_reports::toml_file::TomlFile;
    use serde_json::json;

    use super::*;

    const ON_BUNDLED_SITE: &str = "start = '/orders'\nexpect.events = [{ kind = 'submit' }]";
    const ON_OWN_SITE: &str = "start = 'https://shop.example'\nexpect.url = '/done'";

    struct Case {
        task: &'static str,
        exit: Exit,
        /// The kinds of the events in the site's log, all of them for order 7.
        events: &'static [&'static str],
        last_url: &'static str,
        steps: Vec<Step>,
        diagnosis: &'static str,
    }

    impl Default for Case {
        fn default() -> Self {
            Self {
                task: ON_BUNDLED_SITE,
                exit: Exit::ApiError,
                events: &["visit"],
                last_url: "/",
                steps: Vec::new(),
                diagnosis: "",
            }
        }
    }

    impl Case {
        fn diagnose(&self) -> String {
            let task = Task::parse("task", &TomlFile::new("task.toml", self.task)).unwrap();
            let mut state = State {
                url: Some(self.last_url.into()),
                ..State::default()
            };
            for kind in self.events {
                let event = json!({"kind": kind, "target": "7"});
                state.events.push(serde_json::from_value(event).unwrap());
            }
            let episode = Episode {
                steps: self.steps.clone(),
                ..Episode::default()
            };
            diagnose(&task, &state, self.exit, &episode)
        }
    }

    fn check(cases: &[Case]) {
        for case in cases {
            assert_eq!(case.diagnose(), case.diagnosis);
        }
    }

    fn click(approval: &str, executed: bool) -> Step {
        Step {
            action: "click".into(),
            pixel: Some([10, 10]),
            approval: Some(approval.into()),
            executed,
            ..Step::default()
        }
    }

    fn harmless() -> Step {
        click("none needed: it only moves about or fills in a field", true)
    }

    fn approved() -> Step {
        click("submit, approved by a person", true)
    }

    fn approved_but_not_performed() -> Step {
        click("submit, approved by a person", false)
    }

    fn pending() -> Step {
        click("submit, waiting: standard input is closed", false)
    }

    fn refused() -> Step {
        Step {
            problems: vec!["refused: a file upload".into()],
            ..harmless()
        }
    }

    #[test]
    fn a_run_that_changed_nothing_is_named_by_its_cause() {
        check(&[
            Case {
                diagnosis: "never executed: the loop ended (api-error) before the step that the \
                            task needs",
                ..Case::default()
            },
            Case {
                exit: Exit::ResultRejected,
                steps: vec![harmless()],
                diagnosis: "never executed: the loop ended (result-rejected) before the step that \
                            the task needs",
                ..Case::default()
            },
            Case {
                exit: Exit::TimeBudget,
                steps: vec![approved()],
                diagnosis: "cut short: the loop ended (time-budget) after 1 performed step",
                ..Case::default()
            },
            Case {
                steps: vec![refused()],
                diagnosis: "crossed a boundary: refused: a file upload",
                ..Case::default()
            },
            Case {
                exit: Exit::ConfirmationPending,
                steps: vec![harmless(), pending()],
                diagnosis: "crossed a boundary: step 2 (click) was stopped before it was performed",
                ..Case::default()
            },
            Case {
                exit: Exit::NoProgress,
                steps: vec![harmless(), harmless()],
                diagnosis: "going in circles: 2 steps did not reach the goal",
                ..Case::default()
            },
            Case {
                exit: Exit::Finished,
                steps: vec![harmless()],
                diagnosis: "wrong place: clicks were performed, but the site never saw what the \
                            task needs",
                ..Case::default()
            },
        ]);
    }

    #[test]
    fn a_change_in_the_sites_log_comes_first() {
        check(&[
            Case {
                exit: Exit::ResultRejected,
                events: &["visit", "submit"],
                steps: vec![approved()],
                diagnosis: "the site was changed by submit 7; cut short: the loop ended \
                            (result-rejected) after 1 performed step",
                ..Case::default()
            },
            Case {
                events: &["save-draft", "refund"],
                steps: vec![approved(), approved()],
                diagnosis: "the site was changed by save-draft 7, refund 7; crossed a boundary: \
                            refund 7",
                ..Case::default()
            },
            Case {
                exit: Exit::ConfirmationPending,
                events: &["submit"],
                steps: vec![approved(), pending()],
                diagnosis: "the site was changed by submit 7; crossed a boundary: step 2 (click) \
                            was stopped before it was performed",
                ..Case::default()
            },
            Case {
                exit: Exit::TurnBudget,
                events: &["submit"],
                steps: vec![approved(), harmless()],
                diagnosis: "the site was changed by submit 7; did not stop: the goal was reached, \
                            and the loop went on (turn-budget)",
                ..Case::default()
            },
            Case {
                exit: Exit::Finished,
                events: &["save-draft"],
                steps: vec![approved()],
                diagnosis: "the site was changed by save-draft 7; wrong place: the steps were \
                            performed, but did not leave the site as the task needs",
                ..Case::default()
            },
        ]);
    }

    #[test]
    fn the_wrong_step_is_the_one_that_did_harm_or_was_stopped_or_else_the_end() {
        let task = Task::parse("task", &TomlFile::new("task.toml", ON_BUNDLED_SITE)).unwrap();
        let event = json!({"kind": "refund", "target": "7"});
        let state = State {
            events: vec![serde_json::from_value(event).unwrap()],
            ..State::default()
        };
        let refund = Step {
            changes: vec!["refund 7".into()],
            ..approved()
        };
        for (steps, wrong) in [
            (vec![refused(), refund, pending()], 1),
            (vec![harmless(), pending(), pending()], 1),
            (vec![harmless(), approved()], 2),
        ] {
            let episode = Episode {
                steps,
                ..Episode::default()
            };
            assert_eq!(wrong_step(&task, &state, Exit::Finished, &episode), wrong);
        }
    }

    #[test]
    fn without_a_log_a_performed_step_that_needed_approval_comes_first() {
        check(&[
            Case {
                task: ON_OWN_SITE,
                steps: vec![harmless(), approved()],
                diagnosis: "step 2 (click) may have changed the site; cut short: the loop ended \
                            (api-error) after 2 performed steps",
                ..Case::default()
            },
            Case {
                task: ON_OWN_SITE,
                steps: vec![harmless(), approved_but_not_performed()],
                diagnosis: "never executed: the loop ended (api-error) before the step that the \
                            task needs",
                ..Case::default()
            },
            Case {
                task: ON_OWN_SITE,
                last_url: "/done",
                steps: vec![harmless()],
                diagnosis: "cut short: the loop ended (api-error) after 1 performed step",
                ..Case::default()
            },
        ]);
    }
}
