//! Files that the first release wrote or read must still open whole.
//!
//! `released/v1` holds them, and is never edited: if a test here fails, a user's files have broken.
//! A release that adds to a format gets a folder of its own.
#![allow(clippy::unwrap_used)]

#[path = "released/support.rs"]
mod support;

use std::fs;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use support::{
    BAD_USAGE, FAILED, Mock, PASSED, SavedFiles, assert_contains, assert_keeps_every_field, check,
    free_address,
};

const CONFIG: &str = "loopproof.toml";
const TASK: &str = "every-key.toml";
const TASK_CHECK: &str = "loop/task/every-key";
/// One of the failures in the saved report, and the reason that its baseline gives.
const KNOWN_FAILURE: &str = "entry/errors/status-kept";
const KNOWN_REASON: &str = "Reported to the relay's operator.";

#[test]
fn a_report_renders_again_and_loses_nothing() {
    let files = SavedFiles::copy();
    let printed = files.run("report report --out again", FAILED);

    let saved = files.json("report/report.json");
    assert_keeps_every_field(&saved, &files.json("again/report.json"), "report");
    assert_contains(&printed, KNOWN_FAILURE);
    for name in ["again/report.html", "again/report.md", "again/junit.xml"] {
        let shows_failure = files.text(name).contains("an invalid request got HTTP 502");
        assert!(shows_failure, "{name}");
    }
    let page = files.text("again/report.html");
    assert!(page.contains("data:image/"), "no screenshot");
    for entry in fs::read_dir(files.path("report/evidence")).unwrap() {
        let entry = entry.unwrap();
        let copy = files.path("again/evidence").join(entry.file_name());
        assert_eq!(fs::read(entry.path()).unwrap(), fs::read(copy).unwrap());
    }
}

#[test]
fn a_new_run_knows_the_old_report_as_its_own_and_moves_it_aside() {
    let files = SavedFiles::copy();
    let names = ["report.json", "report.html", "report.md", "junit.xml"];
    let saved = names.map(|name| files.text(&format!("report/{name}")));

    files.run("run --only entry/model/answers --out report", PASSED);

    let moved = names.map(|name| files.text(&format!("report/previous/{name}")));
    assert!(saved == moved);
}

#[test]
fn a_baseline_gates_its_report_green() {
    let files = SavedFiles::copy();
    files.run("report report --baseline baseline.toml", PASSED);

    let report = files.json("report/report.json");
    assert_eq!(report["verdict"], "fail");
    assert_eq!(report["gate"]["verdict"], "pass");
    let failure = check(&report["targets"][0], KNOWN_FAILURE);
    assert_eq!(failure["known"], KNOWN_REASON);
}

#[test]
fn a_baseline_notices_that_a_passing_check_has_vanished() {
    let files = SavedFiles::copy();
    files.edit("baseline.toml", "loop/task/submit", "loop/task/gone");
    let printed = files.run("report report --baseline baseline.toml", FAILED);
    assert_contains(&printed, "loop/task/gone");
}

#[test]
fn a_baseline_survives_being_written_again() {
    let files = SavedFiles::copy();
    let read_baseline = || toml::from_str::<Value>(&files.text("baseline.toml")).unwrap();
    let saved = read_baseline();

    let printed = files.run("report report --write-baseline baseline.toml", PASSED);

    assert_contains(&printed, "Baseline: baseline.toml");
    assert_keeps_every_field(&saved, &read_baseline(), "baseline");
}

/// The saved config, with its addresses changed to those of running mocks.
struct ConfiguredMocks {
    files: SavedFiles,
    _gateway: Mock,
    _reference: Mock,
}

impl ConfiguredMocks {
    /// The gateway always has the one fault that the config's baseline accepts.
    fn start(more_gateway_flags: &str) -> Self {
        let upstream = free_address();
        let gateway = Mock::start(&format!(
            "--forward http://{upstream} --fault injection-detection-dropped {more_gateway_flags}"
        ));
        let reference = Mock::start("");
        let files = SavedFiles::copy();
        files.edit(CONFIG, "127.0.0.1:4000", &gateway.address);
        files.edit(CONFIG, "127.0.0.1:9000", &upstream);
        files.edit(CONFIG, "127.0.0.1:9001", &reference.address);
        Self {
            files,
            _gateway: gateway,
            _reference: reference,
        }
    }

    #[track_caller]
    fn run(&self, exit_code: i32) -> Value {
        self.files.run("run --target gateway --out out", exit_code);
        self.files.json("out/report.json")
    }
}

