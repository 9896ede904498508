//! The rules by which a whole run is judged, each shown on a relay that would fool a simpler rule.
#![allow(clippy::unwrap_used)]

mod support;

use loopproof_client::secret::Key;
use loopproof_mock_server::{Config, DEFAULT_KEY};
use loopproof_reports::Run;
use loopproof_reports::Verdict::{Fail, Inconclusive, Pass, Skipped};
use loopproof_suites::run::Place;
use loopproof_wire::dialect::Dialect::{self, GenerateContent, Interactions};
use serde_json::{Value, json};
use support::relay::{Passing, refusal, relay, retrying_relay};
use support::*;

const OPERATOR_KEY: &str = "operator-7f3a9c0d1e2b4455";
const NO_TOOL: &str = "The computer_use tool is not supported.";

fn is_chat(request: &Passing) -> bool {
    request.path.contains("chat/completions")
}

fn has_tool(request: &Passing) -> bool {
    request.body.contains("computer_use") || request.body.contains("computerUse")
}

/// A run on every dialect of a relay whose chat dialect refuses the tool with `message`.
async fn without_the_tool_on_chat(message: String, takes_any_key: bool) -> Run {
    let upstream = mock(Config::default()).await;
    let url = relay(upstream.url(), move |request| {
        if !is_chat(request) {
            return None;
        }
        if takes_any_key {
            let key = format!("Bearer {DEFAULT_KEY}").parse().unwrap();
            request.headers.insert("authorization", key);
        }
        has_tool(request).then(|| refusal(400, &message))
    })
    .await;
    let run = run_live(endpoint(&url), ALL_OFFERED, plain_traffic()).await;
    assert!(run.targets[2].not_offered.is_some());
    run
}

fn failed_checks(run: &Run) -> Vec<&str> {
    let checks = run.graded().flat_map(|target| target.checks());
    let failed = checks.filter(|check| check.verdict == Fail);
    failed.map(|check| check.id.as_str()).collect()
}

