//! Requests and replies as the mock handles them, and their way on and off the wire.

use std::io::{self, Write};

use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt};
use serde_json::Value;

#[derive(Clone)]
pub struct Incoming {
    pub method: Method,
    pub path: String,
    pub query: Vec<(String, String)>,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Incoming {
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.as_str())
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn set_header(&mut self, name: &'static str, value: &str) {
        if let Ok(value) = HeaderValue::from_str(value) {
            self.headers.insert(name, value);
        }
    }
}

#[derive(Clone, Debug)]
pub enum Frame {
    Event {
        name: Option<String>,
        data: Value,
    },
    /// Bytes written as they are.
    Raw(String),
    /// The connection breaks here.
    Cut,
}

impl Frame {
    pub fn data(data: Value) -> Self {
        Self::Event { name: None, data }
    }

    pub fn text(&self) -> String {
        // Protobuf's JSON printer escapes the line separator, so a stream from Google is not expected to hold it raw.
        let json = |data: &Value| data.to_string().replace('\u{2028}', "\\u2028");
        match self {
            Self::Event {
                name: Some(name),
                data,
            } => format!("event: {name}\ndata: {}\n\n", json(data)),
            Self::Event { name: None, data } => format!("data: {}\n\n", json(data)),
            Self::Raw(text) => text.clone(),
            Self::Cut => String::new(),
        }
    }
}

pub type Frames = BoxStream<'static, Frame>;

pub enum Body {
    Json(Value),
    Html(String),
    Events(Frames),
}

pub struct Outgoing {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Body,
    pub gzip: bool,
}

impl Outgoing {
    pub fn new(status: u16, body: Body) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body,
            gzip: false,
        }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::new(status, Body::Json(body))
    }

    pub fn events(frames: Vec<Frame>) -> Self {
        Self::new(200, Body::Events(stream::iter(frames).boxed()))
    }
}

impl IntoResponse for Outgoing {
    fn into_response(mut self) -> Response {
        let (content_type, body) = match self.body {
            Body::Json(value) => {
                let mut bytes = serde_json::to_vec(&value).unwrap_or_default();
                if self.gzip {
                    bytes = gzip(&bytes).unwrap_or_default();
                    self.headers.push(("content-encoding", "gzip".into()));
                }
                ("application/json; charset=UTF-8", bytes.into())
            }
            Body::Html(page) => ("text/html", page.into()),
            Body::Events(frames) => (
                "text/event-stream",
                axum::body::Body::from_stream(frames.then(chunk)),
            ),
        };
        let mut response = Response::new(body);
        *response.status_mut() =
            StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        response
            .headers_mut()
            .insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
        for (name, value) in self.headers {
            if let Ok(value) = HeaderValue::from_str(&value) {
                response
                    .headers_mut()
                    .insert(HeaderName::from_static(name), value);
            }
        }
        response
    }
}

async fn chunk(frame: Frame) -> io::Result<String> {
    if let Frame::Cut = frame {
        // The server drops unsent bytes on an error, so let it flush what came before.
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        return Err(io::ErrorKind::ConnectionAborted.into());
    }
    Ok(frame.text())
}

fn gzip(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes)?;
    encoder.finish()
}

/// Base64 in either alphabet, padded or not, as protobuf JSON takes it.
pub fn unbase64(text: &str) -> Option<Vec<u8>> {
    let text = text.trim_end_matches('=');
    let standard = base64_simd::STANDARD_NO_PAD.decode_to_vec(text);
    standard
        .or_else(|_| base64_simd::URL_SAFE_NO_PAD.decode_to_vec(text))
        .ok()
}

pub fn base64(bytes: &[u8]) -> String {
    base64_simd::STANDARD.encode_to_string(bytes)
}
