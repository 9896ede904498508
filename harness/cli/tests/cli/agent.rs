//! `loopproof agent`, with `loopproof drive` and with a shell command as the agent.

use crate::support::{BINARY, DEFAULT_OUT, KEY, PASSED, UNPROVEN, Workspace, finish};

#[test]
fn our_own_loop_passes_as_an_agent() {
    Workspace::new()
        .run(&format!("agent -- {BINARY} drive"))
        .exits(PASSED)
        .says("PASS (")
        .never_says("WARN");
}

#[test]
fn our_own_loop_passes_with_the_legacy_vocabulary() {
    let command = format!(
        "agent --model gemini-2.5-computer-use-preview-10-2025 \
         --only protocol,loop/agent/typing-* \
         -- {BINARY} drive --dialect generate-content"
    );
    Workspace::new()
        .run(&command)
        .exits(PASSED)
        .says("pass 5/5")
        .says("pass 2/2");
}

#[test]
fn an_agent_that_does_nothing_passes_nothing_and_gets_no_real_key() {
    let workspace = Workspace::new();
    let mut command =
        workspace.command(r#"agent -- sh -c 'echo "[$GEMINI_API_KEY|$OTHER_TOKEN]"'"#);
    command.env("GEMINI_API_KEY", KEY);
    command.env("OTHER_TOKEN", KEY);
    finish(&mut command)
        .exits(UNPROVEN)
        .says("[loopproof-mock-key|]");

    let report = workspace.report(DEFAULT_OUT).to_string();
    assert!(!report.contains(r#""verdict":"pass""#), "{report}");
}
