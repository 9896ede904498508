//! An endpoint cannot hang, crash or exhaust a run. Each way to try ends with a named cause and no pass.
#![allow(clippy::unwrap_used)]

mod support;

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use loopproof_core::client::Endpoint;
use loopproof_core::dialect::Dialect::GenerateContent;
use loopproof_reports::{Run, Verdict};
use loopproof_suites::run::Place;
use serde_json::json;
use support::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use wiremock::{Mock, MockServer, Request, ResponseTemplate, matchers};

const OK: &str = "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n";

/// Sends `first`, then `repeated` with a pause before each. Without that it closes.
async fn raw(
    first: impl Into<Vec<u8>>,
    repeated: Option<(Vec<u8>, Duration)>,
) -> (String, Arc<AtomicUsize>) {
    let (listener, connections) = (
        TcpListener::bind("127.0.0.1:0").await.unwrap(),
        Arc::new(AtomicUsize::new(0)),
    );
    let (url, counter, script) = (
        format!("http://{}", listener.local_addr().unwrap()),
        connections.clone(),
        Arc::new((first.into(), repeated)),
    );
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            counter.fetch_add(1, Ordering::Relaxed);
            let script = script.clone();
            tokio::spawn(async move {
                let _ = stream.read(&mut [0; 4096]).await?;
                stream.write_all(&script.0).await?;
                while let Some((bytes, pause)) = &script.1 {
                    tokio::time::sleep(*pause).await;
                    stream.write_all(bytes).await?;
                }
                std::io::Result::Ok(())
            });
        }
    });
    (url, connections)
}

async fn against(url: &str, deadline: Duration, only: &[&str]) -> Run {
    run(
        vec![target(
            Place::Live(Endpoint {
                deadline,
                ..endpoint(url)
            }),
            &[GenerateContent],
        )],
        settings(only),
    )
    .await
}

async fn assert_named(url: &str, deadline: Duration, verdict: Verdict, cause: &str) -> Run {
    let run = against(url, deadline, &[]).await;
    let summary = &check(&run, "entry/model/answers").summary;
    assert!(
        run.complete && run.verdict == verdict && summary.contains(cause),
        "{}: {summary}",
        run.verdict
    );
    assert!(
        run.targets[0]
            .checks()
            .all(|check| check.verdict != Verdict::Pass)
    );
    run
}

const SHORT: Duration = Duration::from_millis(300);
const AMPLE: Duration = Duration::from_secs(60);

