//! Edits a response, and a stream frame by frame as it passes.

use futures_util::stream::{self, StreamExt};
use serde_json::Value;

use crate::http::{Body, Frame, Frames, Framing, Outgoing};

/// Visits the body of a successful reply, or the data of each event.
pub fn each_payload(mut reply: Outgoing, change: fn(&mut Value)) -> Outgoing {
    if reply.status == 200
        && let Body::Json(body) = &mut reply.body
    {
        change(body);
    }
    each_frame(reply, move |mut frame| {
        if let Frame::Event { data, .. } = &mut frame {
            change(data);
        }
        vec![frame]
    })
}

/// Replaces a stream of server-sent events as a whole. Any other reply stays as it is.
pub fn change_stream(mut reply: Outgoing, change: impl FnOnce(Frames) -> Frames) -> Outgoing {
    if reply.framing == Framing::ServerSentEvents
        && let Body::Events(frames) = reply.body
    {
        reply.body = Body::Events(change(frames));
    }
    reply
}

/// Replaces each frame with those that `change` returns.
pub fn each_frame(
    reply: Outgoing,
    mut change: impl FnMut(Frame) -> Vec<Frame> + Send + 'static,
) -> Outgoing {
    let replace = move |frame| stream::iter(change(frame));
    change_stream(reply, |frames| frames.flat_map(replace).boxed())
}

/// Replaces the text of each frame with the writes that `change` returns.
pub fn each_frame_text(reply: Outgoing, change: fn(String) -> Vec<String>) -> Outgoing {
    each_frame(reply, move |frame| match frame {
        Frame::Cut => vec![frame],
        _ => change(frame.text()).into_iter().map(Frame::Raw).collect(),
    })
}

/// Splits text in the middle, at a character boundary.
pub fn halves(text: &str) -> (&str, &str) {
    let middle = text.chars().count() / 2;
    match text.char_indices().nth(middle) {
        Some((index, _)) => text.split_at(index),
        None => ("", text),
    }
}
