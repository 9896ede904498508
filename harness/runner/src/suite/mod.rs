//! Probes and checks, as a suite declares them.

mod builder;
mod declared;
mod validate;

pub use builder::{CheckBuilder, Probe, SuiteBuilder};
pub(crate) use declared::{DeclaredCheck, DeclaredProbe};
pub use declared::{Modes, Stage, Suite};
pub use validate::BuildError;
