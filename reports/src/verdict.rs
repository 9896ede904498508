//! Verdicts, and how they add up.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

/// Ordered by weight: of several verdicts, the one that is listed last here stands.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    /// Does not apply, cannot be seen in this kind of run, or was left out.
    Skipped,
    /// Shown to hold.
    Pass,
    /// A deviation that neither breaks nor endangers a loop.
    Warn,
    /// Not shown either way.
    #[default]
    Inconclusive,
    /// Shown to be broken.
    Fail,
}

impl Verdict {
    /// The verdict on a group that was asked for. It passes only if something in it passed.
    pub fn of_group(members: impl IntoIterator<Item = Self>) -> Self {
        let members: Vec<Self> = members.into_iter().collect();
        if members.contains(&Self::Fail) {
            Self::Fail
        } else if members.contains(&Self::Inconclusive) || !members.contains(&Self::Pass) {
            Self::Inconclusive
        } else {
            Self::Pass
        }
    }
}

/// A group of checks with a verdict of its own. It is the first part of a check's id.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumString,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Layer {
    Entry,
    Protocol,
    Loop,
}

impl Layer {
    pub const ALL: &[Self] = Self::VARIANTS;
}

#[cfg(test)]
mod tests {
    use super::Verdict::{self, *};

    #[test]
    fn a_group_passes_only_with_a_pass_and_nothing_unproven() {
        for (members, expected) in [
            (&[][..], Inconclusive),
            (&[Skipped, Warn], Inconclusive),
            (&[Pass, Warn, Skipped], Pass),
            (&[Pass, Inconclusive], Inconclusive),
            (&[Pass, Inconclusive, Fail], Fail),
        ] {
            assert_eq!(
                Verdict::of_group(members.iter().copied()),
                expected,
                "{members:?}"
            );
        }
    }
}
