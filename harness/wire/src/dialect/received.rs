//! From the status and body of a response to a reply or an error, the same way for every dialect.

use serde_json::Value;

use super::codec::{Codec, StreamShape};
use super::{endings, sse};
use crate::conversation::{ApiError, Decoded, Reply, describe_body};

pub struct Received {
    pub reply: Result<Decoded<Reply>, ReadError>,
    /// `None` unless a stream was asked for and begun.
    pub stream: Option<StreamShape>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Refused(#[from] ApiError),
    #[error("{0}")]
    BadReply(String),
    #[error("{0}")]
    BadStream(String),
}

/// Reads an error body: JSON, a server-sent event, or anything else.
pub fn read_error(status: u16, body: &str) -> ApiError {
    let mut json = serde_json::from_str::<Value>(body).ok();
    if json.is_none() {
        let events = sse::parse(body).data;
        json = events
            .iter()
            .find_map(|data| serde_json::from_str(data).ok());
    }
    json.and_then(|json| ApiError::from_json(status, &json))
        .unwrap_or_else(|| ApiError::unreadable(status, body))
}

pub(super) fn read_plain(codec: &dyn Codec, status: u16, body: &str) -> Received {
    Received {
        reply: decode(codec, whole_reply(status, body)),
        stream: None,
    }
}

pub(super) fn read_stream(codec: &dyn Codec, status: u16, body: &str) -> Received {
    if status != 200 {
        return read_plain(codec, status, body);
    }
    let mut shape = StreamShape::default();
    let json = streamed_reply(codec, body, &mut shape);
    Received {
        reply: decode(codec, json),
        stream: Some(shape),
    }
}

fn whole_reply(status: u16, body: &str) -> Result<Value, ReadError> {
    if status != 200 {
        return Err(read_error(status, body).into());
    }
    serde_json::from_str(body).map_err(|error| {
        if body.trim_start().starts_with(['{', '[']) {
            ReadError::BadReply(format!("the reply is not valid JSON: {error}"))
        } else {
            ReadError::BadReply(format!(
                "the reply is not JSON, but {}",
                describe_body(body)
            ))
        }
    })
}

fn streamed_reply(
    codec: &dyn Codec,
    body: &str,
    shape: &mut StreamShape,
) -> Result<Value, ReadError> {
    let events = match serde_json::from_str::<Value>(body) {
        Ok(Value::Array(events)) if codec.capabilities().has_array_streams => {
            shape.defect("the stream is a JSON array, not server-sent events");
            events
        }
        Ok(reply) => {
            shape.defect("a plain reply came instead of a stream");
            return Ok(reply);
        }
        Err(_) => parse_events(codec, body, shape)?,
    };
    if let Some(event) = events.iter().find(|event| is_error(event)) {
        return Err(read_error(200, &event.to_string()).into());
    }
    let Some(end) = events.iter().position(|event| codec.ends_reply(event)) else {
        return Err(ReadError::BadStream(
            "the stream stopped without its final event".into(),
        ));
    };
    if events[end + 1..]
        .iter()
        .any(|event| codec.adds_to_reply(event))
    {
        shape.defect(
            "the reply goes on after an event that ends it, where many clients stop reading",
        );
    }
    if events[end + 1..].contains(&events[end]) {
        shape.quirk("the event that ends the reply comes twice, so a client may act twice");
    }
    Ok(codec.assemble(&events, shape))
}

fn parse_events(
    codec: &dyn Codec,
    body: &str,
    shape: &mut StreamShape,
) -> Result<Vec<Value>, ReadError> {
    let capabilities = codec.capabilities();
    let parsed = sse::parse(body);
    if let Some(error) = bare_error(&parsed.stray) {
        shape.defect("an error came as a bare JSON line, which SSE parsers ignore");
        return Err(error.into());
    }
    if parsed.data.is_empty() {
        let what = describe_body(body);
        return Err(ReadError::BadStream(format!(
            "the stream has no events; it is {what}"
        )));
    }
    if parsed.has_comments && !capabilities.allows_stream_comments {
        shape.quirk("the stream has comment lines, on which Google's SDKs are reported to fail");
    }
    let mut events = Vec::new();
    for payload in parsed.data {
        if payload.trim() == "[DONE]" && capabilities.has_done_event {
            // The SDKs read no further, so whatever follows never reaches a client.
            break;
        }
        if let Ok(event) = serde_json::from_str(&payload) {
            events.push(event);
        } else if payload.contains(['{', '}']) {
            return Err(ReadError::BadStream(format!(
                "an event is not whole JSON: {payload}"
            )));
        } else if shape.defects.is_empty() {
            shape.defect(&format!("an event's data is not JSON: {payload:?}"));
        }
    }
    Ok(events)
}

fn bare_error(stray_lines: &str) -> Option<ApiError> {
    let json = serde_json::from_str(stray_lines).ok()?;
    ApiError::from_json(200, &json)
}

fn is_error(event: &Value) -> bool {
    !event["error"].is_null() || event["type"] == "error"
}

fn decode(codec: &dyn Codec, json: Result<Value, ReadError>) -> Result<Decoded<Reply>, ReadError> {
    let decoded = json.and_then(|json| decode_json(codec, &json));
    if let Err(ReadError::Refused(error)) = &decoded
        && let Some(ending) = endings::of_error(error)
    {
        let reply = Reply {
            ending,
            reason: error.message.clone(),
            ..Reply::default()
        };
        return Ok(Decoded {
            value: reply,
            ..Decoded::default()
        });
    }
    decoded
}

fn decode_json(codec: &dyn Codec, json: &Value) -> Result<Decoded<Reply>, ReadError> {
    let problem = match codec.decode_reply(json) {
        Ok(decoded) => return Ok(decoded),
        Err(problem) => problem,
    };
    if !json["error"].is_null()
        && let Some(error) = ApiError::from_json(200, json)
    {
        return Err(error.into());
    }
    let dialect = codec.capabilities().name;
    Err(ReadError::BadReply(format!(
        "the reply is not in the {dialect} dialect: {problem}"
    )))
}
