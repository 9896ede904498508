//! An endpoint cannot hang, crash or exhaust a run. Each way to try ends with a named cause and no
//! pass.
#![allow(clippy::unwrap_used)]

mod support;

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;
use loopproof_reports::Run;
use loopproof_reports::Verdict::{self, Fail, Inconclusive, Pass};
use loopproof_wire::dialect::Dialect::GenerateContent;
use serde_json::{Value, json};
use support::{check, endpoint, only, run_live, unused_address};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use wiremock::{Mock, MockServer, Request, ResponseTemplate, matchers};

const OK: &str = "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n";
const SHORT: Duration = Duration::from_millis(300);
const AMPLE: Duration = Duration::from_secs(60);

/// Bytes to send again and again, with a pause before each time.
type Repeated = Option<(Vec<u8>, Duration)>;

/// A server that sends `first`, and then either `repeated` or nothing more.
struct RawServer {
    url: String,
    connections: Arc<AtomicUsize>,
}

impl RawServer {
    async fn start(first: impl Into<Vec<u8>>, repeated: Repeated) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            connections: Arc::default(),
        };
        let connections = server.connections.clone();
        let first = Arc::new(first.into());
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                connections.fetch_add(1, Ordering::Relaxed);
                tokio::spawn(answer(stream, first.clone(), repeated.clone()));
            }
        });
        server
    }

    fn connections(&self) -> usize {
        self.connections.load(Ordering::Relaxed)
    }
}

async fn answer(
    mut stream: TcpStream,
    first: Arc<Vec<u8>>,
    repeated: Repeated,
) -> std::io::Result<()> {
    // The start of the request is enough to know that one has come.
    let _ = stream.read(&mut [0; 4096]).await?;
    stream.write_all(&first).await?;
    while let Some((bytes, pause)) = &repeated {
        tokio::time::sleep(*pause).await;
        stream.write_all(bytes).await?;
    }
    Ok(())
}

async fn against(url: &str, deadline: Duration, filters: &[&str]) -> Run {
    let mut endpoint = endpoint(url);
    endpoint.deadline = deadline;
    run_live(endpoint, &[GenerateContent], only(filters)).await
}

async fn assert_named(url: &str, deadline: Duration, verdict: Verdict, cause: &str) -> Run {
    let run = against(url, deadline, &[]).await;
    let summary = &check(&run, "entry/model/answers").summary;
    assert!(run.complete);
    assert_eq!(run.verdict, verdict, "{summary}");
    assert!(summary.contains(cause), "{summary}");
    assert!(run.targets[0].checks().all(|check| check.verdict != Pass));
    run
}

/// Passes the greeting, by saying the prompt back.
fn echo(request: &Request) -> ResponseTemplate {
    let body: Value = request.body_json().unwrap();
    let content = json!({"parts": [body["contents"][0]["parts"][0]]});
    let reply = json!({"candidates": [{"finishReason": "STOP", "content": content}]});
    ResponseTemplate::new(200).set_body_json(reply)
}

