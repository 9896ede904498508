//! Actions reach a page as a person's would.

use loopproof_core::agent::Loop;
use loopproof_core::browser::Browser;
use serde_json::json;

use crate::support::*;

/// What the page has written with `note` by the end of `calls`.
async fn notes(body: &str, calls: Vec<ScriptedCall>) -> String {
    let log = "<p id=log style='margin-top: 200px'>seen</p>
        <script>const note = text => log.append(' ', text)</script>";
    let browser = Browser::launch().await.unwrap();
    let site = serve(&format!("{log}{body}")).await;
    let mut tab = open(&browser, &site).await;
    let mut model = ScriptedModel::new(calls);
    let task = Loop::new("Go.", &tab);
    task.run(&mut model, &mut tab, &mut AlwaysYes::default(), &mut ())
        .await;
    tab.read("#log").await.unwrap().unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_draggable_element_is_dropped_with_its_data() {
    let body =
        "<div id=target draggable=true ondragstart='event.dataTransfer.setData(`text`, 7)'>7</div>
        <div style='position: fixed; inset: 0 0 50% 50%' ondragover='return false'
          ondrop='note(event.dataTransfer.getData(`text`)); return false'></div>";
    let drag = json!({"start_x": 100, "start_y": 100, "end_x": 800, "end_y": 100});
    assert_eq!(notes(body, vec![("drag_and_drop", drag)]).await, "seen 7");
}

#[tokio::test(flavor = "multi_thread")]
async fn key_events_have_their_codes() {
    let body = "<script>onkeydown = event => note(event.code)</script>";
    let calls = vec![
        ("press_key", json!({"key": "Enter"})),
        ("hotkey", json!({"keys": ["Control", "k"]})),
        ("press_key", json!({"key": "/"})),
    ];
    assert_eq!(
        notes(body, calls).await,
        "seen Enter ControlLeft KeyK Slash"
    );
}
