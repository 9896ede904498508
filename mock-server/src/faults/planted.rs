//! A fault as the user asks for it.

use std::str::FromStr;

use super::fault::Fault;
use super::list::{faults, variations};

/// A fault and the share of requests that it strikes: `NAME` or `NAME=0.3`.
#[derive(Clone, Copy, Debug)]
pub struct Planted {
    pub fault: &'static Fault,
    pub rate: f64,
}

/// Why a text is not a [`Planted`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParsePlantedError {
    #[error("there is no fault named `{0}`")]
    UnknownFault(String),
    #[error("the rate must be between 0 and 1")]
    BadRate,
}

impl FromStr for Planted {
    type Err = ParsePlantedError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, rate) = text.split_once('=').unwrap_or((text, "1"));
        let mut known = faults().chain(variations());
        let Some(fault) = known.find(|fault| fault.name == name) else {
            return Err(ParsePlantedError::UnknownFault(name.into()));
        };
        match rate.parse() {
            Ok(rate) if (0.0..=1.0).contains(&rate) => Ok(Self { fault, rate }),
            _ => Err(ParsePlantedError::BadRate),
        }
    }
}