#[tokio::test]
async fn silence_and_a_trickle_cost_one_deadline() {
    let silence = RawServer::start("", Some((Vec::new(), AMPLE))).await;
    let trickle = RawServer::start(
        format!("{OK}\r\n"),
        Some((vec![b' '], Duration::from_secs(1))),
    )
    .await;
    for server in [silence, trickle] {
        assert_named(&server.url, SHORT, Inconclusive, "deadline").await;
        assert_eq!(server.connections(), 1);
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
    let hanging = ResponseTemplate::new(200).set_delay(AMPLE);
    Mock::given(matchers::any())
        .respond_with(hanging)
        .mount(&server)
        .await;
    let run = against(&server.uri(), Duration::from_secs(1), &[]).await;
    assert_ne!(run.verdict, Pass);
    assert!(run.targets[0].requests < 10, "{}", run.targets[0].requests);
}

fn compression_bomb() -> Vec<u8> {
    let head = format!("{OK}content-encoding: gzip\r\n\r\n");
    let mut bomb = GzEncoder::new(head.into_bytes(), Compression::fast());
    for _ in 0..64 {
        bomb.write_all(&[b' '; 1 << 20]).unwrap();
    }
    bomb.finish().unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn endless_bodies_and_bombs_stop_at_the_size_limit() {
    let stream_head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n";
    let event = json!({"candidates": [{"content": {"parts": [{"text": "more"}]}}]});
    let events = format!("data: {event}\n\n").repeat(4000).into_bytes();
    let servers = [
        RawServer::start(
            format!("{OK}\r\n"),
            Some((vec![b' '; 1 << 18], Duration::ZERO)),
        )
        .await,
        RawServer::start(stream_head, Some((events, Duration::ZERO))).await,
        RawServer::start(compression_bomb(), None).await,
    ];
    for server in servers {
        assert_named(&server.url, AMPLE, Fail, "larger than the limit").await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn bodies_that_cannot_be_read_are_named() {
    let deep = format!("{OK}\r\n{}", "[".repeat(100_000));
    let not_utf8 = [OK.as_bytes(), b"\r\n\"\xff\xfe\""].concat();
    let page_head = "HTTP/1.1 502 Bad Gateway\r\ncontent-type: text/html\r\n\r\n";
    let page = format!(
        "{page_head}<html><h1>Bad gateway</h1>{}",
        "<p>x".repeat(5_000_000)
    );
    let table = [
        (deep.into_bytes(), Fail, "recursion limit"),
        (not_utf8, Fail, "not UTF-8"),
        (format!("{OK}\r\nhello").into_bytes(), Fail, "not JSON"),
        (
            page.into_bytes(),
            Inconclusive,
            "HTTP 502: an HTML page: Bad gateway",
        ),
    ];
    for (response, verdict, cause) in table {
        let server = RawServer::start(response, None).await;
        assert_named(&server.url, AMPLE, verdict, cause).await;
    }
}

#[tokio::test]
async fn a_connection_cut_at_any_stage_is_named() {
    let whole = format!("{OK}content-length: 100\r\n\r\n{{\"candidates\":");
    for end in [0, 8, OK.len(), whole.find('{').unwrap(), whole.len()] {
        let server = RawServer::start(&whole[..end], None).await;
        assert_named(&server.url, AMPLE, Inconclusive, "the connection broke").await;
    }
    let nowhere = format!("http://{}", unused_address());
    assert_named(&nowhere, AMPLE, Inconclusive, "cannot connect").await;
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = RawServer::start(format!("{OK}\r\n{{}}"), None).await;
    let redirect = format!(
        "HTTP/1.1 307 Temporary Redirect\r\nlocation: {}/\r\ncontent-length: 0\r\n\r\n",
        elsewhere.url
    );
    let server = RawServer::start(redirect, None).await;
    assert_named(&server.url, AMPLE, Inconclusive, "redirected").await;
    assert_eq!(elsewhere.connections(), 0);
}

#[tokio::test]
async fn a_delay_of_a_day_is_not_waited_for_and_a_limit_that_never_lifts_ends_the_run() {
    for (delay, retries) in [("86400s", 0), ("0.01s", 4)] {
        let server = MockServer::start().await;
        let error = json!({"error": {"message": "Slow down.", "details": [{"retryDelay": delay}]}});
        let rate_limit = ResponseTemplate::new(429).set_body_json(error);
        Mock::given(matchers::any())
            .respond_with(rate_limit)
            .mount(&server)
            .await;
        let run = assert_named(&server.uri(), AMPLE, Inconclusive, "HTTP 429").await;
        assert_eq!(run.targets[0].retries.len(), retries);
    }
}

#[tokio::test]
async fn endless_paging_is_cut_off() {
    let server = MockServer::start().await;
    let page =
        ResponseTemplate::new(200).set_body_json(json!({"models": [], "nextPageToken": "more"}));
    Mock::given(matchers::method("GET"))
        .respond_with(page)
        .mount(&server)
        .await;
    Mock::given(matchers::any())
        .respond_with(echo)
        .mount(&server)
        .await;
    let run = against(&server.uri(), AMPLE, &["entry/model/listed"]).await;
    assert_eq!(run.verdict, Fail);
    assert!(
        check(&run, "entry/model/listed")
            .summary
            .contains("had not ended")
    );
}
