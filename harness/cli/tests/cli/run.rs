//! `loopproof run` on one target: what it prints and what it leaves behind.

use loopproof_wire::dialect::Dialect;

use crate::support::{DEFAULT_OUT, FAILED, Mock, PASSED, UNPROVEN, USAGE, Workspace, finish};

#[test]
fn with_no_arguments_three_layers_pass_in_every_dialect() {
    let workspace = Workspace::new();
    workspace
        .run("run --seed 7")
        .exits(PASSED)
        .says("PASS (")
        .says("Not checked")
        .says("--upstream");

    let report = workspace.report(DEFAULT_OUT);
    assert_eq!(report["schema_version"], 1);
    assert_eq!(report["verdict"], "pass");
    assert_eq!(report["seed"], 7);
    let mut verdicts = Vec::new();
    for target in report["targets"].as_array().unwrap() {
        for layer in target["layers"].as_array().unwrap() {
            verdicts.push(layer["verdict"].as_str().unwrap());
        }
    }
    assert_eq!(verdicts, ["pass"; 3 * Dialect::ALL.len()]);
}

#[test]
fn a_failure_reads_as_place_expected_actual_and_its_command_repeats_it() {
    let workspace = Workspace::new();
    let mock = Mock::with_faults(&["safety-decision-dropped"]);
    let command = mock.run_with("--only protocol/safety --seed 1");
    let text = workspace.run(&command).exits(FAILED).text;

    let mut paragraphs = text.split("\n\n");
    let failure = paragraphs.find(|paragraph| paragraph.starts_with("FAIL A payment"));
    let lines: Vec<&str> = failure.expect(&text).lines().collect();
    let [_title, summary, rows @ ..] = lines.as_slice() else {
        panic!("{text}");
    };
    let check = "protocol/safety/decision-reaches-client (127.0.0.1 generate-content;";
    assert!(rows[0].contains(check), "{text}");
    assert_eq!(
        *summary,
        "  the confirmation request was lost on its way to the client"
    );
    let labels: Vec<&str> = rows
        .iter()
        .map(|row| row.split_whitespace().next().unwrap())
        .collect();
    assert_eq!(
        labels,
        [
            "check", "at", "expected", "actual", "affects", "fix", "rerun"
        ]
    );

    let (_, rerun) = rows.last().unwrap().split_once("loopproof ").unwrap();
    workspace.run(rerun).exits(FAILED).says(summary);
}

#[test]
fn a_missing_browser_is_unproven_and_the_other_layers_are_kept() {
    let workspace = Workspace::new();
    for (browser, cause) in [
        ("/no/such/browser", "not an executable"),
        ("false", "ended at once"),
    ] {
        let mut command = workspace.command("run --dialect openai-chat --only entry/model,loop");
        command.env("LOOPPROOF_BROWSER", browser);
        finish(&mut command).exits(UNPROVEN).says(cause);

        let layers = &workspace.report(DEFAULT_OUT)["targets"][0]["layers"];
        assert_eq!(layers[0]["verdict"], "pass");
        assert_eq!(layers[2]["verdict"], "inconclusive");
    }
}

#[test]
fn a_run_that_cannot_start_leaves_no_older_report_in_its_place() {
    let workspace = Workspace::new();
    workspace
        .run("run --only entry/model/answers --out r")
        .exits(PASSED);
    workspace.run("run --only nothing --out r").exits(USAGE);

    assert!(!workspace.path("r/report.json").exists());
    assert!(workspace.path("r/previous/report.json").exists());
    workspace.run("report r").exits(USAGE).says("r/previous");
}

#[test]
fn secrets_on_the_command_line_stay_out_of_the_reports() {
    let workspace = Workspace::new();
    let mock = Mock::correct();
    let flags = [
        "--browser-url=ws://localhost:1/?token=hunter2-a",
        r#"--extra-body '{"labels": {"api_key": "hunter2-b"}}'"#,
        "--header-env 'x-goog-api-key: LOOPPROOF_API_KEY'",
        "--only entry/auth/missing-key-refused",
    ];
    workspace
        .run(&mock.run_with(&flags.join(" ")))
        .exits(PASSED);

    let report = workspace.report(DEFAULT_OUT).to_string();
    assert!(!report.contains("hunter2"), "{report}");
}

#[test]
fn a_stated_rate_limit_is_taken_and_one_of_zero_is_refused() {
    let workspace = Workspace::new();
    let mock = Mock::correct();
    let command = mock.run_with("--only entry/model/answers --rpm");
    workspace.run(&format!("{command} 600")).exits(PASSED);
    workspace
        .run(&format!("{command} 0"))
        .exits(USAGE)
        .says("--rpm");
}

#[test]
fn a_dry_run_needs_no_key_and_sends_and_writes_nothing() {
    let workspace = Workspace::new();
    workspace
        .run("run --url localhost:1 --model m --key-env UNSET --dry-run")
        .exits(PASSED)
        .says("openai-chat")
        .says("250 requests")
        .says("3000000 tokens");
    assert_eq!(workspace.path(".").read_dir().unwrap().count(), 0);
}

#[test]
fn a_task_of_the_users_own_is_judged_from_the_page() {
    const TASK: &str = "
        prompt = 'Open order {order}.'
        start = '/orders'

        [expect]
        url = '/orders/{order}'
        page = [{ selector = 'h1', text = 'HEADING' }]
    ";
    let workspace = Workspace::new();
    for (heading, code, words) in [
        ("Order {order}", PASSED, "PASS"),
        ("Invoice", FAILED, "the site says that it is not"),
    ] {
        workspace.write("mine.toml", &TASK.replace("HEADING", heading));
        workspace
            .run("run --task mine.toml --only loop/task/mine --dialect interactions")
            .exits(code)
            .says(words);
    }
}
