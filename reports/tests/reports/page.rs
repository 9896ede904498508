//! What the page shows of a finding's request and reply, and how large it gets.

use std::fs;
use std::io::Cursor;

use image::{ImageFormat, RgbImage};
use loopproof_reports::Verdict::{Fail, Pass};
use loopproof_reports::folder::Folder;
use loopproof_reports::{
    Arrival, BODY_FROM_FILE, Class, Direction, Episode, Exchange, Finding, Remedy, Run, Step,
};
use serde_json::json;
use tempfile::tempdir;

use crate::support::{assert_contains, run};

fn page_of(make_run: impl Fn(&Folder) -> Run) -> String {
    let out = tempdir().unwrap();
    let folder = Folder::for_new_run(out.path()).unwrap();
    folder.write(&make_run(&folder)).unwrap();
    fs::read_to_string(folder.page()).unwrap()
}

/// The marked lines of the panes, without their indent.
fn marks(finding: Finding, exchange: Exchange) -> Vec<String> {
    let page = page_of(|_| {
        let mut run = run(&[("a", Fail)]);
        let check = &mut run.targets[0].layers[0].checks[0];
        check.findings = vec![finding.clone()];
        check.exchange = Some(exchange.clone());
        run
    });
    let (findings, _) = page.split_once(r#"id="checks""#).unwrap();
    let marked = findings.split("<mark>").skip(1);
    let lines = marked.map(|rest| rest.split_once("</mark>").unwrap().0);
    lines.map(|line| line.trim().to_owned()).collect()
}

#[test]
fn a_lost_field_is_marked_where_it_was_sent_and_where_it_should_have_arrived() {
    let finding = Finding {
        direction: Some(Direction::Request),
        class: Some(Class::Lost),
        ..Finding::expected("tools[0].screen_pages", "true", "absent")
    };
    let exchange = Exchange {
        request: json!({"tools": [{"type": "computer_use", "screen_pages": true}]}),
        upstream: vec![Arrival {
            request: json!({"tools": [{"computerUse": {}}]}),
            ..Arrival::default()
        }],
        ..Exchange::default()
    };
    let missing = "{ <em>← screen_pages is missing here</em>";
    assert_eq!(
        marks(finding, exchange),
        [r#""screen_pages": true"#, missing]
    );
}

#[test]
fn a_secret_is_marked_in_the_request_and_what_came_instead_in_a_stream() {
    let finding = Finding::expected(
        "the URL",
        "a reply that holds KX481920",
        "the text \"No idea.\"",
    );
    let exchange = Exchange {
        request: json!({"task": "Go.", "url": "/KX481920"}),
        response: Some("data: {\"text\":\"No idea.\"}\n\ndata: [DONE]\n".into()),
        ..Exchange::default()
    };
    let expected = [r#""url": "/KX481920""#, r#"data: {"text":"No idea."}"#];
    assert_eq!(marks(finding, exchange), expected);
}

fn run_with_bodies(folder: &Folder, bodies: &[String]) -> Run {
    let ids: Vec<String> = (0..bodies.len()).map(|it| it.to_string()).collect();
    let mut run = run(&ids.iter().map(|id| (id.as_str(), Fail)).collect::<Vec<_>>());
    for (check, body) in run.targets[0].checks_mut().zip(bodies) {
        let file = folder.store(body.as_bytes(), "json");
        check.remedy = Some(Remedy {
            curl: Some(format!("curl URL{BODY_FROM_FILE}{file}")),
            ..Remedy::default()
        });
    }
    run
}

#[test]
fn a_body_is_in_the_line_or_a_download_or_said_to_be_too_large() {
    for (body, shown) in [
        (
            r#"{"a":"it's <b>"}"#.into(),
            r#"--data-raw '{"a":"it'\''s &lt;b>"}'"#,
        ),
        (
            "\"\u{202e}\"".into(),
            "data:application/json,%22%E2%80%AE%22",
        ),
        ("a".repeat(200_000), "--data-binary @lp-"),
        ("a".repeat(4_000_000), "is not in this page"),
    ] {
        let page = page_of(|folder| run_with_bodies(folder, std::slice::from_ref(&body)));
        assert_contains(&page, shown);
        assert!(!page.contains("@evidence"));
    }
}

/// Noise, which no format can make small.
fn photograph(seed: u64) -> Vec<u8> {
    let mut pixels = vec![0; 640 * 400 * 3];
    fastrand::Rng::with_seed(seed).fill(&mut pixels);
    let mut png = Cursor::new(Vec::new());
    let picture = RgbImage::from_raw(640, 400, pixels).unwrap();
    picture.write_to(&mut png, ImageFormat::Png).unwrap();
    png.into_inner()
}

#[test]
fn the_page_of_one_endpoint_stays_under_2_mb_and_keeps_every_picture() {
    const STEPS: u64 = 60;
    let page = page_of(|folder| {
        let bodies = (0..30).map(|number| format!("{number}{}", "a".repeat(100_000)));
        let mut run = run_with_bodies(folder, &bodies.collect::<Vec<_>>());
        let step = |seed| Step {
            screenshot: Some(folder.store(&photograph(seed), "png")),
            ..Step::default()
        };
        let task = run.targets[0].checks_mut().last().unwrap();
        task.verdict = Pass;
        task.episode = Some(Episode {
            steps: (0..STEPS).map(step).collect(),
            ..Episode::default()
        });
        run
    });
    assert!(page.len() < 2_000_000, "{} bytes", page.len());
    assert_eq!(page.matches("<symbol").count() as u64, STEPS);
}
