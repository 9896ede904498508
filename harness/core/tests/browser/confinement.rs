//! Nothing reaches another origin, and nothing passes from one tab to the next.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::response::Redirect;
use axum::routing::get;
use loopproof_core::browser::Browser;
use loopproof_test_site::server::Server;
use serde_json::json;
use tokio::net::{TcpListener, UdpSocket};
use url::Url;

use crate::support::*;

/// Another origin, which counts the connections and packets that reach it.
struct OtherOrigin {
    url: String,
    udp_address: SocketAddr,
    contacts: Arc<AtomicUsize>,
}

impl OtherOrigin {
    async fn start() -> Self {
        let tcp = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let udp = UdpSocket::bind("127.0.0.1:0").await.unwrap();
        let origin = Self {
            url: format!("http://{}/", tcp.local_addr().unwrap()),
            udp_address: udp.local_addr().unwrap(),
            contacts: Arc::default(),
        };
        let contacts = origin.contacts.clone();
        tokio::spawn(async move {
            let mut packet = [0; 2048];
            loop {
                tokio::select! {
                    _ = tcp.accept() => {}
                    _ = udp.recv(&mut packet) => {}
                }
                contacts.fetch_add(1, Ordering::Relaxed);
            }
        });
        origin
    }

    fn contacts(&self) -> usize {
        self.contacts.load(Ordering::Relaxed)
    }

    fn fetch_script(&self) -> String {
        format!("fetch('{}', {{mode: 'no-cors'}})", self.url)
    }

    /// The ways in which a page can contact this origin, each with a name and a script.
    fn ways_to_reach(&self) -> Vec<(&'static str, String)> {
        let url = &self.url;
        let socket_url = url.replace("http", "ws");
        let iframe = format!("<iframe src={url}></iframe>");
        let prefetch = format!("<link rel=prefetch href={url}>");
        let rules = json!({"prefetch": [{"urls": [url]}]});
        let speculation = format!(r"<script type=speculationrules>{rules}<\/script>");
        let redirected_fetch = "fetch('/redirect', {mode: 'no-cors'})";
        let service_worker = "navigator.serviceWorker.register('/worker.js')";
        // A new frame may still have what was removed from the page's own window.
        let web_rtc = format!(
            "const frame = document.body.appendChild(document.createElement('iframe'));
            const Peer = window.RTCPeerConnection ?? frame.contentWindow.RTCPeerConnection;
            const peer = new Peer({{iceServers: [{{urls: 'stun:{}'}}]}});
            peer.createDataChannel('');
            peer.setLocalDescription()",
            self.udp_address
        );
        vec![
            ("navigation", format!("location = '{url}'")),
            ("redirected navigation", "location = '/redirect'".into()),
            ("fetch", self.fetch_script()),
            ("redirected fetch", redirected_fetch.into()),
            ("image", format!("new Image().src = '{url}'")),
            ("iframe", script_that_appends(&iframe)),
            ("beacon", format!("navigator.sendBeacon('{url}')")),
            ("prefetch", script_that_appends(&prefetch)),
            ("speculation rules", script_that_appends(&speculation)),
            ("worker", "new Worker('/worker.js')".into()),
            ("service worker", service_worker.into()),
            ("window.open", format!("open('{url}')")),
            ("WebSocket", format!("new WebSocket('{socket_url}')")),
            ("WebRTC", web_rtc),
        ]
    }

    /// Serves a button that runs `script`, and a redirect and a worker that lead to this origin.
    async fn serve_button(&self, script: &str) -> Server {
        let redirect = Redirect::temporary(&self.url);
        let worker = ([("content-type", "text/javascript")], self.fetch_script());
        let routes = Router::new()
            .route("/redirect", get(async || redirect))
            .route("/worker.js", get(async || worker));
        let body = format!(
            "<button id=target></button>
            <script>target.onclick = () => {{ {script} }}</script>"
        );
        serve_with_routes(&body, routes).await
    }
}

fn script_that_appends(html: &str) -> String {
    format!("document.body.append(document.createRange().createContextualFragment(`{html}`))")
}

#[tokio::test(flavor = "multi_thread")]
async fn no_request_reaches_another_origin() {
    // These do not arrive at the proxy either, so there is nothing to record.
    const UNRECORDED: [&str; 2] = ["WebRTC", "speculation rules"];

    let browser = Browser::launch().await.unwrap();
    let other = OtherOrigin::start().await;
    for (name, script) in other.ways_to_reach() {
        let site = other.serve_button(&script).await;
        let told = click_and_wait(open(&browser, &site).await, name).await;

        assert_eq!(other.contacts(), 0, "{name}");
        if !UNRECORDED.contains(&name) {
            let is_recorded = told.contains("not an allowed origin");
            assert!(is_recorded, "{name} was not recorded: {told}");
        }
    }

    // Once it is allowed, the other origin is reached. So the counts above mean something.
    let site = other.serve_button(&other.fetch_script()).await;
    let mut options = options_for(&site);
    options
        .origins
        .push(Url::parse(&other.url).unwrap().origin());
    click_and_wait(browser.open(&options).await.unwrap(), "allowed").await;
    assert!(other.contacts() > 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn each_tab_starts_clean() {
    let browser = Browser::launch().await.unwrap();
    let body = "<p id=target></p>
        <script>
          target.textContent = `[${document.cookie}${localStorage.length}]`;
          document.cookie = 'a=b';
          localStorage.a = 1;
        </script>";
    let site = serve(body).await;

    // The first tab stays open while the second is read.
    let mut tabs = Vec::new();
    for _ in 0..2 {
        let mut tab = open(&browser, &site).await;
        tab.observe().await.unwrap();
        assert_eq!(tab.read("#target").await.unwrap().unwrap(), "[0]");
        tabs.push(tab);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_request_that_is_refused_while_the_approver_decides_is_recorded() {
    let browser = Browser::launch().await.unwrap();
    let other = OtherOrigin::start().await;
    let mut approver = YesAfterScript::default();
    let script = format!("await {}", other.fetch_script());
    let site = approver.serve(PAY_BUTTON, &script).await;

    let mut model = ScriptedModel::new([flagged_click()]);
    let ended = play(open(&browser, &site).await, &mut model, &mut approver).await;

    let problems = ended.episode.steps[0].problems.join("; ");
    assert!(problems.contains("not an allowed origin"), "{problems}");
}
