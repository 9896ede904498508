//! Applies DevTools events to the contexts, and answers those that need an answer.

use serde_json::{Value, json};

use super::channel::{BROWSER, Channel};
use super::context::{Context, Contexts, OpenRequest, Page};
use super::error::BrowserError;
use super::network;
use super::script::WORK;
use loopproof_wire::json::text;

const MOST_PAGES: usize = 16;

pub fn handle(contexts: &mut Contexts, channel: &Channel, event: &Value) {
    let params = &event["params"];
    let session = text(&event["sessionId"]);
    match text(&event["method"]) {
        "Target.attachedToTarget" => on_attached(contexts, channel, session, params),
        "Target.detachedFromTarget" => on_detached(contexts, channel, params),
        "Browser.downloadWillBegin" => on_download(contexts, params),
        method => {
            on_network_event(contexts, channel, session, method, params);
            let Some((context, index)) = find_page(contexts, |page| page.session == session) else {
                return;
            };
            if on_page_event(context, index, channel, method, params) {
                context.signal_activity();
            }
        }
    }
}

fn on_network_event(
    contexts: &mut Contexts,
    channel: &Channel,
    session: &str,
    method: &str,
    params: &Value,
) {
    for context in contexts.values_mut() {
        if let Some(sender) = context.sender(session) {
            let event = network::Event {
                session,
                sender,
                method,
                params,
            };
            return network::on_event(context, channel, &event);
        }
    }
    // It comes from a page that is being closed, so nobody is left to approve it.
    if method == "Fetch.requestPaused" {
        let refusal = json!({"requestId": params["requestId"], "errorReason": "Aborted"});
        channel.send(session, "Fetch.failRequest", refusal);
    }
}

/// Returns the page's context, and its index there.
fn find_page(
    contexts: &mut Contexts,
    is_wanted: impl Fn(&Page) -> bool,
) -> Option<(&mut Context, usize)> {
    for context in contexts.values_mut() {
        if let Some(index) = context.pages.iter().position(&is_wanted) {
            return Some((context, index));
        }
    }
    None
}

/// Whatever is new is paused until we let it run, so it is set up before any of its scripts start.
/// `parent` is the session of the page or worker that started it, if one did.
fn on_attached(contexts: &mut Contexts, channel: &Channel, parent: &str, params: &Value) {
    let session = text(&params["sessionId"]);
    let info = &params["targetInfo"];
    let resume = || channel.send(session, "Runtime.runIfWaitingForDebugger", json!({}));

    match contexts.get_mut(text(&info["browserContextId"])) {
        Some(context) => {
            for (method, params) in network::setup() {
                channel.send(session, method, params);
            }
            match text(&info["type"]) {
                "page" => add_page(context, channel, session, text(&info["targetId"])),
                kind => add_child(context, channel, parent, session, kind),
            }
            context.signal_activity();
            resume();
        }
        // A remote browser has pages of its own.
        None => {
            resume();
            let params = json!({"sessionId": session});
            channel.send(BROWSER, "Target.detachFromTarget", params);
        }
    }
}

fn add_child(context: &mut Context, channel: &Channel, parent: &str, session: &str, kind: &str) {
    if kind == "iframe" {
        let setup = context.page_setup.iter();
        for (method, params) in setup.filter(|(method, _)| method.starts_with("Page.")) {
            channel.send(session, method, params.clone());
        }
    } else {
        channel.send(session, "Runtime.evaluate", json!({"expression": *WORK}));
    }
    match context.pages.iter_mut().find(|page| page.has(parent)) {
        Some(page) => page.children.insert(session.into()),
        None => context.shared_workers.insert(session.into()),
    };
}

fn add_page(context: &mut Context, channel: &Channel, session: &str, target: &str) {
    context.expects_page = false;
    if context.pages.len() == MOST_PAGES {
        context.note_problem(format!("refused: more than {MOST_PAGES} tabs"));
        close_page(channel, target);
        return;
    }

    for (method, params) in &context.page_setup {
        channel.send(session, method, params.clone());
    }
    let mut page = Page {
        session: session.into(),
        target: target.into(),
        ..Page::default()
    };
    // A popup began to load before we could listen.
    let is_popup = !context.pages.is_empty();
    if is_popup {
        page.loading_frames.insert(target.into());
    }
    context.pages.push(page);
}

fn close_page(channel: &Channel, target: &str) {
    channel.send(BROWSER, "Target.closeTarget", json!({"targetId": target}));
}

fn on_detached(contexts: &mut Contexts, channel: &Channel, params: &Value) {
    let session = text(&params["sessionId"]);
    let Some((context, index)) = find_page(contexts, |page| page.session == session) else {
        return;
    };
    context.pages.remove(index);
    channel.fail_calls_to(session, &BrowserError::Command("the tab closed".into()));
    if context.pages.is_empty() {
        context.lost = Some(BrowserError::Gone("its last tab closed".into()));
    }
    context.signal_activity();
}

