//! The kinds of ingredient. Each has one check, live and through.

use loopproof_runner::CheckId;
use strum::VariantArray;

use super::ingredient::Ingredient;
use crate::ids;

/// Of the ingredients that a fault needs, the one of the first family here is taken as its cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, VariantArray)]
pub enum Family {
    StreamCuts,
    Settings,
    Sizes,
    Schemas,
    Values,
    Text,
    Turns,
}

impl Family {
    pub fn check(self) -> CheckId {
        match self {
            Self::StreamCuts => ids::ANY_STREAM_CUT,
            Self::Settings => ids::ANY_SETTING,
            Self::Sizes => ids::ANY_SIZE,
            Self::Schemas => ids::ANY_SCHEMA,
            Self::Values => ids::ANY_VALUE,
            Self::Text => ids::ANY_TEXT,
            Self::Turns => ids::ANY_ORDER,
        }
    }
}

impl Ingredient {
    pub fn family(&self) -> Family {
        match self {
            Self::Cut(_) => Family::StreamCuts,
            Self::Field(_) => Family::Settings,
            Self::Amount(..) => Family::Sizes,
            Self::Schema(_) | Self::Name(_) => Family::Schemas,
            Self::Value(..) => Family::Values,
            Self::Text(..) => Family::Text,
            Self::Round(_) | Self::Ending(_) | Self::With(_) => Family::Turns,
        }
    }
}
