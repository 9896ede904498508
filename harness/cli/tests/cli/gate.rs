//! `--baseline`, `--write-baseline` and `--strict`.

use crate::support::{FAILED, Finished, Mock, PASSED, UNPROVEN, Workspace};

const KNOWN_FAULT: &str = "exclusions-dropped";

fn run_against(workspace: &Workspace, faults: &[&str], flags: &str) -> Finished {
    let mock = Mock::with_faults(faults);
    workspace.run(&mock.run_with(&format!("--only protocol/tool,entry/model {flags}")))
}

/// A workspace whose `b.toml` accepts the failures of the known fault.
fn with_baseline() -> Workspace {
    let workspace = Workspace::new();
    run_against(&workspace, &[KNOWN_FAULT], "--write-baseline b.toml")
        .exits(PASSED)
        .says("Baseline: b.toml");
    workspace
}

#[test]
fn without_a_baseline_the_known_fault_fails() {
    run_against(&Workspace::new(), &[KNOWN_FAULT], "")
        .exits(FAILED)
        .says("--out loopproof-rerun");
}

#[test]
fn the_gate_accepts_a_known_failure() {
    let workspace = with_baseline();
    run_against(&workspace, &[KNOWN_FAULT], "--baseline b.toml")
        .exits(PASSED)
        .says("known");
    let junit = workspace.read("loopproof-report/junit.xml");
    assert!(!junit.contains("<failure"), "{junit}");
}

#[test]
fn the_gate_turns_red_on_any_change() {
    let workspace = with_baseline();
    let one_more = [KNOWN_FAULT, "tool-choice-dropped"];
    run_against(&workspace, &one_more, "--baseline b.toml")
        .exits(FAILED)
        .says("new fail: protocol/tool/choice-honoured");
    run_against(&workspace, &[], "--baseline b.toml")
        .exits(FAILED)
        .says("now passes");
}

#[test]
fn an_unproven_run_leaves_the_baseline_as_it_was() {
    let workspace = with_baseline();
    let before = workspace.read("b.toml");
    let flags = "--max-requests 2 --write-baseline b.toml";
    run_against(&workspace, &[KNOWN_FAULT], flags)
        .exits(UNPROVEN)
        .says("left as it was");
    assert_eq!(workspace.read("b.toml"), before);
}

#[test]
fn a_stored_run_adds_to_the_baseline_and_keeps_the_other_targets() {
    let workspace = with_baseline();
    let before = workspace.read("b.toml");
    workspace
        .run("run --dialect interactions --only entry/model")
        .exits(PASSED);
    workspace
        .run("report loopproof-report --write-baseline b.toml")
        .exits(PASSED)
        .says("PASS at the gate");
    assert!(workspace.read("b.toml").starts_with(&before));
}

#[test]
fn a_warning_is_red_only_with_strict() {
    let workspace = Workspace::new();
    run_against(&workspace, &["model-not-listed"], "")
        .exits(PASSED)
        .says("WARN");
    run_against(&workspace, &["model-not-listed"], "--strict")
        .exits(FAILED)
        .says("new warn");
}

#[test]
fn a_known_failure_is_red_once_it_gets_worse_and_green_with_another_seed() {
    for (accepted, worse, flags) in [
        (
            "safety-explanation-dropped",
            "safety-decision-dropped",
            "--only protocol/safety",
        ),
        (
            "stop-after-tool-call",
            "parallel-calls-share-index",
            "--only protocol/stream --strict",
        ),
        (
            "usage-missing-in-stream",
            "usage-misreported",
            "--only entry/usage,entry/model",
        ),
        (
            "result-screenshot-dropped=0.6",
            "result-screenshot-dropped",
            "--only protocol/result/screenshot-arrives --repeat 10",
        ),
    ] {
        let workspace = Workspace::new();
        let run = |fault: &str, gate: &str| {
            let mock = Mock::with_faults(&[fault]);
            let command = mock.run_with(&format!("{flags} {gate}"));
            workspace.run(&command.replace("generate-content", "openai-chat"))
        };
        run(accepted, "--seed 1 --write-baseline b.toml").exits(PASSED);
        run(accepted, "--seed 2 --baseline b.toml").exits(PASSED);
        run(worse, "--seed 1 --baseline b.toml")
            .exits(FAILED)
            .says("changed: ");
    }
}
