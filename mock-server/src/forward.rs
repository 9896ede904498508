//! Passes a request on to another server, so that the faults can stand in front of any upstream.

use std::time::Duration;

use axum::http::{HeaderName, header};
use futures_util::stream::{self, StreamExt};
use reqwest::Response;
use serde_json::json;
use url::Url;

use crate::http::{Body, Frame, Frames, Framing, Incoming, Outgoing};

const READ_TIMEOUT: Duration = Duration::from_secs(300);
const END_OF_EVENT: &str = "\n\n";

/// These describe the client's connection. The HTTP client sets its own for the upstream's.
const CONNECTION_HEADERS: [HeaderName; 4] = [
    header::HOST,
    header::CONTENT_LENGTH,
    header::TRANSFER_ENCODING,
    header::ACCEPT_ENCODING,
];

pub struct Forward {
    origin: Url,
    client: reqwest::Client,
}

impl Forward {
    pub fn new(origin: Url) -> reqwest::Result<Self> {
        // This fails only if a provider is installed already, which serves as well.
        #[allow(deprecated, reason = "ring lacks only post-quantum key exchange")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .read_timeout(READ_TIMEOUT)
            .build()?;
        Ok(Self { origin, client })
    }

    /// The upstream's reply, or a 502 if there is none.
    pub async fn send(&self, request: Incoming) -> Outgoing {
        match self.try_send(request).await {
            Ok(reply) => reply,
            Err(error) => {
                // The URL may hold a key.
                let message = format!("The upstream did not answer: {}", error.without_url());
                Outgoing::json(502, json!({"error": {"code": 502, "message": message}}))
            }
        }
    }

    async fn try_send(&self, mut request: Incoming) -> reqwest::Result<Outgoing> {
        let url = self.upstream_url(&request);
        for name in CONNECTION_HEADERS {
            request.headers.remove(name);
        }
        let response = self
            .client
            .request(request.method, url)
            .headers(request.headers)
            .body(request.body)
            .send()
            .await?;
        Ok(Outgoing {
            status: response.status().as_u16(),
            retry_after: response.headers().get(header::RETRY_AFTER).cloned(),
            body: read_body(response).await?,
            gzip: false,
            framing: Framing::ServerSentEvents,
        })
    }

    fn upstream_url(&self, request: &Incoming) -> Url {
        let prefix = self.origin.path().trim_end_matches('/');
        let mut url = self.origin.clone();
        url.set_path(&format!("{prefix}{}", request.path));
        if !request.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&request.query);
        }
        url
    }
}

async fn read_body(response: Response) -> reqwest::Result<Body> {
    if response.status() == 200 && is_event_stream(&response) {
        return Ok(Body::Events(read_frames(response)));
    }
    let text = response.text().await?;
    match serde_json::from_str(&text) {
        Ok(json) => Ok(Body::Json(json)),
        Err(_) => Ok(Body::Html(text)),
    }
}

fn is_event_stream(response: &Response) -> bool {
    let Some(content_type) = response.headers().get(header::CONTENT_TYPE) else {
        return false;
    };
    let content_type = content_type.to_str();
    content_type.is_ok_and(|text| text.contains("event-stream"))
}

fn read_frames(response: Response) -> Frames {
    let mut pending = Vec::new();
    let mut previous = 0;
    let frames = response.bytes_stream().flat_map(move |chunk| {
        let Ok(chunk) = chunk else {
            return stream::iter(vec![Frame::Cut]);
        };
        // With one kind of line end, every event ends in the same two bytes.
        for byte in chunk {
            match (previous, byte) {
                (b'\r', b'\n') => {}
                (_, b'\r') => pending.push(b'\n'),
                _ => pending.push(byte),
            }
            previous = byte;
        }
        stream::iter(take_whole_frames(&mut pending))
    });
    frames.boxed()
}

/// Leaves in `pending` only the start of an event whose end has not arrived.
fn take_whole_frames(pending: &mut Vec<u8>) -> Vec<Frame> {
    let last_end = pending
        .windows(END_OF_EVENT.len())
        .rposition(|bytes| bytes == END_OF_EVENT.as_bytes());
    let Some(last_end) = last_end else {
        return Vec::new();
    };
    let whole: Vec<u8> = pending.drain(..last_end + END_OF_EVENT.len()).collect();
    String::from_utf8_lossy(&whole)
        .split_inclusive(END_OF_EVENT)
        .map(parse_frame)
        .collect()
}

/// An event without JSON data, such as `[DONE]` or a comment, is kept as text.
fn parse_frame(text: &str) -> Frame {
    let data: String = event_fields(text, "data:").collect();
    if let Ok(data) = serde_json::from_str(&data) {
        let name = event_fields(text, "event:").next().map(str::to_owned);
        return Frame::Event { name, data };
    }
    Frame::Raw(text.into())
}

fn event_fields<'a>(event: &'a str, prefix: &str) -> impl Iterator<Item = &'a str> {
    let values = event
        .lines()
        .filter_map(move |line| line.strip_prefix(prefix));
    values.map(str::trim)
}
