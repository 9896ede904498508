//! Builds the records that the tests need.

use loopproof_reports::{
    CheckResult, GENERATOR, Layer, LayerResult, Run, SCHEMA_VERSION, Skip, Target, Verdict,
};

pub fn check(id: &str, verdict: Verdict) -> CheckResult {
    CheckResult {
        id: id.into(),
        verdict,
        summary: "because".into(),
        skip: (verdict == Verdict::Skipped).then_some(Skip::NotApplicable),
        ..CheckResult::default()
    }
}

pub fn layer(layer: Layer, checks: Vec<CheckResult>) -> LayerResult {
    LayerResult {
        layer,
        verdict: Verdict::default(),
        checks,
    }
}

/// A complete run of one target with these layers.
pub fn run_of_layers(layers: Vec<LayerResult>) -> Run {
    let target = Target {
        name: "relay".into(),
        dialect: "openai-chat".into(),
        layers,
        ..Target::default()
    };
    let mut run = Run {
        generator: GENERATOR.into(),
        schema_version: SCHEMA_VERSION,
        complete: true,
        targets: vec![target],
        ..Run::default()
    };
    run.settle();
    run
}

/// A complete run of one target with these checks, all in the entry layer.
pub fn run(checks: &[(&str, Verdict)]) -> Run {
    let checks = checks.iter().map(|(id, verdict)| check(id, *verdict));
    run_of_layers(vec![layer(Layer::Entry, checks.collect())])
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}
