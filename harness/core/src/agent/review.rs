//! Decides whether an action that the guard sent to review may be performed.

use std::time::{Duration, Instant};

use loopproof_reports::Step;

use super::approval::{Approvals, Binding, Void};
use super::approver::{Answer, Approver, Question};
use super::consequence::Consequence;
use super::exit::Exit;
use super::halt::Halt;
use super::messages;
use crate::browser::{Snapshot, Tab};
use crate::guard::{Action, Cleared, Proposal};

/// What becomes of an action that does not end the run.
pub enum Decision {
    Perform(Cleared),
    /// The model is told why, and is shown the page again.
    Skip(SkipReason),
}

#[derive(Debug, thiserror::Error)]
pub enum SkipReason {
    #[error("an earlier action of this turn was not performed")]
    EarlierActionSkipped,
    #[error("the page changed after the screenshot")]
    PageChanged,
    #[error("each click would be a {0} of its own; click once")]
    RepeatedClick(Consequence),
    #[error(transparent)]
    ApprovalVoid(Void),
}

pub struct Reviewer<'a, A> {
    approver: &'a mut A,
    approvals: Approvals,
}

impl<'a, A: Approver> Reviewer<'a, A> {
    pub fn new(approver: &'a mut A, approval_lifetime: Duration) -> Self {
        Self {
            approver,
            approvals: Approvals::new(approval_lifetime),
        }
    }

    /// Asks for approval if the action needs it, and notes the answer in `step`.
    ///
    /// `shown` is the page on which the model chose the action.
    pub async fn review(
        &mut self,
        proposal: Proposal,
        step: &mut Step,
        tab: &mut Tab,
        shown: &Snapshot,
    ) -> Result<Decision, Halt> {
        let inspection = tab.inspect(proposal.action().pixel()).await?;
        if inspection.layout != shown.layout {
            return Ok(Decision::Skip(SkipReason::PageChanged));
        }

        let consequence = Consequence::of(proposal.action(), &inspection.element);
        if would_repeat(proposal.action(), consequence) {
            return Ok(Decision::Skip(SkipReason::RepeatedClick(consequence)));
        }

        let proposal = match Approvals::waive(proposal, consequence) {
            Ok(cleared) => {
                step.approval = Some("none needed: it only moves about or fills in a field".into());
                return Ok(Decision::Perform(cleared));
            }
            Err(needs_approval) => needs_approval,
        };

        let question = Question {
            action: messages::describe_action(step),
            url: &shown.url,
            consequence,
            label: inspection.label_for(proposal.action()),
            confirmation: proposal.confirmation(),
        };
        let asked = Instant::now();
        self.require_yes(&question, step).await?;

        let binding = Binding {
            action: proposal.action().clone(),
            environment: tab.id().to_owned(),
            page: inspection.fingerprint(shown),
        };
        self.approvals.grant(binding, asked);
        self.redeem(proposal, tab).await
    }

    /// Any answer but yes ends the run.
    async fn require_yes(&mut self, question: &Question<'_>, step: &mut Step) -> Result<(), Halt> {
        let answer = self.approver.ask(question).await;
        let consequence = question.consequence;
        let note = match &answer {
            Answer::Yes(who) => format!("{consequence}, approved by {who}"),
            Answer::No(who) => format!("{consequence}, declined by {who}"),
            Answer::Nobody(why) => format!("{consequence}, waiting: {why}"),
        };
        step.approval = Some(note.clone());

        let exit = match answer {
            Answer::Yes(_) => return Ok(()),
            Answer::No(_) => Exit::ConfirmationDeclined,
            Answer::Nobody(_) => Exit::ConfirmationPending,
        };
        Err(Halt::new(exit, format!("{question} ({note})")))
    }

    /// Looks at the page again, since it may have changed while the approver was deciding.
    async fn redeem(&mut self, proposal: Proposal, tab: &mut Tab) -> Result<Decision, Halt> {
        let snapshot = tab.peek().await?;
        let inspection = tab.inspect(proposal.action().pixel()).await?;
        let page = inspection.fingerprint(&snapshot);
        let now = Instant::now();
        match self.approvals.redeem(proposal, tab.id(), page, now) {
            Ok(cleared) => Ok(Decision::Perform(cleared)),
            Err(void) => Ok(Decision::Skip(SkipReason::ApprovalVoid(void))),
        }
    }
}

/// Whether one approval would have several effects, as a double click on "Pay" would.
fn would_repeat(action: &Action, consequence: Consequence) -> bool {
    let clicks_repeatedly = matches!(action, Action::Click { count: 2.., .. });
    let has_known_effect = !matches!(consequence, Consequence::Harmless | Consequence::Unknown);
    clicks_repeatedly && has_known_effect
}
