//! The loop's settings, and its turns: ask the model, execute its calls, send back the results.

use std::collections::HashMap;
use std::time::Duration;

use loopproof_reports::{Episode, Step};
use tokio_util::sync::CancellationToken;

use super::approver::Approver;
use super::budget::Budgets;
use super::executor::Executor;
use super::exit::Exit;
use super::halt::Halt;
use super::hooks::Hooks;
use super::messages::{self, History, Output, UnusableReply};
use super::model::Model;
use super::review::Reviewer;
use super::stopwatch::Stopwatch;
use crate::browser::{Shown, Tab};
use crate::guard::{Assessment, Guard};
use loopproof_client::Failure;
use loopproof_wire::part::ToolCall;
use loopproof_wire::part::ToolResult;

const DEFAULT_APPROVAL_LIFETIME: Duration = Duration::from_secs(120);

/// How often a request is sent again after a reply that is empty, cut off or malformed.
const UNUSABLE_REPLY_RETRIES: u32 = 2;

/// One task and the settings to run it with.
pub struct Loop {
    pub prompt: String,
    pub guard: Guard,
    pub budgets: Budgets,
    /// Asks the endpoint to look for prompt injection in the screenshots.
    pub injection_detection: bool,
    /// How long an approval holds, counted from the question.
    pub approval_lifetime: Duration,
    /// Selectors that are read after each step, since a notice may be gone by the end of the run.
    pub watched: Vec<String>,
    /// Cancelling it ends the run with [`Exit::Interrupted`].
    pub interrupt: CancellationToken,
}

/// How a run ended, and what it did.
pub struct Ended {
    pub exit: Exit,
    pub episode: Episode,
    /// The failure behind an exit that the endpoint caused.
    pub failure: Option<Failure>,
    /// What each of [`Loop::watched`] showed right after the last step.
    pub last_seen: HashMap<String, Vec<Shown>>,
}

impl Loop {
    /// With the default budgets, and a guard that fits the tab's viewport and origins.
    pub fn new(prompt: &str, tab: &Tab) -> Self {
        let options = tab.options();
        Self {
            prompt: prompt.into(),
            guard: Guard {
                origins: Some(options.origins.clone()),
                ..Guard::new(options.viewport)
            },
            budgets: Budgets::default(),
            injection_detection: true,
            approval_lifetime: DEFAULT_APPROVAL_LIFETIME,
            watched: Vec::new(),
            interrupt: CancellationToken::new(),
        }
    }

    /// Runs the task. Every failure is an [`Exit`], and the steps up to it are kept.
    pub async fn run(
        &self,
        model: &mut impl Model,
        tab: &mut Tab,
        approver: &mut impl Approver,
        hooks: &mut impl Hooks,
    ) -> Ended {
        let reviewer = Reviewer::new(approver, self.approval_lifetime);
        let stopwatch = Stopwatch::start(model.pacer());
        let mut run = Run {
            settings: self,
            executor: Executor::new(tab, reviewer, hooks, self.budgets, stopwatch.clone()),
            steps: Vec::new(),
            last_seen: HashMap::new(),
        };
        let halt = tokio::select! {
            ending = run.take_turns(model) => match ending {
                Ok(last_words) => Halt::new(Exit::Finished, last_words),
                Err(halt) => halt,
            },
            () = stopwatch.reaches(self.budgets.time()) => Halt::out_of_budget(Exit::TimeBudget),
            () = self.interrupt.cancelled() => {
                Halt::new(Exit::Interrupted, "the run was interrupted")
            }
        };
        run.end(halt)
    }
}

/// A run in progress. It outlives `take_turns`, which a deadline or an interrupt may cancel.
struct Run<'a, A, H> {
    settings: &'a Loop,
    executor: Executor<'a, A, H>,
    steps: Vec<Step>,
    last_seen: HashMap<String, Vec<Shown>>,
}

