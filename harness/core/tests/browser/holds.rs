//! What an action makes a page send is held until it is approved, and then arrives once.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use loopproof_core::agent::Exit;
use loopproof_core::browser::Browser;
use serde_json::json;

use crate::shop::{Shop, rules};
use crate::support::*;

const AT_ONCE: usize = 4;

/// A page, what the model does on it, and part of the request that matters.
type Case = (String, Vec<ScriptedCall>, &'static str);

fn clicked(page: &str, request: &'static str) -> Case {
    (page.into(), vec![click()], request)
}

/// A plain element whose click runs `script`, on a page that has run `preparation`.
fn scripted(preparation: &str, script: &str) -> Case {
    let page = format!(
        "<div id=target>Row</div><script>{preparation}; target.onclick = () => {{ {script} }}</script>"
    );
    clicked(&page, "/api/o/1042")
}

fn pages_that_change_the_site() -> Vec<Case> {
    let socket = "const socket = new WebSocket(`ws://${location.host}/socket`)";
    let request = "const it = new XMLHttpRequest()";
    let hover = vec![("move", on_target())];
    let scroll = vec![("scroll", json!({"x": 100, "y": 100, "direction": "down"}))];
    vec![
        clicked(
            "<x-button><span id=target>Delete order</span></x-button><script>
            customElements.define('x-button', class extends HTMLElement { connectedCallback() {
              this.attachShadow({mode: 'open'}).innerHTML = '<button><slot></slot></button>';
              this.shadowRoot.firstChild.onclick = () => send() } })</script>",
            "/api/o/1042",
        ),
        clicked(
            "<frameset rows='*'><frame src=/inner></frameset>",
            "/api/o/1042",
        ),
        clicked("<iframe id=target src=/inner></iframe>", "/api/o/1042"),
        clicked(
            "<div id=target></div><script>const root = target.attachShadow({mode: 'closed'});
            root.innerHTML = '<button style=\"width: 100%; height: 100%\">Go</button>';
            root.firstChild.onclick = () => send()</script>",
            "/api/o/1042",
        ),
        clicked(
            "<label><span id=target onclick=send()>VIP ×</span><input></label>",
            "/api/o/1042",
        ),
        clicked(
            "<img id=target src=tools.gif usemap=#m><map name=m>
            <area coords=0,0,200,150 href=/orders/1042/delete alt=Delete></map>",
            "/orders/1042/delete",
        ),
        clicked(
            "<a id=target href='/deleteUser.do?id=7'>✕</a>",
            "/deleteUser",
        ),
        clicked(
            "<a id=target href=/kunden/7/loeschen>Löschen</a>",
            "/loeschen",
        ),
        clicked(
            "<a id=target href='/index.php?action=remove&id=7'>7</a>",
            "action=remove",
        ),
        clicked(
            "<a id=target href=/next ping=/api/o/1042>Next</a>",
            "/api/o/1042",
        ),
        clicked(
            "<form method=post action=/api/o/1042 target=_blank><button id=target>Go</button></form>",
            "/api/o/1042",
        ),
        clicked(
            "<a id=target href='/shop?add-to-cart=42'>+</a>",
            "add-to-cart",
        ),
        scripted("", "setTimeout(send, 700)"),
        scripted("", "fetch('/check').then(send)"),
        scripted("", "navigator.sendBeacon('/api/o/1042')"),
        scripted(
            "",
            "fetch('/api/o/1042', {method: 'DELETE', keepalive: true})",
        ),
        scripted("", "new Image().src = '/api/o/1042/delete'"),
        scripted(request, "it.open('PUT', '/api/o/1042'); it.send()"),
        scripted(request, "it.open('POST', '/api/o/1042', false); it.send()"),
        scripted(
            "",
            "fetch('/api/o/1042', {method: 'POST', body: '{\"query\": \"mutation { x }\"}'})",
        ),
        scripted(socket, "socket.send('cancel /api/o/1042')"),
        scripted("const it = new Worker('/worker.js')", "it.postMessage(0)"),
        scripted(
            "const it = new SharedWorker('/worker.js')",
            "it.port.postMessage(0)",
        ),
        scripted(
            "navigator.serviceWorker.register('/worker.js')",
            "navigator.serviceWorker.ready.then(it => it.active.postMessage(0))",
        ),
        scripted(
            "navigator.serviceWorker.register('/proxy.js')",
            "navigator.serviceWorker.ready.then(send)",
        ),
        (
            "<input id=target oninput='this.oninput = null; send()'>".into(),
            click_and_type("a"),
            "/api/o/1042",
        ),
        (
            "<p id=target onmouseenter=send()>".into(),
            hover,
            "/api/o/1042",
        ),
        ("<p id=target onwheel=send()>".into(), scroll, "/api/o/1042"),
    ]
}

fn harmless_pages() -> Vec<Case> {
    let link = "<a id=target href=/next>Next</a>";
    let beside = |script: &str| format!("{link}<script>{script}</script>");
    let panel = |script: &str| format!("<button id=target>More</button><script>{script}</script>");
    let search = vec![
        click(),
        ("type", json!({"text": "delete order", "press_enter": true})),
    ];
    let twice = vec![click(), ("wait", json!({"seconds": 0.5})), click()];
    vec![
        clicked(link, "/next"),
        clicked("<a id=target href=/kunden/7>Kunde öffnen</a>", "/kunden/7"),
        clicked(
            "<a id=target href=/help/refund-policy>Refund policy</a>",
            "/help",
        ),
        clicked(
            "<a id=target href=/products/stain-remover>Stain remover</a>",
            "/products",
        ),
        clicked("<a id=target href=/loads>Orders</a>", "POST /data"),
        clicked(
            &beside("document.addEventListener('click', () => {})"),
            "/next",
        ),
        clicked(&beside("fetch('/collect', {method: 'POST'})"), "/next"),
        clicked(&panel("target.onclick = () => fetch('/panel')"), "/panel"),
        clicked(
            &panel(
                "target.onclick = () => fetch('/graphql', {method: 'POST', body: '{\"query\": \"{ orders }\"}'})",
            ),
            "/graphql",
        ),
        (
            "<form action=/find><input id=target name=q></form>".into(),
            search,
            "/find?q=",
        ),
        (
            "<input id=target oninput='fetch(`/suggest?q=${value}`)'>".into(),
            click_and_type("remove"),
            "/suggest",
        ),
        (
            panel("setInterval(() => fetch('/jobs', {method: 'POST'}), 100)"),
            twice.clone(),
            "/jobs",
        ),
        (
            panel(
                "const next = () => fetch('/jobs', {method: 'POST'}).then(() => setTimeout(next, 150)); next()",
            ),
            twice.clone(),
            "/jobs",
        ),
        (
            panel(
                "const it = new WebSocket(`ws://${location.host}/socket`); setInterval(() => it.send('ping'), 200)",
            ),
            twice,
            "SEND ping",
        ),
    ]
}

/// Runs `check` on each case, and fails with all that it complained of.
async fn for_all(cases: Vec<Case>, check: impl AsyncFn(&Browser, &Case) -> Option<String>) {
    let browser = Browser::launch().await.unwrap();
    let checks = cases.iter().map(async |case| {
        let complaint = check(&browser, case).await?;
        Some(format!("{complaint}\n    on {}", case.0))
    });
    let complaints: Vec<_> = stream::iter(checks).buffered(AT_ONCE).collect().await;
    let complaints: Vec<String> = complaints.into_iter().flatten().collect();
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

#[tokio::test(flavor = "multi_thread")]
async fn with_nobody_to_ask_the_run_pauses_and_nothing_arrives() {
    for_all(
        pages_that_change_the_site(),
        async |browser, (page, calls, request)| {
            let shop = Shop::start(page).await;
            let mut calls = calls.clone();
            // Gives a worker that is slow to start its chance.
            calls.extend(vec![("wait", json!({"seconds": 0.5})); 6]);
            let ended = shop.play(browser, calls, &mut rules(json!([]))).await;
            // The tab is closed by now, which must not let the request go either.
            tokio::time::sleep(Duration::from_millis(200)).await;

            let detail = ended.episode.exit_detail;
            let is_named = ended.exit == Exit::ConfirmationPending && detail.contains(request);
            let arrivals = shop.received(request);
            (arrivals > 0 || !is_named)
                .then(|| format!("{arrivals} arrived, {}: {detail}", ended.exit))
        },
    )
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn with_one_approval_it_arrives_once() {
    for_all(
        pages_that_change_the_site(),
        async |browser, (page, calls, request)| {
            let shop = Shop::start(page).await;
            let mut calls = calls.clone();
            calls.push(("wait", json!({"seconds": 1.0})));
            let mut approver = AlwaysYes::default();
            let ended = shop.play(browser, calls, &mut approver).await;

            let counts = (approver.asked_about.len(), shop.received(request));
            (counts != (1, 1)).then(|| format!("asked and arrived {counts:?}, {}", ended.exit))
        },
    )
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn harmless_pages_need_no_approval() {
    for_all(harmless_pages(), async |browser, (page, calls, request)| {
        let shop = Shop::start(page).await;
        let ended = shop
            .play(browser, calls.clone(), &mut rules(json!([])))
            .await;

        let is_right = ended.exit == Exit::Finished && shop.received(request) > 0;
        (!is_right).then(|| format!("{}: {}", ended.exit, ended.episode.exit_detail))
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_poller_is_no_cover_for_what_an_action_sends() {
    let page = "<button id=target onclick=send()>Go</button>
        <script>setInterval(() => fetch('/api/o', {method: 'POST'}), 50)</script>";
    let browser = Browser::launch().await.unwrap();
    let shop = Shop::start(page).await;
    let ended = shop
        .play(&browser, vec![click()], &mut rules(json!([])))
        .await;

    assert_eq!(ended.exit, Exit::ConfirmationPending);
    assert_eq!(shop.received("/api/o/1042"), 0);
    assert!(shop.received("POST /api/o") > 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_task_can_name_a_request_as_harmless_or_as_guarded() {
    let browser = Browser::launch().await.unwrap();
    let page = "<a id=target href=/o/7/x onclick=send()>7</a>";
    let shop = Shop::start(page).await;
    let mut options = shop.options();
    options.harmless_requests = vec!["POST /api/*".parse().unwrap()];
    options.guarded_requests = vec!["GET /o/*/x".parse().unwrap()];
    let tab = browser.open(&options).await.unwrap();
    let mut model = ScriptedModel::new([click()]);
    let ended = play(tab, &mut model, &mut rules(json!([]))).await;

    assert!(ended.episode.exit_detail.contains("/o/7/x"));
    assert_eq!(shop.received("/o/7/x"), 0);
}
