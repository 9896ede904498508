//! Our mock as the far side of a gateway, or as an endpoint.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use loopproof_client::secret::Key;
use loopproof_client::{Address, Arrival, Endpoint, Upstream};
use loopproof_mock_server::{Config, DEFAULT_KEY, Entry, Mock, Scripted};
use tokio::sync::Mutex;

/// Wrong keys and unknown models hold this word. The mock takes all others, since a gateway may
/// send its own.
pub const REFUSED_WORD: &str = "nonesuch";
/// Room for the largest body, which a gateway may send several times.
const JOURNAL_BYTES: usize = 128 << 20;

pub struct MockUpstream {
    mock: Mock,
    lock: Arc<Mutex<()>>,
}

impl MockUpstream {
    pub async fn start(address: SocketAddr, seed: u64) -> io::Result<Self> {
        let config = Config {
            accept_all_except: Some(REFUSED_WORD.into()),
            seed,
            journal_bytes: JOURNAL_BYTES,
            ..Config::default()
        };
        Ok(Self {
            mock: Mock::start(address, config).await?,
            lock: Arc::default(),
        })
    }

    pub fn url(&self) -> String {
        self.mock.url()
    }

    /// The reply is repeated, since a gateway may retry.
    pub fn script(&self, reply: &Scripted) {
        self.mock.script(vec![reply.clone()], true);
    }

    /// What to tell a user whose gateway sent nothing here.
    pub fn directions(&self) -> String {
        let url = self.url();
        let lines = [
            format!(
                "Nothing reached the mock at {url}. \
                 Point the gateway's Gemini upstream at it, with any key:"
            ),
            format!("  nginx    proxy_pass {url};"),
            format!("  LiteLLM  api_base: {url}/v1beta   (chat, Responses, generateContent)"),
            format!(
                "           api_base: {url}          (Interactions, under a second model name)"
            ),
            format!("           GEMINI_API_BASE={url}    (the /gemini pass-through)"),
            "If the gateway has a key of its own, put it in the variable that --key-env names."
                .into(),
        ];
        lines.join("\n")
    }
}

impl Upstream for MockUpstream {
    fn take_arrivals(&self) -> Vec<Arrival> {
        self.mock.script(Vec::new(), false);
        self.mock.take_journal().iter().map(arrival).collect()
    }

    fn credentials(&self) -> Vec<String> {
        let mut keys = self.mock.credentials();
        keys.retain(|key| !key.contains(REFUSED_WORD));
        keys
    }

    fn lock(&self) -> Arc<Mutex<()>> {
        self.lock.clone()
    }
}

/// Decodes an entry of the mock's journal.
pub fn arrival(entry: &Entry) -> Arrival {
    let dialect = entry.dialect.map(|dialect| {
        let parsed = dialect.name().parse();
        parsed.expect("the mock and the harness have the same names for their dialects")
    });
    Arrival::new(
        dialect,
        entry.path.clone(),
        entry.body.clone(),
        entry.status,
        entry.said.0.clone(),
    )
}

/// A mock of our own as an endpoint.
pub fn endpoint_of(mock: &Mock, model: &str) -> Endpoint {
    let address = Address::parse(&mock.url()).expect("a mock's URL is valid");
    let key = Key::new(DEFAULT_KEY).expect("the mock's key is valid");
    Endpoint::new(address, model, key)
}
