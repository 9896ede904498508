//! A key with a rate limit still gets a full verdict, and one without credit gets none, at once.
#![allow(clippy::unwrap_used)]

mod support;

use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use axum::response::IntoResponse;
use loopproof_client::Pace;
use loopproof_mock_server::Config;
use loopproof_reports::causes::causes;
use loopproof_reports::{Owner, Run, Verdict};
use loopproof_runner::Progress;
use loopproof_suites::run::{Place, Prepared, RunOptions, new_record};
use loopproof_wire::dialect::Dialect::{GenerateContent, OpenaiChat};
use parking_lot::Mutex;
use serde_json::json;
use support::relay::{answer, relay};
use support::*;

const PER_MINUTE: usize = 5;
/// The listing and the largest body are among these.
const SOME_CHECKS: &[&str] = &["entry/model", "entry/limits", "entry/auth"];

/// A relay that takes `PER_MINUTE` requests in any minute, and counts its refusals.
async fn limiting(upstream: String, status: u16, body: String) -> (String, Arc<AtomicUsize>) {
    let taken = Mutex::new(Vec::<Instant>::new());
    let refusals = Arc::new(AtomicUsize::new(0));
    let count = refusals.clone();
    let url = relay(upstream, move |_| {
        let mut taken = taken.lock();
        taken.retain(|time| time.elapsed() < MINUTE);
        if taken.len() < PER_MINUTE {
            taken.push(Instant::now());
            return None;
        }
        count.fetch_add(1, Ordering::Relaxed);
        Some(answer(status, &body))
    });
    (url.await, refusals)
}