impl<A: Approver, H: Hooks> Run<'_, A, H> {
    /// Returns the words with which the model finished.
    async fn take_turns(&mut self, model: &mut impl Model) -> Result<String, Halt> {
        let mut opening = Step::default();
        self.executor.observe_after(&mut opening).await?;
        let mut history = History::new(
            &self.settings.prompt,
            &self.executor.page,
            &self.settings.guard,
            self.settings.injection_detection,
        );
        loop {
            match self.ask(model, &mut history).await? {
                Output::Calls(calls) => {
                    let results = self.execute_calls(&calls).await?;
                    history.add_results(results);
                }
                Output::Words(words) => match self.executor.hooks.follow_up() {
                    Some(message) => history.add_user_message(message),
                    None => {
                        self.finish_last_step().await?;
                        return Ok(words);
                    }
                },
            }
        }
    }

    /// Gets a usable reply. Every attempt counts against the budgets.
    async fn ask(&mut self, model: &mut impl Model, history: &mut History) -> Result<Output, Halt> {
        let mut retries_left = UNUSABLE_REPLY_RETRIES;
        loop {
            self.executor.begin_turn()?;
            let reply = history.send(model).await?;
            self.executor.account.spend(history.usage_of(&reply));

            let problem = match history.add_reply(reply) {
                Ok(output) => return Ok(output),
                Err(problem) => problem,
            };
            if matches!(problem, UnusableReply::Blocked(_)) {
                return Err(Halt::new(Exit::SafetyBlock, problem.to_string()));
            }
            if retries_left == 0 {
                return Err(Halt::new(Exit::BadReply, problem.to_string()));
            }
            retries_left -= 1;
        }
    }

    /// Executes the calls of one turn in order, and returns a result for each.
    async fn execute_calls(&mut self, calls: &[ToolCall]) -> Result<Vec<ToolResult>, Halt> {
        let mut results = Vec::new();
        let mut any_skipped = false;
        for (call, assessment) in assess_calls(&self.settings.guard, calls) {
            if !matches!(assessment, Assessment::Stop(_)) {
                self.await_aftermath().await?;
            }
            // The step is recorded first, so that a deadline in the middle of it cannot lose it.
            let index = self.steps.len();
            self.steps.push(self.new_step(call, &assessment));
            let step = &mut self.steps[index];

            let execution = self.executor.execute(step, assessment, any_skipped).await;
            self.executor.note_requests(step);
            // The hooks also see the step that ends the run.
            self.executor.hooks.step(step);
            let acknowledged = execution?;

            if !step.executed {
                any_skipped = true;
            }
            let page = &self.executor.page;
            let result = messages::result_for(call, page, &step.problems, acknowledged);
            results.push(result);
        }
        self.read_watched().await;
        Ok(results)
    }

    /// What cannot be read counts as not seen.
    async fn read_watched(&mut self) {
        self.last_seen.clear();
        for selector in &self.settings.watched {
            if let Ok(shown) = self.executor.tab.read_all(selector).await {
                self.last_seen.insert(selector.clone(), shown);
            }
        }
    }

    async fn await_aftermath(&mut self) -> Result<(), Halt> {
        let mut none = Step::default();
        let step = latest_performed(&mut self.steps).unwrap_or(&mut none);
        let outcome = self.executor.await_aftermath(step).await;
        self.executor.note_requests(step);
        outcome
    }

    async fn finish_last_step(&mut self) -> Result<(), Halt> {
        match latest_performed(&mut self.steps) {
            Some(step) => self.executor.await_last_answers(step).await,
            None => Ok(()),
        }
    }

    fn new_step(&self, call: &ToolCall, assessment: &Assessment) -> Step {
        Step {
            turn: self.executor.account.turns(),
            screenshot: self.executor.screenshot_name.clone(),
            url: self.executor.page.url.clone(),
            guard: assessment.verdict().into(),
            guard_reason: assessment.reason(),
            pixel: assessment.pixel(),
            ..messages::step_for(call)
        }
    }

    fn end(mut self, halt: Halt) -> Ended {
        self.executor.close();
        if let Some(step) = latest_performed(&mut self.steps) {
            self.executor.note_requests(step);
        }
        let unmatched = self.executor.tab.unmatched_masks().into_iter();
        let warnings = unmatched.map(|mask| format!("the mask {mask:?} matched nothing"));
        let episode = Episode {
            prompt: self.settings.prompt.clone(),
            viewport: self.settings.guard.viewport.size(),
            steps: self.steps,
            last_screenshot: self.executor.screenshot_name,
            exit: halt.exit.to_string(),
            exit_detail: halt.detail,
            warnings: warnings.collect(),
            ..Episode::default()
        };
        Ended {
            exit: halt.exit,
            episode,
            failure: halt.failure.map(|failure| *failure),
            last_seen: self.last_seen,
        }
    }
}

fn latest_performed(steps: &mut [Step]) -> Option<&mut Step> {
    steps.iter_mut().rfind(|step| step.executed)
}

/// Pairs each call with the guard's assessment.
///
/// If the guard stops a call, only that one is returned: the rest of its turn is not trusted.
fn assess_calls<'a>(guard: &Guard, calls: &'a [ToolCall]) -> Vec<(&'a ToolCall, Assessment)> {
    let mut assessed = Vec::new();
    for call in calls {
        let assessment = guard.assess(call);
        if matches!(assessment, Assessment::Stop(_)) {
            return vec![(call, assessment)];
        }
        assessed.push((call, assessment));
    }
    assessed
}
