//! What the client makes of a response, however it comes.
#![allow(clippy::unwrap_used)]

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use futures_util::StreamExt;
use loopproof_client::secret::{Key, Redactor};
use loopproof_client::{Address, Client, Connection, Endpoint, Exchange, SendOptions};
use loopproof_wire::conversation::Conversation;
use loopproof_wire::dialect::Dialect;
use parking_lot::Mutex;
use serde_json::{Value, json};
use wiremock::{Mock, MockServer, ResponseTemplate, matchers};

const KEY: &str = "the-users-own-key";

fn reply(text: &str) -> Value {
    json!({"candidates": [{"finishReason": "STOP", "content": {"parts": [{"text": text}]}}]})
}

fn operators_key() -> String {
    format!("AIza{}", "x".repeat(35))
}

/// Every attempt at one request.
async fn attempts(url: &str, stream: bool) -> Vec<Arc<Exchange>> {
    let mut endpoint = Endpoint::new(Address::parse(url).unwrap(), "m", Key::new(KEY).unwrap());
    endpoint.headers = vec![("idempotency-key".into(), "echoed-by-the-relay".into())];
    let route = endpoint
        .first_route(Dialect::GenerateContent)
        .streamed(stream);
    let connection = Connection::new(endpoint, Redactor::default()).unwrap();
    let client = Client::new(Arc::new(connection), None);
    let logged = Mutex::new(Vec::new());
    let log = |exchange: &Arc<Exchange>| logged.lock().push(exchange.clone());
    let conversation = Conversation::new("Hello.", None);
    client
        .ask(&route, &conversation, &SendOptions::default(), &log)
        .await;
    logged.into_inner()
}

#[tokio::test]
async fn a_retried_attempt_is_logged_with_what_it_showed() {
    let server = MockServer::start().await;
    let overload = ResponseTemplate::new(503)
        .insert_header("retry-after", "0")
        .set_body_json(json!({"error": {"message": format!("key={} is busy", operators_key())}}));
    Mock::given(matchers::any())
        .respond_with(overload)
        .up_to_n_times(1)
        .mount(&server)
        .await;
    let answer = ResponseTemplate::new(200).set_body_json(reply("Hello."));
    Mock::given(matchers::any())
        .respond_with(answer)
        .mount(&server)
        .await;

    let attempts = attempts(&server.uri(), false).await;
    let seen: Vec<(bool, bool)> = attempts
        .iter()
        .map(|exchange| (exchange.reply.is_ok(), exchange.leak.is_some()))
        .collect();
    assert_eq!(seen, [(false, true), (true, false)]);
}

#[tokio::test]
async fn a_key_is_found_anywhere_in_a_response_but_not_in_what_the_model_read() {
    let ok = |body: Value| ResponseTemplate::new(200).set_body_json(body);
    let mut with_debug_field = reply("Hello.");
    with_debug_field["debug"] = json!({"upstream": operators_key()});
    let redirect = ResponseTemplate::new(307).insert_header("location", format!("/v2?key={KEY}"));
    let cases = [
        (
            ok(reply("Hello.")).insert_header("x-upstream", operators_key()),
            true,
        ),
        (ok(with_debug_field), true),
        (ok(reply(KEY)), true),
        (redirect, true),
        (ok(reply(&operators_key())), false),
        (
            ok(reply("Hello.")).insert_header("idempotency-key", "echoed-by-the-relay"),
            false,
        ),
    ];
    for (number, (response, leaks)) in cases.into_iter().enumerate() {
        let server = MockServer::start().await;
        Mock::given(matchers::any())
            .respond_with(response)
            .mount(&server)
            .await;
        let attempts = attempts(&server.uri(), false).await;
        assert_eq!(attempts[0].leak.is_some(), leaks, "case {number}");
    }
}

#[tokio::test]
async fn a_stream_gives_the_same_reply_however_its_bytes_are_split() {
    let text = "Grüße, 世界 🙂 \u{2028} done";
    for piece_size in [1, 2, 3, 7, 40] {
        let stream = format!("data: {}\r\n\r\n", reply(text)).into_bytes();
        let pieces: Vec<Vec<u8>> = stream.chunks(piece_size).map(<[u8]>::to_vec).collect();
        let in_pieces = async move || {
            let one_at_a_time = futures_util::stream::iter(pieces).then(async |piece| {
                tokio::task::yield_now().await;
                Ok::<_, Infallible>(piece)
            });
            Body::from_stream(one_at_a_time)
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(in_pieces)).into_future());

        let attempts = attempts(&url, true).await;
        assert_eq!(attempts[0].ok().unwrap().text(), text);
    }
}
