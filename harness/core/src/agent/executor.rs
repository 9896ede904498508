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
use crate::browser::{BrowserError, Holds, Inspection, Snapshot, Tab, within_deadline};
use crate::guard::{Action, Assessment, Cleared};

pub struct Executor<'a, A, H> {
    pub tab: &'a mut Tab,
    holds: Holds,
    reviewer: Reviewer<'a, A>,
    stopwatch: Stopwatch,
    /// The keys that were pressed one by one in a password field.
    password_so_far: String,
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
        let holds = tab.holds();
        holds.set_attended(true);
        Self {
            tab,
            holds,
            reviewer,
            stopwatch,
            password_so_far: String::new(),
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
        let mut label = String::new();
        let decision = match assessment {
            Assessment::Stop(why) => return Err(Halt::new(Exit::GuardStop, why)),
            Assessment::Ready(_) if earlier_action_skipped => skip_after_a_skip(),
            Assessment::Ready(cleared) => Decision::Perform(cleared),
            Assessment::Review(proposal) => {
                let inspection = self.tab.inspect(proposal.action().pixel()).await?;
                self.hide_password(proposal.action(), &inspection, step);
                label = inspection.inner_label.clone();
                if earlier_action_skipped {
                    skip_after_a_skip()
                } else {
                    let review =
                        self.reviewer
                            .review(proposal, &inspection, step, self.tab, &self.page);
                    review.await?
                }
            }
        };

        let started = Instant::now();
        let mut acknowledged = false;
        match decision {
            Decision::Perform(cleared) => {
                acknowledged = cleared.is_acknowledged();
                self.perform(step, cleared, &label).await?;
            }
            Decision::Skip(reason) => step.problems.push(format!("not performed: {reason}")),
        }
        self.observe_after(step).await?;
        step.browser_ms = started.elapsed().as_secs_f64() * 1000.0;
        Ok(acknowledged)
    }

    /// Keeps what the model types into a password field out of every record.
    fn hide_password(&mut self, action: &Action, inspection: &Inspection, step: &mut Step) {
        let typed = match action {
            _ if !inspection.is_password => return,
            Action::Type { text, .. } if !self.tab.options().is_placeholder(text) => text,
            Action::KeyDown(key) if key.is_character() => &key.name,
            Action::Chord(keys) => match &keys[..] {
                [key] if key.is_character() => &key.name,
                _ => return,
            },
            _ => return,
        };
        self.password_so_far.push_str(typed);
        for password in [typed, &self.password_so_far] {
            self.tab.hide(password);
            self.hooks.secret(password);
        }
        messages::hide_typed_text(step);
    }

    async fn perform(
        &mut self,
        step: &mut Step,
        cleared: Cleared,
        label: &str,
    ) -> Result<(), Halt> {
        let wait = match cleared.action() {
            Action::Wait(time) => *time,
            _ => Duration::ZERO,
        };
        self.account
            .begin_step(self.stopwatch.elapsed(), wait)
            .map_err(Halt::out_of_budget)?;

        self.hooks.performing(step);
        step.executed = true;
        let outcome = match self.tab.start(cleared, label) {
            // A request that is held may block the page, and with it the rest of the input.
            Ok(mut performing) => loop {
                tokio::select! {
                    outcome = within_deadline("an action", &mut performing) => break outcome,
                    held = self.holds.next() => self.reviewer.decide_on(held, &self.holds, step).await?,
                }
            },
            Err(refusal) => Err(refusal),
        };
        // An action that failed may still have taken effect, so it is reported and never repeated.
        if let Err(error) = outcome {
            step.problems.push(error.to_string());
        }
        Ok(())
    }

    /// Replaces `page` with the page as `step` has left it, and decides on what it sends meanwhile.
    pub async fn observe_after(&mut self, step: &mut Step) -> Result<(), Halt> {
        self.page = loop {
            tokio::select! {
                page = observe(self.tab) => break page?,
                held = self.holds.next() => self.reviewer.decide_on(held, &self.holds, step).await?,
            }
        };
        step.problems.extend_from_slice(&self.page.problems);
        step.console_errors
            .extend_from_slice(&self.page.console_errors);
        self.account.observe(self.page.fingerprint());

        let Some(png) = messages::screenshot(&self.page).bytes() else {
            return Err(BrowserError::Command("the screenshot is not base64".into()).into());
        };
        self.screenshot_name = self.hooks.screenshot(&png);
        Ok(())
    }

    /// Waits for what `step` sends a little later, so that it is not put down to the next action.
    /// Before that one touches a new page, the page is also given the time to show its habits.
    pub async fn await_aftermath(&mut self, step: &mut Step) -> Result<(), Halt> {
        while let Some(held) = self.holds.next_in_aftermath().await? {
            self.reviewer.decide_on(held, &self.holds, step).await?;
        }
        while let Some(held) = self.holds.next_while_watching().await? {
            self.reviewer.decide_on(held, &self.holds, step).await?;
        }
        Ok(())
    }

    /// The same after the last step. If that sent something late, the page is observed again.
    pub async fn await_last_answers(&mut self, step: &mut Step) -> Result<(), Halt> {
        let before = step.requests.clone();
        while let Some(held) = self.holds.next_in_aftermath().await? {
            self.reviewer.decide_on(held, &self.holds, step).await?;
        }
        while let Some(held) = self.holds.next_until_answered().await? {
            self.reviewer.decide_on(held, &self.holds, step).await?;
        }
        if step.executed && self.holds.requests() != before {
            self.observe_after(step).await?;
        }
        Ok(())
    }

    /// Brings the record of the latest step that was performed up to date.
    pub fn note_requests(&self, step: &mut Step) {
        if step.executed {
            step.requests = self.holds.requests();
        }
    }

    /// From now on nothing is sent that needs an approval.
    pub fn close(&self) {
        self.holds.set_attended(false);
    }
}

/// The model chose the action for a page that the skipped one would have led to.
fn skip_after_a_skip() -> Decision {
    Decision::Skip(SkipReason::EarlierActionSkipped)
}

async fn observe(tab: &mut Tab) -> Result<Snapshot, BrowserError> {
    match tab.observe().await {
        // Observing has no effect, so unlike an action it may be tried again.
        Err(BrowserError::Command(_)) => tab.observe().await,
        other => other,
    }
}
