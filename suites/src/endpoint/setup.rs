//! What is settled about an endpoint before the run, and shared by its dialects.

use std::sync::Arc;
use std::time::Duration;

use loopproof_client::{Connection, Endpoint, Trust};
use loopproof_reports::RunKind;
use loopproof_runner::{CheckId, Selection};
use loopproof_wire::dialect::Dialect;
use tokio_util::sync::CancellationToken;

use super::upstream::MockUpstream;
use crate::browsers::Browsers;
use crate::ingredients::Recipe;

pub struct Setup {
    pub name: String,
    pub kind: RunKind,
    pub is_reference: bool,
    /// The user named the dialects, so each must work. Otherwise one may be "not offered".
    pub dialects_are_named: bool,
    /// The command that runs this endpoint, to which a dialect and a filter can be added.
    pub command: String,
    /// The same without a config or a reference.
    pub standalone_command: String,
    pub connection: Arc<Connection>,
    pub upstream: Option<Arc<MockUpstream>>,
    pub browsers: Arc<Browsers>,
    /// The authorities that the user's own site may be certified by.
    pub site_trust: Trust,
    pub selection: Selection,
    pub largest_body: usize,
    /// How many conversations to generate beyond the fixed ones.
    pub cases: usize,
    /// The one conversation to play in place of them all.
    pub case: Option<Recipe>,
    /// How long the upstream stays silent in the middle of a stream.
    pub silence: Duration,
    /// Whether a person can be asked to approve the steps of the user's own tasks.
    pub person_present: bool,
    pub interrupt: CancellationToken,
}

impl Setup {
    pub fn endpoint(&self) -> &Endpoint {
        &self.connection.endpoint
    }

    /// The command that runs only these checks in this dialect.
    pub fn rerun(&self, dialect: Dialect, only: &[CheckId]) -> String {
        let ids: Vec<&str> = only.iter().map(|id| id.as_str()).collect();
        format!(
            "{} --dialect {dialect} --only {}",
            self.command,
            ids.join(",")
        )
    }

    pub fn is_live(&self) -> bool {
        self.kind == RunKind::Live
    }

    pub fn sees_both_sides(&self) -> bool {
        self.kind == RunKind::Through
    }
}
