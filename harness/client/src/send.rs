//! Sends one request, again if that is worth it, and makes an exchange of each attempt.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use loopproof_wire::conversation::{Conversation, Decoded, Reply, describe_body, parse_seconds};
use loopproof_wire::dialect::{StreamShape, read_error};
use reqwest::header::RETRY_AFTER;
use serde_json::Value;
use url::Url;

use crate::budget::{RequestBudget, Spent};
use crate::connection::Connection;
use crate::exchange::{Arrival, Credential, Exchange, Purpose};
use crate::failure::{Failure, Withheld};
use crate::http::{Hook, HttpRequest, HttpResponse};
use crate::leak;
use crate::pacer::Retrying;
use crate::pairing::{self, Paired, Sent};
use crate::route::Route;

/// Speaks to an endpoint in one dialect, within a budget of requests.
#[derive(Clone)]
pub struct Client {
    pub connection: Arc<Connection>,
    budget: Arc<RequestBudget>,
}

/// What is unusual about one request.
#[derive(Clone, Default)]
pub struct SendOptions<'a> {
    pub purpose: Purpose,
    pub credential: Credential,
    /// For an error that the upstream was told to give. It is retried only if it did not get that
    /// far.
    pub expects_error: bool,
    pub deadline: Option<Duration>,
    /// The caller's own reason not to send it.
    pub withheld: Option<Withheld>,
    /// Runs just before the request is sent, when no other is in flight to the upstream.
    pub prepare: Option<Hook<'a>>,
    pub on_first_bytes: Option<Hook<'a>>,
}

/// Is given each attempt as soon as it is over, so that a retry hides nothing.
type Log<'a> = &'a (dyn Fn(&Arc<Exchange>) + Send + Sync);

/// What all the attempts at one request have in common.
struct Outgoing<'a> {
    route: &'a Route,
    url: Url,
    bytes: Bytes,
    /// `None` for a GET.
    conversation: Option<Arc<Conversation>>,
    /// Kept only if there is an upstream to compare it with.
    json: Option<Value>,
    options: &'a SendOptions<'a>,
}

/// A response, decoded.
struct Heard {
    response: Option<HttpResponse>,
    stream: Option<StreamShape>,
    reply: Result<Decoded<Reply>, Failure>,
}

impl SendOptions<'_> {
    pub fn with_purpose(purpose: Purpose) -> Self {
        Self {
            purpose,
            ..Self::default()
        }
    }

    pub fn for_failing_upstream() -> Self {
        Self {
            expects_error: true,
            ..Self::with_purpose(Purpose::UpstreamFails)
        }
    }
}

impl Client {
    pub fn new(connection: Arc<Connection>, most_requests: Option<u64>) -> Self {
        Self {
            connection,
            budget: Arc::new(RequestBudget::new(most_requests)),
        }
    }

    pub fn spent(&self) -> Spent {
        self.budget.spent()
    }

    /// Asks the model for its reply, and returns the last attempt.
    pub async fn ask(
        &self,
        route: &Route,
        conversation: &Conversation,
        options: &SendOptions<'_>,
        log: Log<'_>,
    ) -> Arc<Exchange> {
        let request = self.connection.endpoint.encode(route, conversation);
        let mut url = route.url(&request.path);
        for (name, value) in request.query {
            url.query_pairs_mut().append_pair(name, value);
        }
        let bytes = serde_json::to_vec(&request.body).expect("a JSON value can always be written");
        let outgoing = Outgoing {
            route,
            url,
            bytes: bytes.into(),
            conversation: Some(Arc::new(conversation.clone())),
            json: self.connection.upstream.is_some().then_some(request.body),
            options,
        };
        self.send(&outgoing, log).await
    }

    /// A GET that must give JSON.
    pub async fn fetch(
        &self,
        route: &Route,
        url: Url,
        options: &SendOptions<'_>,
        log: Log<'_>,
    ) -> Arc<Exchange> {
        let outgoing = Outgoing {
            route,
            url,
            bytes: Bytes::new(),
            conversation: None,
            json: None,
            options,
        };
        self.send(&outgoing, log).await
    }

