//! What all the dialects of one endpoint share: its key, its HTTP client, its pace and its tokens.

use std::sync::{Arc, OnceLock};

use loopproof_wire::dialect::Auth;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use url::Url;

use crate::budget::TokenBudget;
use crate::endpoint::Endpoint;
use crate::exchange::Credential;
use crate::failure::Failure;
use crate::http::{Http, HttpSetupError, is_loopback};
use crate::pacer::Pacer;
use crate::pairing::Upstream;
use crate::secret::Redactor;

const GOOGLE_KEY_HEADER: HeaderName = HeaderName::from_static("x-goog-api-key");

pub struct Connection {
    pub endpoint: Arc<Endpoint>,
    pub(crate) upstream: Option<Arc<dyn Upstream>>,
    pub(crate) redactor: Redactor,
    pub(crate) http: Http,
    /// The user's own.
    pub(crate) headers: HeaderMap,
    pub pacer: Arc<Pacer>,
    pub(crate) tokens: TokenBudget,
    stopped: OnceLock<Failure>,
}

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("the key would travel unencrypted to {0}; use https://, or allow it with --allow-http")]
    Unencrypted(String),
    #[error("the header `{0}` has a name or value that HTTP does not allow")]
    BadHeader(String),
    #[error(transparent)]
    Http(#[from] HttpSetupError),
}

impl Connection {
    /// With no upstream in view, and no limit on tokens.
    pub fn new(endpoint: Endpoint, redactor: Redactor) -> Result<Self, SetupError> {
        endpoint.register_secrets(&redactor);
        let url = endpoint.address.url();
        let has_secrets = endpoint.pins.auth != Some(Auth::None) || !endpoint.headers.is_empty();
        if has_secrets && url.scheme() == "http" && !is_loopback(url) && !endpoint.allow_http {
            let host = url.host_str().unwrap_or_default();
            return Err(SetupError::Unencrypted(host.to_owned()));
        }
        Ok(Self {
            headers: header_map(&endpoint.headers)?,
            http: Http::new(url, &endpoint.trust)?,
            pacer: Arc::new(Pacer::new(endpoint.pace)),
            endpoint: Arc::new(endpoint),
            upstream: None,
            redactor,
            stopped: OnceLock::new(),
            tokens: TokenBudget::new(None),
        })
    }

    pub fn with_upstream(self, upstream: Arc<dyn Upstream>) -> Self {
        Self {
            upstream: Some(upstream),
            ..self
        }
    }

    pub fn with_token_limit(self, most: Option<u64>) -> Self {
        Self {
            tokens: TokenBudget::new(most),
            ..self
        }
    }

    /// Whether both count against the same rate limit.
    pub fn has_same_key_as(&self, other: &Self) -> bool {
        let [ours, theirs] = [&self.endpoint, &other.endpoint];
        ours.address.url().origin() == theirs.address.url().origin()
            && ours.key.expose() == theirs.key.expose()
    }

    /// Why nothing more is sent in any dialect.
    pub fn stopped(&self) -> Option<&Failure> {
        self.stopped.get()
    }

    /// The first reason stays.
    pub(crate) fn stop(&self, why: Failure) {
        self.stopped.get_or_init(|| why);
    }

    /// The URL and headers of a request, with the key in its place.
    pub(crate) fn authorise(
        &self,
        url: &Url,
        auth: Auth,
        credential: &Credential,
    ) -> (Url, HeaderMap) {
        let mut url = url.clone();
        let mut headers = self.headers.clone();
        for name in self.headers.keys() {
            if credential.leaves_out(name.as_str()) {
                headers.remove(name);
            }
        }
        let key = match credential {
            Credential::Real => self.endpoint.key.expose(),
            Credential::Wrong(key) => key.expose(),
            Credential::Missing => return (url, headers),
        };
        match auth {
            Auth::Header => {
                headers.insert(GOOGLE_KEY_HEADER, sensitive(key));
            }
            Auth::Bearer => {
                headers.insert(AUTHORIZATION, sensitive(&format!("Bearer {key}")));
            }
            Auth::Query => {
                url.query_pairs_mut().append_pair("key", key);
            }
            Auth::None => {}
        }
        (url, headers)
    }
}

fn header_map(given: &[(String, String)]) -> Result<HeaderMap, SetupError> {
    let mut headers = HeaderMap::new();
    for (name, value) in given {
        let (Ok(parsed_name), Ok(parsed_value)) = (name.parse::<HeaderName>(), value.parse())
        else {
            return Err(SetupError::BadHeader(name.clone()));
        };
        headers.append(parsed_name, parsed_value);
    }
    Ok(headers)
}

fn sensitive(text: &str) -> HeaderValue {
    let mut value = HeaderValue::from_str(text).expect("a Key holds only printable ASCII");
    value.set_sensitive(true);
    value
}
