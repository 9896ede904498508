//! Faults that show only when a reply is streamed.

use std::time::Duration;

use futures_util::stream::{self, StreamExt};
use serde_json::{Value, json};

use super::edit::calls::{SIGNATURE_KEYS, each_call_list, each_chat_call, is_call};
use super::edit::json::{each_object, each_string, remove_everywhere};
use super::edit::response::{change_stream, each_frame, each_frame_text, halves};
use super::fault::Effect::{Event, Request, Response};
use super::fault::{ALL, Fault};
use super::passing::Passing;
use crate::dialects;
use crate::http::{Frame, Frames, Outgoing};
use crate::route::Dialect::{Chat, GenerateContent};

pub const FAULTS: &[Fault] = &[
    Fault {
        name: "stop-after-tool-call",
        dialects: &[Chat],
        about: "a streamed call finishes with stop, not tool_calls",
        effects: &[Event(finish_calls_with_stop)],
    },
    Fault {
        name: "parallel-calls-share-index",
        dialects: &[Chat],
        about: "every streamed call has index 0",
        effects: &[Event(zero_call_indexes)],
    },
    Fault {
        name: "calls-lost-in-stream",
        dialects: &[GenerateContent, Chat],
        about: "events are rebuilt from their text alone",
        effects: &[Event(drop_calls)],
    },
    Fault {
        name: "late-signature-dropped",
        dialects: ALL,
        about: "signatures are lost in streams only",
        effects: &[Event(|event| remove_everywhere(event, SIGNATURE_KEYS))],
    },
    Fault {
        name: "usage-missing-in-stream",
        dialects: ALL,
        about: "streams carry no usage",
        effects: &[Event(drop_usage)],
    },
    Fault {
        name: "cut-stream-looks-complete",
        dialects: &[GenerateContent, Chat],
        about: "a stream that breaks upstream gets a normal ending",
        effects: &[Response(end_cut_stream_normally)],
    },
    Fault {
        name: "stream-end-missing",
        dialects: ALL,
        about: "the event that ends a stream is left out",
        effects: &[Response(drop_final_event)],
    },
    Fault {
        name: "error-hidden-behind-200",
        dialects: ALL,
        about: "an error on a streamed request becomes an empty stream",
        effects: &[Response(turn_error_into_empty_stream)],
    },
    Fault {
        name: "event-broken-at-read-boundary",
        dialects: ALL,
        about: "a long event is closed in its middle",
        effects: &[Response(break_long_events)],
    },
    Fault {
        name: "non-json-data-event",
        dialects: &[GenerateContent],
        about: "a native stream ends with data: [DONE]",
        effects: &[Response(append_done)],
    },
    Fault {
        name: "alt-parameter-ignored",
        dialects: &[GenerateContent],
        about: "events are sent even without alt=sse",
        effects: &[Request(always_ask_for_events)],
    },
    Fault {
        name: "silent-gap-timeout",
        dialects: ALL,
        about: "a stream that is silent for a second is cut",
        effects: &[Response(cut_when_idle)],
    },
    Fault {
        name: "stream-buffered",
        dialects: ALL,
        about: "events are held back until the stream has ended",
        effects: &[Response(buffer_whole_stream)],
    },
    Fault {
        name: "stream-text-lost",
        dialects: &[GenerateContent, Chat],
        about: "streamed text loses its digits",
        effects: &[Event(drop_digits)],
    },
    Fault {
        name: "finish-reason-on-every-chunk",
        dialects: &[GenerateContent, Chat],
        about: "every event of a stream carries a finish reason",
        effects: &[Event(add_finish_reason)],
    },
];

/// Real idle limits are 100 s and more; this one is short enough for a test to meet.
const IDLE_LIMIT: Duration = Duration::from_secs(1);

fn finish_calls_with_stop(event: &mut Value) {
    each_string(event, &["finish_reason"], |reason| {
        *reason = reason.replace("tool_calls", "stop");
    });
}

fn zero_call_indexes(event: &mut Value) {
    each_chat_call(event, |call| {
        call.insert("index".into(), 0.into());
    });
}

fn drop_calls(event: &mut Value) {
    each_call_list(event, |items| items.retain(|item| !is_call(item)));
}

fn drop_usage(event: &mut Value) {
    remove_everywhere(event, &["usage", "usage_metadata"]);
}

fn end_cut_stream_normally(passing: &Passing, reply: Outgoing) -> Outgoing {
    let ending = match passing.target.dialect {
        Chat => json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}),
        _ => json!({"candidates": [{"finishReason": "STOP", "index": 0}]}),
    };
    each_frame(reply, move |frame| match frame {
        Frame::Cut => vec![Frame::data(ending.clone())],
        _ => vec![frame],
    })
}

fn drop_final_event(passing: &Passing, reply: Outgoing) -> Outgoing {
    let dialect = passing.target.dialect;
    each_frame(reply, move |frame| {
        if dialects::ends_stream(dialect, &frame) {
            return Vec::new();
        }
        vec![frame]
    })
}

fn turn_error_into_empty_stream(passing: &Passing, reply: Outgoing) -> Outgoing {
    if passing.is_streamed() && reply.status != 200 {
        return Outgoing::events(Vec::new());
    }
    reply
}

fn break_long_events(_: &Passing, reply: Outgoing) -> Outgoing {
    const READ_BYTES: usize = 400;

    each_frame_text(reply, |text| {
        if text.len() <= READ_BYTES {
            return vec![text];
        }
        let (first, second) = halves(&text);
        vec![format!("{first}\n\ndata: {second}")]
    })
}

fn append_done(_: &Passing, reply: Outgoing) -> Outgoing {
    let done = Frame::Raw("data: [DONE]\n\n".into());
    change_stream(reply, |frames| frames.chain(stream::iter([done])).boxed())
}

fn always_ask_for_events(passing: &mut Passing) {
    if passing.is_streamed() && passing.request.parameter("alt").is_none() {
        passing.request.query.push(("alt".into(), "sse".into()));
    }
}

fn cut_when_idle(_: &Passing, reply: Outgoing) -> Outgoing {
    change_stream(reply, |frames| {
        stream::unfold(Some(frames), next_frame_or_cut).boxed()
    })
}

/// The next frame, and what remains of the stream. Nothing remains after a cut.
async fn next_frame_or_cut(remaining: Option<Frames>) -> Option<(Frame, Option<Frames>)> {
    let mut frames = remaining?;
    match tokio::time::timeout(IDLE_LIMIT, frames.next()).await {
        Ok(Some(frame)) => Some((frame, Some(frames))),
        Ok(None) => None,
        Err(_) => Some((Frame::Cut, None)),
    }
}

fn buffer_whole_stream(_: &Passing, reply: Outgoing) -> Outgoing {
    change_stream(reply, |frames| {
        let all_frames = frames.collect::<Vec<_>>();
        stream::once(all_frames).flat_map(stream::iter).boxed()
    })
}

fn drop_digits(event: &mut Value) {
    each_string(event, &["text", "content"], |text| {
        text.retain(|letter| !letter.is_ascii_digit());
    });
}

fn add_finish_reason(event: &mut Value) {
    each_object(event, |chunk| {
        if let Some(Value::Array(candidates)) = chunk.get_mut("candidates") {
            set_where_missing(candidates, "finishReason", "STOP");
        }
        if let Some(Value::Array(choices)) = chunk.get_mut("choices") {
            set_where_missing(choices, "finish_reason", "stop");
        }
    });
}

fn set_where_missing(items: &mut [Value], key: &str, text: &str) {
    for item in items {
        if item.is_object() && item[key].is_null() {
            item[key] = text.into();
        }
    }
}
