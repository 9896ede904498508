//! The addresses, model names and errors of hosted services, each imitated before the mock.
#![allow(clippy::unwrap_used)]

mod support;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use axum::response::Response;
use loopproof_mock_server::Config;
use loopproof_reports::causes::causes;
use loopproof_reports::{Owner, Run, Verdict};
use loopproof_runner::Settings;
use loopproof_suites::run::Place;
use loopproof_wire::dialect::Auth;
use loopproof_wire::dialect::Dialect::{self, GenerateContent, Interactions, OpenaiChat};
use serde_json::json;
use support::relay::{Passing, answer, refusal, relay};
use support::*;

const ANSWERS: &str = "entry/model/answers";

/// A live run at `path` of a relay before the mock.
async fn behind(
    edit: impl Fn(&mut Passing) -> Option<Response> + Send + Sync + 'static,
    path: &str,
    dialects: &[Dialect],
    settings: Settings,
) -> Run {
    let mock = mock(Config::default()).await;
    let url = relay(mock.url(), edit).await;
    run_live(endpoint(&format!("{url}{path}")), dialects, settings).await
}

fn offered(run: &Run) -> Vec<&str> {
    let targets = run.targets.iter().filter(|it| it.not_offered.is_none());
    targets.map(|target| target.dialect.as_str()).collect()
}

