//! The loop itself.

use std::time::{Duration, Instant};

use loopproof_reports::{Episode, Step};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{Account, Answer, Approvals, Approver, Binding, Budgets, Consequence, Exit, Question};
use crate::browser::{BrowserError, Snapshot, Tab};
use crate::conversation::{Conversation, Image, Tool, ToolResult, Turn};
use crate::failure::Failure;
use crate::guard::{Action, Assessment, Cleared, Guard, Proposal};
use crate::reply::{Call, Ending, Reply, Usage};

/// As Google's reference agent does.
const SCREENSHOTS_KEPT: usize = 3;
const BAD_GENERATIONS_RETRIED: u32 = 2;
const MOST_CALLS_IN_A_TURN: usize = 32;

pub trait Model: Send {
    /// May retry the request. The loop never retries an action.
    fn reply(
        &mut self,
        conversation: &Conversation,
    ) -> impl Future<Output = Result<Reply, Failure>> + Send;
}

/// Sees the loop as it goes, so that evidence survives a crash.
pub trait Hooks: Send {
    /// Stores a screenshot and returns its name.
    fn screenshot(&mut self, _png: &[u8]) -> Option<String> {
        None
    }

    /// A step has been cleared and is about to be performed.
    fn performing(&mut self, _step: &Step) {}

    /// A step is over, performed or not. The witness may add what changed on the site.
    fn step(&mut self, _step: &mut Step) {}

    /// The model has stopped in words. What is returned is said to it, and the loop goes on.
    fn follow_up(&mut self) -> Option<String> {
        None
    }
}

impl Hooks for () {}

pub struct Loop {
    pub prompt: String,
    pub guard: Guard,
    pub budgets: Budgets,
    pub injection_detection: bool,
    pub approval_lifetime: Duration,
    pub interrupt: CancellationToken,
}

pub struct Ended {
    pub exit: Exit,
    pub episode: Episode,
    /// The failure behind an exit that the endpoint caused.
    pub failure: Option<Failure>,
}

struct Halt(Exit, String);

impl From<BrowserError> for Halt {
    fn from(error: BrowserError) -> Self {
        Self(Exit::BrowserError, error.to_string())
    }
}

impl From<Exit> for Halt {
    fn from(budget: Exit) -> Self {
        Self(budget, "the task's budget is used up".into())
    }
}

impl Loop {
    /// With the default budgets, and a guard that fits the tab's viewport and origins.
    pub fn new(prompt: &str, tab: &Tab) -> Self {
        Self {
            prompt: prompt.into(),
            guard: Guard {
                origins: Some(tab.options().origins.clone()),
                ..Guard::new(tab.options().viewport)
            },
            budgets: Budgets::default(),
            injection_detection: true,
            approval_lifetime: Duration::from_secs(120),
            interrupt: CancellationToken::new(),
        }
    }

    pub async fn run(
        &self,
        model: &mut impl Model,
        tab: &mut Tab,
        approver: &mut impl Approver,
        witness: &mut impl Hooks,
    ) -> Ended {
        let mut running = Running {
            plan: self,
            tab,
            approver,
            witness,
            account: Account::new(self.budgets),
            approvals: Approvals::new(self.approval_lifetime),
            started: Instant::now(),
            seen: Snapshot::default(),
            episode: Episode {
                prompt: self.prompt.clone(),
                viewport: self.guard.viewport.size(),
                ..Episode::default()
            },
            failure: None,
        };
        let Halt(exit, exit_detail) = tokio::select! {
            Err(halt) = running.converse(model) => halt,
            () = tokio::time::sleep(self.budgets.time()) => Exit::TimeBudget.into(),
            () = self.interrupt.cancelled() => Halt(Exit::Interrupted, "the run was interrupted".into()),
        };
        Ended {
            exit,
            episode: Episode {
                exit: exit.to_string(),
                exit_detail,
                ..running.episode
            },
            failure: running.failure,
        }
    }
}

struct Running<'a, A, W> {
    plan: &'a Loop,
    tab: &'a mut Tab,
    approver: &'a mut A,
    witness: &'a mut W,
    account: Account,
    approvals: Approvals,
    started: Instant,
    seen: Snapshot,
    episode: Episode,
    failure: Option<Failure>,
}

