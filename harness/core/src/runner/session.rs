//! A probe's view of the run, and the transcript that it leaves.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use loopproof_reports::{Episode, RunKind};
use serde_json::Value;
use url::Url;

use super::Evidence;
use crate::agent::Model;
use crate::client::{Client, Options};
use crate::conversation::Conversation;
use crate::exchange::Exchange;
use crate::failure::Failure;
use crate::meaning::Difference;
use crate::reply::{Call, Reply};
use crate::route::{Mode, Route};

/// All that a check gets to see.
#[derive(Clone, Debug)]
pub struct Transcript {
    pub probe: String,
    pub way: RunKind,
    /// The probe may change these two for the requests that follow.
    pub route: Route,
    pub mode: Mode,
    pub exchanges: Vec<Exchange>,
    /// What the probe planted or set up, by name.
    pub values: BTreeMap<String, Value>,

    pub episode: Option<Episode>,
    /// Files that the probe stored itself.
    pub evidence: Vec<String>,
    /// The door is absent, or openly refuses the tool.
    pub not_offered: Option<String>,
    /// Observations for the report that are not verdicts.
    pub notes: Vec<String>,
    /// Told to the user at once, if every door of the endpoint has it after the first stage.
    pub notice: Option<String>,
}

impl Transcript {
    pub fn new(probe: &str, way: RunKind, route: Route, mode: Mode) -> Self {
        Self {
            probe: probe.into(),
            way,
            route,
            mode,
            exchanges: Vec::new(),
            values: BTreeMap::new(),

            episode: None,
            evidence: Vec::new(),
            not_offered: None,
            notes: Vec::new(),
            notice: None,
        }
    }

    pub fn value(&self, name: &str) -> &Value {
        self.values.get(name).unwrap_or(&Value::Null)
    }

    pub fn secret(&self, name: &str) -> &str {
        self.value(name).as_str().unwrap_or_default()
    }

    /// The last request with this label.
    pub fn request(&self, label: &str) -> Option<&Exchange> {
        self.exchanges
            .iter()
            .rfind(|exchange| exchange.label == label)
    }

    /// The requests that were made in earnest, on the route that is graded.
    pub fn graded(&self) -> impl DoubleEndedIterator<Item = &Exchange> {
        self.exchanges.iter().filter(|exchange| !exchange.aside)
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.replies().flat_map(|reply| &reply.calls)
    }

    pub fn replies(&self) -> impl DoubleEndedIterator<Item = &Reply> {
        self.graded()
            .filter_map(|exchange| exchange.reply.as_ref().ok())
    }

    pub fn differences(&self) -> impl Iterator<Item = (&Exchange, &Difference)> {
        self.graded().flat_map(|exchange| {
            exchange
                .differences
                .iter()
                .map(move |difference| (exchange, difference))
        })
    }
}

pub struct Session<E> {
    pub transcript: Transcript,
    pub client: Client,
    pub environment: Arc<E>,
    pub evidence: Evidence,
    /// Seeded from the run's seed, the probe, the mode and the attempt.
    pub rng: Rng,
    /// From 0.
    pub attempt: u32,
}

impl<E> Session<E> {
    pub fn keep(&mut self, name: &str, value: impl Into<Value>) {
        self.transcript.values.insert(name.into(), value.into());
    }

    /// The reply, or `None` if the request failed. Either way the transcript has it.
    pub async fn ask(&mut self, label: &'static str, conversation: &Conversation) -> Option<Reply> {
        self.ask_with(label, conversation, &Options::default())
            .await
            .reply
            .clone()
            .ok()
    }

    pub async fn ask_with(
        &mut self,
        label: &'static str,
        conversation: &Conversation,
        options: &Options<'_>,
    ) -> &Exchange {
        let exchange = self
            .client
            .ask(
                &self.transcript.route,
                self.transcript.mode,
                conversation,
                options,
            )
            .await;
        self.record(label, exchange)
    }

    pub async fn fetch(
        &mut self,
        label: &'static str,
        url: Url,
        options: &Options<'_>,
    ) -> &Exchange {
        let exchange = self
            .client
            .fetch(&self.transcript.route, url, options)
            .await;
        self.record(label, exchange)
    }

    fn record(&mut self, label: &'static str, exchange: Exchange) -> &Exchange {
        let exchanges = &mut self.transcript.exchanges;
        exchanges.push(Exchange { label, ..exchange });
        &exchanges[exchanges.len() - 1]
    }

    /// A second conversation that runs beside this one. Its transcript is empty.
    pub fn fork(&mut self) -> Self {
        let Transcript {
            probe,
            way,
            route,
            mode,
            ..
        } = &self.transcript;
        Self {
            transcript: Transcript::new(probe, *way, route.clone(), *mode),
            client: self.client.clone(),
            environment: self.environment.clone(),
            evidence: self.evidence.clone(),
            rng: self.rng.fork(),
            attempt: self.attempt,
        }
    }
}

impl<E: Send + Sync> Model for Session<E> {
    async fn reply(&mut self, conversation: &Conversation) -> Result<Reply, Failure> {
        // Each request of a loop repeats the one before, so keeping them all would grow with the square of its length.
        if let Some(earlier) = self
            .transcript
            .exchanges
            .last_mut()
            .filter(|earlier| earlier.differences.is_empty())
        {
            earlier.body = bytes::Bytes::from_static(b"\"repeated in the next request\"");
            earlier.arrivals.clear();
        }
        self.ask_with("turn", conversation, &Options::default())
            .await
            .reply
            .clone()
    }
}