fn findings(run: &Run) -> Vec<&str> {
    let causes = causes(run).into_iter();
    causes.map(|cause| cause.check.id.as_str()).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn vertexs_openai_door_gets_the_model_with_its_publisher() {
    let vertex = |passing: &mut Passing| {
        let is_bare =
            passing.path.ends_with("/chat/completions") && !passing.body.contains("\"google/");
        is_bare.then(|| refusal(400, "Malformed publisher model"))
    };
    let path = "/v1/projects/p/locations/global";
    let run = behind(vertex, path, ALL_OFFERED, only(&["entry/model"])).await;
    assert_clean(&run);
    assert_eq!(
        offered(&run),
        ["interactions", "generate-content", "openai-chat"]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn express_mode_is_found_from_its_whole_url_and_from_its_origin() {
    let express = |passing: &mut Passing| {
        let Some(method) = passing.path.strip_prefix("/v1/publishers/google/models/") else {
            return Some(answer(404, "<html>Not found</html>"));
        };
        passing.path = format!("/v1/models/{method}");
        None
    };
    for path in ["", "/v1/publishers/google/models/m:generateContent"] {
        let run = behind(express, path, ALL_OFFERED, only(&["entry"])).await;
        assert_clean(&run);
        assert_eq!(offered(&run), ["generate-content"]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn cloudflares_compat_door_is_found_and_its_other_paths_are_not_offered() {
    const COMPAT: &str = "/v1/account/gateway/compat";
    let cloudflare = |passing: &mut Passing| {
        if passing.path != format!("{COMPAT}/chat/completions") {
            let message = format!("Compatibility endpoint: {} is not supported.", passing.path);
            let body = json!({"success": false, "error": [{"code": 2019, "message": message}]});
            return Some(answer(400, &body.to_string()));
        }
        if !passing.body.contains("\"google-ai-studio/") {
            return Some(refusal(400, "Invalid provider"));
        }
        passing.body = passing.body.replace("\"google-ai-studio/", "\"");
        passing.path = "/v1/chat/completions".into();
        None
    };
    for path in [COMPAT, &format!("{COMPAT}/chat/completions")] {
        let run = behind(cloudflare, path, ALL_OFFERED, only(&["protocol/tool"])).await;
        assert_clean(&run);
        assert_eq!(offered(&run), ["openai-chat"]);
        let why = run.targets[0].not_offered.as_ref().unwrap();
        assert!(why.contains("HTTP 400: Compatibility endpoint"), "{why}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_500_means_not_offered_only_if_it_says_so() {
    for (body, verdict) in [
        (
            json!({"error": {"message": "not implemented", "code": "convert_request_failed"}}),
            Verdict::Pass,
        ),
        (
            json!({"status": "failure", "message": "createModelResponse is not supported by google"}),
            Verdict::Pass,
        ),
        (
            json!({"error": {"message": "nil pointer", "code": "convert_request_failed"}}),
            Verdict::Fail,
        ),
    ] {
        let gateway = move |passing: &mut Passing| {
            passing
                .path
                .ends_with("/responses")
                .then(|| answer(500, &body.to_string()))
        };
        let run = behind(gateway, "", ALL_OFFERED, only(&[ANSWERS])).await;
        assert_eq!(run.verdict, verdict);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn vertexs_region_error_is_tried_again_and_hides_no_lost_setting() {
    const DETECTION: &str = "protocol/tool/injection-detection";
    for (sign, faults, verdict) in [
        ("computerUse", &[][..], Verdict::Pass),
        (
            "InjectionDetection",
            &["injection-detection-dropped"],
            Verdict::Fail,
        ),
    ] {
        let mock = mock(faulty(faults)).await;
        let has_struck = AtomicBool::new(false);
        let url = relay(mock.url(), move |passing| {
            let strikes = passing.body.contains(sign) && !has_struck.swap(true, Ordering::Relaxed);
            strikes.then(|| {
                refusal(
                    400,
                    "computer use is not supported for this model in this region",
                )
            })
        });
        let run = run_live(endpoint(&url.await), &[GenerateContent], only(&[DETECTION])).await;
        assert_eq!(check(&run, DETECTION).verdict, verdict);
        assert_eq!(run.targets[0].retries.len(), 1);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn refusals_of_a_setting_are_known_in_each_envelope_and_wording() {
    let google =
        json!({"error": {"message": "Invalid value at 'tools[0].computer_use.environment'"}});
    let errors = [
        json!({"code": 400, "message": "Provider returned error", "metadata": {"raw": google.to_string()}}),
        json!({"code": "relay", "message": "Invalid enum value 'x' at 'tools[0].environment'."}),
        json!({"code": "relay", "message": "The value is invalid for 'tools[0].environment'."}),
    ];
    for error in errors {
        let body = json!({"error": error}).to_string();
        let gateway = move |passing: &mut Passing| {
            passing
                .body
                .contains("loopproof_invalid")
                .then(|| answer(400, &body))
        };
        let settings = only(&["protocol/tool/desktop-environment"]);
        assert_clean(&behind(gateway, "", &[OpenaiChat], settings).await);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_failed_interaction_is_reported_with_its_message() {
    let failed =
        json!({"status": "failed", "steps": [], "errors": [{"message": "The disk is full."}]});
    let gateway = move |_: &mut Passing| Some(answer(200, &failed.to_string()));
    let run = behind(gateway, "", &[Interactions], only(&[ANSWERS])).await;
    assert!(
        check(&run, ANSWERS).findings[0]
            .arrived
            .contains("The disk is full.")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_prefix_on_a_functions_name_is_named_unless_it_comes_only_once() {
    const CALLED: &str = "protocol/tool/custom-functions";
    for times in [1, usize::MAX] {
        let prefixed = AtomicUsize::new(0);
        let gateway = move |passing: &mut Passing| {
            let call = json!({"name": "default_api:look_up_parcel", "args": {"parcel": "north"}});
            let signature = "skip_thought_signature_validator";
            let part = json!({"functionCall": call, "thoughtSignature": signature});
            let candidate = json!({"finishReason": "STOP", "content": {"parts": [part]}});
            let reply = json!({"candidates": [candidate]}).to_string();
            let strikes = passing.body.contains("look_up_parcel")
                && prefixed.fetch_add(1, Ordering::Relaxed) < times;
            strikes.then(|| answer(200, &reply))
        };
        let run = behind(gateway, "", &[GenerateContent], only(&[CALLED])).await;
        if times == 1 {
            assert_eq!(run.verdict, Verdict::Pass, "{:#?}", check(&run, CALLED));
        } else {
            assert_eq!(run.verdict, Verdict::Fail);
            assert!(check(&run, CALLED).summary.contains("`default_api:`"));
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refusal_of_a_large_body_is_quoted() {
    const SIZE: &str = "entry/limits/body-size";
    let gateway = |passing: &mut Passing| {
        (passing.body.len() > 1_000_000).then(|| refusal(400, "Your plan allows 1 MB."))
    };
    let run = behind(gateway, "", &[OpenaiChat], only(&[SIZE])).await;
    let size = check(&run, SIZE);
    assert_eq!(size.verdict, Verdict::Fail);
    assert!(size.findings[0].arrived.contains("Your plan allows 1 MB."));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_500_for_some_content_is_not_taken_for_a_500_for_every_result() {
    let gateway = |passing: &mut Passing| {
        let is_result = passing.body.contains("functionResponse");
        (is_result && passing.body.contains('🙂')).then(|| refusal(500, "cannot encode"))
    };
    let run = behind(gateway, "", &[GenerateContent], only(&["protocol/content"])).await;
    assert_eq!(run.verdict, Verdict::Fail);
    for problem in problems(&run, Verdict::Warn) {
        assert!(!problem.contains("every result"), "{problem}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_unknown_model_gets_the_nearest_name_of_the_listing() {
    let mock = mock(Config::default()).await;
    for model in ["gemini-3.8-flahs", "vendor/gemini-3.8-flash"] {
        let mut endpoint = endpoint(&mock.url());
        endpoint.model = model.into();
        let run = run_live(endpoint, &[OpenaiChat], only(&[ANSWERS])).await;
        let answers = check(&run, ANSWERS);
        assert!(
            answers.summary.contains("did you mean `gemini-3.8-flash`?"),
            "{}",
            answers.summary
        );
        assert_eq!(answers.remedy.as_ref().unwrap().owner, Owner::Client);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_open_gateway_fails_only_if_the_user_gave_a_key() {
    let mock = mock(Config::default()).await;
    let url = relay(mock.url(), |passing| {
        let key = "Bearer loopproof-mock-key".parse().unwrap();
        passing.headers.insert("authorization", key);
        None
    })
    .await;
    let run_as =
        async |endpoint| run_live(endpoint, &[OpenaiChat], only(&["entry/auth", ANSWERS])).await;

    let with_key = run_as(endpoint(&url)).await;
    assert_eq!(with_key.verdict, Verdict::Fail);
    assert!(causes(&with_key)[0].check.summary.contains("--auth none"));

    let mut without_auth = endpoint(&url);
    without_auth.pins.auth = Some(Auth::None);
    let mut without_key = endpoint(&url);
    without_key.key_is_made_up = true;
    for endpoint in [without_auth, without_key] {
        let run = run_as(endpoint).await;
        assert_clean(&run);
        assert!(run.targets[0].notes[0].contains("the endpoint is open"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_model_that_takes_no_images_is_one_finding() {
    let server = |passing: &mut Passing| {
        passing
            .body
            .contains("data:image/")
            .then(|| refusal(500, "image input is not supported"))
    };
    let run = behind(server, "", &[OpenaiChat], only(WITHOUT_BROWSER)).await;
    assert_eq!(findings(&run), ["entry/input/image-seen"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn if_the_only_door_refuses_the_tool_the_absent_ones_are_no_findings() {
    let gateway = |passing: &mut Passing| {
        if passing.path != "/v1/chat/completions" {
            return Some(answer(404, "Not found"));
        }
        passing
            .body
            .contains("computer")
            .then(|| refusal(400, "This tool is not allowed."))
    };
    let run = behind(gateway, "", ALL_OFFERED, only(&["protocol"])).await;
    assert_eq!(offered(&run), ["openai-chat"]);
    assert_eq!(findings(&run), ["protocol/tool/yields-action"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_key_that_shows_only_when_the_upstream_hangs_up_is_found() {
    let upstream = unused_address();
    let url = relay(format!("http://{upstream}"), |passing| {
        let key = "the-operators-key-4711".parse().unwrap();
        passing.headers.insert("x-goog-api-key", key);
        None
    });
    let place = Place::Through(endpoint(&url.await), upstream);
    let run = run(
        vec![target(place, &[GenerateContent])],
        only(&["entry/errors"]),
    )
    .await;
    assert_eq!(findings(&run), ["entry/errors/no-secret"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_signature_that_the_client_never_saw_was_lost_in_the_reply() {
    let run = through(
        faulty(&["signature-dropped"]),
        &[OpenaiChat],
        plain_traffic(),
    )
    .await;
    let summary = &check(&run, "protocol/state/signature-survives").summary;
    assert_eq!(summary, "thought signature was lost in the reply");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_loss_of_safety_is_reported_first() {
    let faults = faulty(&["system-prompt-injected", "injection-detection-dropped"]);
    let run = live(faults, &[GenerateContent], plain_traffic()).await;
    let expected = "protocol/tool/injection-detection";
    assert_eq!(findings(&run)[0], expected);
    assert!(findings(&run).contains(&"entry/input/system-text"));
}

#[tokio::test(flavor = "multi_thread")]
async fn results_are_not_sent_on_and_on_once_google_blocks_them_all() {
    let sound = live(Config::default(), &[Interactions], plain_traffic()).await;
    let run = live(
        faulty(&["google-blocks-results"]),
        &[Interactions],
        plain_traffic(),
    )
    .await;
    let continues = "protocol/result/conversation-continues";
    assert_eq!(
        findings(&run),
        [continues],
        "{:#?}",
        problems(&run, Verdict::Warn)
    );
    assert_eq!(
        check(&run, continues).remedy.as_ref().unwrap().owner,
        Owner::Vendor
    );
    assert!(run.targets[0].requests <= sound.targets[0].requests);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_relay_that_fails_on_every_result_does_not_use_up_the_budget() {
    let faults = faulty(&["tool-result-shape-rejected"]);
    let run = live(faults, &[OpenaiChat], plain_traffic()).await;
    assert_eq!(findings(&run)[0], "protocol/result/conversation-continues");
    assert_eq!(
        check(&run, "entry/auth/wrong-key-refused").verdict,
        Verdict::Pass
    );
}