    async fn send(&self, outgoing: &Outgoing<'_>, log: Log<'_>) -> Arc<Exchange> {
        let ticket = self.connection.pacer.ticket();
        let mut retries = 0;
        loop {
            // A request that will not be sent has nothing to wait for.
            if let Err(withheld) = self.may_send(outgoing) {
                let exchange = Arc::new(self.record(outgoing, Err(withheld), Vec::new()));
                log(&exchange);
                return exchange;
            }
            let turn = ticket.turn().await;
            let (response, arrivals) = self.transmit(outgoing).await;
            let exchange = Arc::new(self.record(outgoing, response, arrivals));
            log(&exchange);
            let is_as_planned = outgoing.options.expects_error && exchange.reached_upstream();
            let Some(failure) = exchange.failure().filter(|_| !is_as_planned) else {
                turn.taken();
                return exchange;
            };
            if let Some(limit) = failure.refusal().filter(|error| error.is_rate_limit()) {
                let retrying = turn.refused(limit.safe_delay());
                if self.goes_on_after_limit(failure, retrying) {
                    continue;
                }
                return exchange;
            }
            turn.taken();
            let Some(wait) = self.budget.allow_retry(failure, retries) else {
                return exchange;
            };
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }

    fn may_send(&self, outgoing: &Outgoing) -> Result<(), Failure> {
        if let Some(why) = &outgoing.options.withheld {
            return Err(why.clone().into());
        }
        if let Some(why) = self.connection.stopped() {
            return Err(why.clone());
        }
        self.connection.tokens.admit()?;
        Ok(self.budget.has_room()?)
    }

    fn goes_on_after_limit(&self, failure: &Failure, retrying: Retrying) -> bool {
        let wait = match retrying {
            Retrying::After(wait) => Some(wait),
            Retrying::NotThisRequest => None,
            Retrying::Never => {
                self.connection
                    .stop(Withheld::Waiting(failure.to_string()).into());
                None
            }
        };
        self.budget.note_rate_limit(failure, wait);
        wait.is_some()
    }

    /// Returns the response, and what reached the upstream meanwhile.
    async fn transmit(
        &self,
        outgoing: &Outgoing<'_>,
    ) -> (Result<HttpResponse, Failure>, Vec<Arrival>) {
        let Some(upstream) = &self.connection.upstream else {
            return (self.send_http(outgoing).await, Vec::new());
        };
        let _alone = upstream.lock().lock_owned().await;
        // Whatever arrived before this request is not its own.
        upstream.take_arrivals();
        let response = self.send_http(outgoing).await;
        for key in upstream.credentials() {
            self.connection.redactor.add(&key);
        }
        (response, upstream.take_arrivals())
    }

    async fn send_http(&self, outgoing: &Outgoing<'_>) -> Result<HttpResponse, Failure> {
        let connection = &self.connection;
        let options = outgoing.options;
        // Much may have happened while it waited for its turn.
        self.may_send(outgoing)?;
        self.budget.admit()?;
        if let Some(prepare) = options.prepare {
            prepare();
        }
        let (url, headers) =
            connection.authorise(&outgoing.url, outgoing.route.auth, &options.credential);
        let request = HttpRequest {
            url,
            headers,
            body: outgoing
                .conversation
                .is_some()
                .then(|| outgoing.bytes.clone()),
            deadline: options.deadline.unwrap_or(connection.endpoint.deadline),
            on_first_bytes: options.on_first_bytes,
        };
        let response = connection.http.send(request).await;
        if let Err(Failure::Timeout(deadline)) = response {
            self.budget.note_timeout(deadline);
        }
        response
    }

    fn record(
        &self,
        outgoing: &Outgoing,
        response: Result<HttpResponse, Failure>,
        arrivals: Vec<Arrival>,
    ) -> Exchange {
        let connection = &self.connection;
        let mut heard = decode(outgoing, response);
        self.pay_for(&heard);
        let leak = leak::find(
            heard.response.as_ref(),
            &heard.reply,
            &connection.headers,
            &connection.redactor,
        );
        self.stop_if_out_of_credit(outgoing, &mut heard);
        let paired = self.pair(outgoing, &heard, arrivals);
        let reply = heard.reply.map(|decoded| {
            let mut reply = decoded.value;
            reply.turn.issued = paired.issued;
            reply
        });
        Exchange {
            purpose: outgoing.options.purpose,
            endpoint: connection.endpoint.clone(),
            route: outgoing.route.clone(),
            url: outgoing.url.clone(),
            credential: outgoing.options.credential.clone(),
            conversation: outgoing.conversation.clone(),
            body: outgoing.bytes.clone(),
            response: heard.response,
            stream: heard.stream,
            reply,
            leak,
            arrivals: paired.arrivals,
            differences: paired.differences,
        }
    }

    /// A request that is wrong on purpose may be told so of another key or model than the user's.
    fn stop_if_out_of_credit(&self, outgoing: &Outgoing, heard: &mut Heard) {
        let Err(Failure::Refused(error)) = &heard.reply else {
            return;
        };
        let route = outgoing.route;
        let is_ours = matches!(outgoing.options.credential, Credential::Real)
            && route.model() == self.connection.endpoint.model_in(route.dialect);
        if is_ours && error.is_out_of_credit() {
            let failure = Failure::NoCredit(error.clone());
            self.connection.stop(failure.clone());
            heard.reply = Err(failure);
        }
    }

    fn pair(&self, outgoing: &Outgoing, heard: &Heard, arrivals: Vec<Arrival>) -> Paired {
        let (Some(conversation), Some(body)) = (&outgoing.conversation, &outgoing.json) else {
            return Paired {
                arrivals,
                ..Paired::default()
            };
        };
        let sent = Sent {
            endpoint: &self.connection.endpoint,
            route: outgoing.route,
            conversation,
            path: outgoing.url.path(),
            body,
        };
        pairing::pair(&sent, heard.reply.as_ref().ok(), arrivals)
    }

    fn pay_for(&self, heard: &Heard) {
        let Some(response) = &heard.response else {
            return;
        };
        let usage = heard
            .reply
            .as_ref()
            .ok()
            .and_then(|reply| reply.value.usage);
        let claimed = usage.map_or(0, |usage| usage.spent());
        // No true count is larger, and with this cap the sums cannot overflow.
        let tokens = u32::try_from(claimed).unwrap_or(u32::MAX);
        self.connection.tokens.spend(tokens);
        self.budget.note_answer(response.elapsed, tokens);
    }
}

fn decode(outgoing: &Outgoing, response: Result<HttpResponse, Failure>) -> Heard {
    let response = match response {
        Ok(response) => response,
        Err(failure) => {
            return Heard {
                response: None,
                stream: None,
                reply: Err(failure),
            };
        }
    };
    let (mut reply, stream) = match outgoing.conversation {
        Some(_) => decode_reply(outgoing.route, &response),
        None => (decode_fetched(&response), None),
    };
    if let Err(Failure::Refused(error)) = &mut reply
        && error.retry_after.is_none()
    {
        error.retry_after = parse_seconds(response.header(RETRY_AFTER));
    }
    Heard {
        response: Some(response),
        stream,
        reply,
    }
}

fn decode_reply(
    route: &Route,
    response: &HttpResponse,
) -> (Result<Decoded<Reply>, Failure>, Option<StreamShape>) {
    let received = if route.mode().stream {
        route.dialect.read_stream(response.status, &response.body)
    } else {
        route.dialect.read_plain(response.status, &response.body)
    };
    (received.reply.map_err(Failure::from), received.stream)
}

fn decode_fetched(response: &HttpResponse) -> Result<Decoded<Reply>, Failure> {
    if response.status != 200 {
        return Err(Failure::Refused(read_error(
            response.status,
            &response.body,
        )));
    }
    if serde_json::from_str::<Value>(&response.body).is_err() {
        let what = describe_body(&response.body);
        return Err(Failure::BadReply(format!(
            "the reply is not JSON, but {what}"
        )));
    }
    Ok(Decoded::default())
}
