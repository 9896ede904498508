//! The user's own secrets stay out of every output, and the lines in a report still work.

use crate::support::{FAILED, KEY, Mock, Workspace, check, finish};

const DETECTION: &str = "protocol/tool/injection-detection";
/// The end of each secret below.
const TELLING: &str = "for-this-example";

fn faulty() -> Mock {
    Mock::with_faults(&["injection-detection-dropped"])
}

/// The command that runs the check again, and the one that repeats its request.
fn lines_to_paste(workspace: &Workspace) -> [String; 2] {
    let report = workspace.report("R");
    let remedy = &check(&report, DETECTION)["remedy"];
    let curl = remedy["curl"].as_str().unwrap();
    let rerun = remedy["rerun"].as_str().unwrap();
    [rerun.to_owned(), format!("cd R && {curl}")]
}

#[test]
fn a_secret_is_in_no_output_however_it_was_given() {
    let mock = faulty();
    let url = &mock.url;
    for given in [
        format!("--url {url} --header 'X-Token-Id: fake-token-{TELLING}'"),
        format!("--url {url} --header 'Cf-Access-Jwt-Assertion: fake-{TELLING}'"),
        format!("--url {url} --header 'X-Team: 9f86d081884c7d659a2feaa0-{TELLING}'"),
        format!("--url {url} --header \"X-Api-Key: fake'key!{TELLING}\""),
        format!(r#"--url {url} --extra-body "{{\"labels\": {{\"api_key\": \"a'b!{TELLING}\"}}}}""#),
        format!("--url '{url}/?sig=fake%2F{TELLING}'"),
        format!(
            "--url '{}/?code=fake-{TELLING}'",
            url.replace("http://", "")
        ),
    ] {
        let workspace = Workspace::new();
        let flags =
            format!("--model gemini-3.8-flash --dialect generate-content --only {DETECTION}");
        workspace
            .run(&format!(
                "run {given} {flags} --out R --write-baseline b.toml"
            ))
            .says("rerun")
            .never_says(TELLING);
        workspace.assert_nowhere(".", TELLING);
    }
}

#[test]
fn nor_is_one_in_a_configs_headers_or_a_tasks_start_page() {
    let workspace = Workspace::new();
    let mock = faulty();
    let config = format!(
        "run = {{ tasks = ['mine.toml'], only = ['{DETECTION}', 'loop/task/mine'] }}
        [[target]]
        name = 'relay'
        url = '{}'
        model = 'gemini-3.8-flash'
        key_env = 'LOOPPROOF_API_KEY'
        dialects = ['generate-content']
        headers = {{ X-Token-Id = 'fake-token-{TELLING}' }}",
        mock.url
    );
    workspace.write("loopproof.toml", &config);
    let task = format!(
        "prompt = 'Open order {{order}}.'
        start = '/orders?token=page-token-{TELLING}'
        expect.url = '/orders/{{order}}'"
    );
    workspace.write("mine.toml", &task);

    let finished = workspace.run("run --target relay --out R");
    finished.exits(FAILED).never_says(TELLING);
    assert_eq!(
        check(&workspace.report("R"), "loop/task/mine")["verdict"],
        "pass"
    );
    workspace.assert_nowhere("R", TELLING);
}

#[test]
fn nor_is_one_among_an_agents_arguments() {
    let workspace = Workspace::new();
    let agent = format!("env API_KEY=one-{TELLING} true --token two-{TELLING}");
    workspace
        .run(&format!(
            "agent --only loop/agent/round-trip --out R -- {agent}"
        ))
        .never_says(TELLING);
    workspace.assert_nowhere("R", TELLING);
}

#[test]
fn harmless_values_stay_and_each_line_repeats_the_finding_as_pasted() {
    let workspace = Workspace::new();
    let mock = faulty();
    let variables = [
        ("PASS", "open sesame!"),
        ("TOKEN", "fake-token-for-this-example"),
    ];
    let flags = [
        &format!("--url '{}/?key={KEY}' --model gemini-3.8-flash", mock.url),
        "--header 'x-portkey-provider: google' --header 'x-portkey-retry-count: 1'",
        "--header-env 'X-Pass: PASS' --header 'X-Token: fake-token-for-this-example'",
        &format!("--dialect generate-content --only {DETECTION} --out R"),
    ];
    let mut command = workspace.command(&format!("run {}", flags.join(" ")));
    finish(command.envs(variables)).exits(FAILED);

    let [rerun, curl] = lines_to_paste(&workspace);
    for line in [&rerun, &curl] {
        assert!(line.contains("'x-portkey-provider: google'"), "{line}");
        assert!(line.contains(r#"'X-Token: '"$TOKEN""#), "{line}");
        assert!(!line.contains("redacted"), "{line}");
    }
    assert!(curl.contains(r#"'X-Pass: '"$PASS""#), "{curl}");
    workspace
        .paste(&rerun, &variables)
        .exits(FAILED)
        .says(DETECTION);
    workspace.paste(&curl, &variables).says("HTTP/1.1 200");
}