#[test]
fn a_configs_targets_take_effect() {
    let mocks = ConfiguredMocks::start("");
    let report = mocks.run(PASSED);
    let [gateway, reference] = report["targets"].as_array().unwrap().as_slice() else {
        panic!("there should be one dialect of the gateway, and one of the reference");
    };

    assert_eq!(gateway["name"], "gateway");
    assert_eq!(gateway["dialect"], "openai-chat");
    assert_eq!(gateway["way"], "through");
    let route = gateway["route"]["flags"].as_str().unwrap();
    assert_contains(route, "--tool-spelling gemini");
    assert_contains(route, "--result-form follow-up");

    // The curl command of a failure shows the request as it was sent.
    let failure = check(gateway, "protocol/tool/injection-detection");
    let curl = failure["remedy"]["curl"].as_str().unwrap();
    assert_contains(curl, "$GATEWAY_KEY");
    assert_contains(&curl.to_lowercase(), "x-team: qa");
    assert_contains(&curl.to_lowercase(), "'x-tenant: '\"$");
    let (_, body_file) = curl.split_once("--data-binary @").unwrap();
    let body = mocks.files.json(&format!("out/{body_file}"));
    assert_eq!(body["user"], "release-test");

    assert_eq!(reference["name"], "google");
    assert_eq!(reference["model"], "gemini-3.7-flash");
    assert_eq!(reference["reference"], true);
    assert_eq!(reference["route"]["auth"], "query");
}

#[test]
fn a_configs_run_defaults_take_effect() {
    let report = ConfiguredMocks::start("").run(PASSED);
    let gateway = &report["targets"][0];

    // By `only`, by `skip` and by `layers`. The task is listed at all because of `tasks`.
    for id in [
        "entry/usage/adds-up",
        "entry/model/unknown-refused",
        TASK_CHECK,
    ] {
        assert_eq!(check(gateway, id)["skip"], "left-out", "{id}");
    }
    let failure = check(gateway, "protocol/tool/injection-detection");
    assert!(failure["known"].is_string(), "the baseline is not used");
    // `repeat` asks for two samples, and `thorough` takes each both plain and streamed.
    assert_eq!(failure["rate"]["samples"], 4);
}

#[test]
fn a_configs_strict_makes_a_warning_red() {
    let mocks = ConfiguredMocks::start("--fault model-not-listed");
    mocks.run(FAILED);
    mocks.files.edit(CONFIG, "strict = true", "strict = false");
    mocks.run(PASSED);
}

#[test]
fn a_configs_timeout_ends_a_slow_request() {
    let slow = Mock::start("--latency-ms 5000");
    let files = SavedFiles::copy();
    files.edit(CONFIG, "127.0.0.1:9001", &slow.address);
    files.edit(CONFIG, "timeout = 45", "timeout = 1");

    files.run_to_any_exit(
        "run --target google --dialect generate-content --only entry/model/answers --out out",
    );

    let report = files.json("out/report.json");
    let answers = check(&report["targets"][0], "entry/model/answers");
    assert_ne!(answers["verdict"], "pass");
    assert_contains(answers["summary"].as_str().unwrap(), "1 s");
}

#[test]
fn a_configs_limits_and_allow_http_take_effect() {
    // A dry run sends nothing, so the target's host need not exist.
    let dry_run = "run --target intranet --dry-run";
    let files = SavedFiles::copy();

    let plan = files.run(dry_run, PASSED);
    assert_contains(&plan, "77 requests");
    assert_contains(&plan, "654321 tokens");

    files.edit(CONFIG, "allow_http = true", "allow_http = false");
    assert_contains(&files.run(dry_run, BAD_USAGE), "unencrypted");
}

#[test]
fn a_configs_props_take_effect() {
    let printed = SavedFiles::copy().run("props --config loopproof.toml --cases 5", PASSED);
    assert_contains(&printed, "1024x768, your budgets");
    assert_contains(&printed, "task every-key: 420x800, your budgets");
}

/// Plays the saved task against `mock`, and returns its check's result.
fn play_task(files: &SavedFiles, mock: &Mock) -> Value {
    files.run_to_any_exit(&format!(
        "run --url {} --model gemini-3.8-flash --dialect generate-content \
         --task {TASK} --only {TASK_CHECK} --seed 1 --out out",
        mock.address
    ));
    let report = files.json("out/report.json");
    check(&report["targets"][0], TASK_CHECK).clone()
}

/// Plays the saved task with one value changed.
fn play_edited_task(old: &str, new: &str) -> Value {
    let files = SavedFiles::copy();
    files.edit(TASK, old, new);
    play_task(&files, &Mock::start(""))
}

/// The width and height in a PNG's header.
fn png_size(png: &[u8]) -> [u32; 2] {
    const WIDTH_OFFSET: usize = 16;
    const HEIGHT_OFFSET: usize = 20;
    [WIDTH_OFFSET, HEIGHT_OFFSET].map(|offset| {
        let bytes = png[offset..].first_chunk().unwrap();
        u32::from_be_bytes(*bytes)
    })
}

