//! Faults that show only when a reply is streamed.

use std::time::Duration;

use futures_util::stream::{self, StreamExt};
use serde_json::{Value, json};

use super::Effect::{Event, Request, Response};
use super::{ALL, CHAT, Fault, GENERATE, GENERATE_AND_CHAT, edit, fault};
use crate::http::{Body, Frame, Outgoing};

/// Real idle limits are 100 s and more; this one is short enough for a test to meet.
const IDLE_LIMIT: Duration = Duration::from_secs(1);

pub const FAULTS: &[Fault] = &[
    fault(
        "stop-after-tool-call",
        CHAT,
        "a streamed call finishes with stop, not tool_calls",
        &[Event(|event| {
            edit::strings(event, &["finish_reason"], |reason| {
                *reason = reason.replace("tool_calls", "stop")
            });
        })],
    ),
    fault(
        "parallel-calls-share-index",
        CHAT,
        "every streamed call has index 0",
        &[Event(|event| {
            edit::call_lists(event, |calls| {
                calls.iter_mut().for_each(|call| call["index"] = 0.into())
            });
        })],
    ),
    fault(
        "calls-lost-in-stream",
        GENERATE_AND_CHAT,
        "events are rebuilt from their text alone",
        &[Event(|event| {
            edit::call_lists(event, |items| items.retain(|item| !edit::is_call(item)));
        })],
    ),
    fault(
        "late-signature-dropped",
        ALL,
        "signatures are lost in streams only",
        &[Event(|event| {
            edit::remove_everywhere(event, edit::SIGNATURES);
        })],
    ),
    fault(
        "usage-missing-in-stream",
        ALL,
        "streams carry no usage",
        &[Event(|event| {
            edit::remove_everywhere(event, &["usage", "usage_metadata"]);
        })],
    ),
    fault(
        "cut-stream-looks-complete",
        GENERATE_AND_CHAT,
        "a stream that breaks upstream gets a normal ending",
        &[Response(|p, reply| {
            let ending = match p.route.dialect.is_native() {
                true => json!({"candidates": [{"finishReason": "STOP", "index": 0}]}),
                false => json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}),
            };
            edit::each_frame(reply, move |frame| {
                vec![if let Frame::Cut = frame {
                    Frame::data(ending.clone())
                } else {
                    frame
                }]
            })
        })],
    ),
    fault(
        "stream-end-missing",
        ALL,
        "the event that ends a stream is left out",
        &[Response(|_, reply| {
            edit::each_frame(reply, |frame| {
                if crate::dialects::ends_stream(&frame) {
                    vec![]
                } else {
                    vec![frame]
                }
            })
        })],
    ),
    fault(
        "error-hidden-behind-200",
        ALL,
        "an error on a streamed request becomes an empty stream",
        &[Response(|p, reply| {
            if p.is_streamed() && reply.status != 200 {
                Outgoing::events(Vec::new())
            } else {
                reply
            }
        })],
    ),
    fault(
        "event-broken-at-read-boundary",
        ALL,
        "a long event is closed in its middle",
        &[Response(|_, reply| {
            edit::each_frame_text(reply, |text| match edit::halves(&text) {
                (first, second) if text.len() > 400 => vec![format!("{first}\n\ndata: {second}")],
                _ => vec![text],
            })
        })],
    ),
    fault(
        "non-json-data-event",
        GENERATE,
        "a native stream ends with data: [DONE]",
        &[Response(|_, reply| {
            edit::with_tail(reply, "data: [DONE]\n\n")
        })],
    ),
    fault(
        "alt-parameter-ignored",
        GENERATE,
        "events are sent even without alt=sse",
        &[Request(|p| {
            if p.is_streamed() && p.request.parameter("alt").is_none() {
                p.request.query.push(("alt".into(), "sse".into()));
            }
        })],
    ),
    fault(
        "silent-gap-timeout",
        ALL,
        "a stream that is silent for a second is cut",
        &[Response(|_, reply| {
            let Body::Events(frames) = reply.body else {
                return reply;
            };
            let impatient = stream::unfold(Some(frames), async |frames| {
                let mut frames = frames?;
                match tokio::time::timeout(IDLE_LIMIT, frames.next()).await {
                    Ok(frame) => Some((frame?, Some(frames))),
                    Err(_) => Some((Frame::Cut, None)),
                }
            });
            Outgoing {
                body: Body::Events(impatient.boxed()),
                ..reply
            }
        })],
    ),
    fault(
        "stream-buffered",
        ALL,
        "events are held back until the stream has ended",
        &[Response(|_, reply| {
            let Body::Events(frames) = reply.body else {
                return reply;
            };
            Outgoing {
                body: Body::Events(
                    stream::once(frames.collect::<Vec<_>>())
                        .flat_map(stream::iter)
                        .boxed(),
                ),
                ..reply
            }
        })],
    ),
    fault(
        "stream-text-lost",
        GENERATE_AND_CHAT,
        "streamed text loses its digits",
        &[Event(|event: &mut Value| {
            edit::strings(event, &["text", "content"], |text| {
                text.retain(|letter| !letter.is_ascii_digit())
            });
        })],
    ),
];