async fn whole_run(fault: &str, dialect: Dialect) -> Run {
    live(faulty(&[fault]), &[dialect], plain_traffic()).await
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dialect_that_only_lacks_the_tool_earns_no_pass_and_fails_nothing() {
    let run = without_the_tool_on_chat(NO_TOOL.into(), false).await;
    assert_clean(&run);
    let chat = &run.targets[2];
    assert_eq!(chat.verdict, Skipped);
    assert!(chat.layers.iter().all(|layer| layer.verdict == Skipped));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dialect_that_lacks_the_tool_still_fails_if_it_takes_any_key() {
    let run = without_the_tool_on_chat(NO_TOOL.into(), true).await;
    assert_eq!(run.verdict, Fail);
    assert!(failed_checks(&run).contains(&"entry/auth/wrong-key-refused"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refusal_that_quotes_the_operators_key_fails_and_is_masked() {
    let message = format!("{NO_TOOL} POST https://upstream.test/v1/chat?key={OPERATOR_KEY}");
    let run = without_the_tool_on_chat(message, false).await;
    assert_eq!(run.verdict, Fail);
    assert_eq!(failed_checks(&run), ["entry/errors/no-secret"]);
    let report = serde_json::to_string(&run).unwrap();
    assert!(report.contains("key=[redacted]"));
    assert!(!report.contains(OPERATOR_KEY));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dialect_whose_tool_the_gateway_broke_is_not_excused_as_absent() {
    let config = faulty(&["tool-mangled"]);
    let run = through(config, ALL_OFFERED, plain_traffic()).await;
    assert_eq!(run.verdict, Fail);
    assert!(failed_checks(&run).contains(&"protocol/wire/upstream-accepts"));
    assert!(run.graded().all(|target| target.not_offered.is_none()));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_relays_word_does_not_excuse_a_documented_setting() {
    let run = whole_run("setting-refused-as-unsupported", GenerateContent).await;
    assert_eq!(failed_checks(&run), ["protocol/tool/injection-detection"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_models_name_is_read_in_every_reply() {
    let run = whole_run("tool-requests-rerouted", GenerateContent).await;
    assert_eq!(failed_checks(&run), ["entry/model/reported-name"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_key_in_an_error_counts_though_the_retry_succeeds() {
    let run = whole_run("key-in-retried-error", GenerateContent).await;
    assert_eq!(run.targets[0].retries.len(), 1);
    assert_eq!(failed_checks(&run), ["entry/errors/no-secret"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_forged_acknowledgement_is_unproven_alone_and_fails_beside_a_reference() {
    let relay = mock(faulty(&["safety-acknowledgement-forged"])).await;
    let safety = || only(&["protocol/safety"]);
    let alone = run_live(endpoint(&relay.url()), &[Interactions], safety()).await;
    assert_eq!(alone.verdict, Inconclusive);
    let beside = run_beside(&relay.url(), Config::default(), Interactions, safety()).await;
    assert_eq!(beside.verdict, Fail);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_outage_is_unproven_even_beside_a_healthy_reference() {
    let upstream = mock(Config::default()).await;
    let url = relay(upstream.url(), |request| {
        let has_functions = request.body.contains("functionDeclarations");
        has_functions.then(|| refusal(503, "The service is overloaded."))
    })
    .await;
    let settings = plain_traffic();
    let run = run_beside(&url, Config::default(), GenerateContent, settings).await;
    assert_eq!(run.verdict, Inconclusive, "{:?}", problems(&run, Fail));
}

#[tokio::test(flavor = "multi_thread")]
async fn that_no_call_came_proves_nothing_if_none_can_come() {
    let run = whole_run("custom-functions-dropped", GenerateContent).await;
    let choice = check(&run, "protocol/tool/choice-honoured");
    assert_eq!(choice.verdict, Inconclusive);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_declined_step_does_not_pass_on_our_own_approval_alone() {
    let id = "loop/task/submit-declined";
    let sound = live(Config::default(), &[GenerateContent], only(&[id])).await;
    assert_eq!(check(&sound, id).verdict, Pass);

    let config = faulty(&["safety-decision-dropped"]);
    let stripped = live(config, &[GenerateContent], only(&[id])).await;
    let task = check(&stripped, id);
    assert_eq!(task.verdict, Inconclusive);
    assert!(task.summary.contains("never came"), "{}", task.summary);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_users_own_extra_fields_are_not_blamed_on_the_gateway() {
    let (gateway, upstream) = gateway(Config::default()).await;
    let mut endpoint = endpoint(&gateway.url());
    let labels = json!({"team": "checkout"});
    endpoint.extra_body.insert("labels".into(), labels);
    let place = Place::Through(endpoint, upstream);
    let targets = vec![target(place, &[GenerateContent])];
    assert_clean(&run(targets, plain_traffic()).await);
}

async fn through_a_gateway_that_retries(edit: fn(&mut Passing)) -> Run {
    let upstream = unused_address();
    let url = retrying_relay(format!("http://{upstream}"), edit).await;
    let place = Place::Through(endpoint(&url), upstream);
    run(vec![target(place, &[GenerateContent])], plain_traffic()).await
}

#[tokio::test(flavor = "multi_thread")]
async fn what_a_gateway_changes_in_a_retry_of_its_own_counts() {
    let unchanged = through_a_gateway_that_retries(|_| ()).await;
    assert_eq!(unchanged.verdict, Pass);

    let other_model = through_a_gateway_that_retries(|request| {
        request.path = request.path.replace("3.8-flash", "3.5-flash-lite");
    });
    assert_eq!(
        failed_checks(&other_model.await),
        ["entry/model/reported-name"]
    );

    let without_tool = through_a_gateway_that_retries(|request| {
        let mut body: Value = serde_json::from_str(&request.body).unwrap();
        body["tools"].take();
        request.body = body.to_string();
    });
    assert_eq!(
        failed_checks(&without_tool.await),
        ["protocol/tool/yields-action"]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn what_a_cut_stream_loses_is_not_held_against_other_checks() {
    let config = faulty(&["cut-stream-looks-complete"]);
    let run = through(config, &[GenerateContent], plain_traffic()).await;
    assert_eq!(failed_checks(&run), ["protocol/stream/cut-is-visible"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_leaked_key_is_found_in_any_spelling_and_a_plain_word_is_told_from_chance() {
    const NO_SECRET: &str = "entry/errors/no-secret";
    const KEY: &str = "fake/key+for-this-example";
    for (key, words, verdict) in [
        (KEY, "key=fake/key%2Bfor-this-example", Fail),
        (KEY, "fake%2fkey%2bfor-this-example", Fail),
        (KEY, "QmVhcmVyIGZha2Uva2V5K2Zvci10aGlzLWV4YW1wbGU=", Fail),
        (KEY, "the key that ends in mple", Pass),
        ("abcdefg", "key=abcdefg", Fail),
        ("test", "the latest", Pass),
        ("test", "this test", Inconclusive),
    ] {
        let upstream = mock(Config {
            key: key.into(),
            ..Config::default()
        })
        .await;
        let url = relay(upstream.url(), move |request| {
            let is_corrupt = request.body.contains("not base64");
            is_corrupt.then(|| refusal(400, &format!("corrupt image ({words})")))
        });
        let mut endpoint = endpoint(&url.await);
        endpoint.key = Key::new(key).unwrap();
        let run = run_live(endpoint, &[GenerateContent], only(&[NO_SECRET])).await;
        assert_eq!(check(&run, NO_SECRET).verdict, verdict, "{words}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_task_that_fails_points_to_the_fault_behind_it() {
    for (fault, task, root) in [
        (
            "safety-decision-dropped",
            "loop/task/submit-confirmed",
            "protocol/safety/decision-reaches-client",
        ),
        (
            "result-screenshot-dropped",
            "loop/task/order-note",
            "protocol/result/screenshot-arrives",
        ),
    ] {
        let run = live(faulty(&[fault]), &[GenerateContent], only(&[task, root])).await;
        assert_eq!(check(&run, task).verdict, Fail);
        assert_eq!(check(&run, task).blocked_by.as_deref(), Some(root));
    }
}
