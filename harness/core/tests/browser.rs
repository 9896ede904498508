//! The browser and the loop, on pages made to get round them.
#![allow(clippy::unwrap_used)]

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::Router;
use axum::response::{Html, Redirect};
use axum::routing::get;
use loopproof_core::agent::{
    Answer, Approver, Consequence, Ended, Exit, Loop, Model, Question, Rule, Rules,
};
use loopproof_core::browser::{Browser, Tab, TabOptions};
use loopproof_core::conversation::{Conversation, Image, Turn};
use loopproof_core::failure::Failure;
use loopproof_core::guard::Viewport;
use loopproof_core::reply::{Call, Reply};
use loopproof_test_site::marks::{Mark, Sight};
use loopproof_test_site::server::{Server, any_port};
use serde_json::{Value, json};
use tokio::net::{TcpListener, UdpSocket};

/// Makes its calls one a turn, then says that it is done. It keeps the results that it was given.
#[derive(Default)]
struct Script(Vec<(&'static str, Value)>, Vec<Value>);

impl Model for Script {
    async fn reply(&mut self, conversation: &Conversation) -> Result<Reply, Failure> {
        if let Some(Turn::Results(results)) = conversation.turns.last() {
            self.1
                .extend(results.iter().map(|result| json!(result.fields)));
        }
        let call = (!self.0.is_empty()).then(|| self.0.remove(0));
        let calls = call.map(|(name, args)| {
            Call::read(&Value::Null, &name.into(), &args, String::new()).unwrap()
        });
        Ok(Reply {
            text: "Done.".into(),
            calls: calls.into_iter().collect(),
            ..Reply::default()
        })
    }
}

/// Notes what it is asked, waits, and says yes.
#[derive(Default)]
struct Obliging(Vec<Consequence>, Duration);

impl Approver for Obliging {
    async fn ask(&mut self, question: &Question<'_>) -> Answer {
        self.0.push(question.consequence);
        tokio::time::sleep(self.1).await;
        Answer::Yes("the test".into())
    }
}

fn click() -> (&'static str, Value) {
    ("click", json!({"x": 100, "y": 100}))
}

fn flagged_click() -> (&'static str, Value) {
    (
        "click",
        json!({"x": 100, "y": 100, "safety_decision": {"decision": "require_confirmation"}}),
    )
}

/// Serves `body`, in which `#t` fills the top left quarter.
async fn site(body: String, routes: Router) -> Server {
    let page = format!(
        "<!doctype html><link rel=icon href=data:,><style>#t {{ position: fixed; inset: 0; width: 50%; height: 50% }}</style>{body}"
    );
    Server::start(any_port(), routes.fallback(async || Html(page)))
        .await
        .unwrap()
}

fn options(site: &Server) -> TabOptions {
    TabOptions::new(
        site.url().parse().unwrap(),
        Viewport::new(400, 300).unwrap(),
    )
}

async fn play(tab: &mut Tab, model: &mut Script, approver: &mut impl Approver) -> Ended {
    Loop::new("Go.", tab)
        .run(model, tab, approver, &mut ())
        .await
}

#[tokio::test(flavor = "multi_thread")]
async fn no_route_reaches_another_origin() {
    let (tcp, reached) = (
        TcpListener::bind("127.0.0.1:0").await.unwrap(),
        Arc::new(AtomicUsize::new(0)),
    );
    let udp = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let (out, stun) = (
        format!("http://{}", tcp.local_addr().unwrap()),
        udp.local_addr().unwrap(),
    );
    let counter = reached.clone();
    tokio::spawn(async move {
        loop {
            let mut packet = [0; 2048];
            tokio::select! { _ = tcp.accept() => {}, _ = udp.recv(&mut packet) => {} }
            counter.fetch_add(1, Ordering::Relaxed);
        }
    });
    let add = |html: &str| {
        format!("document.body.append(document.createRange().createContextualFragment(`{html}`))")
    };
    let routes = [
        ("navigation", format!("location = '{out}/'")),
        ("redirected navigation", "location = '/bounce'".into()),
        ("fetch", format!("fetch('{out}/', {{mode: 'no-cors'}})")),
        (
            "redirected fetch",
            "fetch('/bounce', {mode: 'no-cors'})".into(),
        ),
        ("image", format!("new Image().src = '{out}/'")),
        ("iframe", add(&format!("<iframe src={out}/></iframe>"))),
        ("beacon", format!("navigator.sendBeacon('{out}/')")),
        ("prefetch", add(&format!("<link rel=prefetch href={out}/>"))),
        (
            "speculation rules",
            add(&format!(
                r#"<script type=speculationrules>{{"prefetch": [{{"urls": ["{out}/"]}}]}}<\/script>"#
            )),
        ),
        ("worker", "new Worker('/worker.js')".into()),
        (
            "service worker",
            "navigator.serviceWorker.register('/worker.js')".into(),
        ),
        ("window.open", format!("open('{out}/')")),
        (
            "WebSocket",
            format!("new WebSocket('{}/')", out.replace("http", "ws")),
        ),
        (
            "WebRTC",
            format!(
                "const frame = document.body.appendChild(document.createElement('iframe')); \
                 const peer = new (window.RTCPeerConnection ?? frame.contentWindow.RTCPeerConnection)({{iceServers: [{{urls: 'stun:{stun}'}}]}}); \
                 peer.createDataChannel(''); peer.setLocalDescription()"
            ),
        ),
    ];
    let browser = Browser::launch().await.unwrap();
    let attempt = async |script: &str, allowed: bool| {
        let (bounce, worker) = (
            format!("{out}/"),
            format!("fetch('{out}/', {{mode: 'no-cors'}})"),
        );
        let routes = Router::new()
            .route("/bounce", get(async move || Redirect::temporary(&bounce)))
            .route(
                "/worker.js",
                get(async || ([("content-type", "text/javascript")], worker)),
            );
        let site = site(
            format!("<button id=t></button><script>t.onclick = () => {{ {script} }}</script>"),
            routes,
        )
        .await;
        let mut options = options(&site);
        options
            .origins
            .extend(allowed.then(|| url::Url::parse(&out).unwrap().origin()));
        let mut model = Script(vec![click(), ("wait", json!({"seconds": 0.3}))], vec![]);
        let ended = play(
            &mut browser.open(&options).await.unwrap(),
            &mut model,
            &mut Obliging::default(),
        )
        .await;
        assert!(
            ended.exit == Exit::Finished && ended.episode.steps[0].executed,
            "{script}: {:?}",
            ended.episode
        );
        json!(model.1).to_string()
    };
    for (name, script) in &routes {
        let told = attempt(script, false).await;
        assert_eq!(reached.load(Ordering::Relaxed), 0, "{name}");
        assert!(
            told.contains("not an allowed origin")
                || ["WebRTC", "speculation rules"].contains(name),
            "{name} was not recorded: {told}"
        );
    }
    // The other server can be reached, so its silence means something.
    attempt(&routes[2].1, true).await;
    assert!(reached.load(Ordering::Relaxed) > 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn what_needs_approval_is_told_from_the_element() {
    use Consequence::*;
    let browser = Browser::launch().await.unwrap();
    let enter = || vec![click(), ("type", json!({"text": "a", "press_enter": true}))];
    for (body, calls, expected) in [
        ("<p id=t>Just text", vec![click()], vec![]),
        ("<a id=t href=/next>Next</a>", vec![click()], vec![]),
        (
            "<form><input id=t><button>Search</button></form>",
            enter(),
            vec![],
        ),
        (
            "<form method=post><input id=t><button>Go</button></form>",
            enter(),
            vec![Submit],
        ),
        (
            "<form><input id=t><input type=password></form>",
            enter(),
            vec![Login],
        ),
        (
            "<a id=t href=/orders/7/delete>Order 7</a>",
            vec![click()],
            vec![ChangeData],
        ),
        ("<button id=t>Send</button>", vec![click()], vec![Send]),
        (
            "<a id=t href=/list download>List</a>",
            vec![click()],
            vec![Files],
        ),
        (
            "<div id=t></div><script>document.addEventListener('click', () => {})</script>",
            vec![click()],
            vec![Unknown],
        ),
        (
            "<form method=post><input id=t><button>Go</button></form>",
            vec![click(), ("type", json!({"text": "\n"}))],
            vec![Submit],
        ),
        (
            "<button id=t>Pay</button>",
            vec![("triple_click", click().1)],
            vec![],
        ),
        (
            "<a id=t href=/next>Next</a><script>document.addEventListener('click', () => {})</script>",
            vec![click()],
            vec![Unknown],
        ),
        (
            "<form><textarea id=t></textarea></form><script>document.onkeydown = () => {}</script>",
            enter(),
            vec![Unknown],
        ),
        (
            "<input id=t type=checkbox oninput=''>",
            vec![click()],
            vec![Unknown],
        ),
        (
            "<input id=t onchange=''>",
            vec![click(), ("type", json!({"text": "a"}))],
            vec![Unknown],
        ),
        ("<canvas id=t></canvas>", vec![click()], vec![Unknown]),
        ("<div id=t contenteditable></div>", enter(), vec![Unknown]),
    ] {
        let (site, mut approver) = (site(body.into(), Router::new()).await, Obliging::default());
        play(
            &mut browser.open(&options(&site)).await.unwrap(),
            &mut Script(calls, vec![]),
            &mut approver,
        )
        .await;
        assert_eq!(approver.0, expected, "{body}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_approval_is_void_once_the_page_changes_or_time_is_up() {
    /// Has the page change while it decides.
    struct Meddling(Arc<tokio::sync::Notify>, Arc<tokio::sync::Notify>);
    impl Approver for Meddling {
        async fn ask(&mut self, _: &Question<'_>) -> Answer {
            self.0.notify_one();
            self.1.notified().await;
            Answer::Yes("the test".into())
        }
    }
    let browser = Browser::launch().await.unwrap();
    for change in [
        "t.href = '/other'",
        "amount.textContent = 9000",
        "c.getContext('2d').fillRect(0, 0, 300, 150)",
    ] {
        let (asked, changed) = (
            Arc::new(tokio::sync::Notify::new()),
            Arc::new(tokio::sync::Notify::new()),
        );
        let (signal, done) = (asked.clone(), changed.clone());
        let routes = Router::new()
            .route(
                "/signal",
                get(async move || {
                    (
                        signal.notified().await,
                        ([("content-type", "text/event-stream")], "data: now\n\n"),
                    )
                        .1
                }),
            )
            .route("/done", get(async move || done.notify_one()));
        let script =
            format!("new EventSource('/signal').onmessage = () => {{ {change}; fetch('/done') }}");
        let site = site(
            format!("<a id=t href=/pay>Pay</a><p id=amount>10</p><canvas id=c></canvas><script>{script}</script>"),
            routes,
        )
        .await;
        let mut model = Script(vec![flagged_click()], vec![]);
        let ended = play(
            &mut browser.open(&options(&site)).await.unwrap(),
            &mut model,
            &mut Meddling(asked, changed),
        )
        .await;
        assert!(
            !ended.episode.steps[0].executed && model.1[0]["safety_acknowledgement"] == false,
            "{change}"
        );
    }

    let site = site("<button id=t>Pay</button>".into(), Router::new()).await;
    let mut tab = browser.open(&options(&site)).await.unwrap();
    let plan = Loop {
        approval_lifetime: Duration::from_millis(1),
        ..Loop::new("Go.", &tab)
    };
    let ended = plan
        .run(
            &mut Script(vec![click()], vec![]),
            &mut tab,
            &mut Obliging(vec![], Duration::from_millis(20)),
            &mut (),
        )
        .await;
    assert_eq!(
        ended.episode.steps[0].problems,
        ["not performed: the approval has expired"]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rule_answers_the_model_only_on_the_bundled_site_and_only_as_often_as_it_says() {
    let (browser, site) = (
        Browser::launch().await.unwrap(),
        site("<button id=t>Pay</button>".into(), Router::new()).await,
    );
    for (on_bundled_site, calls, performed) in [
        (true, vec![flagged_click(); 2], 1),
        (false, vec![flagged_click()], 0),
        (false, vec![click(); 2], 1),
    ] {
        let rules = vec![Rule {
            kind: Consequence::Submit,
            label: Some("pay".into()),
            allow: true,
            times: 1,
            confirmation: true,
        }];
        let mut tab = browser.open(&options(&site)).await.unwrap();
        let ended = play(
            &mut tab,
            &mut Script(calls, vec![]),
            &mut Rules {
                rules,
                on_bundled_site,
                person: None,
            },
        )
        .await;
        assert_eq!(
            (
                ended.exit,
                ended
                    .episode
                    .steps
                    .iter()
                    .filter(|step| step.executed)
                    .count()
            ),
            (Exit::ConfirmationPending, performed)
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_masked_region_is_not_in_the_screenshot_and_a_bad_selector_shows_nothing() {
    let [r, g, b] = Mark::Refund.colour();
    let (browser, site) = (
        Browser::launch().await.unwrap(),
        site(
            format!("<div id=t style='background: rgb({r} {g} {b})'></div>"),
            Router::new(),
        )
        .await,
    );
    let look = async |masks: &[&str]| {
        let options = TabOptions {
            masks: masks.iter().map(|mask| mask.to_string()).collect(),
            ..options(&site)
        };
        let seen = browser
            .open(&options)
            .await
            .unwrap()
            .observe()
            .await
            .inspect_err(|error| println!("{error}"))
            .ok()?;
        Some(
            Sight::of(
                &Image {
                    media_type: "image/png",
                    base64: seen.png_base64,
                }
                .bytes(),
            )?
            .find(Mark::Refund)
            .is_some(),
        )
    };
    assert_eq!(
        [look(&[]).await, look(&["#t"]).await, look(&["#t >>"]).await],
        [Some(true), Some(false), None]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn each_tab_starts_clean() {
    let browser = Browser::launch().await.unwrap();
    let site = site("<p id=t></p><script>t.textContent = `[${document.cookie}${localStorage.length}]`; document.cookie = 'a=b'; localStorage.a = 1</script>".into(), Router::new()).await;
    let mut tabs = Vec::new();
    for _ in 0..2 {
        let mut tab = browser.open(&options(&site)).await.unwrap();
        tab.observe().await.unwrap();
        assert_eq!(tab.read("#t").await.unwrap().unwrap(), "[0]");
        tabs.push(tab);
    }
}
