//! Every way in which the loop can end.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Exit {
    /// The model ended its turn in words. Whether the task is done is for the site to say.
    Finished,
    TurnBudget,
    TimeBudget,
    TokenBudget,
    CostBudget,
    WaitBudget,
    NoProgress,
    ConfirmationPending,
    ConfirmationDeclined,
    SafetyBlock,
    GuardStop,
    /// The endpoint refused the result of an action that has been performed.
    ResultRejected,
    BadReply,
    ApiError,
    BrowserError,
    Interrupted,
}
