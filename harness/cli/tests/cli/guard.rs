//! `loopproof guard`.

use serde_json::{Value, json};

use crate::support::{PASSED, Workspace, finish_with_input};

struct Case {
    input: String,
    verdict: &'static str,
    pixel: Value,
}

fn step(name: &str, arguments: Value) -> Value {
    json!({"type": "function_call", "name": name, "arguments": arguments})
}

fn ready(input: impl ToString) -> Case {
    Case {
        input: input.to_string(),
        verdict: "ready",
        pixel: Value::Null,
    }
}

fn review(input: impl ToString, pixel: [u32; 2]) -> Case {
    Case {
        input: input.to_string(),
        verdict: "review",
        pixel: json!(pixel),
    }
}

fn stop(input: impl ToString) -> Case {
    Case {
        input: input.to_string(),
        verdict: "stop",
        pixel: Value::Null,
    }
}

#[test]
fn the_guard_answers_each_step_with_one_line() {
    let needs_confirmation = json!({
        "x": 450.0,
        "y": 120,
        "safety_decision": {"decision": "require_confirmation"},
    });
    let over_several_lines = format!("{:#}", step("click", needs_confirmation));
    let cases = [
        review(step("click", json!({"x": 450, "y": 120})), [648, 108]),
        review(over_several_lines, [648, 108]),
        ready(step("take_screenshot", json!({}))),
        stop(step("wait", json!({"seconds": 100_000}))),
        stop(step("click", json!({"x": 1000, "y": 120}))),
        stop(r#"{"type": "function_call", "name": "#),
        stop(step("execute_shell", json!({}))),
        stop(step("long_press", json!({"x": 450, "y": 120}))),
        stop(step("navigate", json!({"url": "file:///etc/hosts"}))),
        stop("not json"),
        stop(step("click", json!({"x": true, "y": "120"}))),
    ];
    // As a file from Windows would be, and with a blank line after each step.
    let mut input = String::from("\u{feff}");
    for case in &cases {
        input.push_str(&case.input);
        input.push_str("\r\n\r\n");
    }

    let workspace = Workspace::new();
    let mut command = workspace.command("guard --viewport 1440x900");
    let finished = finish_with_input(&mut command, &input)
        .exits(PASSED)
        .never_says("acknowledgement");

    let lines: Vec<&str> = finished.text.lines().collect();
    assert_eq!(lines.len(), cases.len());
    for (line, case) in lines.iter().zip(cases) {
        let answer: Value = serde_json::from_str(line).unwrap();
        assert_eq!(answer["verdict"], case.verdict, "{}", case.input);
        assert_eq!(answer["pixel"], case.pixel, "{}", case.input);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_verdict_that_cannot_be_written_is_an_error() {
    use std::fs::File;

    let workspace = Workspace::new();
    workspace.write("steps", &step("go_back", json!({})).to_string());
    let mut command = workspace.command("guard");
    command.stdin(File::open(workspace.path("steps")).unwrap());
    command.stdout(File::options().write(true).open("/dev/full").unwrap());

    let status = command.output().unwrap().status;
    assert_eq!(status.code(), Some(crate::support::USAGE));
}