#[tokio::test]
async fn silence_and_a_trickle_cost_one_deadline() {
    for (first, repeated) in [
        (String::new(), (vec![], AMPLE)),
        (format!("{OK}\r\n"), (vec![b' '], Duration::from_secs(1))),
    ] {
        let (url, connections) = raw(first, Some(repeated)).await;
        assert_named(&url, SHORT, Verdict::Inconclusive, "deadline").await;
        assert_eq!(connections.load(Ordering::Relaxed), 1);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_endpoint_that_hangs_later_is_given_up() {
    let server = MockServer::start().await;
    Mock::given(matchers::any())
        .respond_with(echo)
        .up_to_n_times(1)
        .mount(&server)
        .await;
    Mock::given(matchers::any())
        .respond_with(ResponseTemplate::new(200).set_delay(AMPLE))
        .mount(&server)
        .await;
    let run = against(&server.uri(), Duration::from_secs(1), &[]).await;
    assert!(
        run.verdict != Verdict::Pass && run.targets[0].requests < 10,
        "{}",
        run.targets[0].requests
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn endless_bodies_and_bombs_stop_at_the_size_limit() {
    let event =
        r#"data: {"candidates":[{"content":{"parts":[{"text":"more"}]}}]}"#.to_owned() + "\n\n";
    let mut bomb = flate2::write::GzEncoder::new(
        format!("{OK}content-encoding: gzip\r\n\r\n").into_bytes(),
        flate2::Compression::fast(),
    );
    (0..64).for_each(|_| bomb.write_all(&[b' '; 1 << 20]).unwrap());
    for (first, repeated) in [
        (
            format!("{OK}\r\n").into_bytes(),
            Some((vec![b' '; 1 << 18], Duration::ZERO)),
        ),
        (
            b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n".to_vec(),
            Some((event.repeat(4000).into_bytes(), Duration::ZERO)),
        ),
        (bomb.finish().unwrap(), None),
    ] {
        assert_named(
            &raw(first, repeated).await.0,
            AMPLE,
            Verdict::Fail,
            "larger than the limit",
        )
        .await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn bodies_that_cannot_be_read_are_named() {
    let page = format!(
        "HTTP/1.1 502 Bad Gateway\r\ncontent-type: text/html\r\n\r\n<html><h1>Bad gateway</h1>{}",
        "<p>x".repeat(5_000_000)
    );
    for (response, verdict, cause) in [
        (
            format!("{OK}\r\n{}", "[".repeat(100_000)).into_bytes(),
            Verdict::Fail,
            "recursion limit",
        ),
        (
            [OK.as_bytes(), b"\r\n\"\xff\xfe\""].concat(),
            Verdict::Fail,
            "not UTF-8",
        ),
        (
            format!("{OK}\r\nhello").into_bytes(),
            Verdict::Fail,
            "not JSON",
        ),
        (
            page.into_bytes(),
            Verdict::Inconclusive,
            "HTTP 502: an HTML page: Bad gateway",
        ),
    ] {
        assert_named(&raw(response, None).await.0, AMPLE, verdict, cause).await;
    }
}

#[tokio::test]
async fn a_connection_cut_at_any_stage_is_named() {
    let whole = format!("{OK}content-length: 100\r\n\r\n{{\"candidates\":");
    for end in [0, 8, OK.len(), whole.find('{').unwrap(), whole.len()] {
        assert_named(
            &raw(&whole[..end], None).await.0,
            AMPLE,
            Verdict::Inconclusive,
            "the connection broke",
        )
        .await;
    }
    assert_named(
        &format!("http://{}", unused_address()),
        AMPLE,
        Verdict::Inconclusive,
        "cannot connect",
    )
    .await;
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let (elsewhere, connections) = raw(format!("{OK}\r\n{{}}"), None).await;
    let (url, _) = raw(
        format!(
            "HTTP/1.1 307 Temporary Redirect\r\nlocation: {elsewhere}/\r\ncontent-length: 0\r\n\r\n"
        ),
        None,
    )
    .await;
    assert_named(&url, AMPLE, Verdict::Inconclusive, "redirected").await;
    assert_eq!(connections.load(Ordering::Relaxed), 0);
}

fn rate_limit(delay: &str) -> ResponseTemplate {
    ResponseTemplate::new(429).set_body_json(
        json!({"error": {"message": "Slow down.", "details": [{"retryDelay": delay}]}}),
    )
}

#[tokio::test]
async fn a_delay_of_a_day_is_not_waited_for_and_a_short_one_is() {
    for (delay, retries) in [("86400s", 0), ("0.01s", 3)] {
        let server = MockServer::start().await;
        Mock::given(matchers::any())
            .respond_with(rate_limit(delay))
            .mount(&server)
            .await;
        let run = assert_named(&server.uri(), AMPLE, Verdict::Inconclusive, "HTTP 429").await;
        assert_eq!(
            run.targets[0]
                .retries
                .iter()
                .map(|retry| retry.waited_ms)
                .collect::<Vec<_>>(),
            vec![10; retries]
        );
    }
}

#[tokio::test]
async fn endless_paging_is_cut_off() {
    let server = MockServer::start().await;
    Mock::given(matchers::method("GET"))
        .respond_with(
            ResponseTemplate::new(200)
                .set_body_json(json!({"models": [], "nextPageToken": "more"})),
        )
        .mount(&server)
        .await;
    Mock::given(matchers::any())
        .respond_with(echo)
        .mount(&server)
        .await;
    let run = against(&server.uri(), AMPLE, &["entry/model/listed"]).await;
    assert!(
        run.verdict == Verdict::Fail
            && check(&run, "entry/model/listed")
                .summary
                .contains("had not ended")
    );
}

/// Passes the greeting, by saying the prompt back.
fn echo(request: &Request) -> ResponseTemplate {
    let text = request.body_json::<serde_json::Value>().unwrap()["contents"][0]["parts"][0].clone();
    ResponseTemplate::new(200).set_body_json(
        json!({"candidates": [{"finishReason": "STOP", "content": {"parts": [text]}}]}),
    )
}
