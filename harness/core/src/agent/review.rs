//! Decides whether an action that the guard sent to review may be performed, and whether what it
//! makes the page send may go on.

use std::time::{Duration, Instant};

use loopproof_reports::Step;

use super::approval::{Approvals, Binding, Void};
use super::approver::{Answer, Approver, Question};
use super::consequence::Consequence;
use super::exit::Exit;
use super::halt::Halt;
use super::messages;
use crate::browser::{Cause, Held, Holds, Inspection, Request, Snapshot, Tab};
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
    latest: Intent,
}

/// An action, as a question about it or its requests tells of it.
#[derive(Clone)]
struct Intent {
    action: String,
    url: String,
    consequence: Consequence,
    label: String,
    public_label: String,
    /// It was approved along with whatever it sends.
    is_approved: bool,
    /// What was sent on an approval. The same again needs one of its own.
    sent: Vec<Request>,
}

impl Intent {
    /// For a request that no action is known to be behind.
    fn none() -> Self {
        Self {
            action: "an earlier action".into(),
            url: String::new(),
            consequence: Consequence::Harmless,
            label: String::new(),
            public_label: String::new(),
            is_approved: false,
            sent: Vec::new(),
        }
    }

    fn question(&self) -> Question<'_> {
        Question {
            action: self.action.clone(),
            url: &self.url,
            consequence: self.consequence,
            label: &self.label,
            public_label: &self.public_label,
            confirmation: None,
            request: None,
        }
    }
}

impl<'a, A: Approver> Reviewer<'a, A> {
    pub fn new(approver: &'a mut A, approval_lifetime: Duration) -> Self {
        Self {
            approver,
            approvals: Approvals::new(approval_lifetime),
            latest: Intent::none(),
        }
    }

    /// Asks for approval if the model requires it, and notes the answer in `step`.
    ///
    /// `shown` is the page on which the model chose the action, and `inspection` what it now meets.
    pub async fn review(
        &mut self,
        proposal: Proposal,
        inspection: &Inspection,
        step: &mut Step,
        tab: &mut Tab,
        shown: &Snapshot,
    ) -> Result<Decision, Halt> {
        if !means_what_it_did(proposal.action(), inspection, tab, shown).await? {
            return Ok(Decision::Skip(SkipReason::PageChanged));
        }
        let consequence = Consequence::of(proposal.action(), &inspection.element);
        if would_repeat(proposal.action(), consequence) {
            return Ok(Decision::Skip(SkipReason::RepeatedClick(consequence)));
        }
        let label = inspection.label_for(proposal.action());
        self.latest = Intent {
            action: messages::describe_action(step),
            url: shown.url.clone(),
            consequence,
            label: label.to_owned(),
            public_label: tab.public(label, inspection.is_masked),
            ..Intent::none()
        };
        let proposal = match Approvals::waive(proposal) {
            Ok(cleared) => {
                step.approval =
                    Some("none needed: it sent nothing that may change the site".into());
                return Ok(Decision::Perform(cleared));
            }
            Err(flagged) => flagged,
        };

        let question = Question {
            confirmation: proposal.confirmation(),
            ..self.latest.question()
        };
        let asked = Instant::now();
        require_yes(self.approver, &question, step).await?;
        let binding = Binding {
            action: proposal.action().clone(),
            environment: tab.id().to_owned(),
            page: inspection.fingerprint(),
        };
        self.approvals.grant(binding, asked);
        let decision = self.redeem(proposal, tab, shown).await?;
        match decision {
            Decision::Perform(_) => self.latest.is_approved = true,
            Decision::Skip(_) => self.approver.take_back(),
        }
        Ok(decision)
    }

    /// Looks at the page again, since it may have changed while the approver was deciding.
    async fn redeem(
        &mut self,
        proposal: Proposal,
        tab: &mut Tab,
        shown: &Snapshot,
    ) -> Result<Decision, Halt> {
        let action = proposal.action().clone();
        let inspection = tab.inspect(action.pixel()).await?;
        let is_the_same = means_what_it_did(&action, &inspection, tab, shown).await?;
        let page = inspection.fingerprint();
        match self
            .approvals
            .redeem(proposal, tab.id(), page, Instant::now())
        {
            Ok(cleared) if is_the_same => Ok(Decision::Perform(cleared)),
            Ok(_) => Ok(Decision::Skip(SkipReason::ApprovalVoid(Void::Changed))),
            Err(void) => Ok(Decision::Skip(SkipReason::ApprovalVoid(void))),
        }
    }

