//! Sends conversations to one door of an endpoint: key, budget, retries and, in `through` runs, pairing.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use serde_json::{Map, Value};
use url::Url;

use crate::address::{Address, is_loopback};
use crate::agent::Model;
use crate::conversation::Conversation;
use crate::dialect::Dialect;
use crate::exchange::{Credential, Exchange, Upstream};
use crate::failure::{Failure, Refusal, describe};
use crate::meaning;
use crate::meter::{Meter, Purse};
use crate::reply::Reply;
use crate::route::{Auth, Mode, Pins, Route};
use crate::secret::{Key, Redactor, names_a_secret};
use crate::transport::{Request, Response, Transport};

/// Everything that the user says about an endpoint.
#[derive(Clone, Debug)]
pub struct Endpoint {
    pub address: Address,
    pub model: String,
    pub key: Key,
    /// The variable that holds the key, for the commands in reports.
    pub key_env: String,
    pub headers: Vec<(String, String)>,
    /// Added to the body of each request.
    pub extra_body: Map<String, Value>,
    pub pins: Pins,
    pub deadline: Duration,
    pub allow_http: bool,
}

impl Endpoint {
    pub const USUAL_DEADLINE: Duration = Duration::from_secs(90);

    pub fn new(address: Address, model: &str, key: Key) -> Self {
        Self {
            address,
            model: model.into(),
            key,
            key_env: "LOOPPROOF_API_KEY".into(),
            headers: Vec::new(),
            extra_body: Map::new(),
            pins: Pins::default(),
            deadline: Self::USUAL_DEADLINE,
            allow_http: false,
        }
    }

    /// The routes on which `dialect` may be found, most likely first.
    pub fn routes(&self, dialect: Dialect) -> Vec<Route> {
        let route = |base| {
            Route::new(
                dialect,
                base,
                &self.model,
                self.address.is_vertex(),
                self.pins,
            )
        };
        self.address.bases(dialect).into_iter().map(route).collect()
    }

    pub fn first_route(&self, dialect: Dialect) -> Route {
        let as_given = || {
            Route::new(
                dialect,
                self.address.url().clone(),
                &self.model,
                false,
                self.pins,
            )
        };
        self.routes(dialect)
            .into_iter()
            .next()
            .unwrap_or_else(as_given)
    }

    /// Tells `redactor` of every credential in here.
    fn confide(&self, redactor: &Redactor) {
        redactor.add_from_url(self.address.url());
        self.extra_body
            .iter()
            .for_each(|(name, value)| redactor.add_from_json(name, value));
        let headers = self
            .headers
            .iter()
            .filter(|(name, _)| names_a_secret(name))
            .map(|(_, value)| value);
        headers
            .chain(&self.address.key)
            .for_each(|secret| redactor.add(secret));
        redactor.add(self.key.expose());
    }
}

/// A connection to an endpoint, shared by its doors.
#[derive(Clone)]
pub struct Link {
    pub endpoint: Arc<Endpoint>,
    pub upstream: Option<Arc<dyn Upstream>>,
    pub redactor: Redactor,
    transport: Transport,
    headers: HeaderMap,
}

impl Link {
    pub fn new(
        endpoint: Endpoint,
        upstream: Option<Arc<dyn Upstream>>,
        redactor: Redactor,
    ) -> Result<Self, String> {
        endpoint.confide(&redactor);
        let url = endpoint.address.url();
        if url.scheme() == "http" && !is_loopback(url) && !endpoint.allow_http {
            let host = url.host_str().unwrap_or_default();
            return Err(format!(
                "the key would travel unencrypted to {host}; use https://, or allow it with --allow-http"
            ));
        }
        let header = |(name, value): &(String, String)| match (
            name.parse::<HeaderName>(),
            HeaderValue::from_str(value),
        ) {
            (Ok(name), Ok(value)) => Ok((name, value)),
            _ => Err(format!(
                "the header `{name}` has a name or value that HTTP does not allow"
            )),
        };
        let headers = endpoint
            .headers
            .iter()
            .map(header)
            .collect::<Result<_, _>>()?;
        Ok(Self {
            transport: Transport::new(url)?,
            endpoint: Arc::new(endpoint),
            upstream,
            redactor,
            headers,
        })
    }
}

