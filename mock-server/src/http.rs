//! Requests and replies as the mock handles them, and their conversion from and to HTTP.

use std::io::{self, Write};
use std::time::Duration;

use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use futures_util::stream::{self, BoxStream, StreamExt};
use serde_json::Value;

/// The server drops unsent bytes when a stream fails, so it gets this long to send them first.
const FLUSH_BEFORE_CUT: Duration = Duration::from_millis(20);

/// A request whose body has been read. A clone shares the body's bytes.
#[derive(Clone)]
pub struct Incoming {
    pub method: Method,
    pub path: String,
    pub query: Vec<(String, String)>,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Incoming {
    pub fn new(head: Parts, body: Bytes) -> Self {
        let query = head.uri.query().unwrap_or("");
        let parameters = url::form_urlencoded::parse(query.as_bytes());
        Self {
            method: head.method,
            path: head.uri.path().into(),
            query: parameters.into_owned().collect(),
            headers: head.headers,
            body,
        }
    }

    /// The first query parameter called `name`.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        let (_, value) = self.query.iter().find(|(key, _)| key == name)?;
        Some(value)
    }

    /// A header that is not ASCII text counts as absent.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Does nothing if a header cannot hold `value`.
    pub fn set_header(&mut self, name: &'static str, value: &str) {
        if let Ok(value) = HeaderValue::from_str(value) {
            self.headers.insert(name, value);
        }
    }
}

/// One write to a stream of server-sent events.
#[derive(Clone, Debug)]
pub enum Frame {
    Event {
        name: Option<String>,
        data: Value,
    },
    /// Text that is written as it is.
    Raw(String),
    /// A write that may begin or end inside a character.
    Bytes(Bytes),
    /// The connection breaks here.
    Cut,
}

impl Frame {
    /// An event without a name.
    pub fn data(data: Value) -> Self {
        Self::Event { name: None, data }
    }

    pub fn named(name: &str, data: Value) -> Self {
        Self::Event {
            name: Some(name.into()),
            data,
        }
    }

    /// The frame as it is written to the connection.
    pub fn text(&self) -> String {
        match self {
            Self::Event { name, data } => event_text(name.as_deref(), data),
            Self::Raw(text) => text.clone(),
            Self::Bytes(bytes) => String::from_utf8_lossy(bytes).into(),
            Self::Cut => String::new(),
        }
    }
}

fn event_text(name: Option<&str>, data: &Value) -> String {
    match name {
        Some(name) => format!("event: {name}\ndata: {data}\n\n"),
        None => format!("data: {data}\n\n"),
    }
}

pub type Frames = BoxStream<'static, Frame>;

pub enum Body {
    Json(Value),
    Html(String),
    Events(Frames),
    /// The connection closes before even the status is sent.
    HangUp,
}

/// A reply that has not been serialised yet, so that faults can still edit it.
pub struct Outgoing {
    pub status: u16,
    pub retry_after: Option<HeaderValue>,
    pub body: Body,
    /// Compresses the body, if it is JSON.
    pub gzip: bool,
    pub framing: Framing,
}

/// How the events of a stream are written.
#[derive(Clone, Copy, PartialEq)]
pub enum Framing {
    ServerSentEvents,
    /// As the elements of one JSON array.
    Array,
    /// The same, when the frames already are the array's bytes.
    WrittenArray,
}

impl Outgoing {
    pub fn new(status: u16, body: Body) -> Self {
        Self {
            status,
            retry_after: None,
            body,
            gzip: false,
            framing: Framing::ServerSentEvents,
        }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::new(status, Body::Json(body))
    }

    pub fn array(frames: Vec<Frame>) -> Self {
        Self {
            framing: Framing::Array,
            ..Self::events(frames)
        }
    }

    pub fn events(frames: Vec<Frame>) -> Self {
        Self::new(200, Body::Events(stream::iter(frames).boxed()))
    }
}

impl IntoResponse for Outgoing {
    fn into_response(self) -> Response {
        let is_compressed = self.gzip && matches!(self.body, Body::Json(_));
        let content_type = HeaderValue::from_static(content_type(&self));
        let body = match self.body {
            Body::Json(value) if is_compressed => gzip(&json_bytes(&value)).into(),
            Body::Json(value) => json_bytes(&value).into(),
            Body::Html(page) => page.into(),
            Body::HangUp => axum::body::Body::from_stream(stream::iter([broken_connection()])),
            Body::Events(frames) if self.framing == Framing::Array => {
                axum::body::Body::from_stream(as_array(frames).then(write_frame))
            }
            Body::Events(frames) => axum::body::Body::from_stream(frames.then(write_frame)),
        };

        let mut response = Response::new(body);
        // A script can name a status that HTTP does not have.
        *response.status_mut() =
            StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let headers = response.headers_mut();
        headers.insert(header::CONTENT_TYPE, content_type);
        if let Some(delay) = self.retry_after {
            headers.insert(header::RETRY_AFTER, delay);
        }
        if is_compressed {
            headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
        }
        response
    }
}

pub fn json_bytes(value: &Value) -> Vec<u8> {
    serde_json::to_vec(value).expect("a JSON value can always be serialised")
}

fn content_type(reply: &Outgoing) -> &'static str {
    match reply.body {
        Body::Html(_) => "text/html",
        Body::Events(_) if reply.framing == Framing::ServerSentEvents => "text/event-stream",
        Body::Json(_) | Body::Events(_) | Body::HangUp => "application/json; charset=UTF-8",
    }
}

/// Google prints each element on several lines, and some clients split on what comes between.
pub fn as_array(frames: Frames) -> Frames {
    let elements = frames.enumerate().map(|(position, frame)| {
        let before = if position == 0 { "[" } else { "\n,\r\n" };
        match frame {
            Frame::Event { data, .. } => Frame::Raw(format!("{before}{data:#}")),
            other => other,
        }
    });
    elements
        .chain(stream::iter([Frame::Raw("\n]".into())]))
        .boxed()
}

async fn write_frame(frame: Frame) -> io::Result<Bytes> {
    match frame {
        Frame::Cut => {
            tokio::time::sleep(FLUSH_BEFORE_CUT).await;
            broken_connection()
        }
        Frame::Bytes(bytes) => Ok(bytes),
        _ => Ok(frame.text().into()),
    }
}

fn broken_connection() -> io::Result<Bytes> {
    Err(io::ErrorKind::ConnectionAborted.into())
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    const IN_MEMORY: &str = "writing to memory cannot fail";
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).expect(IN_MEMORY);
    encoder.finish().expect(IN_MEMORY)
}