    /// Sends a held request on if it is approved. Any other answer ends the run.
    ///
    /// The page cannot change a request that is held, so what is sent is what was asked about.
    pub async fn decide_on(
        &mut self,
        held: Held,
        holds: &Holds,
        step: &mut Step,
    ) -> Result<(), Halt> {
        let request = held.request.clone();
        let is_covered = self.latest.is_approved
            && held.cause == Cause::LatestAction
            && !self.latest.sent.contains(&request);
        if is_covered && !self.approver.must_see(&request) {
            self.latest.sent.push(request);
            holds.send(held);
            return Ok(());
        }

        let intent = match held.cause {
            Cause::EarlierAction => Intent::none(),
            Cause::LatestAction | Cause::Unclear => self.latest.clone(),
        };
        let mut question = intent.question();
        if question.consequence == Consequence::Harmless {
            question.consequence = Consequence::of_request(&request, &intent.label);
        }
        question.request = Some(messages::describe_request(&request, holds));
        let asked = Instant::now();
        // If the run ends while the question is open, the request is withheld all the same.
        let pending = holds.pending(held);
        let covers_the_rest = require_yes(self.approver, &question, step).await?;

        if self.approvals.has_expired(asked, Instant::now()) {
            self.approver.take_back();
            step.problems.push(format!("not sent: {}", Void::Expired));
            return Ok(());
        }
        if pending.cause != Cause::EarlierAction {
            self.latest.is_approved |= covers_the_rest;
        }
        self.latest.sent.push(request.clone());
        pending.send();
        Ok(())
    }
}

/// Any answer but yes ends the run. Returns whether the yes is for all that the action sends.
async fn require_yes(
    approver: &mut impl Approver,
    question: &Question<'_>,
    step: &mut Step,
) -> Result<bool, Halt> {
    let answer = approver.ask(question).await;
    let consequence = question.consequence;
    let note = match &answer {
        Answer::Yes(who) | Answer::OnlyThis(who) => format!("{consequence}, approved by {who}"),
        Answer::No(who) => format!("{consequence}, declined by {who}"),
        Answer::Nobody(why) => format!("{consequence}, waiting: {why}"),
    };
    step.approval = Some(match &question.request {
        Some(request) => format!("{note} ({})", request.name),
        None => note.clone(),
    });

    let exit = match answer {
        Answer::Yes(_) => return Ok(true),
        Answer::OnlyThis(_) => return Ok(false),
        Answer::No(_) => Exit::ConfirmationDeclined,
        Answer::Nobody(_) => Exit::ConfirmationPending,
    };
    Err(Halt::new(exit, format!("{question} ({note})")))
}

async fn means_what_it_did(
    action: &Action,
    inspection: &Inspection,
    tab: &mut Tab,
    shown: &Snapshot,
) -> Result<bool, Halt> {
    let has_no_target = matches!(
        action,
        Action::Move(_)
            | Action::Scroll { .. }
            | Action::Navigate(_)
            | Action::Back
            | Action::Forward
    );
    if has_no_target {
        return Ok(true);
    }
    match action.pixel().filter(|_| inspection.is_only_drawn) {
        Some(point) if inspection.is_as_shown() => Ok(tab.still_looks_like(shown, point).await?),
        _ => Ok(inspection.is_as_shown()),
    }
}

/// Whether one approval would have several effects, as a double click on "Pay" would.
fn would_repeat(action: &Action, consequence: Consequence) -> bool {
    let clicks_repeatedly = matches!(action, Action::Click { count: 2.., .. });
    let has_known_effect = !matches!(consequence, Consequence::Harmless | Consequence::Unknown);
    clicks_repeatedly && has_known_effect
}
