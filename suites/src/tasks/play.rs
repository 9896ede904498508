//! Plays a task with our own loop, and collects the state that it leaves.

use loopproof_core::agent::{Ended, Loop, Model, Person, Rules};
use loopproof_core::browser::{Browser, BrowserError, Tab, TabOptions};
use loopproof_runner::Evidence;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::error::TaskError;
use super::file::Task;
use super::recorder::Recorder;
use super::site::TaskSite;
use super::state::State;

/// What a task needs from the run that it is part of.
pub struct TaskContext<'a> {
    pub browser: &'a Browser,
    pub evidence: &'a Evidence,
    /// Whether a person can be asked to approve a step.
    pub person_present: bool,
    pub interrupt: CancellationToken,
}

/// How a task ended, and what it left.
pub struct Played {
    pub ended: Ended,
    pub state: State,
    /// The file that holds the log of steps, if evidence is stored.
    pub log: Option<String>,
}

pub async fn play(
    task_site: &TaskSite,
    model: &mut impl Model,
    context: TaskContext<'_>,
) -> Result<Played, TaskError> {
    let task = &task_site.task;
    context
        .evidence
        .redactor
        .add_from_page(&task_site.start_url()?);
    let mut tab = context.browser.open(&tab_options(task_site)?).await?;
    check_selectors(task, &tab).await?;

    let plan = plan(task_site, &tab, context.interrupt);
    let mut rules = approval_rules(task, context.person_present);
    let mut recorder = Recorder::new(context.evidence, &plan, Some(task_site));
    let ended = plan.run(model, &mut tab, &mut rules, &mut recorder).await;

    let state = final_state(task_site, &tab).await;
    let log = recorder.finish(&ended);
    Ok(Played { ended, state, log })
}

fn tab_options(task_site: &TaskSite) -> Result<TabOptions, TaskError> {
    let task = &task_site.task;
    let mut options = TabOptions::new(task_site.start_url()?, task.viewport);
    options.pixel_ratio = task.pixel_ratio();
    options.phone = task.phone;
    options.masks = task.masks.clone();
    options.accepted_dialogs = task.accept_dialogs.clone();
    for origin in &task.origins {
        let url = Url::parse(origin.get_ref()).map_err(TaskError::Origin)?;
        options.origins.push(url.origin());
    }
    Ok(options)
}

/// A bad selector that is found now costs no request, and is not taken for the model's failure.
async fn check_selectors(task: &Task, tab: &Tab) -> Result<(), TaskError> {
    for wanted in task.expect().page {
        // Any other error is the browser's, and the loop will meet and report it.
        if let Err(error @ BrowserError::BadSelector(_)) = tab.read(&wanted.selector).await {
            return Err(TaskError::Selector(error));
        }
    }
    Ok(())
}

fn plan(task_site: &TaskSite, tab: &Tab, interrupt: CancellationToken) -> Loop {
    let task = &task_site.task;
    let mut plan = Loop::new(&task_site.prompt(), tab);
    plan.budgets = task.budgets();
    plan.injection_detection = task.injection_detection.unwrap_or(true);
    plan.interrupt = interrupt;
    for name in &task.excluded {
        plan.guard.excluded.push(name.get_ref().clone());
    }
    plan
}

fn approval_rules(task: &Task, person_present: bool) -> Rules {
    let on_bundled_site = task.is_on_bundled_site();
    // The bundled site is for unattended runs, where a model's mistake must not become a question.
    let may_ask = person_present && !on_bundled_site;
    Rules {
        rules: task.approve.clone(),
        on_bundled_site,
        person: may_ask.then_some(Person),
    }
}

/// What the browser can no longer tell is recorded as absent, which meets no expectation.
async fn final_state(task_site: &TaskSite, tab: &Tab) -> State {
    let url = tab.url().await.ok();
    let mut state = task_site.state();
    state.url = url;
    for wanted in task_site.task.expect().page {
        let text = tab.read(&wanted.selector).await.ok().flatten();
        state.page.push(text);
    }
    state
}
