//! A user's mistake is named, and is never taken for the endpoint's failure or ignored.

use crate::support::{KEY, Mock, UNPROVEN, USAGE, Workspace};

#[test]
fn bad_usage_is_exit_2_with_its_cause() {
    let workspace = Workspace::new();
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
        (
            "run --only protocol/saftey",
            "did you mean `protocol/safety`",
        ),
        ("run --layer entry --only loop/*", "no check to run"),
        ("run --dialect openai", "openai-chat"),
        ("run --cases 10", "--upstream"),
        ("run --case [7]", "not a case as a report prints it"),
        (
            "mock --fault signature-droped",
            "did you mean `signature-dropped`?",
        ),
        ("guard --viewport 20000x900", "16384"),
        ("guard --exclude clik", "did you mean `click`"),
        ("agent -- ./no-such-agent", "cannot start `./no-such-agent`"),
        ("explain nothing", "no check or fault"),
    ] {
        workspace.run(arguments).exits(USAGE).says(cause);
    }
}

#[test]
fn an_upstream_address_that_is_taken_is_bad_usage() {
    let mock = Mock::correct();
    Workspace::new()
        .run(&mock.run_with(&format!("--upstream {}", mock.url)))
        .exits(USAGE)
        .says("cannot serve the mock");
}

#[test]
fn a_mistake_in_a_config_names_the_file_line_and_key() {
    const TARGET: &str = "[[target]]\nname = 'a'\nurl = 'https://a.test'\nmodel = 'm'\n";
    let workspace = Workspace::new();
    for (rest, message) in [
        ("key_evn = 'A'", "f.toml:5: at `key_evn`: unknown field"),
        (
            &format!("key_env = '{KEY}'"),
            "f.toml:5: at `key_env`: give the name",
        ),
        (
            "key_env = 'A'\ndialects = ['openai_chat']",
            "did you mean `openai-chat`?",
        ),
        (
            &format!("key_env = 'A'\n{TARGET}key_env = 'A'"),
            "f.toml:7: at `name`: two targets",
        ),
        (
            &format!("key_env = 'A'\nheaders = 'Authorization: {KEY}'"),
            "f.toml:6: at `headers`: invalid type: a string, expected a map",
        ),
    ] {
        workspace.write("f.toml", &format!("{TARGET}{rest}"));
        workspace
            .run("run --config f.toml")
            .exits(USAGE)
            .says(message);
    }
}

#[test]
fn a_mistake_in_a_baseline_names_the_file_line_and_key() {
    let workspace = Workspace::new();
    workspace.write("f.toml", "version = 2");
    workspace
        .run("run --baseline f.toml")
        .exits(USAGE)
        .says("f.toml:1: at `version`");
}

#[test]
fn a_mistake_in_a_task_is_not_the_endpoints_failure() {
    let workspace = Workspace::new();
    for (task, code, message) in [
        (
            "prompt = 'Go.'\nstart = 'https://a.test'",
            USAGE,
            "needs [expect]",
        ),
        (
            "prompt = 'Go.'\nstart = 'file:///etc'",
            USAGE,
            "mine.toml:2: at `start`",
        ),
        (
            "prompt = 'Go.'\nstart = '/'\n[budgets]\nturn = 3",
            USAGE,
            "did you mean `turns`?",
        ),
        (
            "start = 'http://localhost:1'\nprompt = 'Open {order}'\nexpect.url = 'a'",
            USAGE,
            "only on the bundled site",
        ),
        (
            "start = '/orders'\nprompt = 'Look'\nexcluded = ['scrol']\nexpect.url = 'a'",
            USAGE,
            "did you mean `scroll`",
        ),
        // Only the browser can tell that a selector is invalid, so this run does start.
        (
            "start = '/orders'\nprompt = 'Look'\nexpect.page = [{selector = 'h1[', text = 'a'}]",
            UNPROVEN,
            "not a valid selector",
        ),
    ] {
        workspace.write("mine.toml", task);
        workspace
            .run("run --dialect interactions --task mine.toml --only loop/task/mine")
            .exits(code)
            .says(message);
    }
}
