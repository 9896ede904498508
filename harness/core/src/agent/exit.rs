//! Every way in which the loop can end.

use serde::Deserialize;

/// Why the loop ended. Reports and task files spell it in kebab case.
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
    /// Too many steps in a row led to pages that were seen before.
    NoProgress,
    /// An action needs approval, and nobody could be asked.
    ConfirmationPending,
    ConfirmationDeclined,
    /// The endpoint blocked the request, as injection detection does.
    SafetyBlock,
    GuardStop,
    /// The endpoint refused the result of an action that has been performed.
    ResultRejected,
    /// A reply could not be read, or several in a row were empty, cut off or malformed.
    BadReply,
    ApiError,
    BrowserError,
    Interrupted,
}
