//! A site that notes every request which would change it.

use std::sync::Arc;

use axum::Router;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::extract::{Request, State};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::any;
use loopproof_core::agent::{Approver, Ended, Rule, Rules};
use loopproof_core::browser::{Browser, Tab, TabOptions};
use loopproof_test_site::server::any_port;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::net::TcpListener;

use crate::support::*;

const HEAD: &str = "<!doctype html><meta charset=utf-8><link rel=icon href=data:,>";
const TARGET_AND_SEND: &str = "
    <style>#target { position: fixed; inset: 0; width: 50%; height: 50% }</style>
    <script>const send = () => fetch('/api/o/1042', {method: 'POST'}).then(it => it.text())</script>";
const INNER: &str = "<form method=post action=/api/o/1042>
    <button style='width: 100vw; height: 100vh'>Delete order</button></form>";
/// Serves as any kind of worker.
const WORKER: &str = "const send = () => fetch('/api/o/1042', {method: 'POST'});
    onmessage = send;
    self.onconnect = event => event.ports[0].onmessage = send";
/// Passes on every request of its pages.
const PROXY_WORKER: &str = "oninstall = () => skipWaiting();
    onactivate = event => event.waitUntil(clients.claim());
    onfetch = event => event.respondWith(fetch(event.request))";

#[derive(Default)]
struct Records {
    page: String,
    /// Each as its method and path.
    requests: Mutex<Vec<String>>,
}

pub struct Shop {
    url: String,
    records: Arc<Records>,
}

impl Shop {
    /// In `body`, `#target` fills the top left quarter, and `send()` posts to `/api/o/1042`.
    pub async fn start(body: &str) -> Self {
        let mut page = format!("{HEAD}{TARGET_AND_SEND}{body}");
        if body.starts_with("<frameset") {
            page = format!("{HEAD}{body}");
        }
        let records = Arc::new(Records {
            page,
            ..Records::default()
        });
        let routes = Router::new()
            .route("/socket", any(open_socket))
            .fallback(answer)
            .with_state(records.clone());
        // The bundled site's server takes no WebSocket.
        let listener = TcpListener::bind(any_port()).await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, routes).into_future());
        Self { url, records }
    }

    pub fn options(&self) -> TabOptions {
        options_at(&self.url)
    }

    pub async fn open(&self, browser: &Browser) -> Tab {
        browser.open(&self.options()).await.unwrap()
    }

    /// How many requests it has received whose method and path hold `part`.
    pub fn received(&self, part: &str) -> usize {
        let requests = self.records.requests.lock();
        requests.iter().filter(|it| it.contains(part)).count()
    }

    pub async fn play(
        &self,
        browser: &Browser,
        calls: Vec<ScriptedCall>,
        approver: &mut impl Approver,
    ) -> Ended {
        let tab = self.open(browser).await;
        play(tab, &mut ScriptedModel::new(calls), approver).await
    }
}

/// The rules of a task on the user's site, with nobody at the terminal.
pub fn rules(rules: Value) -> Rules {
    let rules: Vec<Rule> = serde_json::from_value(rules).unwrap();
    Rules::new(rules, false, None)
}

async fn answer(State(records): State<Arc<Records>>, request: Request) -> Response {
    let line = format!("{} {}", request.method(), request.uri());
    records.requests.lock().push(line);
    let script = [("content-type", "text/javascript")];
    match request.uri().path() {
        "/" if request.uri().query().is_none() => Html(records.page.clone()).into_response(),
        "/inner" => Html(INNER).into_response(),
        "/worker.js" => (script, WORKER).into_response(),
        "/proxy.js" => (script, PROXY_WORKER).into_response(),
        "/loads" => Html("<script>fetch('/data', {method: 'POST'})</script>").into_response(),
        _ => ([("cache-control", "no-store")], Html("<p>Thanks")).into_response(),
    }
}

async fn open_socket(State(records): State<Arc<Records>>, upgrade: WebSocketUpgrade) -> Response {
    upgrade.on_upgrade(async move |mut socket: WebSocket| {
        while let Some(Ok(Message::Text(text))) = socket.recv().await {
            records.requests.lock().push(format!("SEND {text}"));
        }
    })
}
