//! The run record: the content of `report.json`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::Display;

use crate::{Episode, Layer, Verdict};

pub const SCHEMA_VERSION: u32 = 1;
pub const GENERATOR: &str = "loopproof";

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

/// The way in that was found or pinned.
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
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LayerResult {
    pub layer: Layer,
    pub verdict: Verdict,
    pub checks: Vec<CheckResult>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CheckResult {
    pub id: String,
    pub verdict: Verdict,
    pub summary: String,
    pub requirement: String,
    /// How well the requirement is known: `traffic`, `doc`, `sdk`, `account`, `unverified` or `ours`.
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
    /// Files under `evidence/`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub episode: Option<Episode>,
    /// The baseline's reason for accepting this failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub known: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Skip {
    LeftOut,
    NotApplicable,
    OtherWay,
    NotOffered,
    /// The model is free not to do it, and did not.
    NotElicited,
}

/// One value that is not what it should be.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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
            direction: None,
            class: None,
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

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Remedy {
    /// What the user will suffer.
    pub impact: String,
    pub owner: Owner,
    pub advice: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workaround: Option<String>,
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
}

/// How often a check went wrong under `--repeat`, with a 95% Wilson interval.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Rate {
    pub failures: u32,
    pub samples: u32,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Gate {
    pub verdict: Verdict,
    /// Why the gate is not green.
    pub reasons: Vec<String>,
}

impl Rate {
    pub fn new(failures: u32, samples: u32) -> Self {
        const Z: f64 = 1.96;
        let n = f64::from(samples.max(1));
        let share = f64::from(failures) / n;
        let centre = share + Z * Z / (2.0 * n);
        let spread = Z * (share * (1.0 - share) / n + Z * Z / (4.0 * n * n)).sqrt();
        let scale = 1.0 + Z * Z / n;
        Self {
            failures,
            samples,
            low: ((centre - spread) / scale).max(0.0),
            high: ((centre + spread) / scale).min(1.0),
        }
    }
}

impl std::fmt::Display for Rate {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self {
            failures,
            samples,
            low,
            high,
        } = self;
        write!(
            out,
            "{failures} of {samples} tries went wrong (95% interval {:.0}-{:.0}%)",
            low * 100.0,
            high * 100.0
        )
    }
}

impl Run {
    /// The targets that decide the verdict.
    pub fn graded(&self) -> impl Iterator<Item = &Target> {
        self.targets.iter().filter(|target| !target.reference)
    }

    /// Works out the verdicts of the layers, the targets and the run from those of the checks.
    pub fn settle(&mut self) {
        self.targets.iter_mut().for_each(Target::settle);
        let verdict = Verdict::of_group(self.graded().map(|target| target.verdict));
        self.verdict = if self.complete {
            verdict
        } else {
            verdict.max(Verdict::Inconclusive)
        };
    }

    /// The verdict that the exit code follows.
    pub fn outcome(&self) -> Verdict {
        self.gate.as_ref().map_or(self.verdict, |gate| gate.verdict)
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

    pub fn label(&self) -> String {
        format!("{} {}", self.name, self.dialect)
    }

    fn settle(&mut self) {
        for layer in &mut self.layers {
            let unasked =
                |check: &CheckResult| matches!(check.skip, Some(Skip::LeftOut | Skip::NotOffered));
            layer.verdict = match layer.checks.iter().all(unasked) {
                true => Verdict::Skipped,
                false => Verdict::of_group(layer.checks.iter().map(|check| check.verdict)),
            };
        }
        let layers = || self.layers.iter().map(|layer| layer.verdict);
        let unasked =
            self.not_offered.is_some() || layers().all(|verdict| verdict == Verdict::Skipped);
        self.verdict = if unasked {
            Verdict::Skipped
        } else {
            Verdict::of_group(layers())
        };
    }
}

#[cfg(test)]
mod tests {
    use super::Rate;

    #[test]
    fn the_interval_matches_published_values() {
        let rate = Rate::new(3, 10);
        assert!(
            (rate.low - 0.1078).abs() < 1e-3 && (rate.high - 0.6032).abs() < 1e-3,
            "{rate:?}"
        );
    }
}
