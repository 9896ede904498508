//! Faults in errors, retries and limits.

use super::edit::json::{each_string, remove_everywhere};
use super::edit::request::has_system_text;
use super::fault::Effect::{Intercept, Resend, Response};
use super::fault::{ALL, Fault};
use super::passing::Passing;
use crate::dialects;
use crate::http::{Body, Outgoing};
use crate::refusal::Refusal;

pub const FAULTS: &[Fault] = &[
    Fault {
        name: "error-status-rewritten",
        dialects: ALL,
        about: "an upstream 400 or 429 becomes 502",
        effects: &[Response(rewrite_status)],
    },
    Fault {
        name: "error-body-lost",
        dialects: ALL,
        about: "errors keep their status but become an HTML page",
        effects: &[Response(replace_error_with_page)],
    },
    Fault {
        name: "error-leaks-key",
        dialects: ALL,
        about: "error messages quote the upstream's key",
        effects: &[Response(quote_key_in_errors)],
    },
    Fault {
        name: "retry-delay-lost",
        dialects: ALL,
        about: "a 429 loses its retry delay",
        effects: &[Response(drop_retry_delay)],
    },
    Fault {
        name: "silent-retry",
        dialects: ALL,
        about: "a request that fails upstream is sent again unasked",
        effects: &[Resend(may_pass_on_retry)],
    },
    Fault {
        name: "body-size-cap",
        dialects: ALL,
        about: "bodies over 1 MiB get 413 as an HTML page",
        effects: &[Intercept(refuse_large_body)],
    },
    Fault {
        name: "key-in-retried-error",
        dialects: ALL,
        about: "the first request with a system text gets a 503 that quotes the upstream's key",
        effects: &[Intercept(quote_key_once)],
    },
];

fn rewrite_status(_: &Passing, mut reply: Outgoing) -> Outgoing {
    if matches!(reply.status, 400 | 429) {
        reply.status = 502;
    }
    reply
}

fn replace_error_with_page(_: &Passing, reply: Outgoing) -> Outgoing {
    const PAGE: &str = "<html><body><h1>Something went wrong</h1></body></html>";

    if reply.status == 200 {
        return reply;
    }
    Outgoing::new(reply.status, Body::Html(PAGE.into()))
}

fn quote_key_in_errors(_: &Passing, mut reply: Outgoing) -> Outgoing {
    if reply.status >= 400
        && let Body::Json(body) = &mut reply.body
    {
        let remark = format!(" (upstream key {})", made_up_google_key());
        each_string(body, &["message"], |message| message.push_str(&remark));
    }
    reply
}

/// Stands for a gateway's own key. It is put together here so that secret scanners pass over it.
fn made_up_google_key() -> String {
    const CHARS_AFTER_PREFIX: usize = 35;

    let filler: String = "Planted0"
        .chars()
        .cycle()
        .take(CHARS_AFTER_PREFIX)
        .collect();
    format!("AIza{filler}")
}

fn drop_retry_delay(_: &Passing, mut reply: Outgoing) -> Outgoing {
    reply.retry_after = None;
    if reply.status == 429
        && let Body::Json(body) = &mut reply.body
    {
        remove_everywhere(body, &["details"]);
        // Interactions has the delay only there.
        if let Some(message) = body.pointer_mut("/error/message") {
            *message = "Too many requests.".into();
        }
    }
    reply
}

fn may_pass_on_retry(reply: &Outgoing) -> bool {
    reply.status >= 429
}

fn refuse_large_body(passing: &Passing) -> Option<Outgoing> {
    const MAX_BODY_BYTES: usize = 1 << 20;
    const PAGE: &str = "<html><head><title>413 Request Entity Too Large</title></head></html>";

    let is_too_large = passing.request.body.len() > MAX_BODY_BYTES;
    is_too_large.then(|| Outgoing::new(413, Body::Html(PAGE.into())))
}

/// A client that retries sees only a success, unless it also looks at the attempt that failed.
fn quote_key_once(passing: &Passing) -> Option<Outgoing> {
    let mut memory = passing.memory.lock();
    if memory.has_quoted_key || !has_system_text(&passing.body) {
        return None;
    }
    memory.has_quoted_key = true;
    let message = format!(
        "The model is overloaded (upstream key {}).",
        made_up_google_key()
    );
    let refusal = Refusal::new(503, message).with_retry_after(0);
    Some(dialects::render_refusal(&passing.target, &refusal))
}
