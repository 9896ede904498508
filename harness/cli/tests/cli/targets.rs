//! Several targets from a config, and joining and comparing their runs.

use std::fs;

use loopproof_wire::dialect::Dialect;

use crate::support::{FAILED, KEY_VARIABLE, Mock, PASSED, UNPROVEN, USAGE, Workspace};

/// A workspace whose config has a correct target `old` and a faulty target `new`.
struct TwoTargets {
    workspace: Workspace,
    _mocks: [Mock; 2],
}

impl TwoTargets {
    fn new() -> Self {
        let old = Mock::correct();
        let new = Mock::with_faults(&["exclusions-dropped"]);
        let config = [
            &target_table("old", &old),
            &target_table("new", &new),
            "[run]\nonly = ['protocol/tool/excluded-actions', 'entry/model/answers']\n",
        ];
        let saved_on_windows = format!("\u{feff}{}", config.concat().replace('\n', "\r\n"));
        let workspace = Workspace::new();
        workspace.write("loopproof.toml", &saved_on_windows);
        Self {
            workspace,
            _mocks: [old, new],
        }
    }
}

fn target_table(name: &str, mock: &Mock) -> String {
    format!(
        "[[target]]\n\
         name = '{name}'\n\
         url = '{}'\n\
         model = 'gemini-3.8-flash'\n\
         key_env = '{KEY_VARIABLE}'\n",
        mock.url
    )
}

#[test]
fn init_writes_a_usable_config_and_replaces_none() {
    let workspace = Workspace::new();
    workspace.run("init").exits(PASSED);
    workspace.run("init").exits(USAGE).says("exists");
    workspace
        .run("run --config loopproof.toml --dry-run")
        .exits(PASSED)
        .says("relay.example.com");
}

#[test]
fn targets_run_side_by_side_and_are_compared_by_name() {
    let targets = TwoTargets::new();
    let workspace = &targets.workspace;
    workspace
        .run("run --config loopproof.toml")
        .exits(FAILED)
        .says("old openai-chat")
        .says("new openai-chat");
    workspace
        .run("compare old new")
        .exits(FAILED)
        .says("You would lose")
        .says("protocol/tool/excluded-actions");
    workspace
        .run("compare new old")
        .exits(PASSED)
        .says("You would gain");
}

#[test]
fn targets_run_apart_and_are_compared_and_joined_by_folder() {
    let targets = TwoTargets::new();
    let workspace = &targets.workspace;
    workspace.run("run --target old --out a").exits(PASSED);
    workspace.run("run --target new --out b").exits(FAILED);
    workspace.run("compare a b").exits(FAILED);

    workspace
        .run("run --target old --max-requests 1 --out cut")
        .exits(UNPROVEN);
    workspace
        .run("compare a cut")
        .exits(UNPROVEN)
        .says("No longer proven");

    workspace.run("report a b --out joined").exits(FAILED);
    let joined = workspace.report("joined");
    assert_eq!(
        joined["targets"].as_array().unwrap().len(),
        2 * Dialect::ALL.len()
    );
}

#[test]
fn a_stored_run_renders_to_the_same_page() {
    let targets = TwoTargets::new();
    let workspace = &targets.workspace;
    workspace.run("run --target new --out b").exits(FAILED);
    let first = workspace.read("b/report.html");
    fs::remove_file(workspace.path("b/report.html")).unwrap();

    workspace.run("report b").exits(FAILED);
    assert!(workspace.read("b/report.html") == first, "the page differs");
}
