//! HTTP with deadlines and size limits. It follows no redirect, since the key would go along.

use std::time::{Duration, Instant};

use bytes::Bytes;
use reqwest::header::{AsHeaderName, CONTENT_TYPE, HeaderMap, LOCATION};
use url::{Host, Url};

use crate::failure::Failure;
use crate::network_error;
use crate::trust::Trust;

const CONNECT_DEADLINE: Duration = Duration::from_secs(10);
/// Counted after decompression.
const MOST_REPLY_MIB: usize = 8;
/// Of an error only the start is read.
const MOST_ERROR_BYTES: usize = 64 << 10;

/// Something to call at a certain moment of an exchange.
pub type Hook<'a> = &'a (dyn Fn() + Send + Sync);

#[derive(Clone)]
pub struct Http {
    client: reqwest::Client,
}

pub struct HttpRequest<'a> {
    pub url: Url,
    pub headers: HeaderMap,
    /// Without a body it is a GET.
    pub body: Option<Bytes>,
    pub deadline: Duration,
    /// Called as soon as any of the response's body has arrived.
    pub on_first_bytes: Option<Hook<'a>>,
}

/// A request to something other than an endpoint, sent as it is.
pub struct PlainRequest {
    pub method: String,
    pub url: Url,
    pub headers: Vec<(String, String)>,
    pub body: Option<String>,
    pub deadline: Duration,
}

#[derive(Clone, Debug, Default)]
pub struct HttpResponse {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
    pub elapsed: Duration,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot set up HTTP: {0}")]
pub struct HttpSetupError(String);

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

impl Http {
    /// A client for requests to the host of `url`.
    pub fn new(url: &Url, trust: &Trust) -> Result<Self, HttpSetupError> {
        // This fails only if a provider is installed already, which serves as well.
        #[allow(deprecated, reason = "ring lacks only post-quantum key exchange")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(CONNECT_DEADLINE)
            .user_agent(concat!("loopproof/", env!("CARGO_PKG_VERSION")));
        if is_loopback(url) {
            // `HTTP_PROXY` would otherwise receive the key.
            builder = builder.no_proxy();
        }
        if is_loopback(url) && url.scheme() == "http" {
            // Loading the system's roots is slow, and fails where there are none.
            builder = builder.tls_certs_only([]);
        } else {
            let tls = trust
                .tls()
                .map_err(|error| HttpSetupError(error.to_string()))?;
            builder = builder.tls_backend_preconfigured(tls);
        }
        match builder.build() {
            Ok(client) => Ok(Self { client }),
            Err(error) => Err(HttpSetupError(in_plain_words(error))),
        }
    }

    pub async fn send(&self, request: HttpRequest<'_>) -> Result<HttpResponse, Failure> {
        let deadline = request.deadline;
        match tokio::time::timeout(deadline, self.send_without_deadline(request)).await {
            Ok(result) => result,
            Err(_) => Err(Failure::Timeout(deadline)),
        }
    }

    /// Any status is an answer, a redirect too. The error says why none came.
    pub async fn send_plain(&self, request: PlainRequest) -> Result<HttpResponse, String> {
        let started = Instant::now();
        let method = request.method.parse().map_err(|_| "it has no method")?;
        let mut builder = self.client.request(method, request.url);
        for (name, value) in request.headers {
            builder = builder.header(name, value);
        }
        if let Some(body) = request.body {
            builder = builder.body(body);
        }
        let sent = builder.timeout(request.deadline).send().await;
        let mut response = sent.map_err(in_plain_words)?;
        let status = response.status().as_u16();
        let headers = std::mem::take(response.headers_mut());
        let bytes = read_body(response, None).await;
        let bytes = bytes.map_err(|failure| failure.to_string())?;
        Ok(HttpResponse {
            status,
            headers,
            body: String::from_utf8_lossy(&bytes).into_owned(),
            elapsed: started.elapsed(),
        })
    }

    async fn send_without_deadline(
        &self,
        request: HttpRequest<'_>,
    ) -> Result<HttpResponse, Failure> {
        let started = Instant::now();
        let builder = match request.body {
            Some(body) => self
                .client
                .post(request.url)
                .header(CONTENT_TYPE, "application/json")
                .body(body),
            None => self.client.get(request.url),
        };
        let mut response = builder.headers(request.headers).send().await?;
        let status = response.status();
        let headers = std::mem::take(response.headers_mut());
        if status.is_redirection() {
            return Err(Failure::Redirected(
                header_text(&headers, LOCATION).to_owned(),
            ));
        }
        let bytes = read_body(response, request.on_first_bytes).await?;
        let body = if status.is_success() {
            let text = String::from_utf8(bytes);
            text.map_err(|error| Failure::BadReply(format!("the reply is not UTF-8: {error}")))?
        } else {
            String::from_utf8_lossy(&bytes).into_owned()
        };
        Ok(HttpResponse {
            status: status.as_u16(),
            headers,
            body,
            elapsed: started.elapsed(),
        })
    }
}

impl HttpResponse {
    /// Empty if the header is absent or is not text.
    pub fn header(&self, name: impl AsHeaderName) -> &str {
        header_text(&self.headers, name)
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        if error.is_connect() {
            Self::Unreachable(in_plain_words(error))
        } else {
            Self::Broken(in_plain_words(error))
        }
    }
}

async fn read_body(
    mut response: reqwest::Response,
    on_first_bytes: Option<Hook<'_>>,
) -> Result<Vec<u8>, Failure> {
    let is_error = !response.status().is_success();
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.is_empty()
            && !chunk.is_empty()
            && let Some(tell) = on_first_bytes
        {
            tell();
        }
        body.extend_from_slice(&chunk);
        if is_error && body.len() > MOST_ERROR_BYTES {
            body.truncate(MOST_ERROR_BYTES);
            break;
        }
        if body.len() > MOST_REPLY_MIB << 20 {
            return Err(Failure::TooLarge(MOST_REPLY_MIB));
        }
    }
    Ok(body)
}

fn header_text(headers: &HeaderMap, name: impl AsHeaderName) -> &str {
    let text = headers.get(name).and_then(|value| value.to_str().ok());
    text.unwrap_or_default()
}

/// The URL is left out, since it may hold a key.
fn in_plain_words(error: reqwest::Error) -> String {
    network_error::explain(&error.without_url())
}
