//! Plays a task with our own loop, and collects the state that it leaves.

use loopproof_core::agent::{Ended, Loop, Model, Person, Rules};
use loopproof_core::browser::{Browser, BrowserError, TabOptions};
use loopproof_core::runner::Evidence;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::recorder::Recorder;
use super::site::TaskSite;
use super::state::State;

/// Who and what a task is played with.
pub struct TaskContext<'a> {
    pub browser: &'a Browser,
    pub evidence: &'a Evidence,
    pub person_present: bool,
    pub interrupt: CancellationToken,
}

pub struct Played {
    pub ended: Ended,
    pub state: State,
    /// The log of steps, written as they happened.
    pub log: Option<String>,
}

pub async fn play(
    staged: &TaskSite,
    model: &mut impl Model,
    cast: TaskContext<'_>,
) -> Result<Played, String> {
    let task = &staged.task;
    let mut options = TabOptions {
        pixel_ratio: task
            .pixel_ratio
            .as_ref()
            .map_or(1.0, |ratio| *ratio.get_ref()),
        phone: task.phone,
        masks: task.masks.clone(),
        accepted_dialogs: task.accept_dialogs.clone(),
        ..TabOptions::new(staged.start()?, task.viewport)
    };
    options.origins.extend(
        task.origins
            .iter()
            .filter_map(|origin| Url::parse(origin.get_ref()).ok())
            .map(|url| url.origin()),
    );
    let mut tab = cast
        .browser
        .open(&options)
        .await
        .map_err(|error| error.to_string())?;
    for wanted in task.expect().page {
        // Found out now, it costs no request and is not taken for the model's failure.
        if let Err(error @ BrowserError::BadSelector(_)) = tab.read(&wanted.selector).await {
            return Err(format!("the task's [expect] cannot be checked: {error}"));
        }
    }
    let mut plan = Loop {
        budgets: task.budgets(),
        injection_detection: task.injection_detection.unwrap_or(true),
        interrupt: cast.interrupt,
        ..Loop::new(&staged.fill(task.prompt.get_ref()), &tab)
    };
    plan.guard.excluded = task
        .excluded
        .iter()
        .map(|name| name.get_ref().clone())
        .collect();
    // The bundled tasks are for unattended runs, where a model's mistake must not become a question.
    let person = (cast.person_present && !task.is_on_bundled_site()).then_some(Person);
    let mut rules = Rules {
        rules: task.approve.clone(),
        on_bundled_site: task.is_on_bundled_site(),
        person,
    };
    let mut recorder = Recorder::new(cast.evidence, &plan, Some(staged));
    let ended = plan.run(model, &mut tab, &mut rules, &mut recorder).await;

    let mut state = State {
        url: tab.url().await.ok(),
        ..staged.state()
    };
    for wanted in task.expect().page {
        state
            .page
            .push(tab.read(&wanted.selector).await.ok().flatten());
    }
    Ok(Played {
        log: recorder.finish(&ended),
        ended,
        state,
    })
}