#[test]
fn a_task_is_played_as_its_file_says() {
    let files = SavedFiles::copy();
    let mock = Mock::start("");
    let result = play_task(&files, &mock);

    assert_eq!(result["verdict"], "pass", "{result}");
    let about = "The order is submitted once, with its note.";
    assert_eq!(result["requirement"], about);

    let episode = &result["episode"];
    assert_eq!(episode["viewport"], json!([420, 800]));
    let screenshot = episode["last_screenshot"].as_str().unwrap();
    let png = fs::read(files.path("out/evidence").join(screenshot)).unwrap();
    assert_eq!(png_size(&png), [630, 1200], "the pixel ratio is 1.5");

    let submit = episode["steps"].as_array().unwrap().last().unwrap();
    assert_contains(submit["approval"].as_str().unwrap(), "rule 2");

    let requests = mock.take_requests();
    let tool = &requests.last().unwrap()["tools"][0]["computerUse"];
    let excluded = json!(["drag_and_drop", "go_forward"]);
    assert_eq!(tool["excludedPredefinedFunctions"], excluded);
    assert_ne!(tool["enablePromptInjectionDetection"], true);
}

#[test]
fn a_tasks_budgets_take_effect() {
    let cases = [
        ("turns = 12", "turns = 1", "turn-budget"),
        ("tokens = 400000", "tokens = 1", "token-budget"),
        ("cost = 0.50", "cost = 0.000001", "cost-budget"),
    ];
    for (old, new, exit) in cases {
        assert_eq!(play_edited_task(old, new)["episode"]["exit"], exit);
    }
}

#[test]
fn a_tasks_approval_can_decline() {
    let result = play_edited_task("allow = true", "allow = false");
    assert_eq!(result["episode"]["exit"], "confirmation-declined");
}

#[test]
fn a_tasks_masks_hide_the_page_from_the_model() {
    let result = play_edited_task(r#"masks = ["h1"]"#, r#"masks = ["form"]"#);
    assert_ne!(result["verdict"], "pass");
    let steps = result["episode"]["steps"].as_array().unwrap();
    assert!(steps.iter().all(|step| step["action"] != "click"));
}

#[test]
fn a_tasks_follow_up_is_said_when_the_model_stops_early() {
    let files = SavedFiles::copy();
    files.edit(TASK, r#"click the "Submit" button"#, "stop");
    let mock = Mock::start("");

    play_task(&files, &mock);

    let requests = Value::from(mock.take_requests()).to_string();
    assert!(requests.contains("Yes, carry on with the order."));
}

#[test]
fn each_of_a_tasks_expectations_is_checked() {
    let files = SavedFiles::copy();
    let unmet_expectations = [
        (r#"url = "/orders/{order}""#, r#"url = "/wrong-url""#),
        (r#"text = "{note}""#, r#"text = "wrong text""#),
        (r#"note = "{note}""#, r#"note = "wrong note""#),
        ("count = 0", "count = 7"),
    ];
    for (old, new) in unmet_expectations {
        files.edit(TASK, old, new);
    }

    let result = play_task(&files, &Mock::start(""));

    let findings = result["findings"].as_array().unwrap();
    assert_eq!(findings.len(), unmet_expectations.len(), "{result}");
}

#[test]
fn the_mock_plays_a_script() {
    const PLAIN: &str = "/v1beta/models/gemini-3.8-flash:generateContent";
    const STREAMED: &str = "/v1beta/models/gemini-3.8-flash:streamGenerateContent?alt=sse";
    let question = json!({"contents": [{"role": "user", "parts": [{"text": "Hello."}]}]});
    let mock = Mock::start("");
    let ask = |path| mock.send("POST", path, &question.to_string());
    let next_candidate = || ask(PLAIN).json()["candidates"][0].clone();

    let script = SavedFiles::copy().text("script.json");
    assert_contains(&mock.send("POST", "/_mock/script", &script).head, " 200 ");

    let parts = &next_candidate()["content"]["parts"];
    assert_eq!(parts[0]["text"], "Clicking.");
    let call = &parts[1]["functionCall"];
    assert_eq!(call["name"], "click");
    assert_eq!(call["args"], json!({"x": 450, "y": 120}));

    let error = ask(PLAIN);
    assert_contains(&error.head, " 429 ");
    assert_contains(&error.head, "retry-after: 2");
    assert_eq!(error.json()["error"]["message"], "Slow down.");

    assert_eq!(next_candidate()["finishReason"], "STOP");
    assert_eq!(next_candidate()["finishReason"], "MAX_TOKENS");
    assert_eq!(ask(PLAIN).json()["promptFeedback"]["blockReason"], "SAFETY");
    assert_eq!(next_candidate()["finishReason"], "SAFETY");
    assert_eq!(next_candidate()["finishReason"], "MALFORMED_FUNCTION_CALL");

    let before_pause = Instant::now();
    assert_contains(&ask(PLAIN).body, "Late.");
    assert!(before_pause.elapsed() >= Duration::from_millis(300));

    let cut_stream = ask(STREAMED).body;
    assert_contains(&cut_stream, "Broken.");
    assert!(!cut_stream.contains("finishReason"), "{cut_stream}");

    // The last reply is repeated.
    assert_contains(&ask(STREAMED).body, "finishReason");
    assert_contains(&ask(PLAIN).body, "Again.");
}
