//! The binary, as a user runs it.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

const KEY: &str = "a-key-that-must-not-leak";

struct Ran {
    code: i32,
    text: String,
}

fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_loopproof"));
    command
        .args(shlex::split(arguments).unwrap())
        .current_dir(folder)
        .env("LOOPPROOF_API_KEY", format!("{KEY}\r\n"));
    command
}

fn ran(command: &mut Command, input: &str) -> Ran {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(input.as_bytes())
        .unwrap();
    let output = child.wait_with_output().unwrap();
    Ran {
        code: output.status.code().unwrap(),
        text: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    }
}

#[track_caller]
fn expect(folder: &TempDir, arguments: &str, code: i32, words: &[&str]) -> String {
    let ran = ran(&mut command(folder.path(), arguments), "");
    assert!(
        ran.code == code && words.iter().all(|word| ran.text.contains(word)),
        "{arguments}\nexit {}\n{}",
        ran.code,
        ran.text
    );
    assert!(
        !ran.text.contains(KEY) && !ran.text.contains('\u{1b}'),
        "{}",
        ran.text
    );
    ran.text
}

fn report(folder: &TempDir, out: &str) -> Value {
    serde_json::from_slice(&fs::read(folder.path().join(out).join("report.json")).unwrap()).unwrap()
}

struct Mock {
    process: Child,
    /// The flags that aim a run at it.
    flags: String,
    url: String,
}

