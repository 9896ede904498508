//! What a probe talks with.

use std::sync::Arc;

use fastrand::Rng;
use loopproof_client::{Client, Exchange, Purpose, Route, SendOptions, Withheld};
use loopproof_mock_server::Scripted;
use loopproof_runner::{CheckId, Job, Log, Origin};
use loopproof_wire::conversation::Conversation;
use parking_lot::Mutex;
use url::Url;

use super::blocks::BlockedResults;
use super::comparison::report_differences;
use super::known::Known;
use super::setup::Setup;
use super::symptoms::{Reported, symptoms};
use super::transcript::Transcript;
use crate::ids;

/// The letters of a code. Those that look like digits are left out.
const CODE_LETTERS: &[u8] = b"ACDEFHJKMNPRTUVWXY";

/// Each try at a probe has its own, so a probe may change `route` and `purpose` as it likes.
#[derive(Clone)]
pub struct Session {
    /// The graded route, in this try's mode.
    pub route: Route,
    /// The purpose of the requests that [`Self::ask`] sends.
    pub purpose: Purpose,
    pub known: Known,
    pub setup: Arc<Setup>,
    /// Seeded from the run's seed, the probe, the mode and the try.
    pub rng: Rng,
    pub job: Job,
    pub log: Log,
    pub(super) client: Client,
    /// Shared by all the sessions of a subject.
    pub(super) reported: Arc<Mutex<Reported>>,
    pub(super) blocked_results: Arc<Mutex<BlockedResults>>,
}

impl Session {
    /// A fresh secret of six digits, which a scene can show.
    pub fn digits(&mut self) -> String {
        self.rng.u32(100_000..1_000_000).to_string()
    }

    /// A fresh secret such as `KX481920`.
    pub fn code(&mut self) -> String {
        let mut code = String::new();
        for _ in 0..2 {
            let index = self.rng.usize(..CODE_LETTERS.len());
            code.push(CODE_LETTERS[index].into());
        }
        code + &self.digits()
    }

    pub fn is_graded(&self) -> bool {
        self.purpose == Purpose::Graded
    }

    /// Sends a request, and returns the last attempt at it.
    pub async fn ask(&self, conversation: &Conversation) -> Arc<Exchange> {
        self.ask_with(conversation, SendOptions::with_purpose(self.purpose))
            .await
    }

    /// Sends a request that is wrong on purpose.
    pub async fn provoke(&self, conversation: &Conversation) -> Arc<Exchange> {
        self.ask_with(conversation, SendOptions::with_purpose(Purpose::Provoked))
            .await
    }

    pub async fn ask_with(
        &self,
        conversation: &Conversation,
        mut options: SendOptions<'_>,
    ) -> Arc<Exchange> {
        let is_paid_result = self.setup.is_live() && conversation.ends_with_results();
        if is_paid_result && self.blocked_results.lock().are_all_blocked() {
            options.withheld = Some(Withheld::ResultsAreBlocked);
        }
        let log = |exchange: &Arc<Exchange>| self.record(exchange);
        let exchange = self
            .client
            .ask(&self.route, conversation, &options, &log)
            .await;
        if is_paid_result && let Some(finding) = self.blocked_results.lock().note(&exchange) {
            self.log.observe(
                ids::CONTINUES,
                Origin::Exchange,
                finding.shown_by(&exchange),
            );
        }
        exchange
    }

    /// Asks with the upstream's reply dictated. The probe must state `Need::BothSides`.
    pub async fn ask_scripted(
        &self,
        conversation: &Conversation,
        reply: &Scripted,
        options: SendOptions<'_>,
    ) -> Arc<Exchange> {
        let script = || {
            if let Some(upstream) = &self.setup.upstream {
                upstream.script(reply);
            }
        };
        let options = SendOptions {
            prepare: Some(&script),
            ..options
        };
        self.ask_with(conversation, options).await
    }

    /// Asks with the upstream told to fail.
    pub async fn ask_failing_upstream(
        &self,
        conversation: &Conversation,
        reply: &Scripted,
    ) -> Arc<Exchange> {
        let options = SendOptions::for_failing_upstream();
        self.ask_scripted(conversation, reply, options).await
    }

    /// A GET that must give JSON.
    pub async fn fetch(&self, url: Url) -> Arc<Exchange> {
        let options = SendOptions::with_purpose(self.purpose);
        let log = |exchange: &Arc<Exchange>| self.record(exchange);
        self.client.fetch(&self.route, url, &options, &log).await
    }

    /// Grades the requests of a trial whose route has been chosen.
    pub fn grade(&self, trial: &Transcript) {
        for exchange in &trial.exchanges {
            self.report(exchange);
        }
    }

    /// A copy whose secrets are not this one's.
    pub fn fork(&mut self) -> Self {
        Self {
            rng: self.rng.fork(),
            ..self.clone()
        }
    }

    /// The faults that plain conversations have shown, so that a search need not find them again.
    pub fn reported_so_far(&self) -> Reported {
        self.reported.lock().clone()
    }

    /// Notes that whatever went wrong in `exchange` is reported, by `otherwise` if by no other.
    pub fn note_symptoms(&self, exchange: &Exchange, otherwise: CheckId) {
        let mut reported = self.reported.lock();
        for symptom in symptoms(exchange) {
            let check = symptom.check(exchange, otherwise);
            reported.entry(symptom.key).or_insert(check);
        }
    }

    fn report(&self, exchange: &Arc<Exchange>) {
        report_differences(exchange, &self.log);
        if let Some(check) = self.log.first_own_check()
            && exchange.purpose != Purpose::UpstreamFails
        {
            self.note_symptoms(exchange, check);
        }
    }

    fn record(&self, exchange: &Arc<Exchange>) {
        // Generated conversations come in thousands, so only those that show something are kept.
        if exchange.purpose == Purpose::Varied && self.setup.sees_both_sides() {
            self.log.judge(exchange);
            return;
        }
        self.log.exchange(exchange);
        if matches!(exchange.purpose, Purpose::Graded | Purpose::UpstreamFails) {
            self.report(exchange);
        }
    }
}
