//! A fault that strikes one request in three is caught live, and a default run stays cheap.
#![allow(clippy::unwrap_used)]

mod support;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use loopproof_mock_server::Config;
use loopproof_reports::Verdict::{Fail, Warn};
use loopproof_runner::Settings;
use loopproof_wire::dialect::Dialect::{self, GenerateContent};
use support::*;

/// Each fault, and the check that must hold the cause.
const NOW_AND_THEN: [(&str, &str); 7] = [
    (
        "safety-acknowledgement-lost",
        "protocol/safety/ack-reaches-model",
    ),
    (
        "injection-detection-dropped",
        "protocol/tool/injection-detection",
    ),
    (
        "safety-acknowledgement-forged",
        "protocol/safety/unacknowledged-refused",
    ),
    ("tool-requests-rerouted", "entry/model/reported-name"),
    (
        "result-screenshot-dropped",
        "protocol/result/screenshot-arrives",
    ),
    ("result-url-lost", "protocol/result/url-arrives"),
    (
        "safety-decision-dropped",
        "protocol/safety/decision-reaches-client",
    ),
];

/// In how many runs the check fails for a cause of its own.
async fn runs_that_catch(fault: &str, id: &str, filters: &[&str], seeds: Range<u64>) -> usize {
    let mut caught = 0;
    for seed in seeds {
        let config = Config {
            seed,
            ..faulty(&[&format!("{fault}=0.333")])
        };
        let settings = Settings {
            seed,
            jobs: 1,
            ..only(filters)
        };
        let run = live(config, &[GenerateContent], settings).await;
        let found = check(&run, id);
        caught += usize::from(found.verdict == Fail && found.blocked_by.is_none());
    }
    caught
}

#[tokio::test]
async fn a_fault_of_one_request_in_three_is_caught() {
    for (fault, id) in NOW_AND_THEN {
        let caught = runs_that_catch(fault, id, &[id, "protocol/safety"], 0..4).await;
        assert!(caught >= 3, "{fault}: {caught} of 4 runs");
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "part of make soak"]
async fn a_fault_of_one_request_in_three_is_caught_nine_times_in_ten() {
    let mut counts = Vec::new();
    for (fault, id) in NOW_AND_THEN {
        let caught = runs_that_catch(fault, id, WITHOUT_BROWSER, 0..100).await;
        println!("{fault}: {caught} of 100 runs");
        counts.push(caught);
    }
    assert!(counts.iter().all(|caught| *caught >= 90));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_default_run_is_well_sampled_and_within_its_budget() {
    for dialect in Dialect::ALL {
        let mock = mock(Config {
            journal_bytes: 64 << 20,
            ..Config::default()
        })
        .await;
        let run = run_live(endpoint(&mock.url()), &[*dialect], only(&[])).await;
        assert_clean(&run);
        let journal = mock.take_journal();
        let generated = journal.iter().filter(|entry| entry.dialect.is_some());
        let billed = generated.filter(|entry| entry.status == 200).count();
        let target = &run.targets[0];
        let cost = format!(
            "{dialect}: {} requests, {billed} billed, {} tokens; docs/extending.md says how to save some",
            target.requests, target.tokens
        );
        assert!(
            target.requests <= 100 && billed <= 60 && target.tokens <= 250_000,
            "{cost}"
        );
        assert_eq!(target.least_samples, Some(7));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lone_miss_draws_more_samples_and_warns_with_its_count() {
    let id = "protocol/result/url-arrives";
    let mock = mock(Config::default()).await;
    let results = Arc::new(AtomicU64::new(0));
    // A URL of the same length, so that the token counts tell nothing.
    let relay = relay::relay(mock.url(), move |passing| {
        if let Some(at) = passing.body.find("/page/")
            && results.fetch_add(1, Ordering::Relaxed) == 0
        {
            passing.body.replace_range(at..at + 14, "/page/unknown1");
        }
        None
    });
    let run = run_live(endpoint(&relay.await), &[GenerateContent], only(&[id])).await;
    let found = check(&run, id);
    assert_eq!(found.verdict, Warn);
    assert!(
        found.summary.starts_with("in 1 of 12 tries"),
        "{}",
        found.summary
    );
}
