//! What probes have at hand besides the endpoint: the mock behind a gateway, and the browser.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use loopproof_core::client::Options;
use loopproof_core::conversation::Conversation;
use loopproof_core::dialect::Dialect;
use loopproof_core::exchange::{Arrival, Upstream};
use loopproof_mock_server::{Config, Entry, Mock, Scripted};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::Session;
use crate::tasks::Browsers;

/// Wrong keys and unknown models hold this word. The upstream mock takes all others, since a gateway may send its own.
pub const REFUSED_WORD: &str = "nonesuch";

pub struct Rig {
    pub upstream: Option<Arc<MockUpstream>>,
    pub browsers: Arc<Browsers>,
    pub largest_body: usize,
    /// How long the upstream stays silent in the middle of a stream.
    pub silence: Duration,
    /// Whether a person can be asked to approve the steps of the user's own tasks.
    pub person_present: bool,
    pub interrupt: CancellationToken,
}

pub struct MockUpstream {
    mock: Mock,
    turnstile: Arc<Mutex<()>>,
}

impl MockUpstream {
    pub async fn start(address: SocketAddr, seed: u64) -> Result<Self, String> {
        let config = Config {
            accept_all_except: Some(REFUSED_WORD.into()),
            seed,
            journal_bytes: 128 << 20,
            ..Config::default()
        };
        let mock = Mock::start(address, config)
            .await
            .map_err(|error| format!("cannot serve the mock on {address}: {error}"))?;
        Ok(Self {
            mock,
            turnstile: Arc::default(),
        })
    }

    pub fn url(&self) -> String {
        self.mock.url()
    }

    pub fn script(&self, reply: &Scripted) {
        // Repeated, since a gateway may retry.
        self.mock.script(vec![reply.clone()], true);
    }

    pub fn directions(&self) -> String {
        let url = self.url();
        format!(
            "Nothing reached the mock at {url}. Point the gateway's Gemini upstream at it, with any key:\n  \
             nginx    proxy_pass {url};\n  \
             LiteLLM  api_base: {url}/v1beta   (chat, Responses, generateContent)\n           \
             api_base: {url}          (Interactions, under a second model name)\n           \
             GEMINI_API_BASE={url}    (the /gemini pass-through)\n\
             If the gateway has a key of its own, put it in the variable that --key-env names."
        )
    }
}

pub fn arrival(entry: Entry) -> Arrival {
    let dialect = entry
        .dialect
        .and_then(|door| door.name().parse::<Dialect>().ok());
    Arrival {
        dialect,
        said: entry.said.json(),
        path: entry.path,
        body: entry.body,
        status: entry.status,
    }
}

impl Upstream for MockUpstream {
    fn take_arrivals(&self) -> Vec<Arrival> {
        self.mock.script(Vec::new(), false);
        self.mock.take_journal().into_iter().map(arrival).collect()
    }

    fn credentials(&self) -> Vec<String> {
        self.mock
            .credentials()
            .into_iter()
            .filter(|key| !key.contains(REFUSED_WORD))
            .collect()
    }

    fn turnstile(&self) -> Arc<Mutex<()>> {
        self.turnstile.clone()
    }
}

/// Asks with the upstream's reply dictated.
pub async fn ask_scripted(
    session: &mut Session,
    label: &'static str,
    conversation: &Conversation,
    reply: &Scripted,
    options: Options<'_>,
) {
    let upstream = session.environment.upstream.clone();
    let prepare = || upstream.iter().for_each(|upstream| upstream.script(reply));

    session
        .ask_with(
            label,
            conversation,
            &Options {
                prepare: Some(&prepare),
                ..options
            },
        )
        .await;
}

/// Asks with the upstream told to fail.
pub async fn ask_for_trouble(
    session: &mut Session,
    label: &'static str,
    conversation: &Conversation,
    reply: Scripted,
) {
    ask_scripted(
        session,
        label,
        conversation,
        &reply,
        Options {
            aside: true,
            expects_error: true,
            ..Options::default()
        },
    )
    .await;
}
