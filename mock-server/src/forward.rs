//! Passes a request on to another server, so that the faults can stand in front of any upstream.

use std::time::Duration;

use axum::http::header;
use futures_util::stream::{self, StreamExt};
use serde_json::json;
use url::Url;

use crate::http::{Body, Frame, Frames, Incoming, Outgoing};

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
            .redirect(reqwest::redirect::Policy::none());
        Ok(Self {
            origin,
            client: client.read_timeout(Duration::from_secs(300)).build()?,
        })
    }

    pub async fn send(&self, request: Incoming) -> Outgoing {
        self.try_send(request).await.unwrap_or_else(|error| {
            let message = format!("The upstream did not answer: {}", error.without_url());
            Outgoing::json(502, json!({"error": {"code": 502, "message": message}}))
        })
    }

    async fn try_send(&self, mut request: Incoming) -> reqwest::Result<Outgoing> {
        let mut url = self.origin.clone();
        url.set_path(&format!(
            "{}{}",
            self.origin.path().trim_end_matches('/'),
            request.path
        ));
        if !request.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&request.query);
        }
        for name in [
            header::HOST,
            header::CONTENT_LENGTH,
            header::TRANSFER_ENCODING,
            header::ACCEPT_ENCODING,
        ] {
            request.headers.remove(name);
        }
        let response = self
            .client
            .request(request.method, url)
            .headers(request.headers)
            .body(request.body)
            .send()
            .await?;
        let text_of = |name| {
            response
                .headers()
                .get(name)
                .and_then(|value| value.to_str().ok())
                .map(str::to_owned)
        };
        let (status, retry_after) = (response.status().as_u16(), text_of(header::RETRY_AFTER));
        let body = if status == 200
            && text_of(header::CONTENT_TYPE).is_some_and(|kind| kind.contains("event-stream"))
        {
            Body::Events(frames(response))
        } else {
            let text = response.text().await?;
            serde_json::from_str(&text).map_or(Body::Html(text), Body::Json)
        };
        let headers = retry_after
            .map(|seconds| ("retry-after", seconds))
            .into_iter()
            .collect();
        Ok(Outgoing {
            headers,
            ..Outgoing::new(status, body)
        })
    }
}

fn frames(response: reqwest::Response) -> Frames {
    let mut pending = Vec::new();
    let split = move |chunk: reqwest::Result<bytes::Bytes>| {
        let Ok(chunk) = chunk else {
            return stream::iter(vec![Frame::Cut]);
        };
        pending.extend(chunk.iter().filter(|byte| **byte != b'\r'));
        let whole = pending
            .windows(2)
            .rposition(|pair| pair == b"\n\n")
            .map_or(0, |at| at + 2);
        let text: Vec<u8> = pending.drain(..whole).collect();
        stream::iter(
            String::from_utf8_lossy(&text)
                .split_inclusive("\n\n")
                .map(frame)
                .collect::<Vec<_>>(),
        )
    };
    response.bytes_stream().flat_map(split).boxed()
}

fn frame(text: &str) -> Frame {
    let field = |name: &str| {
        text.lines()
            .find_map(|line| line.strip_prefix(name))
            .map(str::trim)
    };
    match field("data:").and_then(|data| serde_json::from_str(data).ok()) {
        Some(data) => Frame::Event {
            name: field("event:").map(str::to_owned),
            data,
        },
        None => Frame::Raw(text.into()),
    }
}