impl<A: Approver, W: Hooks> Running<'_, A, W> {
    /// It has no way out but a named one.
    async fn converse(&mut self, model: &mut impl Model) -> Result<std::convert::Infallible, Halt> {
        self.look().await?;
        let tool = Tool {
            excluded: self.plan.guard.excluded.clone(),
            injection_detection: self.plan.injection_detection,
            ..Tool::default()
        };
        let mut conversation =
            Conversation::new(&self.plan.prompt, Some(self.screenshot())).with_tool(tool);
        loop {
            conversation.prune_screenshots(SCREENSHOTS_KEPT);
            let reply = self.ask(model, &conversation).await?;
            conversation.hear(&reply);
            if reply.calls.is_empty() {
                let more = self
                    .witness
                    .follow_up()
                    .ok_or(Halt(Exit::Finished, reply.text))?;
                conversation.say(more, None);
                continue;
            }
            let mut assessed: Vec<(&Call, Assessment)> = reply
                .calls
                .iter()
                .map(|call| (call, self.plan.guard.assess(call)))
                .collect();
            // A turn that holds one bad action is not to be trusted with the others.
            if let Some(at) = assessed
                .iter()
                .position(|(_, assessment)| matches!(assessment, Assessment::Stop(_)))
            {
                assessed.swap(0, at);
            }
            let (mut results, mut derailed) = (Vec::new(), false);
            for (call, assessment) in assessed {
                results.push(self.step(call, assessment, &mut derailed).await?);
            }
            conversation.answer(results);
        }
    }

    async fn ask(
        &mut self,
        model: &mut impl Model,
        conversation: &Conversation,
    ) -> Result<Reply, Halt> {
        let mut bad_generations = 0;
        loop {
            self.account.begin_turn(self.started.elapsed())?;
            let reply = model.reply(conversation).await.map_err(|failure| {
                let after_results = matches!(conversation.turns.last(), Some(Turn::Results(_)));
                let exit = match &failure {
                    Failure::Refused(refusal)
                        if after_results && matches!(refusal.status, 400 | 404 | 413 | 422) =>
                    {
                        Exit::ResultRejected
                    }
                    Failure::BadReply(_) | Failure::BadStream(_) | Failure::TooLarge(_) => {
                        Exit::BadReply
                    }
                    _ => Exit::ApiError,
                };
                Halt(exit, self.failure.insert(failure).to_string())
            })?;
            // An endpoint that reports no usage must not switch the budgets off.
            let guess = Usage {
                input: 1500 * conversation.turns.len().min(SCREENSHOTS_KEPT) as u64,
                output: 500,
                total: 0,
            };
            self.account.spend(reply.usage.unwrap_or(guess));
            let problem = match reply.ending {
                Ending::Blocked => {
                    return Err(Halt(
                        Exit::SafetyBlock,
                        format!("the request was blocked: {}", reply.reason),
                    ));
                }
                Ending::Truncated | Ending::Failed => {
                    format!("the reply ended with {}", reply.reason)
                }
                Ending::Normal if reply.calls.is_empty() && reply.text.trim().is_empty() => {
                    "the reply is empty".into()
                }
                Ending::Normal if reply.calls.len() > MOST_CALLS_IN_A_TURN => {
                    format!("the reply holds {} calls", reply.calls.len())
                }
                Ending::Normal => return Ok(reply),
            };
            bad_generations += 1;
            if bad_generations > BAD_GENERATIONS_RETRIED {
                return Err(Halt(Exit::BadReply, problem));
            }
        }
    }

    /// `derailed` is set once an action of this turn was not performed; those after it are then not performed either.
    async fn step(
        &mut self,
        call: &Call,
        assessment: Assessment,
        derailed: &mut bool,
    ) -> Result<ToolResult, Halt> {
        // It joins the record at once, so that a deadline in mid-step cannot lose it.
        self.episode.steps.push(Step {
            turn: self.account.turns(),
            screenshot: self.episode.last_screenshot.clone(),
            url: self.seen.url.clone(),
            action: call.name.clone(),
            arguments: call.args.clone().into(),
            guard: assessment.verdict().into(),
            guard_reason: assessment.reason(),
            pixel: assessment.pixel(),
            ..Step::default()
        });
        let at = self.episode.steps.len() - 1;
        let acknowledged = self.attempt(at, assessment, *derailed).await;
        let step = &mut self.episode.steps[at];
        self.witness.step(step);
        *derailed |= !step.executed;

        let mut fields = json!({"url": self.seen.url});
        // Google wants the key on every flagged call. It is true only for what was approved and performed.
        let acknowledged = acknowledged?;
        if call.safety_decision().is_some() {
            fields["safety_acknowledgement"] = acknowledged.into();
        }
        if !step.problems.is_empty() {
            fields["error"] = step.problems.join("; ").into();
        }
        Ok(ToolResult::new(call, &fields, Some(self.screenshot())))
    }

    /// Returns whether the step was acknowledged.
    async fn attempt(
        &mut self,
        at: usize,
        assessment: Assessment,
        derailed: bool,
    ) -> Result<bool, Halt> {
        let cleared = match assessment {
            Assessment::Stop(why) => return Err(Halt(Exit::GuardStop, why)),
            _ if derailed => Err("an earlier action of this turn was not performed".into()),
            Assessment::Ready(cleared) => Ok(cleared),
            Assessment::Review(proposal) => self.review(at, proposal).await?,
        };
        let (started, mut acknowledged) = (Instant::now(), false);
        match cleared {
            Ok(cleared) => {
                let wait = if let Action::Wait(time) = cleared.action() {
                    *time
                } else {
                    Duration::ZERO
                };
                self.account.begin_step(self.started.elapsed(), wait)?;
                acknowledged = cleared.is_acknowledged();
                let step = &mut self.episode.steps[at];
                self.witness.performing(step);
                step.executed = true;
                // It may have taken effect all the same, so it is never repeated: the next look tells.
                step.problems.extend(
                    self.tab
                        .perform(cleared)
                        .await
                        .err()
                        .map(|error| error.to_string()),
                );
            }
            Err(why) => self.episode.steps[at]
                .problems
                .push(format!("not performed: {why}")),
        }
        self.look().await?;
        let step = &mut self.episode.steps[at];
        step.problems.extend(self.seen.problems.clone());
        step.browser_ms = started.elapsed().as_secs_f64() * 1000.0;
        Ok(acknowledged)
    }

    /// The inner error says why the loop must look again instead of acting.
    async fn review(
        &mut self,
        at: usize,
        proposal: Proposal,
    ) -> Result<Result<Cleared, String>, Halt> {
        let before = self.tab.inspect(proposal.action().pixel()).await?;
        if before.layout != self.seen.layout {
            return Ok(Err("the page changed after the screenshot".into()));
        }
        let consequence = Consequence::of(proposal.action(), &before.element);
        let repeats = matches!(proposal.action(), Action::Click { count: 2.., .. });
        if repeats && !matches!(consequence, Consequence::Harmless | Consequence::Unknown) {
            return Ok(Err(format!(
                "each click would be a {consequence} of its own; click once"
            )));
        }
        let proposal = match Approvals::waive(proposal, consequence) {
            Ok(cleared) => {
                self.episode.steps[at].approval =
                    Some("none needed: it only moves about or fills in a field".into());
                return Ok(Ok(cleared));
            }
            Err(proposal) => proposal,
        };
        let step = &mut self.episode.steps[at];
        let mut shown = crate::json::object(&step.arguments);
        shown.retain(|name, _| name != "intent" && name != "safety_decision");
        let question = Question {
            action: format!("{} {}", step.action, json!(shown)),
            url: &self.seen.url,
            consequence,
            label: before.label_for(proposal.action()),
            confirmation: proposal.confirmation(),
        };
        let asked = Instant::now();
        let (note, exit) = match self.approver.ask(&question).await {
            Answer::Yes(who) => (format!("{consequence}, approved by {who}"), None),
            Answer::No(who) => (
                format!("{consequence}, declined by {who}"),
                Some(Exit::ConfirmationDeclined),
            ),
            Answer::Nobody(why) => (
                format!("{consequence}, waiting: {why}"),
                Some(Exit::ConfirmationPending),
            ),
        };
        step.approval = Some(note.clone());
        if let Some(exit) = exit {
            return Err(Halt(exit, format!("{question} ({note})")));
        }
        let environment = self.tab.id().to_owned();
        self.approvals.grant(
            Binding {
                action: proposal.action().clone(),
                environment,
                page: before.fingerprint(&self.seen),
            },
            asked,
        );

        let picture = self.tab.observe().await?;
        let now = self.tab.inspect(proposal.action().pixel()).await?;
        let redeemed = self.approvals.redeem(
            proposal,
            self.tab.id(),
            now.fingerprint(&picture),
            Instant::now(),
        );
        Ok(redeemed.map_err(|void| void.to_string()))
    }

    async fn look(&mut self) -> Result<(), Halt> {
        self.seen = match self.tab.observe().await {
            Ok(seen) => seen,
            // Looking has no effect, so it alone may be tried again.
            Err(BrowserError::Command(_)) => self.tab.observe().await?,
            Err(fatal) => return Err(fatal.into()),
        };
        self.account.observe(self.seen.fingerprint());
        self.episode.last_screenshot = self.witness.screenshot(&self.screenshot().bytes());
        Ok(())
    }

    fn screenshot(&self) -> Image {
        Image {
            media_type: "image/png",
            base64: self.seen.png_base64.clone(),
        }
    }
}
