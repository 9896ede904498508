//! Runs a suite on a subject, which is an endpoint or a user's agent. It knows no check by name.
//!
//! ```text
//! probe ─► exchanges ─► samples ─► decide ─► run record
//! ```
//!
//! A [`Suite`] declares probes and checks. The [`Runner`] plays the probes, and each [`Log`] turns
//! what they show into [`Sample`]s, which are only ever appended. [`decide`] is the one function
//! that makes verdicts of them.

mod check;
mod curl;
mod evidence;
mod log;
mod observation;
mod pictures;
mod plan;
mod record;
mod sample;
mod schedule;
mod settings;
mod subject;
mod suite;
mod verdict;
mod work;

pub use check::{Check, CheckId, Grade, Rule};
pub use evidence::Evidence;
pub use log::Log;
pub use observation::{Observation, Seen};
pub use plan::Plan;
pub use record::layers;
pub use sample::{Job, Origin, Sample};
pub use schedule::Runner;
pub use settings::{FilterError, Selection, Settings};
pub use subject::{Exemption, SideEffects, Subject};
pub use suite::{BuildError, CheckBuilder, Modes, Probe, Stage, Suite, SuiteBuilder};
pub use verdict::{Decision, Policy, decide};
pub use work::Progress;