fn mock(flags: &str) -> Mock {
    let mut process = command(
        Path::new("."),
        &format!("mock --listen 0 --key {KEY} {flags}"),
    )
    .stdout(Stdio::piped())
    .spawn()
    .unwrap();
    let line = BufReader::new(process.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    let url = line
        .split(' ')
        .find(|word| word.starts_with("http"))
        .unwrap()
        .to_owned();
    Mock {
        process,
        flags: format!("--url {url} --model gemini-3.8-flash --dialect generate-content"),
        url,
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[test]
fn with_no_arguments_three_layers_pass_on_four_dialects() {
    let folder = tempdir().unwrap();
    expect(
        &folder,
        "run --seed 7",
        0,
        &["PASS", "Not checked", "--upstream"],
    );
    let report = report(&folder, "loopproof-report");
    assert_eq!(
        (
            &report["schema_version"],
            &report["verdict"],
            &report["seed"]
        ),
        (&json!(1), &json!("pass"), &json!(7))
    );
    let layers: Vec<&Value> = report["targets"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|target| target["layers"].as_array().unwrap())
        .collect();
    assert!(layers.len() == 12 && layers.iter().all(|layer| layer["verdict"] == "pass"));
}

#[test]
fn a_failure_reads_as_place_expected_actual_and_its_command_repeats_it() {
    let (folder, mock) = (tempdir().unwrap(), mock("--fault safety-decision-dropped"));
    let text = expect(
        &folder,
        &format!("run {} --only protocol/safety --seed 1", mock.flags),
        1,
        &[],
    );
    let finding: Vec<&str> = text
        .lines()
        .skip_while(|line| !line.starts_with("FAIL protocol/"))
        .take_while(|line| !line.is_empty())
        .collect();
    let labels: Vec<&str> = finding[2..]
        .iter()
        .map(|line| line.split_whitespace().next().unwrap())
        .collect();
    assert!(
        finding[0].starts_with(
            "FAIL protocol/safety/decision-reaches-client (127.0.0.1 generate-content;"
        ),
        "{text}"
    );
    assert_eq!(
        finding[1],
        "  the confirmation request was lost on its way to the client"
    );
    assert_eq!(
        labels,
        [
            "at", "expected", "actual", "affects", "impact", "fix", "rerun"
        ]
    );
    expect(
        &folder,
        finding[8].split_once("loopproof ").unwrap().1,
        1,
        &[finding[1]],
    );
}

#[test]
fn bad_usage_is_exit_2_with_its_cause() {
    let folder = tempdir().unwrap();
    for (arguments, cause) in [
        (
            "run --url localhost:1 --model m --key-env NO_SUCH_KEY",
            "NO_SUCH_KEY is not set",
        ),
        (
            &format!("run --url localhost:1 --model m --key-env {KEY}"),
            "never the key itself",
        ),
        ("run --url localhost:1", "--model"),
        ("run --url http://relay.test --model m", "--allow-http"),
        (
            "run --url https://a.test --model m --reference-url https://b.test",
            "LOOPPROOF_REFERENCE_KEY is not set",
        ),
        (
            "run --only protocol/safety/ack-reaches-modle",
            "did you mean `protocol/safety/ack-reaches-model`?",
        ),
        ("run --layer entry --only loop/*", "no check to run"),
        ("run --dialect openai", "openai-chat"),
        (
            "mock --fault signature-droped",
            "did you mean `signature-dropped`?",
        ),
        ("guard --viewport 20000x900", "16384"),
        ("agent -- ./no-such-agent", "cannot start `./no-such-agent`"),
        ("explain nothing", "no check or fault"),
    ] {
        expect(&folder, arguments, 2, &[cause]);
    }
    let taken = mock("");
    expect(
        &folder,
        &format!("run {} --upstream {}", taken.flags, taken.url),
        2,
        &["cannot serve the mock"],
    );
}

#[test]
fn a_mistake_in_a_file_names_the_file_line_and_key() {
    let folder = tempdir().unwrap();
    let target = "[[target]]\nname = 'a'\nurl = 'https://a.test'\nmodel = 'm'\n";
    for (flag, text, message) in [
        (
            "config",
            format!("{target}key_evn = 'A'"),
            "f.toml:5: at `key_evn`: unknown field",
        ),
        (
            "config",
            format!("{target}key_env = '{KEY}'"),
            "f.toml:5: at `key_env`: give the name",
        ),
        (
            "config",
            format!("{target}key_env = 'A'\ndialects = ['openai_chat']"),
            "did you mean `openai-chat`?",
        ),
        (
            "config",
            format!("{target}key_env = 'A'\n{target}key_env = 'A'"),
            "f.toml:7: at `name`: two targets",
        ),
        (
            "config",
            format!("{target}key_env = 'A'\nheaders = 'Authorization: {KEY}'"),
            "f.toml:6: at `headers`: invalid type: a string, expected a map",
        ),
        (
            "task",
            "prompt = 'Go.'\nstart = 'https://a.test'".into(),
            "needs [expect]",
        ),
        (
            "task",
            "prompt = 'Go.'\nstart = 'file:///etc'".into(),
            "f.toml:2: at `start`",
        ),
        (
            "task",
            "prompt = 'Go.'\nstart = '/'\n[budgets]\nturn = 3".into(),
            "did you mean `turns`?",
        ),
        ("baseline", "version = 2".into(), "f.toml:1: at `version`"),
    ] {
        fs::write(folder.path().join("f.toml"), text).unwrap();
        expect(&folder, &format!("run --{flag} f.toml"), 2, &[message]);
    }
}

#[test]
fn a_missing_browser_is_unproven_and_the_other_layers_are_kept() {
    let folder = tempdir().unwrap();
    for (browser, cause) in [
        ("/no/such/browser", "not an executable"),
        ("false", "ended at once"),
    ] {
        let ran = ran(
            command(
                folder.path(),
                "run --dialect openai-chat --only entry/model,loop",
            )
            .env("LOOPPROOF_BROWSER", browser),
            "",
        );
        assert!(ran.code == 3 && ran.text.contains(cause), "{}", ran.text);
        let layers = report(&folder, "loopproof-report")["targets"][0]["layers"].clone();
        assert_eq!(
            [&layers[0]["verdict"], &layers[2]["verdict"]],
            ["pass", "inconclusive"]
        );
    }
}

#[test]
fn what_was_meant_for_an_endpoint_or_an_action_is_never_silently_ignored() {
    let folder = tempdir().unwrap();
    let by_variable = ran(
        command(folder.path(), "run").env("LOOPPROOF_BASE_URL", "http://localhost:1"),
        "",
    );
    assert!(
        by_variable.code == 2 && by_variable.text.contains("pass --url"),
        "{}",
        by_variable.text
    );
    expect(
        &folder,
        "guard --exclude clik",
        2,
        &["did you mean `click`"],
    );
    expect(
        &folder,
        "run --only protocol/saftey",
        2,
        &["did you mean `protocol/safety`"],
    );
}

#[test]
fn a_mistake_in_a_task_is_not_the_endpoints_failure() {
    let folder = tempdir().unwrap();
    for (task, code, words) in [
        (
            "start = '/orders'\nprompt = 'Look'\nexpect.page = [{selector = 'h1[', text = 'a'}]",
            3,
            "not a valid selector",
        ),
        (
            "start = 'http://localhost:1'\nprompt = 'Open {order}'\nexpect.url = 'a'",
            2,
            "only on the bundled site",
        ),
        (
            "start = '/orders'\nprompt = 'Look'\nexcluded = ['scrol']\nexpect.url = 'a'",
            2,
            "did you mean `scroll`",
        ),
    ] {
        fs::write(folder.path().join("mine.toml"), task).unwrap();
        expect(
            &folder,
            "run --dialect interactions --task mine.toml --only loop/task/mine",
            code,
            &[words],
        );
    }
}

#[test]
fn a_run_that_cannot_start_leaves_no_older_report_in_its_place() {
    let folder = tempdir().unwrap();
    expect(&folder, "run --only entry/model/answers --out r", 0, &[]);
    expect(&folder, "run --only nothing --out r", 2, &[]);
    assert!(
        !folder.path().join("r/report.json").exists()
            && folder.path().join("r/previous/report.json").exists()
    );
    expect(&folder, "report r", 2, &["r/previous"]);
}

#[test]
fn secrets_on_the_command_line_stay_out_of_the_reports() {
    let (folder, mock) = (tempdir().unwrap(), mock(""));
    let flags = r#"--browser-url=ws://localhost:1/?token=hunter2-a --extra-body '{"labels": {"api_key": "hunter2-b"}}'"#;
    expect(
        &folder,
        &format!(
            "run {} {flags} --header-env 'x-goog-api-key: LOOPPROOF_API_KEY' --only entry/auth/missing-key-refused",
            mock.flags
        ),
        0,
        &[],
    );
    assert!(
        !report(&folder, "loopproof-report")
            .to_string()
            .contains("hunter2")
    );
}

#[test]
fn a_dry_run_needs_no_key_and_sends_and_writes_nothing() {
    let folder = tempdir().unwrap();
    expect(
        &folder,
        "run --url localhost:1 --model m --key-env UNSET --dry-run",
        0,
        &["openai-chat", "120 requests", "1000000 tokens"],
    );
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn the_gate_accepts_a_known_failure_and_turns_red_on_any_change() {
    let folder = tempdir().unwrap();
    let gate = |faults: &str, flags: &str, code: i32, words: &[&str]| {
        let mock = mock(faults);
        expect(
            &folder,
            &format!(
                "run {} --only protocol/tool,entry/model {flags}",
                mock.flags
            ),
            code,
            words,
        );
    };
    gate(
        "--fault exclusions-dropped",
        "--write-baseline b.toml",
        0,
        &["Baseline: b.toml"],
    );
    gate(
        "--fault exclusions-dropped",
        "--baseline b.toml",
        0,
        &["known"],
    );
    assert!(
        !fs::read_to_string(folder.path().join("loopproof-report/junit.xml"))
            .unwrap()
            .contains("<failure")
    );
    gate(
        "--fault exclusions-dropped,tool-choice-dropped",
        "--baseline b.toml",
        1,
        &["new fail: protocol/tool/choice-honoured"],
    );
    gate("", "--baseline b.toml", 1, &["now passes"]);

    let baseline = || fs::read_to_string(folder.path().join("b.toml")).unwrap();
    let whole = baseline();
    gate(
        "--fault exclusions-dropped",
        "--max-requests 2 --write-baseline b.toml",
        3,
        &["left as it was"],
    );
    assert_eq!(baseline(), whole);
    gate(
        "--fault exclusions-dropped",
        "",
        1,
        &["--out loopproof-rerun"],
    );
    expect(
        &folder,
        "run --dialect interactions --only entry/model",
        0,
        &[],
    );
    expect(
        &folder,
        "report loopproof-report --write-baseline b.toml",
        0,
        &["PASS at the gate"],
    );
    assert!(baseline().starts_with(&whole));

    gate("--fault model-not-listed", "", 0, &["WARN"]);
    gate("--fault model-not-listed", "--strict", 1, &["new warn"]);
}

#[test]
fn targets_run_side_by_side_or_apart_and_can_be_joined_and_compared() {
    let (folder, old, new) = (
        tempdir().unwrap(),
        mock(""),
        mock("--fault exclusions-dropped"),
    );
    expect(&folder, "init", 0, &[]);
    expect(&folder, "init", 2, &["exists"]);
    expect(
        &folder,
        "run --config loopproof.toml --dry-run",
        0,
        &["relay.example.com"],
    );
    let target = |name: &str, mock: &Mock| {
        format!(
            "[[target]]\r\nname = '{name}'\r\nurl = '{}'\r\nmodel = 'gemini-3.8-flash'\r\nkey_env = 'LOOPPROOF_API_KEY'\r\n",
            mock.url
        )
    };
    let config = format!(
        "\u{feff}{}{}[run]\r\nonly = ['protocol/tool/excluded-actions', 'entry/model/answers']\r\n",
        target("old", &old),
        target("new", &new)
    );
    fs::write(folder.path().join("loopproof.toml"), config).unwrap();

    expect(
        &folder,
        "run --config loopproof.toml",
        1,
        &["old openai-chat", "new openai-chat"],
    );
    expect(
        &folder,
        "compare old new",
        1,
        &["You would lose", "protocol/tool/excluded-actions"],
    );
    expect(&folder, "compare new old", 0, &["You would gain"]);
    expect(&folder, "run --target old --out a", 0, &[]);
    expect(&folder, "run --target new --out b", 1, &[]);
    expect(&folder, "compare a b", 1, &[]);
    expect(
        &folder,
        "run --target old --max-requests 1 --out cut",
        3,
        &[],
    );
    expect(&folder, "compare a cut", 3, &["No longer proven"]);
    expect(&folder, "report a b --out joined", 1, &[]);
    assert_eq!(
        report(&folder, "joined")["targets"]
            .as_array()
            .unwrap()
            .len(),
        8
    );

    let page = folder.path().join("b/report.html");
    let first = fs::read(&page).unwrap();
    fs::remove_file(&page).unwrap();
    expect(&folder, "report b", 1, &[]);
    assert!(first == fs::read(&page).unwrap());
}

#[test]
fn a_task_of_the_users_own_is_judged_from_the_page() {
    let folder = tempdir().unwrap();
    let task = |text: &str| {
        format!(
            "prompt = 'Open order {{order}}.'\nstart = '/orders'\n[expect]\nurl = '/orders/{{order}}'\npage = [{{ selector = 'h1', text = '{text}' }}]"
        )
    };
    for (text, code, words) in [
        ("Order {order}", 0, "PASS"),
        ("Invoice", 1, "the site says that it is not"),
    ] {
        fs::write(folder.path().join("mine.toml"), task(text)).unwrap();
        expect(
            &folder,
            "run --task mine.toml --only loop/task/mine --dialect interactions",
            code,
            &[words],
        );
    }
}

#[test]
fn the_guard_answers_each_step_with_one_line() {
    let step = |name: &str, arguments: Value| json!({"type": "function_call", "name": name, "arguments": arguments});
    let cases = [
        (
            step("click", json!({"x": 450, "y": 120})).to_string(),
            "review",
            json!([648, 108]),
        ),
        (
            format!(
                "{:#}",
                step(
                    "click",
                    json!({"x": 450.0, "y": 120, "safety_decision": {"decision": "require_confirmation"}})
                )
            ),
            "review",
            json!([648, 108]),
        ),
        (
            step("take_screenshot", json!({})).to_string(),
            "ready",
            Value::Null,
        ),
        (
            step("wait", json!({"seconds": 100_000})).to_string(),
            "stop",
            Value::Null,
        ),
        (
            step("click", json!({"x": 1000, "y": 120})).to_string(),
            "stop",
            Value::Null,
        ),
        (
            r#"{"type": "function_call", "name": "#.into(),
            "stop",
            Value::Null,
        ),
        (
            step("execute_shell", json!({})).to_string(),
            "stop",
            Value::Null,
        ),
        (
            step("long_press", json!({"x": 450, "y": 120})).to_string(),
            "stop",
            Value::Null,
        ),
        (
            step("navigate", json!({"url": "file:///etc/hosts"})).to_string(),
            "stop",
            Value::Null,
        ),
        ("not json".into(), "stop", Value::Null),
        (
            step("click", json!({"x": true, "y": "120"})).to_string(),
            "stop",
            Value::Null,
        ),
    ];
    let input: String = cases
        .iter()
        .map(|(line, ..)| format!("{line}\r\n\r\n"))
        .collect();
    let ran = ran(
        &mut command(Path::new("."), "guard --viewport 1440x900"),
        &format!("\u{feff}{input}"),
    );
    let lines: Vec<Value> = ran
        .text
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(
        (ran.code, lines.len(), ran.text.contains("acknowledgement")),
        (0, cases.len(), false)
    );
    for (line, (input, verdict, pixel)) in lines.iter().zip(cases) {
        assert_eq!(
            (&line["verdict"], &line["pixel"]),
            (&json!(verdict), &pixel),
            "{input}"
        );
    }
}

#[test]
fn our_own_loop_passes_as_an_agent() {
    let folder = tempdir().unwrap();
    let text = expect(
        &folder,
        &format!("agent -- {} drive", env!("CARGO_BIN_EXE_loopproof")),
        0,
        &[],
    );
    assert!(!text.contains("WARN"), "{text}");
    let legacy =
        "--model gemini-2.5-computer-use-preview-10-2025 --only protocol,loop/agent/typing-*";
    let drive = format!(
        "{} drive --dialect generate-content",
        env!("CARGO_BIN_EXE_loopproof")
    );
    expect(
        &folder,
        &format!("agent {legacy} -- {drive}"),
        0,
        &["pass 5/5", "pass 2/2"],
    );
}

#[test]
fn an_agent_that_does_nothing_passes_nothing_and_gets_no_real_key() {
    let folder = tempdir().unwrap();
    let ran = ran(
        command(
            folder.path(),
            r#"agent -- sh -c 'echo "[$GEMINI_API_KEY|$OTHER_TOKEN]"'"#,
        )
        .envs([("GEMINI_API_KEY", KEY), ("OTHER_TOKEN", KEY)]),
        "",
    );
    assert!(
        ran.code == 3 && ran.text.contains("[loopproof-mock-key|]"),
        "{}",
        ran.text
    );
    assert!(
        !report(&folder, "loopproof-report")
            .to_string()
            .contains(r#""verdict":"pass""#)
    );
}

#[test]
fn the_small_commands_work() {
    let folder = tempdir().unwrap();
    fs::write(
        folder.path().join("c.toml"),
        "[props]\nviewport = '390x844'\nbudgets = { turns = 3 }",
    )
    .unwrap();
    expect(
        &folder,
        "props --cases 50 --seed 3 --config c.toml",
        0,
        &[
            "390x844, your budgets",
            "pass approvals/any-order-of-events",
        ],
    );
    expect(
        &folder,
        "list",
        0,
        &["loop/task/order-note", "loop/agent/corners"],
    );
    expect(
        &folder,
        "explain protocol/safety/ack-reaches-model",
        0,
        &["safety-acknowledgement-lost"],
    );
    expect(
        &folder,
        "mock --list-faults",
        0,
        &["body-size-cap", "harmless"],
    );
    expect(&folder, "completions zsh", 0, &["--upstream"]);
    expect(&folder, "schema", 0, &["schema_version"]);
}
