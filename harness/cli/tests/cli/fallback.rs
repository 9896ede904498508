//! A run checks the built-in mock only if nothing points to a real endpoint.

use crate::support::{KEY_VARIABLE, PASSED, USAGE, Workspace, finish};

const LEGACY_MODEL: &str = "gemini-2.5-computer-use-preview-10-2025";

#[test]
fn a_model_with_a_key_and_no_url_is_refused() {
    let workspace = Workspace::new();
    for flags in ["", "--dry-run"] {
        workspace
            .run(&format!("run --model gemini-3.8-flash {flags}"))
            .exits(USAGE)
            .says("--url is missing")
            .says("unset LOOPPROOF_API_KEY to check the built-in mock");
    }
    assert!(!workspace.path("loopproof-report").exists());
}

#[test]
fn a_model_without_a_key_checks_the_mock() {
    let workspace = Workspace::new();
    let mut command = workspace.command(&format!(
        "run --model {LEGACY_MODEL} --only entry/model/answers"
    ));
    let plan = format!("{LEGACY_MODEL} at the built-in mock");

    command.env_remove(KEY_VARIABLE);
    finish(&mut command).exits(PASSED).says(&plan);

    command.env(KEY_VARIABLE, "");
    finish(&mut command).exits(PASSED).says(&plan);
}

#[test]
fn a_key_without_a_model_checks_the_mock() {
    Workspace::new()
        .run("run --only entry/model/answers")
        .exits(PASSED)
        .says("at the built-in mock");
}

#[test]
fn no_flag_for_a_real_endpoint_falls_back_to_the_mock() {
    let workspace = Workspace::new();
    for (flags, missing) in [
        ("--key-env RELAY_KEY", "--url"),
        ("--upstream 127.0.0.1:0", "--url"),
        ("--name relay", "--url"),
        ("--header 'X-Team: qa'", "--url"),
        ("--header-env 'X-Secret: RELAY_SECRET'", "--url"),
        ("--extra-body {}", "--url"),
        ("--auth bearer", "--url"),
        ("--tool-spelling typed", "--url"),
        ("--result-form inline", "--url"),
        ("--allow-http", "--url"),
        ("--silence 2", "pass --url or --config, or drop --silence"),
        (
            "--reference-url localhost:1",
            "pass --url or --config, or drop --reference-url",
        ),
        ("--reference-key-env GOOGLE_KEY", "--reference-url"),
        ("--reference-model m", "--reference-url"),
        ("--url '' --model m", "URL"),
    ] {
        let mut command = workspace.command(&format!("run --dry-run {flags}"));
        command.env_remove(KEY_VARIABLE);
        finish(&mut command).exits(USAGE).says(missing);
    }
}

#[test]
fn a_config_stands_in_for_the_url() {
    let workspace = Workspace::new();
    workspace.run("init").exits(PASSED);
    workspace
        .run("run --dry-run --target relay --silence 2 --reference-url localhost:1")
        .exits(PASSED)
        .says("reference: ");
}

#[test]
fn a_base_url_in_the_environment_is_not_silently_ignored() {
    let workspace = Workspace::new();
    let mut command = workspace.command("run");
    command.env("LOOPPROOF_BASE_URL", "http://localhost:1");
    finish(&mut command).exits(USAGE).says("pass --url");
}
