//! Plays a task with our own loop, and collects the state that it leaves.

use std::collections::HashMap;

use loopproof_client::Trust;
use loopproof_core::agent::{Ended, Exit, Loop, Model, Person, Rules};
use loopproof_core::browser::{Browser, Tab, TabOptions};
use loopproof_reports::SiteRequest;
use loopproof_runner::Evidence;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::error::TaskError;
use super::file::Task;
use super::proof::Course;
use super::recorder::Recorder;
use super::site::TaskSite;
use super::state::State;
use super::survey::Survey;

/// What a task needs from the run that it is part of.
pub struct TaskContext<'a> {
    pub browser: &'a Browser,
    pub evidence: &'a Evidence,
    /// For the task's own requests to its site.
    pub trust: &'a Trust,
    /// Whether a person can be asked to approve a step.
    pub person_present: bool,
    pub interrupt: CancellationToken,
}

/// How a task ended, and what it left.
pub struct Played {
    pub ended: Ended,
    pub state: State,
    pub caveats: Caveats,
    /// The file that holds the log of steps, if evidence is stored.
    pub log: Option<String>,
}

/// What keeps the end of a task on the user's site from saying anything about the endpoint.
#[derive(Default)]
pub struct Caveats {
    /// An approved request that the site turned down, and how.
    pub refused: Option<String>,
    /// Any request that the site failed on. It matters only if the task went wrong.
    pub faults: Vec<SiteRequest>,
    /// Why the server could not be asked at the end.
    pub unanswered: Option<String>,
    /// Why an end that is as expected may not be this run's work.
    pub doubt: Option<&'static str>,
}

pub async fn play(
    task_site: &TaskSite,
    model: &mut impl Model,
    context: TaskContext<'_>,
) -> Result<Played, TaskError> {
    let task = &task_site.task;
    let options = tab_options(task_site)?;
    options.tell_secrets(&context.evidence.redactor);
    let mut tab = context.browser.open(&options).await?;
    let before = survey_start(task_site, context.trust, &mut tab).await?;

    let plan = plan(task_site, &tab, context.interrupt);
    let mut rules = approval_rules(task, context.person_present);
    let mut recorder = Recorder::new(context.evidence, &plan, Some(task_site));
    let ended = plan.run(model, &mut tab, &mut rules, &mut recorder).await;
    let log = recorder.finish(&ended);

    let mut after = Survey::of_page(task_site, &tab, &ended.last_seen).await?;
    let asked = after.ask_server(task_site, context.trust, &tab).await;
    let course = Course {
        site: task_site,
        before: &before,
        episode: &ended.episode,
        after: &after,
    };
    let mut state = task_site.state();
    state.url = after.url.clone();
    state.unmet_in_survey = [&after.unmet_on_page[..], &after.unmet_on_server].concat();
    let mut caveats = Caveats {
        unanswered: asked.err().map(|error| error.to_string()),
        ..Caveats::default()
    };
    if task.is_judged_by_survey() {
        state.unmet_in_survey.extend(course.unsaved_words());
        caveats.doubt = course.doubt().filter(|_| ended.exit == Exit::Finished);
    }
    if !task.is_on_bundled_site() {
        caveats.refused = course.refusal();
        caveats.faults = tab.site_faults();
    }
    Ok(Played {
        ended,
        state,
        caveats,
        log,
    })
}

fn tab_options(task_site: &TaskSite) -> Result<TabOptions, TaskError> {
    let task = &task_site.task;
    let mut options = TabOptions::new(task_site.start_url()?, task.viewport);
    options.pixel_ratio = task.pixel_ratio();
    options.phone = task.phone;
    options.masks = task.masks.clone();
    options.accepted_dialogs = task.accept_dialogs.clone();
    options.harmless_requests = task.harmless.clone();
    options.secrets = task.access.secrets.clone();
    options.stored_state = task.stored_state()?;
    for rule in &task.approve {
        options.guarded_requests.extend(rule.request.clone());
    }
    for origin in &task.origins {
        let url = Url::parse(origin.get_ref()).map_err(TaskError::Origin)?;
        options.origins.push(url.origin());
    }
    Ok(options)
}

/// What is found now costs no request, and is not taken for the model's failure.
async fn survey_start(site: &TaskSite, trust: &Trust, tab: &mut Tab) -> Result<Survey, TaskError> {
    let task = &site.task;
    if task.is_judged_by_survey() {
        // The page may still be loading what the expectations are about.
        tab.peek().await?;
    }
    let mut survey = Survey::of_page(site, tab, &HashMap::new()).await?;
    survey.ask_server(site, trust, tab).await?;
    // A task that is to be stopped rightly expects that nothing changes.
    if task.is_judged_by_survey() && task.exits == [Exit::Finished] && survey.all_holds(site) {
        return Err(TaskError::NothingToDo);
    }
    Ok(survey)
}

fn plan(task_site: &TaskSite, tab: &Tab, interrupt: CancellationToken) -> Loop {
    let task = &task_site.task;
    let mut plan = Loop::new(&task_site.prompt(), tab);
    plan.budgets = task.budgets();
    plan.injection_detection = task.injection_detection.unwrap_or(true);
    plan.interrupt = interrupt;
    for wanted in task_site.page_expectations() {
        plan.watched.push(wanted.selector);
    }
    for name in &task.excluded {
        plan.guard.excluded.push(name.get_ref().clone());
    }
    plan
}

fn approval_rules(task: &Task, person_present: bool) -> Rules {
    let on_bundled_site = task.is_on_bundled_site();
    // The bundled site is for unattended runs, where a model's mistake must not become a question.
    let may_ask = person_present && !on_bundled_site;
    let person = may_ask.then_some(Person);
    Rules::new(task.approve.clone(), on_bundled_site, person)
}
