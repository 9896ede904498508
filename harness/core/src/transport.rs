//! HTTP with deadlines and size limits. It follows no redirect, since the key would go along.

use std::error::Error;
use std::time::{Duration, Instant};

use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, HeaderMap, LOCATION, RETRY_AFTER};
use url::Url;

use crate::address::is_loopback;
use crate::failure::{Failure, seconds};

const CONNECT_DEADLINE: Duration = Duration::from_secs(10);
/// Counted after decompression.
const MOST_REPLY_MIB: usize = 8;
/// Of an error only the start is read.
const MOST_ERROR_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub struct Transport {
    client: reqwest::Client,
}

#[derive(Clone, Debug, Default)]
pub struct Response {
    pub status: u16,
    pub content_type: String,
    pub retry_after: Option<Duration>,
    pub body: String,
    pub elapsed: Duration,
}

pub struct Request<'a> {
    pub url: Url,
    pub headers: HeaderMap,
    /// Without a body it is a GET.
    pub body: Option<Bytes>,
    pub deadline: Duration,
    /// Called as soon as any of the body has arrived.
    pub on_first_bytes: Option<&'a (dyn Fn() + Send + Sync)>,
}

impl Transport {
    pub fn new(url: &Url) -> Result<Self, String> {
        // This fails only if a provider is installed already, which serves as well.
        #[allow(deprecated, reason = "ring lacks only post-quantum key exchange")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut client = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(CONNECT_DEADLINE)
            .user_agent(concat!("loopproof/", env!("CARGO_PKG_VERSION")));
        if is_loopback(url) {
            // `HTTP_PROXY` would otherwise receive the key.
            client = client.no_proxy();
        }
        if is_loopback(url) && url.scheme() == "http" {
            // Loading the system's roots is slow, and fails where there are none.
            client = client.tls_certs_only([]);
        }
        Ok(Self {
            client: client
                .build()
                .map_err(|error| format!("cannot set up HTTP: {}", cause(error)))?,
        })
    }

    pub async fn send(&self, request: Request<'_>) -> Result<Response, Failure> {
        let deadline = request.deadline;
        tokio::time::timeout(deadline, self.exchange(request))
            .await
            .unwrap_or(Err(Failure::Timeout(deadline)))
    }

    async fn exchange(&self, request: Request<'_>) -> Result<Response, Failure> {
        let started = Instant::now();
        let builder = match request.body {
            Some(body) => self
                .client
                .post(request.url)
                .header(CONTENT_TYPE, "application/json")
                .body(body),
            None => self.client.get(request.url),
        };
        let mut reply = builder
            .headers(request.headers)
            .send()
            .await
            .map_err(failure)?;
        let header = |name| {
            reply
                .headers()
                .get(name)
                .and_then(|value| value.to_str().ok())
                .unwrap_or_default()
                .to_owned()
        };
        if reply.status().is_redirection() {
            return Err(Failure::Redirected(header(LOCATION)));
        }
        let (status, content_type, retry_after) = (
            reply.status(),
            header(CONTENT_TYPE),
            seconds(&header(RETRY_AFTER)),
        );
        let mut body = Vec::new();
        while let Some(chunk) = reply.chunk().await.map_err(failure)? {
            if body.is_empty() && !chunk.is_empty() {
                request.on_first_bytes.inspect(|tell| tell());
            }
            body.extend_from_slice(&chunk);
            if !status.is_success() && body.len() > MOST_ERROR_BYTES {
                body.truncate(MOST_ERROR_BYTES);
                break;
            }
            if body.len() > MOST_REPLY_MIB << 20 {
                return Err(Failure::TooLarge(MOST_REPLY_MIB));
            }
        }
        let body = match status.is_success() {
            true => String::from_utf8(body)
                .map_err(|error| Failure::BadReply(format!("the reply is not UTF-8: {error}")))?,
            false => String::from_utf8_lossy(&body).into_owned(),
        };
        Ok(Response {
            status: status.as_u16(),
            content_type,
            retry_after,
            body,
            elapsed: started.elapsed(),
        })
    }
}

fn failure(error: reqwest::Error) -> Failure {
    if error.is_connect() {
        Failure::Unreachable(cause(error))
    } else {
        Failure::Broken(cause(error))
    }
}

/// The innermost cause, which is the one that a person can act on. The URL may hold a key.
fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    std::iter::successors(Some(&error as &dyn Error), |error| (*error).source())
        .last()
        .map(ToString::to_string)
        .unwrap_or_default()
}
