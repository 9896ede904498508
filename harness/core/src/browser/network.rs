//! Applies the DevTools events about requests, timers and the console to a context's traffic.

use std::time::Duration;

use loopproof_reports::Fate;
use loopproof_reports::text::shortened;
use loopproof_wire::json::{decode_base64, text};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;
use url::Url;

use super::channel::{Channel as DevTools, Command};
use super::context::Context;
use super::storage::BLANK_PATH;
use super::traffic::{
    Cause, Channel, Held, Hold, Outgoing, Request, Ruling, SOCKET_METHOD, Sender, Ticket,
};

/// The function by which `work.js` reports to us.
const BINDING: &str = "__loopproofTell";
const LONGEST_BODY: usize = 64_000;
/// A page that floods us is refused the rest.
const MOST_HELD: usize = 200;
const LONGEST_DELAY: Duration = Duration::from_secs(3600);

/// What `work.js` reports.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
enum Report {
    Timer {
        id: u64,
        parent: Option<u64>,
        delay: u64,
        repeats: bool,
    },
    Cleared {
        id: u64,
    },
    Message {
        number: u64,
        url: Url,
        text: String,
    },
}

/// The commands that put a page, a frame or a worker under watch.
pub fn setup() -> Vec<Command> {
    let keep_no_bodies = json!({"maxTotalBufferSize": 0, "maxResourceBufferSize": 0});
    let pause_children = json!({
        "autoAttach": true,
        "waitForDebuggerOnStart": true,
        "flatten": true,
        "filter": [{"type": "iframe"}, {"type": "worker"}],
    });
    vec![
        ("Network.enable", keep_no_bodies),
        ("Fetch.enable", json!({})),
        ("Runtime.enable", json!({})),
        ("Runtime.addBinding", json!({"name": BINDING})),
        ("Target.setAutoAttach", pause_children),
    ]
}

/// One event of one of a context's sessions.
pub struct Event<'a> {
    pub session: &'a str,
    pub sender: Sender,
    pub method: &'a str,
    pub params: &'a Value,
}

pub fn on_event(context: &mut Context, devtools: &DevTools, event: &Event) {
    let params = event.params;
    let id = text(&params["requestId"]);
    let status = |response: &Value| Some(Ok(response["status"].as_u64()?.try_into().ok()?));
    let traffic = &mut context.traffic;
    match event.method {
        "Fetch.requestPaused" => on_paused(context, devtools, event),
        "Runtime.bindingCalled" => on_report(context, devtools, event),
        "Network.responseReceived" => traffic.ledger.end(id, status(&params["response"])),
        "Network.requestWillBeSent" if params["redirectResponse"].is_object() => {
            traffic.ledger.end(id, status(&params["redirectResponse"]));
        }
        "Network.loadingFailed" => {
            let error = text(&params["errorText"]);
            let was_given_up = params["canceled"] == true || error.contains("BLOCKED_BY");
            traffic
                .ledger
                .end(id, (!was_given_up).then(|| Err(error.into())));
        }
        "Runtime.executionContextDestroyed" => {
            let gone = script_context(event.session, &params["executionContextId"]);
            traffic.timers.forget(|context| context == gone);
        }
        "Runtime.executionContextsCleared" => {
            traffic.timers.forget(|it| it.starts_with(event.session));
        }
        "Runtime.exceptionThrown" => {
            let details = &params["exceptionDetails"];
            let description = details["exception"]["description"].as_str();
            context.note_console_error(description.unwrap_or(text(&details["text"])));
        }
        "Runtime.consoleAPICalled" if params["type"] == "error" => {
            let arguments = params["args"].as_array().into_iter().flatten();
            let words: Vec<String> = arguments.map(in_words).collect();
            context.note_console_error(&words.join(" "));
        }
        _ => return,
    }
    context.signal_traffic();
}

fn in_words(argument: &Value) -> String {
    let words = argument["value"]
        .as_str()
        .or(argument["description"].as_str());
    words.map_or_else(|| argument["value"].to_string(), String::from)
}

fn on_paused(context: &mut Context, devtools: &DevTools, event: &Event) {
    let params = event.params;
    let id = text(&params["requestId"]);
    let ticket = Ticket {
        session: event.session.into(),
        network_id: text(&params["networkId"]).into(),
        hold: Hold::Request { id: id.into() },
    };
    let Some(request) = request_in(params) else {
        return let_go(devtools, &ticket, false);
    };
    if request.url.path() == BLANK_PATH {
        let blank = json!({"requestId": id, "responseCode": 200, "body": ""});
        return devtools.send(event.session, "Fetch.fulfillRequest", blank);
    }
    let referrer = text(&params["request"]["headers"]["Referer"]);
    admit(context, devtools, request, event.sender, referrer, ticket);
}

