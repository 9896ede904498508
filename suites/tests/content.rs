//! A fault that only certain content sets off is found, named by that content, and reported once.
#![allow(clippy::unwrap_used)]

mod support;

use loopproof_mock_server::Config;
use loopproof_reports::{Run, Verdict};
use loopproof_runner::Settings;
use loopproof_suites::run::{Place, RunOptions};
use loopproof_wire::dialect::Dialect::{GenerateContent, OpenaiChat};
use support::relay::{refusal, relay};
use support::*;

const TEXT: &str = "protocol/content/any-text";
const SIZE: &str = "protocol/content/any-size";
const ORDER: &str = "protocol/content/any-order";
const SETTING: &str = "protocol/content/any-setting";
const PUBLIC_REPORTS: &[&str] = &[
    "image-count-cap",
    "email-addresses-masked",
    "zero-settings-dropped",
    "text-beside-result-dropped",
    "event-lost-at-line-separator",
];

fn triggers(run: &Run, id: &str) -> Vec<String> {
    let findings = check(run, id).findings.iter();
    findings.filter_map(|it| it.trigger.clone()).collect()
}

fn checks_that_went_wrong(run: &Run) -> Vec<&str> {
    let checks = run.targets[0].checks();
    let wrong = checks.filter(|check| check.verdict > Verdict::Pass);
    wrong.map(|check| check.id.as_str()).collect()
}

async fn through_with(config: Config, options: RunOptions) -> Run {
    let (gateway, upstream) = gateway(config).await;
    let place = Place::Through(endpoint(&gateway.url()), upstream);
    run_with(vec![target(place, &[GenerateContent])], options).await
}

#[tokio::test(flavor = "multi_thread")]
async fn five_faults_at_once_are_told_apart_through_a_gateway() {
    let run = through(
        faulty(PUBLIC_REPORTS),
        &[GenerateContent],
        only(WITHOUT_BROWSER),
    )
    .await;
    let all = problems(&run, Verdict::Warn);
    assert_eq!(
        checks_that_went_wrong(&run),
        [ORDER, TEXT, SIZE, SETTING],
        "{all:#?}"
    );
    let sizes = [
        "fails with 17 images in the history; passes with 16",
        "fails with 17 images in one turn; passes with 16",
    ];
    assert_eq!(triggers(&run, SIZE), sizes);
    let [address, separator] = &triggers(&run, TEXT)[..] else {
        panic!("{:?}", triggers(&run, TEXT));
    };
    assert!(address.starts_with("fails with an e-mail address in "));
    assert!(separator.contains(r#"\u{2028}"#) && separator.contains("streaming"));
    assert!(triggers(&run, ORDER)[0].starts_with("fails with text in the same turn as a result"));
    assert_eq!(check(&run, SETTING).verdict, Verdict::Warn);
    assert_eq!(triggers(&run, SETTING).len(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn five_faults_at_once_are_told_apart_live() {
    let run = live(
        faulty(PUBLIC_REPORTS),
        &[GenerateContent],
        only(WITHOUT_BROWSER),
    )
    .await;
    assert_eq!(checks_that_went_wrong(&run), [ORDER, TEXT, SIZE, SETTING]);
    let size = "fails with 17 images in the history; passes with 16";
    assert_eq!(triggers(&run, SIZE), [size]);
    assert_eq!(triggers(&run, TEXT)[0], "fails with an e-mail address");
    let order = "fails with text in the same turn as a result";
    assert_eq!(triggers(&run, ORDER), [order]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rerun_line_plays_its_case_alone() {
    let config = || faulty(&["email-addresses-masked"]);
    let found = through_with(config(), RunOptions::new(only(&[TEXT]))).await;
    let rerun = &check(&found, TEXT).remedy.as_ref().unwrap().rerun;
    let (_, case) = rerun.split_once(" --case ").unwrap();
    let options = || RunOptions {
        case: Some(case.trim_matches('\'').parse().unwrap()),
        ..RunOptions::new(only(&[TEXT]))
    };

    let again = through_with(config(), options()).await;
    assert_eq!(again.verdict, Verdict::Fail);
    let mended = through_with(Config::default(), options()).await;
    assert_eq!(check(&mended, TEXT).summary, "it holds in 1 conversation");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_fixed_conversations_do_not_depend_on_the_seed_and_more_can_be_asked_for() {
    let mut summaries = Vec::new();
    for (seed, cases) in [(1, 0), (2, 0), (2, 150)] {
        let settings = Settings {
            seed,
            ..only(&["protocol/content/any-schema"])
        };
        let options = RunOptions {
            cases,
            ..RunOptions::new(settings)
        };
        let run = through_with(Config::default(), options).await;
        assert_clean(&run);
        summaries.push(check(&run, "protocol/content/any-schema").summary.clone());
    }
    assert_eq!(summaries[0], summaries[1]);
    assert_ne!(summaries[1], summaries[2]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_fault_of_plain_traffic_is_not_found_again_for_each_ingredient() {
    let settings = only(&["protocol/result", TEXT]);
    let config = || faulty(&["result-fields-lost"]);
    for run in [
        through(config(), &[OpenaiChat], settings.clone()).await,
        live(config(), &[OpenaiChat], settings).await,
    ] {
        let text = check(&run, TEXT);
        assert_eq!(text.verdict, Verdict::Inconclusive, "{}", text.summary);
        let root = text.blocked_by.as_deref();
        assert_eq!(root, Some("protocol/result/fields-arrive"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refusal_of_ordinary_content_names_that_content() {
    let mock = mock(Config::default()).await;
    let firewall = relay(mock.url(), |passing| {
        let is_suspect = passing.body.contains("<script");
        is_suspect.then(|| refusal(403, "Blocked by a firewall rule."))
    });
    let settings = only(&["protocol/result", TEXT]);
    let run = run_live(endpoint(&firewall.await), &[OpenaiChat], settings).await;
    assert_eq!(checks_that_went_wrong(&run), [TEXT]);
    assert_eq!(triggers(&run, TEXT), ["fails with HTML"]);
    assert!(check(&run, TEXT).findings[0].arrived.contains("firewall"));
}