/// A door, as a model for the loop.
pub struct DoorModel {
    client: Client,
    route: Route,
}

impl Link {
    /// Takes the vendor SDK's own route, with no discovery and no limit on requests.
    pub fn model(self, dialect: Dialect) -> DoorModel {
        let route = self.endpoint.first_route(dialect);
        DoorModel {
            client: Client {
                link: self,
                meter: Arc::new(Meter::new(None, Purse::new(None))),
            },
            route,
        }
    }
}

impl Model for DoorModel {
    async fn reply(&mut self, conversation: &Conversation) -> Result<Reply, Failure> {
        self.client
            .ask(
                &self.route,
                self.route.usual_mode(),
                conversation,
                &Options::default(),
            )
            .await
            .reply
    }
}

/// What is unusual about one request.
#[derive(Clone, Default)]
pub struct Options<'a> {
    pub credential: Credential,
    pub aside: bool,
    /// For an error that the upstream was told to give. It is retried only if it did not get that far.
    pub expects_error: bool,
    pub deadline: Option<Duration>,
    /// Leaves out generateContent's `alt=sse`.
    pub without_alt: bool,
    /// Runs just before the request is sent, when no other is in flight to the upstream.
    pub prepare: Option<&'a (dyn Fn() + Send + Sync)>,
    pub on_first_bytes: Option<&'a (dyn Fn() + Send + Sync)>,
}

impl Options<'_> {
    pub fn aside() -> Self {
        Self {
            aside: true,
            ..Self::default()
        }
    }
}

#[derive(Clone)]
pub struct Client {
    pub link: Link,
    pub meter: Arc<Meter>,
}

impl Client {
    pub async fn ask(
        &self,
        route: &Route,
        mode: Mode,
        conversation: &Conversation,
        options: &Options<'_>,
    ) -> Exchange {
        let mut body = route.dialect.encode(conversation, route, mode);
        if let Value::Object(fields) = &mut body {
            merge(fields, &self.link.endpoint.extra_body);
        }
        let mut url = route.dialect.url(route, mode);
        if mode.stream && route.dialect == Dialect::GenerateContent && !options.without_alt {
            url.query_pairs_mut().append_pair("alt", "sse");
        }
        let bytes = serde_json::to_vec(&body).unwrap_or_default().into();
        drop(body);
        let mut exchange = self
            .send(blank(route, mode, url, bytes, options), options)
            .await;
        if self.link.upstream.is_some() {
            meaning::compare(&mut exchange, conversation);
        }
        exchange
    }

    /// A GET whose JSON is left in [`Exchange::json`].
    pub async fn fetch(&self, route: &Route, url: Url, options: &Options<'_>) -> Exchange {
        self.send(
            blank(route, Mode::default(), url, Bytes::new(), options),
            options,
        )
        .await
    }

