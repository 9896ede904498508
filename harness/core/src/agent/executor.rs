//! Takes one assessed action through review and the browser, and keeps the latest view of the page.

use std::time::{Duration, Instant};

use loopproof_reports::Step;

use super::approver::Approver;
use super::budget::{Account, Budgets};
use super::exit::Exit;
use super::halt::Halt;
use super::hooks::Hooks;
use super::messages;
use super::review::{Decision, Reviewer, SkipReason};
use super::stopwatch::Stopwatch;
use crate::browser::{BrowserError, Snapshot, Tab};
use crate::guard::{Action, Assessment, Cleared};

pub struct Executor<'a, A, H> {
    tab: &'a mut Tab,
    reviewer: Reviewer<'a, A>,
    stopwatch: Stopwatch,
    pub hooks: &'a mut H,
    pub account: Account,
    /// The page after the latest step.
    pub page: Snapshot,
    /// The name under which the hooks stored the screenshot of `page`.
    pub screenshot_name: Option<String>,
}

impl<'a, A: Approver, H: Hooks> Executor<'a, A, H> {
    pub fn new(
        tab: &'a mut Tab,
        reviewer: Reviewer<'a, A>,
        hooks: &'a mut H,
        budgets: Budgets,
        stopwatch: Stopwatch,
    ) -> Self {
        Self {
            tab,
            reviewer,
            stopwatch,
            hooks,
            account: Account::new(budgets),
            page: Snapshot::default(),
            screenshot_name: None,
        }
    }

    /// Counts one more request to the model, if the budgets allow it.
    pub fn begin_turn(&mut self) -> Result<(), Halt> {
        self.account
            .begin_turn(self.stopwatch.elapsed())
            .map_err(Halt::out_of_budget)
    }

    /// Performs or skips the action, observes the page, and fills in `step`.
    ///
    /// Returns whether the action was flagged by the model, approved and performed.
    pub async fn execute(
        &mut self,
        step: &mut Step,
        assessment: Assessment,
        earlier_action_skipped: bool,
    ) -> Result<bool, Halt> {
        let decision = match assessment {
            Assessment::Stop(why) => return Err(Halt::new(Exit::GuardStop, why)),
            // The model chose this action for a page that the skipped one would have led to.
            _ if earlier_action_skipped => Decision::Skip(SkipReason::EarlierActionSkipped),
            Assessment::Ready(cleared) => Decision::Perform(cleared),
            Assessment::Review(proposal) => {
                self.reviewer
                    .review(proposal, step, self.tab, &self.page)
                    .await?
            }
        };

        let started = Instant::now();
        let mut acknowledged = false;
        match decision {
            Decision::Perform(cleared) => {
                acknowledged = cleared.is_acknowledged();
                self.perform(step, cleared).await?;
            }
            Decision::Skip(reason) => step.problems.push(format!("not performed: {reason}")),
        }

        self.observe().await?;
        step.problems.extend_from_slice(&self.page.problems);
        step.browser_ms = started.elapsed().as_secs_f64() * 1000.0;
        Ok(acknowledged)
    }

    async fn perform(&mut self, step: &mut Step, cleared: Cleared) -> Result<(), Halt> {
        let wait = match cleared.action() {
            Action::Wait(time) => *time,
            _ => Duration::ZERO,
        };
        self.account
            .begin_step(self.stopwatch.elapsed(), wait)
            .map_err(Halt::out_of_budget)?;

        self.hooks.performing(step);
        step.executed = true;
        // An action that failed may still have taken effect, so it is reported and never repeated.
        if let Err(error) = self.tab.perform(cleared).await {
            step.problems.push(error.to_string());
        }
        Ok(())
    }

    /// Replaces `page` with the page as it is now.
    pub async fn observe(&mut self) -> Result<(), Halt> {
        self.page = match self.tab.observe().await {
            Ok(page) => page,
            // Observing has no effect, so unlike an action it may be tried again.
            Err(BrowserError::Command(_)) => self.tab.observe().await?,
            Err(fatal) => return Err(fatal.into()),
        };
        self.account.observe(self.page.fingerprint());

        let Some(png) = messages::screenshot(&self.page).bytes() else {
            return Err(BrowserError::Command("the screenshot is not base64".into()).into());
        };
        self.screenshot_name = self.hooks.screenshot(&png);
        Ok(())
    }
}
