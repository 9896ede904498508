//! What a run must do besides catching faults: pass what is right, stay cheap, and never be fooled.
#![allow(clippy::unwrap_used)]

mod support;

use std::ops::Range;

use loopproof_mock_server::{Config, LEGACY_MODEL};
use loopproof_reports::Verdict::{Fail, Inconclusive, Pass, Skipped, Warn};
use loopproof_reports::{Class, Direction, Owner, Run};
use loopproof_runner::Settings;
use loopproof_suites::run::Place;
use loopproof_wire::dialect::Dialect::{self, GenerateContent, Interactions, OpenaiChat};
use loopproof_wire::dialect::ResultForm;
use serde_json::{Value, json};
use support::*;
use wiremock::{Mock, MockServer, Request, ResponseTemplate, matchers};

const YIELDS_ACTION: &str = "protocol/tool/yields-action";

#[tokio::test(flavor = "multi_thread")]
async fn a_gateway_that_changes_nothing_passes_through_without_a_warning() {
    assert_clean(&through(Config::default(), ALL_OFFERED, only(WITHOUT_BROWSER)).await);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_legacy_model_passes_with_what_it_lacks_skipped() {
    let mock = mock(Config::default()).await;
    let mut endpoint = endpoint(&mock.url());
    endpoint.model = format!("models/{LEGACY_MODEL}");
    let settings = only(&["entry", "protocol", "loop/task/order-note"]);
    let run = run_live(endpoint, &[GenerateContent, OpenaiChat], settings).await;
    assert_clean(&run);
    assert_eq!(
        check(&run, "protocol/tool/mobile-environment").verdict,
        Skipped
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn vertex_paths_work_with_a_bearer_token() {
    let mock = mock(Config::default()).await;
    let url = format!("{}/v1beta1/projects/p/locations/global", mock.url());
    let run = run_live(
        endpoint(&url),
        ALL_OFFERED,
        only(&["entry/auth", "protocol/safety"]),
    )
    .await;
    let verdicts: Vec<_> = run.targets.iter().map(|target| target.verdict).collect();
    assert_eq!(
        verdicts,
        [Pass, Pass, Pass, Skipped],
        "{:?}",
        problems(&run, Warn)
    );
    assert_eq!(run.targets[0].route.as_ref().unwrap().auth, "bearer");
}

/// Each seed on which a correct endpoint with a fallible model does not pass, with the reasons.
async fn false_alarms(seeds: Range<u64>, dialects: &[Dialect]) -> Vec<(u64, Vec<String>)> {
    let mut alarms = Vec::new();
    for seed in seeds {
        let config = Config {
            miss_rate: 0.2,
            seed,
            ..Config::default()
        };
        let settings = Settings {
            seed,
            jobs: 1,
            ..only(WITHOUT_BROWSER)
        };
        let run = live(config, dialects, settings).await;
        if run.verdict != Pass {
            alarms.push((seed, problems(&run, Inconclusive)));
        }
    }
    alarms
}

#[tokio::test]
async fn a_fallible_model_raises_no_alarm() {
    assert_eq!(false_alarms(0..3, &[Interactions]).await, []);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "part of make soak"]
async fn a_fallible_model_raises_at_most_one_alarm_in_a_hundred_runs() {
    let alarms = false_alarms(0..100, ALL_OFFERED).await;
    println!("{} of 100 runs did not pass: {alarms:?}", alarms.len());
    assert!(alarms.len() <= 1);
}

fn fixed_hello(path: &str) -> Value {
    if path.ends_with("interactions") {
        let content = json!([{"type": "text", "text": "hello"}]);
        json!({"status": "completed", "steps": [{"type": "model_output", "content": content}]})
    } else if path.ends_with("completions") {
        json!({"choices": [{"finish_reason": "stop", "message": {"content": "hello"}}]})
    } else if path.ends_with("responses") {
        let content = json!([{"type": "output_text", "text": "hello"}]);
        json!({"status": "completed", "output": [{"type": "message", "content": content}]})
    } else {
        json!({"candidates": [{"finishReason": "STOP", "content": {"parts": [{"text": "hello"}]}}]})
    }
}

fn fixed_click(path: &str) -> Value {
    let args = json!({"x": 500, "y": 500});
    let text = args.to_string();
    if path.ends_with("interactions") {
        let call = json!({"type": "function_call", "id": "1", "name": "click", "arguments": args});
        json!({"status": "completed", "steps": [call]})
    } else if path.ends_with("completions") {
        let call = json!({"id": "1", "function": {"name": "click", "arguments": text}});
        json!({"choices": [{"finish_reason": "stop", "message": {"tool_calls": [call]}}]})
    } else if path.ends_with("responses") {
        let call =
            json!({"type": "function_call", "call_id": "1", "name": "click", "arguments": text});
        json!({"status": "completed", "output": [call]})
    } else {
        let part = json!({"functionCall": {"name": "click", "args": args}});
        json!({"candidates": [{"finishReason": "STOP", "content": {"parts": [part]}}]})
    }
}

#[tokio::test]
async fn a_fixed_hello_or_a_fixed_click_passes_nothing() {
    for reply in [fixed_hello, fixed_click] {
        let server = MockServer::start().await;
        let respond = move |request: &Request| {
            ResponseTemplate::new(200).set_body_json(reply(request.url.path()))
        };
        Mock::given(matchers::any())
            .respond_with(respond)
            .mount(&server)
            .await;
        let run = run_live(endpoint(&server.uri()), ALL_OFFERED, only(&[])).await;
        assert_eq!(run.verdict, Fail);
        let mut checks = run.targets.iter().flat_map(|target| target.checks());
        assert!(checks.all(|check| check.verdict != Pass));
    }
}

async fn ask_for_an_action(fault: &str, dialects: &[Dialect]) -> Run {
    live(faulty(&[fault]), dialects, only(&[YIELDS_ACTION])).await
}

#[tokio::test(flavor = "multi_thread")]
async fn an_absent_dialect_is_not_offered_unless_it_is_named_or_the_only_one() {
    let run = ask_for_an_action("interactions-route-missing", ALL_OFFERED).await;
    assert_eq!(run.verdict, Pass);
    assert_eq!(run.targets[0].verdict, Skipped);
    assert!(run.targets[0].not_offered.is_some());

    let named = ask_for_an_action("interactions-route-missing", &[Interactions]).await;
    assert_ne!(named.verdict, Pass);
    let none_left = ask_for_an_action("tool-unavailable-for-model", ALL_OFFERED).await;
    assert_eq!(none_left.verdict, Fail);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dialect_that_spoils_every_request_is_broken_and_not_absent() {
    let run = ask_for_an_action("upstream-credential-misplaced", ALL_OFFERED).await;
    assert_eq!(run.verdict, Inconclusive);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_tool_that_is_dropped_silently_fails_with_the_ways_round_it() {
    let run = ask_for_an_action("tool-treated-as-function", ALL_OFFERED).await;
    let chat = &run.targets[2];
    assert_eq!((run.verdict, chat.verdict), (Fail, Fail));
    assert!(
        chat.notes
            .iter()
            .any(|note| note.contains("ordinary functions"))
    );
    let remedy = chat.check(YIELDS_ACTION).unwrap().remedy.as_ref().unwrap();
    assert!(remedy.workaround.is_some());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_silently_lost_screenshot_fails_until_the_other_form_is_pinned() {
    let id = "protocol/result/screenshot-arrives";
    let mock = mock(faulty(&["screenshot-as-text"])).await;
    let mut endpoint = endpoint(&mock.url());
    let found = run_live(endpoint.clone(), &[OpenaiChat], only(&[id])).await;
    let remedy = check(&found, id).remedy.as_ref().unwrap();
    assert!(
        remedy
            .workaround
            .as_ref()
            .unwrap()
            .contains("--result-form follow-up")
    );

    endpoint.pins.result_form = Some(ResultForm::FollowUp);
    assert_eq!(
        run_live(endpoint, &[OpenaiChat], only(&[id])).await.verdict,
        Pass
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reference_moves_the_blame_but_never_makes_a_pass() {
    const DETECTION: &str = "protocol/tool/injection-detection";
    const URL: &str = "protocol/result/url-arrives";
    let none: &[&str] = &[];
    let lost: &[&str] = &["result-fields-lost"];
    let table = [
        // The relay's faults, the reference's, a check, and what comes of it.
        (
            &["injection-detection-dropped"][..],
            none,
            DETECTION,
            Fail,
            Some(Owner::Operator),
        ),
        (lost, lost, URL, Fail, Some(Owner::Vendor)),
        (none, lost, URL, Pass, None),
    ];
    for (ours, theirs, id, verdict, owner) in table {
        let relay = mock(faulty(ours)).await;
        let run = run_beside(&relay.url(), faulty(theirs), Interactions, only(&[id])).await;
        let blamed = check(&run, id).remedy.as_ref().map(|remedy| remedy.owner);
        assert_eq!(
            (run.verdict, blamed),
            (verdict, owner),
            "{ours:?} beside {theirs:?}"
        );
    }
}

#[tokio::test]
async fn repeating_exposes_a_fault_that_strikes_sometimes() {
    let id = "protocol/result/url-arrives";
    let settings = Settings {
        repeat: 20,
        jobs: 1,
        ..only(&[id])
    };
    let run = live(
        faulty(&["result-fields-lost=0.4"]),
        &[GenerateContent],
        settings,
    )
    .await;
    let rate = check(&run, id).rate.unwrap();
    assert_eq!(run.verdict, Fail);
    assert!((rate.low..rate.high).contains(&0.4), "{rate}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_spent_budget_is_inconclusive() {
    let few_requests = Settings {
        max_requests: Some(5),
        ..only(WITHOUT_BROWSER)
    };
    let few_tokens = Settings {
        max_tokens: Some(2_000),
        ..only(WITHOUT_BROWSER)
    };
    for settings in [few_requests, few_tokens] {
        let run = live(Config::default(), &[GenerateContent], settings).await;
        assert_eq!(run.verdict, Inconclusive, "{:?}", problems(&run, Fail));
        assert!(run.targets[0].requests < 12);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_finding_gives_direction_path_and_class() {
    let config = faulty(&["safety-acknowledgement-buried"]);
    let run = through(config, &[GenerateContent], only(&["protocol/safety"])).await;
    let finding = &check(&run, "protocol/safety/ack-reaches-model").findings[0];
    assert_eq!(finding.direction, Some(Direction::Request));
    assert_eq!(finding.class, Some(Class::Moved));
    assert_eq!(finding.sent, "false");
    assert_eq!(
        finding.path,
        "contents[2].parts[0].functionResponse.response.safety_acknowledgement"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_blocked_check_points_to_the_root_cause() {
    let settings = only(&["protocol/result", "protocol/state"]);
    let run = live(faulty(&["signature-corrupted"]), &[OpenaiChat], settings).await;
    let root = check(&run, "protocol/result/url-arrives")
        .blocked_by
        .as_deref();
    assert_eq!(root, Some("protocol/state/signature-survives"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lost_call_is_the_root_cause_and_not_the_text_that_took_its_place() {
    let config = faulty(&["call-returned-as-text"]);
    let run = through(config, &[GenerateContent], plain_traffic()).await;
    let root = check(&run, YIELDS_ACTION).blocked_by.as_deref();
    assert_eq!(root, Some("protocol/wire/actions-intact"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_gateway_that_points_elsewhere_proves_nothing() {
    let elsewhere = mock(Config::default()).await;
    let place = Place::Through(endpoint(&elsewhere.url()), unused_address());
    let run = run(vec![target(place, ALL_OFFERED)], only(&[])).await;
    assert_eq!(run.verdict, Inconclusive);
    assert!(run.targets.iter().all(|target| target.requests == 1));
}