fn request_in(paused: &Value) -> Option<Request> {
    let request = &paused["request"];
    let mut body = Vec::new();
    for entry in request["postDataEntries"].as_array().into_iter().flatten() {
        body.extend(decode_base64(text(&entry["bytes"]))?);
    }
    Some(Request {
        method: text(&request["method"]).to_uppercase(),
        url: Url::parse(text(&request["url"])).ok()?,
        body: shortened(&String::from_utf8_lossy(&body), LONGEST_BODY),
        channel: match text(&paused["resourceType"]) {
            "Document" => Channel::Document,
            "Fetch" | "XHR" | "EventSource" => Channel::Fetch,
            "Ping" => Channel::Beacon,
            _ => Channel::Resource,
        },
    })
}

fn on_report(context: &mut Context, devtools: &DevTools, event: &Event) {
    let Ok(report) = serde_json::from_str(text(&event.params["payload"])) else {
        return;
    };
    let number_of_context = &event.params["executionContextId"];
    let timer = |id| (script_context(event.session, number_of_context), id);
    let traffic = &mut context.traffic;
    let now = Instant::now();
    match report {
        Report::Timer {
            id,
            parent,
            delay,
            repeats,
        } => {
            let delay = Duration::from_millis(delay).min(LONGEST_DELAY);
            if traffic.is_fresh && event.sender == Sender::NewestPage {
                traffic.timers.add_own(delay, repeats, now);
            } else {
                let is_acting = traffic.is_acting;
                let parent = parent.map(timer);
                traffic
                    .timers
                    .add(timer(id), parent, now + delay, is_acting);
            }
        }
        Report::Cleared { id } => traffic.timers.remove(&timer(id)),
        Report::Message { number, url, text } => {
            let request = Request {
                method: SOCKET_METHOD.into(),
                url,
                body: shortened(&text, LONGEST_BODY),
                channel: Channel::Socket,
            };
            let ticket = Ticket {
                session: event.session.into(),
                network_id: String::new(),
                hold: Hold::Message {
                    script_context: number_of_context.as_u64().unwrap_or(0),
                    number,
                },
            };
            admit(context, devtools, request, event.sender, "socket", ticket);
        }
    }
}

fn script_context(session: &str, number: &Value) -> String {
    format!("{session} {number}")
}

fn admit(
    context: &mut Context,
    devtools: &DevTools,
    request: Request,
    sender: Sender,
    referrer: &str,
    ticket: Ticket,
) {
    let is_leaving = context.pages.last().is_some_and(|page| page.is_leaving());
    let traffic = &mut context.traffic;
    let id = &ticket.network_id;
    let ruling = if traffic.ledger.was_approved(id) {
        Ruling::Harmless
    } else {
        traffic.judge(&Outgoing {
            request: &request,
            sender,
            referrer,
            is_leaving,
        })
    };
    let cause = traffic.cause();
    match ruling {
        Ruling::Own => let_go(devtools, &ticket, true),
        Ruling::Harmless => {
            let is_of_step = cause == Cause::LatestAction;
            traffic.ledger.add(id, &request, Fate::Sent, is_of_step);
            let_go(devtools, &ticket, true);
        }
        Ruling::Hold if traffic.is_closed || traffic.held.len() >= MOST_HELD => {
            let_go(devtools, &ticket, false);
        }
        Ruling::Hold => traffic.held.push_back(Held {
            request,
            cause,
            ticket,
        }),
    }
}

/// Sends the request on, or else ends it without a word to the site.
pub fn let_go(devtools: &DevTools, ticket: &Ticket, sends: bool) {
    let (method, params) = match &ticket.hold {
        Hold::Request { id } if sends => ("Fetch.continueRequest", json!({"requestId": id})),
        Hold::Request { id } => {
            let params = json!({"requestId": id, "errorReason": "Aborted"});
            ("Fetch.failRequest", params)
        }
        Hold::Message {
            script_context,
            number,
        } => {
            let expression = format!("__loopproofDecide({number}, {sends})");
            let params = json!({"expression": expression, "contextId": script_context});
            ("Runtime.evaluate", params)
        }
    };
    devtools.send(&ticket.session, method, params);
}