/// The browser refuses the download by itself. This records it, and stops waiting for its frame.
fn on_download(contexts: &mut Contexts, params: &Value) {
    let frame = text(&params["frameId"]);
    let has_frame = |page: &Page| page.target == frame || page.loading_frames.contains(frame);
    let Some((context, index)) = find_page(contexts, has_frame) else {
        return;
    };
    context.pages[index].loading_frames.remove(frame);
    context.note_problem(format!("refused: the download of {}", text(&params["url"])));
    context.signal_activity();
}

/// Handles an event of the page at `index`. Returns whether it may change the picture.
fn on_page_event(
    context: &mut Context,
    index: usize,
    channel: &Channel,
    method: &str,
    params: &Value,
) -> bool {
    let is_newest = index + 1 == context.pages.len();
    let page = &mut context.pages[index];
    let is_popup = index > 0;
    let frame = text(&params["frameId"]);
    match method {
        "Network.requestWillBeSent" => return on_request(page, params),
        "Network.loadingFinished" | "Network.loadingFailed" => {
            let request = page.requests.remove(text(&params["requestId"]));
            return request.is_some();
        }
        // A body that the page does not read never ends. The page's script waits for those that it does.
        "Network.responseReceived" if params["type"] == "Fetch" => {
            let request = page.requests.remove(text(&params["requestId"]));
            return request.is_some();
        }
        "Page.frameRequestedNavigation" => match text(&params["disposition"]) {
            "currentTab" => {
                page.loading_frames.insert(frame.into());
            }
            "download" => {}
            _new_tab_or_window => context.expects_page = true,
        },
        "Page.frameStartedLoading" => {
            page.loading_frames.insert(frame.into());
        }
        // A popup whose first address was refused, or was a download, has nothing to show.
        "Page.frameStoppedLoading" if is_popup && !page.has_document && frame == page.target => {
            close_page(channel, &page.target);
        }
        "Page.frameStoppedLoading" | "Page.navigatedWithinDocument" => {
            page.loading_frames.remove(frame);
            if let Some(url) = params["url"]
                .as_str()
                .filter(|_| is_newest && frame == page.target)
            {
                context.traffic.move_page(url);
            }
        }
        "Page.frameDetached" => page.remove_frame(frame),
        "Page.frameNavigated" => {
            let navigated = &params["frame"];
            page.replace_document(text(&navigated["id"]), text(&navigated["loaderId"]));
            let url = text(&navigated["url"]);
            if is_newest && navigated["id"] == page.target && url.starts_with("http") {
                context.traffic.begin_page(url);
            }
        }
        "Page.windowOpen" => context.expects_page = true,
        "Page.fileChooserOpened" => context.note_problem("refused: a file upload".into()),
        "Page.javascriptDialogOpening" => on_dialog(context, index, channel, params),
        "Inspector.targetCrashed" => {
            let error = BrowserError::Gone("the page crashed".into());
            channel.fail_calls_to(&page.session, &error);
            context.lost = Some(error);
        }
        _ => return false,
    }
    true
}

/// Returns whether the request is one to wait for.
fn on_request(page: &mut Page, params: &Value) -> bool {
    // Streams and workers' requests never report an end here. A document ends with its frame.
    let is_stream_or_document = matches!(text(&params["type"]), "EventSource" | "Document");
    let is_from_worker = params["loaderId"] == "";
    if is_stream_or_document || is_from_worker {
        return false;
    }

    let id = text(&params["requestId"]);
    let request = OpenRequest {
        document: text(&params["loaderId"]).into(),
        frame: text(&params["frameId"]).into(),
    };
    page.requests.insert(id.into(), request);
    true
}

/// A dialog blocks its page, so it is answered at once.
fn on_dialog(context: &mut Context, index: usize, channel: &Channel, params: &Value) {
    let kind = text(&params["type"]);
    let message = text(&params["message"]);
    let is_listed = context
        .accepted_dialogs
        .iter()
        .any(|accepted| message.contains(accepted));
    let accept = kind == "alert" || is_listed;

    let page = &mut context.pages[index];
    let answer = json!({"accept": accept});
    channel.send(&page.session, "Page.handleJavaScriptDialog", answer);
    // The navigation that raised the dialog is cancelled, and reports no end.
    if kind == "beforeunload" && !accept {
        page.loading_frames.clear();
    }

    let outcome = if accept { "accepted" } else { "dismissed" };
    context.note_problem(format!("a dialog ({kind}) was {outcome}: {message}"));
}
