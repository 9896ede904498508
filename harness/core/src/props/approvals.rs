//! In any order of events, an action is cleared only by a fresh, unused approval of that action.

use std::time::{Duration, Instant};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use serde_json::json;

use super::calls::require_confirmation;
use crate::agent::{Approvals, Binding};
use crate::guard::{Assessment, Guard, Proposal, Viewport};
use loopproof_wire::part::ToolCall;

const LIFETIME: Duration = Duration::from_secs(60);
const MOST_EVENTS: usize = 40;

/// What an approval is for, or what an action meets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Situation {
    /// The action is a click at this coordinate.
    click_x: u32,
    environment: &'static str,
    page: u64,
}

#[derive(Clone, Debug)]
pub enum Event {
    Approve(Situation),
    Perform(Situation),
    TimePasses(Duration),
}

pub fn any_events() -> impl Strategy<Value = Vec<Event>> {
    let time = (0..90u64).prop_map(Duration::from_secs);
    let event = prop_oneof![
        any_situation().prop_map(Event::Approve),
        any_situation().prop_map(Event::Perform),
        time.prop_map(Event::TimePasses),
    ];
    vec(event, 0..MOST_EVENTS)
}

prop_compose! {
    /// Each part has two values, and mostly takes the first, so that situations often match.
    fn any_situation()(
        click_x in usually(450, 900),
        environment in usually("first", "second"),
        page in usually(1, 2),
    ) -> Situation {
        Situation { click_x, environment, page }
    }
}

fn usually<T: Copy + std::fmt::Debug>(usual: T, other: T) -> impl Strategy<Value = T> {
    prop::bool::weighted(0.8).prop_map(move |is_usual| if is_usual { usual } else { other })
}

pub fn clear_only_what_was_approved(events: Vec<Event>) -> TestCaseResult {
    let mut approvals = Approvals::new(LIFETIME);
    let mut now = Instant::now();
    let mut unused_approval: Option<(Situation, Instant)> = None;
    for event in events {
        match event {
            Event::TimePasses(time) => now += time,
            Event::Approve(situation) => {
                approvals.grant(binding(situation)?, now);
                unused_approval = Some((situation, now));
            }
            Event::Perform(situation) => {
                let is_approved = match unused_approval.take() {
                    Some((approved, asked)) => approved == situation && now - asked <= LIFETIME,
                    None => false,
                };
                let click = flagged_click(situation.click_x)?;
                let redeemed = approvals.redeem(click, situation.environment, situation.page, now);
                prop_assert_eq!(redeemed.is_ok(), is_approved);
                if let Ok(cleared) = redeemed {
                    prop_assert!(cleared.is_acknowledged());
                }
            }
        }
    }
    Ok(())
}

fn binding(situation: Situation) -> Result<Binding, TestCaseError> {
    Ok(Binding {
        action: flagged_click(situation.click_x)?.action().clone(),
        environment: situation.environment.into(),
        page: situation.page,
    })
}

fn flagged_click(x: u32) -> Result<Proposal, TestCaseError> {
    let mut arguments = json!({"x": x, "y": 120});
    require_confirmation(&mut arguments);
    match Guard::new(Viewport::default()).assess(&ToolCall::new("click", &arguments)) {
        Assessment::Review(proposal) => Ok(proposal),
        _ => Err(TestCaseError::fail("a flagged click must be reviewed")),
    }
}
