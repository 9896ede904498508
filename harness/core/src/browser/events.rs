//! What each context is doing, kept up to date from DevTools events.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use tokio::sync::watch;

use super::BrowserError;
use super::connection::Connection;
use crate::json::text;

const MOST_PROBLEMS: usize = 20;
const MOST_TABS: usize = 16;

#[derive(Default)]
pub struct Contexts(pub HashMap<String, Context>);

pub struct Context {
    /// The commands that prepare each new tab.
    pub setup: Vec<(&'static str, Value)>,
    /// Confirmation dialogs that hold one of these texts are accepted.
    pub accepted_dialogs: Vec<String>,
    /// The newest is the one that the model sees.
    pub pages: Vec<Page>,
    pub expects_tab: bool,
    pub problems: Vec<String>,
    pub lost: Option<BrowserError>,
    /// Counts everything that may change the picture.
    pub activity: watch::Sender<u64>,
}

#[derive(Default)]
pub struct Page {
    pub session: String,
    target: String,
    /// Each open request's document and frame.
    requests: HashMap<String, (String, String)>,
    loading: HashSet<String>,
    has_document: bool,
}

impl Context {
    pub fn is_busy(&self) -> bool {
        self.expects_tab
            || self
                .pages
                .last()
                .is_none_or(|page| !page.requests.is_empty() || !page.loading.is_empty())
    }

    /// Stops waiting for what is open now, so that a request that never ends costs one wait and not one a step.
    pub fn forget_open_work(&mut self) {
        self.expects_tab = false;
        for page in &mut self.pages {
            page.requests.clear();
            page.loading.clear();
        }
    }

    pub fn note(&mut self, problem: String) {
        if self.problems.len() < MOST_PROBLEMS && !self.problems.contains(&problem) {
            self.problems
                .push(loopproof_reports::text::shortened(&problem, 300));
        }
    }

    fn stir(&self) {
        self.activity.send_modify(|count| *count += 1);
    }

    fn attach(&mut self, connection: &Connection, session: &str, info: &Value) {
        self.expects_tab = false;
        let target = text(&info["targetId"]).to_owned();
        if self.pages.len() == MOST_TABS {
            self.note(format!("refused: more than {MOST_TABS} tabs"));
            return connection.send("", "Target.closeTarget", json!({"targetId": target}));
        }
        self.setup
            .iter()
            .for_each(|(method, params)| connection.send(session, method, params.clone()));
        // A tab that a page opened began to load before we could listen.
        let loading = self
            .pages
            .first()
            .map(|_| target.clone())
            .into_iter()
            .collect();
        self.pages.push(Page {
            session: session.into(),
            target,
            loading,
            ..Page::default()
        });
    }

