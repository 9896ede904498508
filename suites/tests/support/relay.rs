//! A relay on loopback whose behaviour a test writes itself, for faults that the mock lacks.

use std::sync::Arc;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use loopproof_mock_server::DEFAULT_KEY;
use serde_json::json;
use tokio::net::TcpListener;

/// A request on its way through the relay.
#[derive(Clone)]
pub struct Passing {
    pub method: Method,
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
}

/// May change the request. If it gives a response, the request goes no further.
type Edit = dyn Fn(&mut Passing) -> Option<Response> + Send + Sync;

struct Relay {
    upstream: String,
    client: Client<HttpConnector, Body>,
    edit: Box<Edit>,
    /// If the upstream answers 503, the request is changed like this and sent once more.
    edit_for_retry: Option<fn(&mut Passing)>,
}

/// Starts a relay in front of `upstream`, and gives its URL.
pub async fn relay(
    upstream: String,
    edit: impl Fn(&mut Passing) -> Option<Response> + Send + Sync + 'static,
) -> String {
    serve(upstream, Box::new(edit), None).await
}

/// The same, for a relay that changes only the requests that it retries.
pub async fn retrying_relay(upstream: String, edit_for_retry: fn(&mut Passing)) -> String {
    serve(upstream, Box::new(|_| None), Some(edit_for_retry)).await
}

async fn serve(
    upstream: String,
    edit: Box<Edit>,
    edit_for_retry: Option<fn(&mut Passing)>,
) -> String {
    let relay = Relay {
        upstream,
        client: Client::builder(TokioExecutor::new()).build_http(),
        edit,
        edit_for_retry,
    };
    let app = Router::new().fallback(pass_on).with_state(Arc::new(relay));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let listener = listener.tap_io(|stream| stream.set_nodelay(true).unwrap());
    tokio::spawn(async move { axum::serve(listener, app).await });
    url
}

/// An error that asks for no wait before a retry.
pub fn refusal(status: u16, message: &str) -> Response {
    let status = StatusCode::from_u16(status).unwrap();
    let body = json!({"error": {"code": status.as_u16(), "message": message}});
    (status, [(header::RETRY_AFTER, "0")], axum::Json(body)).into_response()
}

/// A response with this status and body, and no header that asks for a wait.
pub fn answer(status: u16, body: &str) -> Response {
    (StatusCode::from_u16(status).unwrap(), body.to_owned()).into_response()
}

async fn pass_on(State(relay): State<Arc<Relay>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap();
    let mut passing = Passing {
        method: head.method,
        path: head.uri.to_string(),
        headers: head.headers,
        body: String::from_utf8(body.to_vec()).unwrap(),
    };
    if let Some(response) = (relay.edit)(&mut passing) {
        return response;
    }
    let response = forward(&relay, passing.clone()).await;
    if let Some(edit_for_retry) = relay.edit_for_retry
        && response.status() == StatusCode::SERVICE_UNAVAILABLE
    {
        edit_for_retry(&mut passing);
        return forward(&relay, passing).await;
    }
    response
}

async fn forward(relay: &Relay, mut passing: Passing) -> Response {
    passing.headers.remove(header::CONTENT_LENGTH);
    let url = format!("{}{}", relay.upstream, passing.path);
    let mut request = Request::new(Body::from(passing.body));
    *request.method_mut() = passing.method;
    *request.uri_mut() = url.parse().unwrap();
    let key = passing.headers.get("x-goog-api-key").cloned();
    let key = key.filter(|key| key != DEFAULT_KEY);
    *request.headers_mut() = passing.headers;
    match relay.client.request(request).await {
        Ok(response) => response.into_response(),
        // As careless gateways do with a key of their own.
        Err(error) => refusal(502, &format!("{error}, with the key {key:?}")),
    }
}
