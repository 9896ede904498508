//! The run record: the content of `report.json`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::Display;

use crate::check::{CheckResult, Skip};
use crate::verdict::{Layer, Verdict};

/// The version of `report.json` that this release reads and writes.
pub const SCHEMA_VERSION: u32 = 1;
/// The name by which a report shows who wrote it.
pub const GENERATOR: &str = "loopproof";

/// The JSON Schema of `report.json`.
pub fn schema() -> String {
    format!("{:#}\n", schemars::schema_for!(Run).as_value())
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    pub generator: String,
    pub schema_version: u32,
    pub version: String,
    /// The verdict on the endpoints, whatever a baseline excuses.
    pub verdict: Verdict,
    /// False for a run that was interrupted or is still going.
    pub complete: bool,
    pub seed: u64,
    /// RFC 3339, in UTC.
    pub started_at: String,
    pub duration_ms: u64,
    /// Repeats the run, with all its settings.
    pub command: String,
    pub targets: Vec<Target>,
    /// Present with a baseline or `--strict`; it then decides the exit code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate: Option<Gate>,
}

/// One endpoint, reached in one dialect.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Target {
    pub name: String,
    pub dialect: String,
    pub url: String,
    pub model: String,
    pub way: RunKind,
    /// A reference shows what Google itself does. It never affects the run's verdict.
    #[serde(default)]
    pub reference: bool,
    pub verdict: Verdict,
    /// Why the endpoint is taken not to offer this dialect.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_offered: Option<String>,
    pub requests: u64,
    pub tokens: u64,
    pub median_latency_ms: u64,
    pub longest_latency_ms: u64,
    #[serde(default)]
    pub retries: Vec<Retry>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub route: Option<Route>,
    /// Another route, which was seen to get past faults of the one that was graded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workaround_route: Option<Route>,
    /// Runs this endpoint by itself, without a config or a reference.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The fewest samples of any channel that a loop's safety or sight depends on, among those
    /// that held.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub least_samples: Option<u32>,
    /// Observations that are not verdicts.
    #[serde(default)]
    pub notes: Vec<String>,
    pub layers: Vec<LayerResult>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[schemars(rename = "Way")]
pub enum RunKind {
    /// Against the built-in mock.
    Mock,
    /// Against an endpoint whose upstream is not seen.
    #[default]
    Live,
    /// Through a gateway to the built-in mock.
    Through,
    /// The user's own agent against the built-in mock and site.
    Agent,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Retry {
    pub cause: String,
    pub waited_ms: u64,
}

/// How the dialect reaches the endpoint, as it was found or pinned.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Route {
    pub url: String,
    pub auth: String,
    /// The flags that pin this route.
    pub flags: String,
    /// The fields of a request that declare the tool.
    pub declaration: Value,
    /// A result, as it is sent.
    pub result: Value,
    /// The lines of a Python program that takes this route with the vendor's SDK, if that can.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub code: Vec<String>,
    /// Runs every check on this route.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LayerResult {
    pub layer: Layer,
    pub verdict: Verdict,
    pub checks: Vec<CheckResult>,
}

/// The verdict once a baseline and `--strict` have been applied.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Gate {
    pub verdict: Verdict,
    /// Why the gate is not green.
    pub reasons: Vec<String>,
}

impl Run {
    /// The targets that decide the verdict.
    pub fn graded(&self) -> impl Iterator<Item = &Target> {
        self.targets.iter().filter(|target| !target.reference)
    }

    /// Works out the verdicts of the layers, the targets and the run from those of the checks.
    pub fn settle(&mut self) {
        for target in &mut self.targets {
            target.settle();
        }
        self.verdict = Verdict::of_group(self.graded().map(|target| target.verdict));
        if !self.complete {
            self.verdict = self.verdict.max(Verdict::Inconclusive);
        }
    }

    /// The verdict that the exit code follows.
    pub fn outcome(&self) -> Verdict {
        match &self.gate {
            Some(gate) => gate.verdict,
            None => self.verdict,
        }
    }
}

impl Target {
    pub fn checks(&self) -> impl Iterator<Item = &CheckResult> {
        self.layers.iter().flat_map(|layer| &layer.checks)
    }

    pub fn checks_mut(&mut self) -> impl Iterator<Item = &mut CheckResult> {
        self.layers.iter_mut().flat_map(|layer| &mut layer.checks)
    }

    pub fn check(&self, id: &str) -> Option<&CheckResult> {
        self.checks().find(|check| check.id == id)
    }

    /// The name and the dialect, which together tell the targets of a run apart.
    pub fn label(&self) -> String {
        format!("{} {}", self.name, self.dialect)
    }

    pub(crate) fn is(&self, name: &str, dialect: &str) -> bool {
        self.name == name && self.dialect == dialect
    }

    fn settle(&mut self) {
        for layer in &mut self.layers {
            match self.not_offered {
                Some(_) => layer.settle_as_not_offered(),
                None => layer.settle(),
            }
        }
        let verdicts: Vec<Verdict> = self.layers.iter().map(|layer| layer.verdict).collect();
        let nothing_ran = verdicts.iter().all(|verdict| *verdict == Verdict::Skipped);
        self.verdict = if nothing_ran {
            Verdict::Skipped
        } else {
            Verdict::of_group(verdicts)
        };
    }
}

impl LayerResult {
    /// A layer is skipped only if nobody asked for it. One that was asked for must show a pass.
    fn settle(&mut self) {
        let not_asked_for = self
            .checks
            .iter()
            .all(|check| matches!(check.skip, Some(Skip::LeftOut | Skip::NotOffered)));
        self.verdict = if not_asked_for {
            Verdict::Skipped
        } else {
            Verdict::of_group(self.checks.iter().map(|check| check.verdict))
        };
    }

    /// A dialect that is not offered earns no pass, but an open or leaking one still counts.
    fn settle_as_not_offered(&mut self) {
        let worst = self.checks.iter().map(|check| check.verdict).max();
        self.verdict = match worst {
            Some(verdict @ (Verdict::Fail | Verdict::Inconclusive)) => verdict,
            _ => Verdict::Skipped,
        };
    }

    /// How many of its checks have this verdict.
    pub(crate) fn count(&self, verdict: Verdict) -> usize {
        self.checks
            .iter()
            .filter(|check| check.verdict == verdict)
            .count()
    }
}
