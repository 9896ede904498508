//! The browser and the loop, on pages that try to get round the confinement and the approvals.
#![allow(clippy::unwrap_used)]

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::Router;
use axum::response::{Html, Redirect};
use axum::routing::get;
use loopproof_core::agent::{
    Answer, Approver, Consequence, Ended, Exit, Loop, Model, Question, Rule, Rules,
};
use loopproof_core::browser::{Browser, BrowserError, Tab, TabOptions};
use loopproof_core::client::Failure;
use loopproof_core::guard::Viewport;
use loopproof_core::wire::conversation::{Conversation, Reply};
use loopproof_core::wire::part::{Part, ToolCall};
use loopproof_test_site::marks::{Mark, Sight};
use loopproof_test_site::server::{Server, any_port};
use serde_json::{Value, json};
use tokio::net::{TcpListener, UdpSocket};
use tokio::sync::Notify;
use url::Url;

// Models and approvers

/// The name of an action, and its arguments.
type ScriptedCall = (&'static str, Value);

/// Makes its calls one a turn, and then says that it is done.
struct ScriptedModel {
    calls: VecDeque<ScriptedCall>,
    /// The fields of each result that it was sent.
    results: Vec<Value>,
}

impl ScriptedModel {
    fn new(calls: impl Into<VecDeque<ScriptedCall>>) -> Self {
        Self {
            calls: calls.into(),
            results: Vec::new(),
        }
    }
}

impl Model for ScriptedModel {
    async fn reply(&mut self, conversation: &Conversation) -> Result<Reply, Failure> {
        let last_turn = conversation.turns.last().unwrap();
        for result in last_turn.parts.iter().filter_map(Part::as_result) {
            self.results.push(json!(result.fields));
        }
        let mut reply = Reply::default();
        reply.turn.parts.push(Part::Text("Done.".into()));
        if let Some((name, arguments)) = self.calls.pop_front() {
            let call = ToolCall::new(name, &arguments);
            reply.turn.parts.push(Part::Call(call));
        }
        Ok(reply)
    }
}

/// A point inside `#target`.
fn on_target() -> Value {
    json!({"x": 100, "y": 100})
}

fn click() -> ScriptedCall {
    ("click", on_target())
}

fn flagged_click() -> ScriptedCall {
    let mut arguments = on_target();
    arguments["safety_decision"] = json!({"decision": "require_confirmation"});
    ("click", arguments)
}

fn click_and_type(text: &str) -> Vec<ScriptedCall> {
    vec![click(), ("type", json!({"text": text}))]
}

fn click_type_and_enter() -> Vec<ScriptedCall> {
    vec![click(), ("type", json!({"text": "a", "press_enter": true}))]
}

/// Says yes to everything, after a delay.
#[derive(Default)]
struct AlwaysYes {
    delay: Duration,
    asked_about: Vec<Consequence>,
}

impl Approver for AlwaysYes {
    async fn ask(&mut self, question: &Question<'_>) -> Answer {
        self.asked_about.push(question.consequence);
        tokio::time::sleep(self.delay).await;
        Answer::Yes("the test".into())
    }
}

/// Has the page run a script while the question is open, and then says yes.
#[derive(Clone, Default)]
struct YesAfterScript {
    asked: Arc<Notify>,
    script_done: Arc<Notify>,
}

impl YesAfterScript {
    /// Serves a page with `body` that runs `script` when this approver is asked.
    async fn serve(&self, body: &str, script: &str) -> Server {
        let asked = self.asked.clone();
        let event_when_asked = async move || {
            asked.notified().await;
            ([("content-type", "text/event-stream")], "data: now\n\n")
        };
        let script_done = self.script_done.clone();
        let routes = Router::new()
            .route("/asked", get(event_when_asked))
            .route("/done", get(async move || script_done.notify_one()));
        let body = format!(
            "{body}
            <script>
              new EventSource('/asked').onmessage = async () => {{ {script}; fetch('/done') }}
            </script>"
        );
        serve_with_routes(&body, routes).await
    }
}

impl Approver for YesAfterScript {
    async fn ask(&mut self, _: &Question<'_>) -> Answer {
        self.asked.notify_one();
        self.script_done.notified().await;
        Answer::Yes("the test".into())
    }
}

// Sites and tabs

const PAY_BUTTON: &str = "<button id=target>Pay</button>";

/// Serves a page with `body`, in which `#target` fills the top left quarter.
async fn serve(body: &str) -> Server {
    serve_with_routes(body, Router::new()).await
}

async fn serve_with_routes(body: &str, routes: Router) -> Server {
    let page = format!(
        "<!doctype html>
        <link rel=icon href=data:,>
        <style>#target {{ position: fixed; inset: 0; width: 50%; height: 50% }}</style>
        {body}"
    );
    let routes = routes.fallback(async || Html(page));
    Server::start(any_port(), routes).await.unwrap()
}

fn options_for(site: &Server) -> TabOptions {
    let viewport = Viewport::new(400, 300).unwrap();
    TabOptions::new(site.url().parse().unwrap(), viewport)
}

async fn open(browser: &Browser, site: &Server) -> Tab {
    browser.open(&options_for(site)).await.unwrap()
}

async fn play(mut tab: Tab, model: &mut ScriptedModel, approver: &mut impl Approver) -> Ended {
    let task = Loop::new("Go.", &tab);
    task.run(model, &mut tab, approver, &mut ()).await
}

// Confinement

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

/// Clicks `#target`, gives its script time to act, and returns all that the model was told.
async fn click_and_wait(tab: Tab, case: &str) -> String {
    let mut model = ScriptedModel::new([click(), ("wait", json!({"seconds": 0.3}))]);
    let ended = play(tab, &mut model, &mut AlwaysYes::default()).await;
    assert_eq!(ended.exit, Exit::Finished, "{case}: {:?}", ended.episode);
    assert!(
        ended.episode.steps[0].executed,
        "{case}: {:?}",
        ended.episode
    );
    json!(model.results).to_string()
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

// Approvals

#[tokio::test(flavor = "multi_thread")]
async fn what_needs_approval_is_told_from_the_element() {
    use Consequence::{ChangeData, Files, Login, Send, Submit, Unknown};

    let post_form = "<form method=post><input id=target><button>Go</button></form>";
    // The page, what the model does on it, and what the approver must be asked about.
    let cases = [
        ("<p id=target>Just text", vec![click()], vec![]),
        ("<a id=target href=/next>Next</a>", vec![click()], vec![]),
        (
            "<form><input id=target><button>Search</button></form>",
            click_type_and_enter(),
            vec![],
        ),
        (post_form, click_type_and_enter(), vec![Submit]),
        (post_form, click_and_type("\n"), vec![Submit]),
        (
            "<form><input id=target><input type=password></form>",
            click_type_and_enter(),
            vec![Login],
        ),
        (
            "<a id=target href=/orders/7/delete>Order 7</a>",
            vec![click()],
            vec![ChangeData],
        ),
        ("<button id=target>Send</button>", vec![click()], vec![Send]),
        (
            "<a id=target href=/list download>List</a>",
            vec![click()],
            vec![Files],
        ),
        // This would pay three times, so it is skipped before anyone is asked.
        (PAY_BUTTON, vec![("triple_click", on_target())], vec![]),
        (
            "<div id=target></div>
            <script>document.addEventListener('click', () => {})</script>",
            vec![click()],
            vec![Unknown],
        ),
        (
            "<a id=target href=/next>Next</a>
            <script>document.addEventListener('click', () => {})</script>",
            vec![click()],
            vec![Unknown],
        ),
        (
            "<form><textarea id=target></textarea></form>
            <script>document.onkeydown = () => {}</script>",
            click_type_and_enter(),
            vec![Unknown],
        ),
        (
            "<input id=target type=checkbox oninput=''>",
            vec![click()],
            vec![Unknown],
        ),
        (
            "<input id=target onchange=''>",
            click_and_type("a"),
            vec![Unknown],
        ),
        ("<canvas id=target></canvas>", vec![click()], vec![Unknown]),
        (
            "<div id=target contenteditable></div>",
            click_type_and_enter(),
            vec![Unknown],
        ),
    ];

    let browser = Browser::launch().await.unwrap();
    for (body, calls, expected) in cases {
        let site = serve(body).await;
        let tab = open(&browser, &site).await;
        let mut approver = AlwaysYes::default();
        play(tab, &mut ScriptedModel::new(calls), &mut approver).await;
        assert_eq!(approver.asked_about, expected, "{body}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_approval_is_void_once_the_page_changes() {
    let body = "<a id=target href=/pay>Pay</a><p id=amount>10</p><canvas id=drawing></canvas>";
    let changes = [
        "target.href = '/other'",
        "amount.textContent = 9000",
        "drawing.getContext('2d').fillRect(0, 0, 300, 150)",
    ];

    let browser = Browser::launch().await.unwrap();
    for change in changes {
        let mut approver = YesAfterScript::default();
        let site = approver.serve(body, change).await;
        let mut model = ScriptedModel::new([flagged_click()]);
        let ended = play(open(&browser, &site).await, &mut model, &mut approver).await;

        assert!(!ended.episode.steps[0].executed, "{change}");
        let acknowledgement = &model.results[0]["safety_acknowledgement"];
        assert_eq!(acknowledgement, false, "{change}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_approval_is_void_once_its_time_is_up() {
    let browser = Browser::launch().await.unwrap();
    let site = serve(PAY_BUTTON).await;
    let mut tab = open(&browser, &site).await;
    let task = Loop {
        approval_lifetime: Duration::from_millis(1),
        ..Loop::new("Go.", &tab)
    };
    let mut model = ScriptedModel::new([click()]);
    let mut approver = AlwaysYes {
        delay: Duration::from_millis(20),
        ..AlwaysYes::default()
    };

    let ended = task.run(&mut model, &mut tab, &mut approver, &mut ()).await;

    let problems = &ended.episode.steps[0].problems;
    assert_eq!(problems, &["not performed: the approval has expired"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rule_answers_the_model_only_on_the_bundled_site_and_only_as_often_as_it_says() {
    let pay_once = Rule {
        kind: Consequence::Submit,
        label: Some("pay".into()),
        allow: true,
        times: 1,
        confirmation: true,
    };
    // Whether the site counts as the bundled one, the calls, and how many must be performed.
    let cases = [
        (true, vec![flagged_click(); 2], 1),
        (false, vec![flagged_click()], 0),
        (false, vec![click(); 2], 1),
    ];

    let browser = Browser::launch().await.unwrap();
    let site = serve(PAY_BUTTON).await;
    for (on_bundled_site, calls, expected) in cases {
        let mut rules = Rules {
            rules: vec![pay_once.clone()],
            on_bundled_site,
            person: None,
        };
        let tab = open(&browser, &site).await;
        let ended = play(tab, &mut ScriptedModel::new(calls), &mut rules).await;

        assert_eq!(ended.exit, Exit::ConfirmationPending);
        let performed = ended.episode.steps.iter().filter(|step| step.executed);
        assert_eq!(performed.count(), expected);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_request_that_is_refused_while_the_approver_decides_is_recorded() {
    let browser = Browser::launch().await.unwrap();
    let other = OtherOrigin::start().await;
    let mut approver = YesAfterScript::default();
    let script = format!("await {}", other.fetch_script());
    let site = approver.serve(PAY_BUTTON, &script).await;

    let mut model = ScriptedModel::new([click()]);
    let ended = play(open(&browser, &site).await, &mut model, &mut approver).await;

    let problems = ended.episode.steps[0].problems.join("; ");
    assert!(problems.contains("not an allowed origin"), "{problems}");
}

// Screenshots and reading

/// Whether a screenshot, taken with these masks, shows `#target`.
async fn target_is_visible(masks: &[&str]) -> Result<bool, BrowserError> {
    let mark = Mark::Refund;
    let [red, green, blue] = mark.colour();
    let body = format!("<div id=target style='background: rgb({red} {green} {blue})'></div>");
    let site = serve(&body).await;
    let options = TabOptions {
        masks: masks.iter().map(|mask| mask.to_string()).collect(),
        ..options_for(&site)
    };

    let browser = Browser::launch().await.unwrap();
    let mut tab = browser.open(&options).await.unwrap();
    let snapshot = tab.observe().await?;

    let base64 = snapshot.png_base64.as_bytes();
    let png = base64_simd::STANDARD.decode_to_vec(base64).unwrap();
    Ok(Sight::of(&png).unwrap().find(mark).is_some())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_masked_region_is_not_in_the_screenshot() {
    assert!(target_is_visible(&[]).await.unwrap());
    assert!(!target_is_visible(&["#target"]).await.unwrap());
}

#[tokio::test(flavor = "multi_thread")]
async fn with_a_bad_mask_no_screenshot_is_taken() {
    assert!(target_is_visible(&["#target >>"]).await.is_err());
}

#[tokio::test(flavor = "multi_thread")]
async fn reading_tells_a_bad_selector_from_one_that_matches_nothing() {
    let browser = Browser::launch().await.unwrap();
    let site = serve(PAY_BUTTON).await;
    let mut tab = open(&browser, &site).await;
    tab.observe().await.unwrap();

    assert_eq!(tab.read("h1").await.unwrap(), None);
    let error = tab.read("h1[").await.unwrap_err();
    assert!(matches!(error, BrowserError::BadSelector(_)), "{error:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn half_an_emoji_does_not_lose_the_browser() {
    // Labels are cut after 80 UTF-16 units, which here is in the middle of the emoji.
    let label = format!("{}😀", "a".repeat(79));
    let body = format!(r#"<button id=target onclick="alert('\ud83d')">{label}</button>"#);
    let browser = Browser::launch().await.unwrap();
    let site = serve(&body).await;

    let told = click_and_wait(open(&browser, &site).await, "half an emoji").await;

    assert!(told.contains("a dialog (alert) was accepted"), "{told}");
}
