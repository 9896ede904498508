//! The correct endpoint, without any fault: one request in, one reply out.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::catalogue::{self, Generation};
use crate::conversation::{Answer, Ask};
use crate::http::{Body, Incoming, Outgoing};
use crate::journal::{Entry, Journal, Said};
use crate::pacing::Pacing;
use crate::random::RngSource;
use crate::refusal::{Refusable, Refusal};
use crate::route::{Dialect, Operation, RequestTarget};
use crate::script::{Script, Scripted, ScriptedError};
use crate::store::{Store, Stored};
use crate::{access, dialects, model, rules};

const MAX_CREDENTIALS: usize = 256;
/// What gateways that pass a key on send when there was none.
const NO_KEY_AT_ALL: [&str; 5] = ["", "undefined", "null", "None", "Bearer"];

pub struct Settings {
    pub key: String,
    /// Accepts every key and model name that does not contain this word.
    pub accept_all_except: Option<String>,
    pub miss_rate: f64,
    pub latency: Duration,
    /// With 0 there is no journal.
    pub journal_bytes: usize,
}

pub struct Service {
    settings: Settings,
    random: Arc<RngSource>,
    script: Mutex<Script>,
    journal: Mutex<Journal>,
    credentials_seen: Mutex<BTreeSet<String>>,
    store: Mutex<Store>,
}

/// What is learnt while answering a request, and is still needed if the request is then refused.
#[derive(Default)]
struct Notes {
    /// Set if the request asked a model for a reply.
    dialect: Option<Dialect>,
    script_position: Option<usize>,
    pacing: Option<Pacing>,
    /// The plain form of a reply that was streamed.
    unstreamed: Option<Value>,
}

impl Service {
    pub fn new(settings: Settings, random: Arc<RngSource>) -> Self {
        Self {
            journal: Mutex::new(Journal::new(settings.journal_bytes)),
            settings,
            random,
            script: Mutex::default(),
            credentials_seen: Mutex::default(),
            store: Mutex::default(),
        }
    }

    pub fn set_script(&self, script: Script) {
        *self.script.lock() = script;
    }

    pub fn take_journal(&self) -> Vec<Entry> {
        self.journal.lock().take()
    }

    pub fn credentials_seen(&self) -> Vec<String> {
        self.credentials_seen.lock().iter().cloned().collect()
    }

    pub fn accepts_key(&self, key: &str) -> bool {
        match &self.settings.accept_all_except {
            Some(word) => !NO_KEY_AT_ALL.contains(&key.trim()) && !key.contains(word),
            None => key == self.settings.key,
        }
    }

    pub async fn handle(&self, request: Incoming) -> Outgoing {
        if self.settings.accept_all_except.is_some() {
            self.note_credentials(&request);
        }
        let arrived = Instant::now();
        let mut notes = Notes::default();
        let reply = self.reply_to(&request, &mut notes);
        if self.settings.journal_bytes > 0 {
            let entry = journal_entry(arrived, &request, &reply, &notes);
            self.journal.lock().push(entry);
        }
        if !self.settings.latency.is_zero() {
            tokio::time::sleep(self.settings.latency).await;
        }
        match notes.pacing {
            Some(pacing) => pacing.apply(reply).await,
            None => reply,
        }
    }

    fn note_credentials(&self, request: &Incoming) {
        let mut seen = self.credentials_seen.lock();
        let room = MAX_CREDENTIALS.saturating_sub(seen.len());
        let mut credentials = access::credentials(request);
        credentials.retain(|key| !NO_KEY_AT_ALL.contains(&key.trim()));
        for credential in credentials.into_iter().take(room) {
            seen.insert(credential.to_owned());
        }
    }

    fn reply_to(&self, request: &Incoming, notes: &mut Notes) -> Outgoing {
        let Some(target) = RequestTarget::of(request) else {
            return unknown_path(&request.path);
        };
        if let Operation::Generate { .. } = target.operation {
            notes.dialect = Some(target.dialect);
        }
        match self.perform(request, &target, notes) {
            Ok(reply) => reply,
            Err(refusal) => dialects::render_refusal(&target, &refusal),
        }
    }