fn google(message: &str, details: serde_json::Value) -> String {
    let error = json!({"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details});
    json!({"error": error}).to_string()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_limit_in_any_wording_is_waited_out_and_spends_no_budget() {
    let billing = "You exceeded your current quota, please check your plan and billing details.";
    let wordings = [
        (429, google(billing, json!([{"retryDelay": "0s"}]))),
        (429, google("Please retry in 242.139043ms.", json!([]))),
        (
            429,
            google("Resource exhausted, please try again later.", json!([])),
        ),
        (
            429,
            google("At most 5 a minute, and 1000 per day.", json!([])),
        ),
        (429, String::new()),
        (429, "您已达到请求数限制：1分钟内最多请求5次".into()),
        (
            200,
            json!({"error": {"code": 429, "message": "Provider returned error"}}).to_string(),
        ),
    ];
    let runs = wordings.map(async |(status, body)| {
        let mock = mock(Config::default()).await;
        let (url, refusals) = limiting(mock.url(), status, body).await;
        let mut settings = only(SOME_CHECKS);
        settings.max_requests = Some(12);
        assert_clean(&run_live(endpoint(&url), &[GenerateContent, OpenaiChat], settings).await);
        assert!(refusals.load(Ordering::Relaxed) > 0);
    });
    futures_util::future::join_all(runs).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn in_a_short_window_with_a_stated_delay_the_largest_request_gets_its_turn() {
    const WINDOW: Duration = Duration::from_millis(300);
    let mock = mock(Config::default()).await;
    let window = Mutex::new((Instant::now(), 0));
    let url = relay(mock.url(), move |_| {
        let (start, taken) = &mut *window.lock();
        if start.elapsed() >= WINDOW {
            (*start, *taken) = (Instant::now(), 0);
        }
        *taken += 1;
        let left = WINDOW.saturating_sub(start.elapsed()).as_secs_f32();
        let refusal = ([("retry-after", left.to_string())], answer(429, ""));
        (*taken > 10).then(|| refusal.into_response())
    });
    let run = run_live(endpoint(&url.await), &[GenerateContent], only(&["entry"])).await;
    assert_clean(&run);
    assert_eq!(check(&run, "entry/limits/body-size").verdict, Verdict::Pass);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_429_on_the_listing_is_never_taken_for_a_missing_listing() {
    const LISTED: &str = "entry/model/listed";
    for (refusals, verdict) in [(2, Verdict::Pass), (usize::MAX, Verdict::Inconclusive)] {
        let mock = mock(Config::default()).await;
        let listings = AtomicUsize::new(0);
        let url = relay(mock.url(), move |passing| {
            let is_refused =
                passing.method == "GET" && listings.fetch_add(1, Ordering::Relaxed) < refusals;
            is_refused.then(|| answer(429, ""))
        });
        let run = run_live(endpoint(&url.await), &[OpenaiChat], only(&[LISTED])).await;
        assert_eq!(check(&run, LISTED).verdict, verdict);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wait_is_told_with_the_time_left() {
    let mock = mock(Config::default()).await;
    let mut endpoint = endpoint(&mock.url());
    endpoint.pace = Pace {
        per_minute: NonZeroU32::new(1),
        ..Pace::default()
    };
    let options = RunOptions::new(only(SOME_CHECKS));
    let interrupt = options.interrupt.clone();
    let targets = vec![target(Place::Live(endpoint), &[OpenaiChat])];
    let suite = loopproof_suites::suite(Vec::new()).unwrap();
    let prepared = Prepared::new(suite, targets, options).await.unwrap();
    let told = Arc::new(Mutex::new(String::new()));
    let line = told.clone();
    let listen = move |progress| {
        if let Progress::Waiting(words) = progress {
            *line.lock() = words;
            interrupt.cancel();
        }
    };
    prepared.run(new_record(0, String::new()), listen).await;
    let told = told.lock();
    assert!(told.contains("limit of about 1 request a minute"), "{told}");
    assert!(told.ends_with("min left"), "{told}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stated_limit_holds_requests_back_across_dialects() {
    let mock = mock(Config::default()).await;
    let mut endpoint = endpoint(&mock.url());
    endpoint.pace.per_minute = NonZeroU32::new(2);
    let options = RunOptions::new(only(&["entry/model/reported-name"]));
    let place = Place::Live(endpoint);
    let suite = loopproof_suites::suite(Vec::new()).unwrap();
    let prepared = Prepared::new(suite, vec![target(place, ALL_OFFERED)], options)
        .await
        .unwrap();
    let pacer = prepared.plans()[0].setup.connection.pacer.clone();
    let record = new_record(0, String::new());
    assert_clean(&prepared.run(record, |_| ()).await);
    assert!(!pacer.time_held().is_zero());
}

/// The run, and how many requests came after the first `credit` ones.
async fn with_credit_for(credit: usize, status: u16, body: String) -> (Run, usize) {
    let mock = mock(Config::default()).await;
    let requests = Arc::new(AtomicUsize::new(0));
    let count = requests.clone();
    let url = relay(mock.url(), move |_| {
        (count.fetch_add(1, Ordering::Relaxed) >= credit).then(|| answer(status, &body))
    });
    let run = run_live(endpoint(&url.await), ALL_OFFERED, plain_traffic()).await;
    (run, requests.load(Ordering::Relaxed) - credit)
}

#[tokio::test(flavor = "multi_thread")]
async fn an_empty_account_ends_the_run_and_is_its_one_finding() {
    let depleted = "Your prepayment credits are depleted.";
    let daily = json!([
        {"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]},
        {"retryDelay": "3s"},
    ]);
    let error = |error| json!({"error": error}).to_string();
    let signs = [
        (402, error(json!({"code": 402, "message": depleted}))),
        (429, google(depleted, json!([]))),
        (
            429,
            google("Quota exceeded for metric: requests, limit: 0", json!([])),
        ),
        (429, google("You exceeded your current quota.", daily)),
        (
            429,
            error(json!({"message": "Out of requests per day.", "code": "too_many_requests"})),
        ),
        (
            200,
            error(json!({"code": 402, "message": "This request requires more credits."})),
        ),
        (
            403,
            error(json!({"type": "customer_verification_required", "message": "Add a card."})),
        ),
        (
            403,
            error(json!({"code": "insufficient_user_quota", "message": "用户额度不足"})),
        ),
    ];
    for (status, body) in signs {
        for credit in [0, 20] {
            let (run, refused) = with_credit_for(credit, status, body.clone()).await;
            assert_eq!(run.verdict, Verdict::Inconclusive, "{body}");
            let causes = causes(&run);
            let [cause] = &causes[..] else {
                panic!("{body}: {:#?}", problems(&run, Verdict::Warn));
            };
            assert!(cause.check.summary.contains("the key's account"));
            assert_eq!(cause.check.remedy.as_ref().unwrap().owner, Owner::Client);
            // Only those that were in flight together.
            assert!(refused <= 10, "{body}: {refused}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_402_with_a_delay_is_waited_for() {
    let mock = mock(Config::default()).await;
    let requests = AtomicUsize::new(0);
    let url = relay(mock.url(), move |_| {
        let refusal = (
            [("retry-after", "0.05")],
            answer(402, "The budget is in use."),
        );
        (requests.fetch_add(1, Ordering::Relaxed) == 0).then(|| refusal.into_response())
    });
    assert_clean(&run_live(endpoint(&url.await), &[OpenaiChat], only(&["entry/model"])).await);
}