    /// Returns whether the event may change the picture.
    fn on_page_event(
        &mut self,
        connection: &Connection,
        at: usize,
        method: &str,
        params: &Value,
    ) -> bool {
        let page = &mut self.pages[at];
        let field = |name: &str| text(&params[name]).to_owned();
        match method {
            // Streams and workers' requests never report an end here, and a document's is that of its frame.
            "Network.requestWillBeSent"
                if ["EventSource", "Document"].contains(&text(&params["type"]))
                    || params["loaderId"] == "" =>
            {
                return false;
            }
            "Network.requestWillBeSent" => drop(
                page.requests
                    .insert(field("requestId"), (field("loaderId"), field("frameId"))),
            ),
            "Network.loadingFinished" | "Network.loadingFailed" => {
                return page.requests.remove(&field("requestId")).is_some();
            }
            "Page.frameRequestedNavigation" if params["disposition"] != "currentTab" => {
                self.expects_tab |= params["disposition"] != "download"
            }
            "Page.frameRequestedNavigation" | "Page.frameStartedLoading" => {
                page.loading.insert(field("frameId"));
            }
            // A popup whose first page was refused, or was a download, has nothing to show.
            "Page.frameStoppedLoading"
                if at > 0 && !page.has_document && params["frameId"] == page.target =>
            {
                connection.send("", "Target.closeTarget", json!({"targetId": page.target}));
            }
            "Page.frameStoppedLoading" | "Page.navigatedWithinDocument" => {
                page.loading.remove(&field("frameId"));
            }
            "Page.frameDetached" => {
                page.loading.remove(&field("frameId"));
                page.requests
                    .retain(|_, (_, frame)| *frame != field("frameId"));
            }
            // Nor do the requests of a document that has been replaced.
            "Page.frameNavigated" => {
                let frame = &params["frame"];
                page.has_document = true;
                page.requests.retain(|_, (document, owner)| {
                    frame["id"] != **owner || frame["loaderId"] == **document
                });
            }
            "Page.windowOpen" => self.expects_tab = true,
            "Page.fileChooserOpened" => self.note("refused: a file upload".into()),
            "Page.javascriptDialogOpening" => {
                let (kind, message) = (field("type"), field("message"));
                let accept = kind == "alert"
                    || self
                        .accepted_dialogs
                        .iter()
                        .any(|wanted| message.contains(wanted));
                connection.send(
                    &page.session,
                    "Page.handleJavaScriptDialog",
                    json!({"accept": accept}),
                );
                if kind == "beforeunload" && !accept {
                    page.loading.clear();
                }
                self.note(format!(
                    "a dialog ({kind}) was {}: {message}",
                    if accept { "accepted" } else { "dismissed" }
                ));
            }
            "Inspector.targetCrashed" => {
                let error = BrowserError::Gone("the page crashed".into());
                connection.abandon(&page.session, &error);
                self.lost = Some(error);
            }
            _ => return false,
        }
        true
    }
}

impl Contexts {
    pub fn lose_all(&mut self, error: BrowserError) {
        for context in self.0.values_mut() {
            context.lost = Some(error.clone());
            context.stir();
        }
    }

    fn find(&mut self, is_it: impl Fn(&Page) -> bool) -> Option<(usize, &mut Context)> {
        self.0
            .values_mut()
            .find_map(|context| Some((context.pages.iter().position(&is_it)?, context)))
    }

    pub fn handle(&mut self, connection: &Connection, event: &Value) {
        let (method, params) = (text(&event["method"]), &event["params"]);
        match method {
            "Target.attachedToTarget" => {
                let (session, info) = (text(&params["sessionId"]), &params["targetInfo"]);
                let context = self.0.get_mut(text(&info["browserContextId"]));
                let ours = context
                    .map(|context| (context.attach(connection, session, info), context.stir()))
                    .is_some();
                connection.send(session, "Runtime.runIfWaitingForDebugger", json!({}));
                if !ours {
                    // A remote browser has tabs of its own.
                    connection.send("", "Target.detachFromTarget", json!({"sessionId": session}));
                }
            }
            "Target.detachedFromTarget" => {
                if let Some((at, context)) = self.find(|page| params["sessionId"] == page.session) {
                    connection.abandon(
                        &context.pages.remove(at).session,
                        &BrowserError::Command("the tab closed".into()),
                    );
                    if context.pages.is_empty() {
                        context.lost = Some(BrowserError::Gone("its last tab closed".into()));
                    }
                    context.stir();
                }
            }
            "Browser.downloadWillBegin" => {
                let frame = text(&params["frameId"]);
                if let Some((at, context)) =
                    self.find(|page| page.target == frame || page.loading.contains(frame))
                {
                    context.pages[at].loading.remove(frame);
                    context.note(format!("refused: the download of {}", text(&params["url"])));
                    context.stir();
                }
            }
            _ => {
                if let Some((at, context)) = self.find(|page| event["sessionId"] == page.session)
                    && context.on_page_event(connection, at, method, params)
                {
                    context.stir();
                }
            }
        }
    }
}
