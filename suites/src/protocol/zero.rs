//! Shows live that a setting of zero arrives. Google refuses a thinking budget beside a thinking
//! level, so the refusal comes only if a budget of 0 got there.

use std::sync::Arc;

use loopproof_client::Exchange;
use loopproof_reports::Skip;
use loopproof_runner::{Modes, Observation, Probe};
use loopproof_wire::conversation::OwnField;

use crate::endpoint::prompts::say_yes;
use crate::endpoint::{Builder, Need, Session};
use crate::ids;
use crate::vendor::gemini::BUDGET_BESIDE_LEVEL;

const SOME_BUDGET: u32 = 1024;

pub struct Budgets {
    zero: Arc<Exchange>,
    /// The control, sent if the request with a zero was accepted.
    not_zero: Option<Arc<Exchange>>,
}

pub fn add_to(suite: &mut Builder) -> Probe<Budgets> {
    suite
        .probe("zero-budget", send_budgets)
        .modes(Modes::Own)
        .after(ids::MODEL_ANSWERS)
        .needs(Need::OneSide)
        .needs(Need::ThinkingBudget)
        .needs(Need::GeneralModel)
        .add()
}

async fn send_budgets(session: Session) -> Budgets {
    let zero = send_budget(&session, 0).await;
    let mut not_zero = None;
    if zero.reply.is_ok() {
        not_zero = Some(send_budget(&session, SOME_BUDGET).await);
    }
    Budgets { zero, not_zero }
}

async fn send_budget(session: &Session, budget: u32) -> Arc<Exchange> {
    let mut conversation = say_yes(session);
    if let Some(thinking) = session.route.dialect.capabilities().thinking {
        for (at, value) in [
            (thinking.budget, budget.into()),
            (thinking.level, "LOW".into()),
        ] {
            let at = at.to_owned();
            conversation.options.own_fields.push(OwnField { at, value });
        }
    }
    session.provoke(&conversation).await
}

pub fn zero_arrives(probe: &Budgets) -> Observation {
    let is_refused = |exchange: &Exchange| exchange.refusal_mentions(BUDGET_BESIDE_LEVEL);
    let observation = match (probe.zero.failure(), &probe.not_zero) {
        _ if is_refused(&probe.zero) => {
            Observation::held("Google's refusal shows that a thinking budget of 0 arrives")
        }
        (Some(failure), _) if failure.shows_nothing() => Observation::unproven(failure),
        (Some(failure), _) => {
            let summary = format!("the settings are refused for another reason: {failure}");
            Observation::skipped(Skip::NotApplicable, summary)
        }
        (None, Some(control)) if is_refused(control) => Observation::deviated(format!(
            "a setting of zero is dropped: a thinking budget of {SOME_BUDGET} arrives, and one \
             of 0 does not"
        )),
        (None, _) => Observation::deviated(
            "a thinking budget beside a level was accepted, so one of them is probably dropped",
        ),
    };
    observation.shown_by(&probe.zero)
}
