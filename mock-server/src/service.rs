//! The correct endpoint: one request in, one reply out.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use fastrand::Rng;
use futures_util::stream::{self, StreamExt};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::catalogue::{self, Generation};
use crate::conversation::{Answer, Ask};
use crate::http::{Body, Frame, Incoming, Outgoing};
use crate::journal::{Entry, Journal, Said};
use crate::refusal::{Refusable, Refusal};
use crate::route::{Dialect, Operation, RequestTarget};
use crate::script::{Script, Scripted};
use crate::server::Config;
use crate::store::Store;
use crate::{access, dialects, model, rules};

const MOST_CREDENTIALS: usize = 256;

pub struct Service {
    pub config: Config,
    pub script: Mutex<Script>,
    pub journal: Mutex<Journal>,
    pub credentials: Mutex<BTreeSet<String>>,
    store: Mutex<Store>,
    draws: AtomicU64,
}

impl Service {
    pub fn new(config: Config) -> Self {
        Self {
            journal: Mutex::new(Journal::new(config.journal_bytes)),
            config,
            script: Mutex::default(),
            credentials: Mutex::default(),
            store: Mutex::default(),
            draws: AtomicU64::new(0),
        }
    }

    pub fn rng(&self) -> Rng {
        let draw = self.draws.fetch_add(1, Ordering::Relaxed);
        Rng::with_seed(xxhash_rust::xxh3::xxh3_64_with_seed(
            &draw.to_le_bytes(),
            self.config.seed,
        ))
    }

    pub fn accepts_key(&self, key: &str) -> bool {
        match &self.config.accept_all_except {
            Some(word) => !key.is_empty() && !key.contains(word),
            None => key == self.config.key,
        }
    }

    fn generation(&self, model: &str, route: &RequestTarget) -> Refusable<Generation> {
        let invented = self
            .config
            .accept_all_except
            .as_ref()
            .filter(|word| !model.contains(*word));
        let generation = catalogue::generation(model).or(invented.map(|_| Generation::Current));
        generation.ok_or_else(|| catalogue::not_found(model, route))
    }

    pub async fn handle(&self, request: Incoming) -> Outgoing {
        if self.config.accept_all_except.is_some() {
            let mut seen = self.credentials.lock();
            let room = MOST_CREDENTIALS.saturating_sub(seen.len());
            seen.extend(access::credentials(&request).take(room).map(str::to_owned));
        }
        let (path, body) = (request.path.clone(), request.body.clone());
        let mut entry = Entry {
            at: Instant::now(),
            path,
            dialect: None,
            body,
            status: 0,
            said: Said::default(),
            scripted: None,
        };
        let mut scripted = None;
        let reply = match RequestTarget::of(&request) {
            Some(route) => self
                .dispatch(&request, &route, &mut entry, &mut scripted)
                .unwrap_or_else(|refusal| refusal.render(&route)),
            None => {
                let message = format!(
                    "The requested URL {} was not found on this server.",
                    request.path
                );
                Outgoing::json(
                    404,
                    json!({"error": {"code": 404, "message": message, "status": "NOT_FOUND"}}),
                )
            }
        };
        if self.config.journal_bytes > 0 {
            entry.status = reply.status;
            // A slice would keep the connection's whole read buffer alive, which the bound does not count.
            entry.body = bytes::Bytes::copy_from_slice(&entry.body);
            if let (Body::Json(body), "") = (&reply.body, entry.said.0.as_str()) {
                entry.said = Said(body.to_string());
            }
            self.journal.lock().push(entry);
        }
        if !self.config.latency.is_zero() {
            tokio::time::sleep(self.config.latency).await;
        }
        match scripted {
            Some(scripted) => pace(reply, scripted).await,
            None => reply,
        }
    }

