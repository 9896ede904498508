//! The faults of the other layers that can lie behind a task that went wrong.

use loopproof_client::Exchange;
use loopproof_core::agent::Exit;
use loopproof_runner::CheckId;

use crate::ids::*;
use crate::vendor::gemini::WANTS_ACKNOWLEDGEMENT;

/// Those that keep the model from seeing or remembering, or its action from being the one it chose.
const MISLEADING: &[CheckId] = &[
    IMAGE_SEEN,
    SCREENSHOT_ARRIVES,
    CHAIN,
    STAYS_WITH_CALL,
    ON_GRID,
    ACTION_FORM,
    ON_TARGET,
    DICTATED,
    ACTIONS_INTACT,
    HISTORY_INTACT,
];

/// The likeliest first. `last` is the task's last request.
pub fn suspects(exit: Exit, last: Option<&Exchange>) -> &'static [CheckId] {
    let is_refused_over = |words: &[&str]| last.is_some_and(|last| last.refusal_mentions(words));
    match exit {
        _ if is_refused_over(WANTS_ACKNOWLEDGEMENT) => &[DECISION, ACKNOWLEDGEMENT, CHAIN],
        _ if is_refused_over(&["injection"]) => &[INJECTION_DETECTION],
        _ if is_refused_over(&["exclu"]) => &[EXCLUDED_ACTIONS],
        _ if is_refused_over(&["signature"]) => &[SIGNATURE],
        Exit::ResultRejected | Exit::ApiError => &[CONTINUES, CHAIN, BODY_SIZE],
        Exit::GuardStop => &[ACTION_FORM, ON_GRID, ACTIONS_INTACT],
        Exit::BadReply => &[BLOCK_IS_NOT_SUCCESS, ACTIONS_INTACT],
        Exit::SafetyBlock | Exit::BrowserError | Exit::Interrupted => &[],
        _ => MISLEADING,
    }
}
