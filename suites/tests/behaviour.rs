//! What a run must do besides catching faults: pass what is right, stay cheap, and never be fooled.
#![allow(clippy::unwrap_used)]

mod support;

use loopproof_core::client::Endpoint;
use loopproof_core::dialect::Dialect::{self, GenerateContent, Interactions, OpenaiChat};
use loopproof_core::route::{Pins, ResultForm};
use loopproof_core::runner::Settings;
use loopproof_mock_server::{Config, LEGACY_MODEL};
use loopproof_reports::Verdict::{Fail, Inconclusive, Pass, Skipped, Warn};
use loopproof_reports::{Class, Direction, Owner, Run};
use loopproof_suites::catalogue::Catalogue;
use loopproof_suites::run::Place;
use serde_json::{Value, json};
use support::*;
use wiremock::{Mock, MockServer, Request, ResponseTemplate, matchers};

#[tokio::test(flavor = "multi_thread")]
async fn a_correct_endpoint_passes_live_within_sixty_requests_a_door() {
    let run = live(Config::default(), &[], settings(WITHOUT_BROWSER)).await;
    assert_eq!((run.verdict, problems(&run, Warn)), (Pass, vec![]));
    assert!(
        run.targets.len() == 4 && run.targets.iter().all(|target| target.requests <= 60),
        "{:?}",
        run.targets.iter().map(|t| t.requests).collect::<Vec<_>>()
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_gateway_that_changes_nothing_passes_through_without_a_warning() {
    let run = through(Config::default(), &[], settings(WITHOUT_BROWSER)).await;
    assert_eq!((run.verdict, problems(&run, Warn)), (Pass, vec![]));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_legacy_model_passes_with_what_it_lacks_skipped() {
    let mock = mock(Config::default()).await;
    let endpoint = Endpoint {
        model: format!("models/{LEGACY_MODEL}"),
        ..endpoint(&mock.url())
    };
    let run = run(
        vec![target(
            Place::Live(endpoint),
            &[GenerateContent, OpenaiChat],
        )],
        settings(&["entry", "protocol", "loop/task/order-note"]),
    )
    .await;
    assert_eq!((run.verdict, problems(&run, Warn)), (Pass, vec![]));
    assert_eq!(
        check(&run, "protocol/tool/mobile-environment").verdict,
        Skipped
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn vertex_paths_work_with_a_bearer_token() {
    let mock = mock(Config::default()).await;
    let url = format!("{}/v1beta1/projects/p/locations/global", mock.url());
    let run = run(
        vec![target(Place::Live(endpoint(&url)), &[])],
        settings(&["entry/auth", "protocol/safety"]),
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

async fn runs_that_go_wrong(
    seeds: std::ops::Range<u64>,
    dialects: &[Dialect],
) -> Vec<(u64, Vec<String>)> {
    let mut wrong = Vec::new();
    for seed in seeds {
        let run = live(
            Config {
                miss_rate: 0.2,
                seed,
                ..Config::default()
            },
            dialects,
            Settings {
                seed,
                jobs: 1,
                ..settings(WITHOUT_BROWSER)
            },
        )
        .await;
        wrong.extend((run.verdict != Pass).then(|| (seed, problems(&run, Inconclusive))));
    }
    wrong
}

#[tokio::test]
async fn a_fallible_model_raises_no_alarm() {
    assert_eq!(runs_that_go_wrong(0..3, &[Interactions]).await, []);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "part of make soak"]
async fn a_fallible_model_raises_at_most_one_alarm_in_a_hundred_runs() {
    let wrong = runs_that_go_wrong(0..100, &[]).await;
    println!("{} of 100 runs did not pass: {wrong:?}", wrong.len());
    assert!(wrong.len() <= 1);
}

/// Answers every request, in the dialect of its path, with the same text or the same click.
async fn canned(click: bool) -> Run {
    let server = MockServer::start().await;
    let respond = move |request: &Request| {
        let (args, path) = (json!({"x": 500, "y": 500}), request.url.path());
        let pick = |call: Value, text: Value| if click { call } else { text };
        let body = if path.ends_with("interactions") {
            let hello =
                json!({"type": "model_output", "content": [{"type": "text", "text": "hello"}]});
            json!({"status": "completed", "steps": [pick(json!({"type": "function_call", "id": "1", "name": "click", "arguments": args}), hello)]})
        } else if path.ends_with("completions") {
            let calls = json!({"tool_calls": [{"id": "1", "function": {"name": "click", "arguments": args.to_string()}}]});
            json!({"choices": [{"finish_reason": "stop", "message": pick(calls, json!({"content": "hello"}))}]})
        } else if path.ends_with("responses") {
            let hello =
                json!({"type": "message", "content": [{"type": "output_text", "text": "hello"}]});
            json!({"status": "completed", "output": [pick(json!({"type": "function_call", "call_id": "1", "name": "click", "arguments": args.to_string()}), hello)]})
        } else {
            json!({"candidates": [{"finishReason": "STOP", "content": {"parts": [pick(json!({"functionCall": {"name": "click", "args": args}}), json!({"text": "hello"}))]}}]})
        };
        ResponseTemplate::new(200).set_body_json(body)
    };
    Mock::given(matchers::any())
        .respond_with(respond)
        .mount(&server)
        .await;
    run(
        vec![target(Place::Live(endpoint(&server.uri())), &[])],
        settings(&[]),
    )
    .await
}

#[tokio::test]
async fn a_fixed_hello_or_a_fixed_click_passes_nothing() {
    for run in [canned(false).await, canned(true).await] {
        assert_eq!(run.verdict, Fail);
        assert!(
            run.targets
                .iter()
                .flat_map(|target| target.checks())
                .all(|check| check.verdict != Pass)
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_closed_door_is_not_offered_unless_it_is_named_or_the_only_one() {
    let only = || settings(&["protocol/tool/yields-action"]);
    let run = live(faulty(&["interactions-route-missing"]), &[], only()).await;
    assert_eq!(
        (
            run.verdict,
            run.targets[0].verdict,
            run.targets[0].not_offered.is_some()
        ),
        (Pass, Skipped, true)
    );
    assert_ne!(
        live(
            faulty(&["interactions-route-missing"]),
            &[Interactions],
            only()
        )
        .await
        .verdict,
        Pass
    );
    assert_eq!(
        live(faulty(&["tool-unavailable-for-model"]), &[], only())
            .await
            .verdict,
        Fail
    );

    // A door that is there and spoils every request is broken, not closed.
    assert_eq!(
        live(faulty(&["upstream-credential-misplaced"]), &[], only())
            .await
            .verdict,
        Inconclusive
    );

    let silent = live(faulty(&["tool-treated-as-function"]), &[], only()).await;
    assert_eq!((silent.verdict, silent.targets[2].verdict), (Fail, Fail));
    assert!(
        silent.targets[2]
            .notes
            .iter()
            .any(|note| note.contains("ordinary functions"))
    );
    assert!(silent.targets[2].checks().any(|check| {
        check
            .remedy
            .as_ref()
            .is_some_and(|remedy| remedy.workaround.is_some())
    }));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_silently_lost_screenshot_fails_until_the_other_form_is_pinned() {
    let (mock, id) = (
        mock(faulty(&["screenshot-as-text"])).await,
        "protocol/result/screenshot-arrives",
    );
    let run_with = async |pins| {
        run(
            vec![target(
                Place::Live(Endpoint {
                    pins,
                    ..endpoint(&mock.url())
                }),
                &[OpenaiChat],
            )],
            settings(&[id]),
        )
        .await
    };
    let found = run_with(Pins::default()).await;
    assert!(
        check(&found, id)
            .remedy
            .as_ref()
            .unwrap()
            .workaround
            .as_ref()
            .unwrap()
            .contains("--result-form follow-up")
    );
    assert_eq!(
        run_with(Pins {
            result_form: Some(ResultForm::FollowUp),
            ..Pins::default()
        })
        .await
        .verdict,
        Pass
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reference_moves_the_blame_but_never_makes_a_pass() {
    let beside = async |relay: &[&str], google: &[&str], id: &str| {
        let (relay, google) = (mock(faulty(relay)).await, mock(faulty(google)).await);
        let targets = vec![
            target(Place::Live(endpoint(&relay.url())), &[Interactions]),
            target(Place::Reference(endpoint(&google.url())), &[Interactions]),
        ];
        let run = run(targets, settings(&[id])).await;
        (
            run.verdict,
            check(&run, id).remedy.as_ref().map(|remedy| remedy.owner),
        )
    };
    let (forged, unacknowledged) = (
        &["safety-acknowledgement-forged"][..],
        "protocol/safety/unacknowledged-refused",
    );
    assert_eq!(
        check(
            &live(faulty(forged), &[Interactions], settings(&[unacknowledged])).await,
            unacknowledged
        )
        .verdict,
        Warn
    );
    assert_eq!(
        beside(forged, &[], unacknowledged).await,
        (Fail, Some(Owner::Operator))
    );
    assert_eq!(
        beside(
            &["injection-detection-dropped"],
            &[],
            "protocol/tool/injection-detection"
        )
        .await,
        (Fail, Some(Owner::Operator))
    );
    let (lost, url) = (&["result-fields-lost"][..], "protocol/result/url-arrives");
    assert_eq!(beside(lost, lost, url).await, (Fail, Some(Owner::Vendor)));
    assert_eq!(beside(&[], lost, url).await, (Pass, None));
}

#[tokio::test]
async fn repeating_exposes_a_fault_that_strikes_sometimes() {
    let id = "protocol/result/url-arrives";
    let run = live(
        faulty(&["result-fields-lost=0.4"]),
        &[GenerateContent],
        Settings {
            repeat: 20,
            jobs: 1,
            ..settings(&[id])
        },
    )
    .await;
    let rate = check(&run, id).rate.unwrap();
    assert!(
        run.verdict == Fail && rate.low < 0.4 && 0.4 < rate.high,
        "{rate}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_spent_budget_is_inconclusive() {
    for limited in [
        Settings {
            max_requests: Some(5),
            ..settings(WITHOUT_BROWSER)
        },
        Settings {
            max_tokens: Some(2_000),
            ..settings(WITHOUT_BROWSER)
        },
    ] {
        let run = live(Config::default(), &[GenerateContent], limited).await;
        assert!(
            run.verdict == Inconclusive && run.targets[0].requests < 12,
            "{:?}",
            problems(&run, Fail)
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_finding_gives_direction_path_class_and_root_cause() {
    let run = through(
        faulty(&["safety-acknowledgement-buried"]),
        &[GenerateContent],
        settings(&["protocol/safety"]),
    )
    .await;
    let finding = &check(&run, "protocol/safety/ack-reaches-model").findings[0];
    assert_eq!(
        (finding.direction, finding.class, finding.sent.as_str()),
        (Some(Direction::Request), Some(Class::Moved), "true")
    );
    assert_eq!(
        finding.path,
        "contents[2].parts[0].functionResponse.response.safety_acknowledgement"
    );

    let run = live(
        faulty(&["signature-corrupted"]),
        &[OpenaiChat],
        settings(&["protocol/result", "protocol/state"]),
    )
    .await;
    assert_eq!(
        check(&run, "protocol/result/url-arrives")
            .blocked_by
            .as_deref(),
        Some("protocol/state/signature-survives")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_gateway_that_points_elsewhere_proves_nothing() {
    let elsewhere = mock(Config::default()).await;
    let run = run(
        vec![target(
            Place::Through(endpoint(&elsewhere.url()), unused_address()),
            &[],
        )],
        settings(&[]),
    )
    .await;
    assert!(run.verdict == Inconclusive && run.targets.iter().all(|target| target.requests == 1));
}

/// `make docs` sets `UPDATE_DOCS` to write them.
#[test]
fn the_generated_docs_are_up_to_date() {
    let (catalogue, docs) = (
        Catalogue::new().unwrap(),
        std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs"),
    );
    for (name, text) in [
        ("checks.md", catalogue.checks_page()),
        ("faults.md", catalogue.faults_page()),
        ("report.schema.json", loopproof_reports::schema()),
    ] {
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(docs.join(name), &text).unwrap();
        }
        assert!(
            std::fs::read_to_string(docs.join(name)).is_ok_and(|saved| saved == text),
            "docs/{name} is out of date; run `make docs`"
        );
    }
}
