//! The record of one check: its verdict, what was found and what to do about it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::episode::Episode;
use crate::exchange::Exchange;
use crate::rate::Rate;
use crate::verdict::Verdict;

/// The summary of a check that `--layer`, `--only` or `--skip` left out.
///
/// A check can be [`Skip::LeftOut`] for other reasons too, such as a pinned `--auth`. In a stored
/// run only these words tell the two apart, so they must not change.
pub const FILTERED_OUT: &str = "left out by the user";

/// In a `curl` command, what stands before the name of the file that holds the body.
pub const BODY_FROM_FILE: &str = " --data-binary @evidence/";

/// The verdict on one check of one target.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CheckResult {
    pub id: String,
    pub verdict: Verdict,
    pub summary: String,
    pub requirement: String,
    /// How well the requirement is known: `traffic`, `doc`, `sdk`, `account`, `unverified`
    /// or `ours`.
    pub grade: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip: Option<Skip>,
    /// The check that holds the root cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_by: Option<String>,
    /// The probe and mode in which it was seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seen_in: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<Remedy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<Rate>,
    /// The request that shows it, if it is a root cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exchange: Option<Exchange>,
    /// Files under `evidence/`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub episode: Option<Episode>,
    /// The baseline's reason for accepting this failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub known: Option<String>,
    /// The baseline lets it fail or pass.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub flaky: bool,
}

impl CheckResult {
    /// Whether it was shown to fail or to deviate.
    pub fn has_gone_wrong(&self) -> bool {
        matches!(self.verdict, Verdict::Fail | Verdict::Warn)
    }

    /// Whether `--layer`, `--only` or `--skip` left it out.
    pub fn is_filtered_out(&self) -> bool {
        self.skip == Some(Skip::LeftOut) && self.summary == FILTERED_OUT
    }
}

/// Why a check was skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Skip {
    /// A filter or another of the user's settings kept it from running.
    LeftOut,
    /// It does not apply to this dialect or model.
    NotApplicable,
    /// It can only be seen in another kind of run.
    OtherWay,
    /// The endpoint does not offer this dialect.
    NotOffered,
    /// The model is free not to do it, and did not.
    NotElicited,
}

/// One value that is not what it should be.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// A JSON path, or a place in words.
    pub path: String,
    /// What was sent or, without a `class`, expected.
    pub sent: String,
    pub arrived: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub direction: Option<Direction>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub class: Option<Class>,
    /// What sets it off, if it is a cause of its own among those of its check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trigger: Option<String>,
    /// The command that plays the smallest conversation which shows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rerun: Option<String>,
}

impl Finding {
    /// A value that differs from what a check expects, rather than from what was sent.
    pub fn expected(
        path: impl Into<String>,
        expected: impl Into<String>,
        actual: impl Into<String>,
    ) -> Self {
        Self {
            path: path.into(),
            sent: expected.into(),
            arrived: actual.into(),
            ..Self::default()
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Direction {
    Request,
    Reply,
}

/// What happened to a value on its way through a gateway.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Class {
    Lost,
    Moved,
    Rewritten,
    Added,
    Rejected,
}

/// What a check that went wrong means for the user, and what can be done.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Remedy {
    /// What the user will suffer.
    pub impact: String,
    pub owner: Owner,
    pub advice: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workaround: Option<String>,
    /// The command that runs this check alone.
    pub rerun: String,
    /// Repeats the request, when run in the report's folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub curl: Option<String>,
}

/// Who can fix it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Owner {
    Client,
    #[default]
    Operator,
    Vendor,
    /// The site on which a task is played.
    Site,
}

impl Owner {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Client => "you",
            Self::Operator => "whoever runs the endpoint",
            Self::Vendor => "the model's maker",
            Self::Site => "whoever runs the site",
        }
    }
}