    fn perform(
        &self,
        request: &Incoming,
        target: &RequestTarget,
        notes: &mut Notes,
    ) -> Refusable<Outgoing> {
        access::check(request, target.host, |key| self.accepts_key(key))?;
        let codec = dialects::codec(target.dialect);
        let body = match &target.operation {
            Operation::Generate { .. } => return self.generate(request, target, notes),
            Operation::ListModels => codec.list_models(request)?,
            Operation::GetModel(name) => {
                self.find_model(name, target)?;
                catalogue::describe(name)
            }
            Operation::GetStored(id) => self.find_stored(id, target)?.reply(),
            Operation::DeleteStored(id) => {
                let was_stored = self.store.lock().remove(id);
                if !was_stored {
                    return Err(codec.not_stored());
                }
                json!({})
            }
        };
        Ok(Outgoing::json(200, body))
    }

    fn generate(
        &self,
        request: &Incoming,
        target: &RequestTarget,
        notes: &mut Notes,
    ) -> Refusable<Outgoing> {
        let codec = dialects::codec(target.dialect);
        let mut ask = dialects::parse(target, &request.body)?;
        let generation = self.find_model(&ask.model, target)?;
        if let Some(id) = &ask.previous_id {
            let earlier = self.find_stored(id, target)?;
            ask.turns.splice(..0, earlier.turns.iter().cloned());
        }
        rules::check(&ask, generation, codec.rules())?;

        let scripted = self.next_scripted(&ask, target.dialect, notes)?;
        let mut rng = self.random.next_rng();
        let miss_rate = self.settings.miss_rate;
        let mut answer = model::answer(&ask, generation, scripted.as_ref(), miss_rate, &mut rng);
        let scripted = scripted.unwrap_or_default();
        let sends_no_ids = generation == Generation::Legacy || scripted.without_call_ids;
        if sends_no_ids && !codec.needs_call_ids() {
            for call in answer.calls_mut() {
                call.id.clear();
            }
        }

        let body = codec.render(&ask, &answer)?;
        let is_streamed = ask.stream;
        self.store_if_asked(ask, &answer, &body);
        if !is_streamed {
            return Ok(Outgoing::json(200, body));
        }
        let reply = codec.stream(&body, request, &scripted.delivery);
        notes.unstreamed = Some(body);
        Ok(reply)
    }

    fn find_model(&self, name: &str, target: &RequestTarget) -> Refusable<Generation> {
        if let Some(generation) = catalogue::generation(name) {
            return Ok(generation);
        }
        match &self.settings.accept_all_except {
            Some(word) if !name.contains(word) => Ok(Generation::Current),
            _ => Err(catalogue::not_found(name, &target.version)),
        }
    }

    fn find_stored(&self, id: &str, target: &RequestTarget) -> Refusable<Arc<Stored>> {
        let stored = self.store.lock().get(id);
        stored.ok_or_else(|| dialects::codec(target.dialect).not_stored())
    }

    /// The script's next reply, if it has one. A scripted error comes back as a refusal.
    fn next_scripted(
        &self,
        ask: &Ask,
        dialect: Dialect,
        notes: &mut Notes,
    ) -> Refusable<Option<Scripted>> {
        let Some((position, scripted)) = self.script.lock().next_reply(ask) else {
            return Ok(None);
        };
        notes.script_position = Some(position);
        notes.pacing = Some(Pacing::new(&scripted, dialect));
        match &scripted.error {
            Some(error) => Err(scripted_refusal(error)),
            None => Ok(Some(scripted)),
        }
    }

    fn store_if_asked(&self, ask: Ask, answer: &Answer, reply: &Value) {
        if ask.store
            && let Some(id) = reply["id"].as_str()
        {
            let mut turns = ask.turns;
            turns.push(answer.as_turn());
            self.store.lock().put(id.into(), turns, reply);
        }
    }
}

fn unknown_path(path: &str) -> Outgoing {
    let message = format!("The requested URL {path} was not found on this server.");
    Outgoing::json(404, Refusal::new(404, message).google_body())
}

fn scripted_refusal(error: &ScriptedError) -> Refusal {
    let refusal = Refusal::new(error.status, &error.message);
    match error.retry_after {
        Some(seconds) => refusal.with_retry_after(seconds),
        None => refusal,
    }
}

fn journal_entry(arrived: Instant, request: &Incoming, reply: &Outgoing, notes: &Notes) -> Entry {
    let said = match (&notes.unstreamed, &reply.body) {
        (Some(body), _) | (None, Body::Json(body)) => Said(body.to_string()),
        (None, _) => Said::default(),
    };
    Entry {
        at: arrived,
        path: request.path.clone(),
        dialect: notes.dialect,
        // Sharing the bytes would keep the connection's whole read buffer alive, which the
        // journal's bound does not count.
        body: Bytes::copy_from_slice(&request.body),
        status: reply.status,
        said,
        scripted: notes.script_position,
    }
}