    fn dispatch(
        &self,
        request: &Incoming,
        route: &RequestTarget,
        entry: &mut Entry,
        scripted: &mut Option<Scripted>,
    ) -> Refusable<Outgoing> {
        entry.dialect =
            matches!(route.operation, Operation::Generate { .. }).then_some(route.dialect);
        access::check(request, route.host, |key| self.accepts_key(key))?;
        let body = match &route.operation {
            Operation::ListModels => catalogue::list(request, route)?,
            Operation::GetModel(name) => self
                .generation(name, route)
                .map(|_| catalogue::describe(name))?,
            Operation::GetStored(id) => serde_json::from_str(
                &self
                    .store
                    .lock()
                    .get(id)
                    .ok_or_else(|| not_stored(route.dialect))?
                    .reply,
            )
            .unwrap_or_default(),
            Operation::DeleteStored(id) => self
                .store
                .lock()
                .remove(id)
                .then(|| json!({}))
                .ok_or_else(|| not_stored(route.dialect))?,
            Operation::Generate { .. } => return self.generate(request, route, entry, scripted),
        };
        Ok(Outgoing::json(200, body))
    }

    fn generate(
        &self,
        request: &Incoming,
        route: &RequestTarget,
        entry: &mut Entry,
        scripted: &mut Option<Scripted>,
    ) -> Refusable<Outgoing> {
        let mut ask = dialects::parse(route, &request.body)?;
        let generation = self.generation(&ask.model, route)?;
        if let Some(previous) = &ask.previous {
            let stored = self
                .store
                .lock()
                .get(previous)
                .ok_or_else(|| not_stored(route.dialect))?;
            ask.turns.splice(..0, stored.turns.iter().cloned());
        }
        rules::check(&ask, generation, route.dialect)?;

        (entry.scripted, *scripted) = self.script.lock().next().unzip();
        if let Some(error) = scripted
            .as_ref()
            .and_then(|scripted| scripted.error.as_ref())
        {
            let refusal = Refusal::new(error.status, &error.message);
            return Err(error
                .retry_after
                .into_iter()
                .fold(refusal, Refusal::retry_after));
        }
        let mut rng = self.rng();
        let mut answer = model::answer(
            &ask,
            generation,
            scripted.as_ref(),
            self.config.miss_rate,
            &mut rng,
        );
        if generation == Generation::Legacy && route.dialect == Dialect::GenerateContent {
            // The legacy model sends no ids; the other dialects cannot do without them.
            answer.calls_mut().for_each(|call| call.id.clear());
        }
        let body = dialects::render(route.dialect, &ask, &answer)?;
        let reply = if ask.stream {
            entry.said = Said(body.to_string());
            let frames = dialects::events(route.dialect, &body);
            let as_array = route.dialect == Dialect::GenerateContent
                && request.parameter("alt") != Some("sse");
            if as_array {
                Outgoing::json(200, frames.into_iter().filter_map(payload).collect())
            } else {
                Outgoing::events(frames)
            }
        } else {
            Outgoing::json(200, body.clone())
        };
        self.remember(ask, &answer, &body);
        Ok(reply)
    }

    fn remember(&self, mut ask: Ask, answer: &Answer, body: &Value) {
        if let (true, Some(id)) = (ask.store, body["id"].as_str()) {
            ask.turns.push(answer.as_turn());
            self.store.lock().put(id.into(), ask.turns, body);
        }
    }
}

fn payload(frame: Frame) -> Option<Value> {
    if let Frame::Event { data, .. } = frame {
        Some(data)
    } else {
        None
    }
}

fn not_stored(dialect: Dialect) -> Refusal {
    match dialect {
        Dialect::Responses => {
            Refusal::invalid("Previous response not found.").code("previous_response_not_found")
        }
        _ => Refusal::new(404, "Requested entity was not found."),
    }
}

/// Pauses, holds or cuts a scripted reply. In a stream that happens before the event that ends it.
async fn pace(reply: Outgoing, scripted: Scripted) -> Outgoing {
    let Scripted {
        pause_ms,
        gate,
        cut,
        ..
    } = scripted;
    let wait = async move {
        if pause_ms > 0 {
            tokio::time::sleep(Duration::from_millis(pause_ms)).await;
        }
        if let Some(gate) = gate {
            gate.pass().await;
        }
    };
    let Body::Events(frames) = reply.body else {
        wait.await;
        return reply;
    };
    let mut head: Vec<Frame> = frames.collect().await;
    let end = head.split_off(
        head.iter()
            .position(dialects::ends_stream)
            .unwrap_or(head.len()),
    );
    let tail = stream::once(async move {
        wait.await;
        stream::iter(if cut { vec![Frame::Cut] } else { end })
    });
    Outgoing {
        body: Body::Events(stream::iter(head).chain(tail.flatten()).boxed()),
        ..reply
    }
}
