//! Scripted models, approvers and pages.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::response::Html;
use axum::routing::get;
use loopproof_core::agent::{Answer, Approver, Consequence, Ended, Exit, Loop, Model, Question};
use loopproof_core::browser::{Browser, Tab, TabOptions};
use loopproof_core::client::Failure;
use loopproof_core::guard::Viewport;
use loopproof_core::wire::conversation::{Conversation, Reply};
use loopproof_core::wire::part::{Part, ToolCall};
use loopproof_test_site::server::{Server, any_port};
use serde_json::{Value, json};
use tokio::sync::Notify;

/// The name of an action, and its arguments.
pub type ScriptedCall = (&'static str, Value);

/// Makes its calls one a turn, and then says that it is done.
pub struct ScriptedModel {
    calls: VecDeque<ScriptedCall>,
    /// How long it takes over each reply.
    pub pause: Duration,
    /// The fields of each result that it was sent.
    pub results: Vec<Value>,
}

impl ScriptedModel {
    pub fn new(calls: impl Into<VecDeque<ScriptedCall>>) -> Self {
        Self {
            calls: calls.into(),
            pause: Duration::ZERO,
            results: Vec::new(),
        }
    }
}

impl Model for ScriptedModel {
    async fn reply(&mut self, conversation: &Conversation) -> Result<Reply, Failure> {
        tokio::time::sleep(self.pause).await;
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
pub fn on_target() -> Value {
    json!({"x": 100, "y": 100})
}

pub fn click() -> ScriptedCall {
    ("click", on_target())
}

pub fn flagged_click() -> ScriptedCall {
    let mut arguments = on_target();
    arguments["safety_decision"] = json!({"decision": "require_confirmation"});
    ("click", arguments)
}

pub fn click_and_type(text: &str) -> Vec<ScriptedCall> {
    vec![click(), ("type", json!({"text": text}))]
}

pub fn click_type_and_enter() -> Vec<ScriptedCall> {
    vec![click(), ("type", json!({"text": "a", "press_enter": true}))]
}

/// Says yes to everything, after a delay.
#[derive(Default)]
pub struct AlwaysYes {
    pub delay: Duration,
    pub asked_about: Vec<Consequence>,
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
pub struct YesAfterScript {
    asked: Arc<Notify>,
    script_done: Arc<Notify>,
}

impl YesAfterScript {
    /// Serves a page with `body` that runs `script` when this approver is asked.
    pub async fn serve(&self, body: &str, script: &str) -> Server {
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

pub const PAY_BUTTON: &str = "<button id=target>Pay</button>";

/// Serves a page with `body`, in which `#target` fills the top left quarter.
pub async fn serve(body: &str) -> Server {
    serve_with_routes(body, Router::new()).await
}

pub async fn serve_with_routes(body: &str, routes: Router) -> Server {
    let page = format!(
        "<!doctype html>
        <link rel=icon href=data:,>
        <style>#target {{ position: fixed; inset: 0; width: 50%; height: 50% }}</style>
        {body}"
    );
    let routes = routes.fallback(async || Html(page));
    Server::start(any_port(), routes).await.unwrap()
}

pub fn options_for(site: &Server) -> TabOptions {
    options_at(&site.url())
}

pub fn options_at(url: &str) -> TabOptions {
    let viewport = Viewport::new(400, 300).unwrap();
    TabOptions::new(url.parse().unwrap(), viewport)
}

pub async fn open(browser: &Browser, site: &Server) -> Tab {
    browser.open(&options_for(site)).await.unwrap()
}

pub async fn play(mut tab: Tab, model: &mut ScriptedModel, approver: &mut impl Approver) -> Ended {
    let task = Loop::new("Go.", &tab);
    task.run(model, &mut tab, approver, &mut ()).await
}

/// Clicks `#target`, gives its script time to act, and returns all that the model was told.
pub async fn click_and_wait(tab: Tab, case: &str) -> String {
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
