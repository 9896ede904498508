//! The run record, and everything that is rendered from it or compared with it.

pub mod answer;
pub mod baseline;
pub mod causes;
mod check;
pub mod compare;
mod episode;
mod exchange;
mod fingerprint;
pub mod folder;
pub mod harm;
mod html;
mod join;
mod junit;
mod markdown;
mod rate;
mod record;
mod render;
mod scope;
mod summary;
pub mod terminal;
pub mod text;
pub mod toml_file;
mod vendor_copy;
mod verdict;

pub use check::{
    BODY_FROM_FILE, CheckResult, Class, Direction, FILTERED_OUT, Finding, Owner, Remedy, Skip,
};
pub use episode::{Episode, Fate, SiteRequest, Step};
pub use exchange::{Arrival, Exchange};
pub use join::join;
pub use rate::Rate;
pub use record::{
    GENERATOR, Gate, LayerResult, Retry, Route, Run, RunKind, SCHEMA_VERSION, Target, schema,
};
pub use render::RenderError;
pub use vendor_copy::vendor_copy;
pub use verdict::{Layer, Verdict};