    async fn send(&self, blank: Exchange, options: &Options<'_>) -> Exchange {
        let mut retries = 0;
        loop {
            let exchange = self.send_once(blank.clone(), options).await;
            let failure = exchange
                .failure()
                .filter(|_| !options.expects_error || exchange.arrivals.is_empty());
            let Some(wait) = failure.and_then(|failure| self.meter.retry_wait(failure, retries))
            else {
                return exchange;
            };
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }

    async fn send_once(&self, mut exchange: Exchange, options: &Options<'_>) -> Exchange {
        let _alone = match &self.link.upstream {
            Some(upstream) => Some(upstream.turnstile().lock_owned().await),
            None => None,
        };
        if let Err(withheld) = self.meter.admit() {
            return Exchange {
                reply: Err(withheld),
                ..exchange
            };
        }
        self.link
            .upstream
            .iter()
            .for_each(|upstream| drop(upstream.take_arrivals()));
        options.prepare.inspect(|prepare| prepare());
        let sent = self
            .link
            .transport
            .send(self.request(&exchange, options))
            .await;
        if let Some(upstream) = &self.link.upstream {
            exchange.arrivals = upstream.take_arrivals();
            upstream
                .credentials()
                .iter()
                .for_each(|key| self.link.redactor.add(key));
        }
        match sent {
            Ok(response) => {
                read(&mut exchange, &response);
                let usage = exchange.reply.as_ref().ok().and_then(|reply| reply.usage);
                self.meter
                    .answered(response.elapsed, usage.map_or(0, |usage| usage.spent()));
                exchange.leaks_secret =
                    exchange.reply.is_err() && self.link.redactor.finds_secret(&response.body);
                exchange.response = Some(response);
            }
            Err(failure) => {
                if let Failure::Timeout(deadline) = failure {
                    self.meter.timed_out(deadline);
                }
                exchange.reply = Err(failure);
            }
        }
        exchange
    }

    fn request<'a>(&self, exchange: &Exchange, options: &Options<'a>) -> Request<'a> {
        let (mut url, mut headers) = (exchange.url.clone(), self.link.headers.clone());
        let key = match &exchange.credential {
            Credential::Real => Some(self.link.endpoint.key.expose()),
            Credential::Wrong(key) => Some(key.as_str()),
            Credential::Missing => None,
        };
        if !matches!(exchange.credential, Credential::Real) {
            // The user may have given the key a second time, as an extra header.
            ["authorization", "x-goog-api-key", "x-api-key", "api-key"]
                .iter()
                .for_each(|name| drop(headers.remove(*name)));
        }
        let mut set = |name: HeaderName, value: &str| {
            if let Ok(mut value) = HeaderValue::from_str(value) {
                value.set_sensitive(true);
                headers.insert(name, value);
            }
        };
        match (key, exchange.route.auth) {
            (Some(key), Auth::Header) => set(HeaderName::from_static("x-goog-api-key"), key),
            (Some(key), Auth::Bearer) => set(AUTHORIZATION, &format!("Bearer {key}")),
            (Some(key), Auth::Query) => {
                url.query_pairs_mut().append_pair("key", key);
            }
            (None, _) => {}
        }
        Request {
            url,
            headers,
            body: Some(exchange.body.clone()).filter(|body| !body.is_empty()),
            deadline: options.deadline.unwrap_or(self.link.endpoint.deadline),
            on_first_bytes: options.on_first_bytes,
        }
    }
}

fn blank(route: &Route, mode: Mode, url: Url, body: Bytes, options: &Options) -> Exchange {
    Exchange {
        label: "",
        route: route.clone(),
        mode,
        url,
        credential: options.credential.clone(),
        body,
        response: None,
        stream: None,
        json: Value::Null,
        reply: Ok(Reply::default()),
        leaks_secret: false,
        arrivals: Vec::new(),
        differences: Vec::new(),
        aside: options.aside,
    }
}

fn read(exchange: &mut Exchange, response: &Response) {
    if exchange.body.is_empty() {
        exchange.reply = match (response.status, serde_json::from_str(&response.body)) {
            (200, Ok(json)) => {
                exchange.json = json;
                Ok(Reply::default())
            }
            (200, Err(_)) => Err(Failure::BadReply(format!(
                "the reply is not JSON, but {}",
                describe(&response.body)
            ))),
            (status, _) => Err(Failure::Refused(Refusal::read(status, &response.body))),
        };
    } else {
        let read =
            exchange
                .route
                .dialect
                .read(response.status, &response.body, exchange.mode.stream);
        (exchange.json, exchange.stream, exchange.reply) = (read.json, read.stream, read.reply);
    }
    if let Err(Failure::Refused(refusal)) = &mut exchange.reply {
        refusal.retry_after = refusal.retry_after.or(response.retry_after);
    }
}

/// A probe's own fields win, and objects are merged, so that an extra `generationConfig` erases nothing.
fn merge(into: &mut Map<String, Value>, extra: &Map<String, Value>) {
    for (key, value) in extra {
        match (into.get_mut(key), value) {
            (Some(Value::Object(ours)), Value::Object(theirs)) => merge(ours, theirs),
            (Some(_), _) => {}
            (None, _) => drop(into.insert(key.clone(), value.clone())),
        }
    }
}
