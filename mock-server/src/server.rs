//! A running mock, and the handle that steers it.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use loopproof_test_site::server::{BODY_DEADLINE, Server};
use serde_json::json;

use crate::faults::{Layer, Planted};
use crate::forward::Forward;
use crate::http::{Incoming, Outgoing};
use crate::journal::Entry;
use crate::script::{Script, Scripted};
use crate::service::Service;
use crate::{DEFAULT_KEY, control};

/// Google's guides give 20 MB and 100 MB; this is above what any loop sends.
const MOST_BODY_BYTES: usize = 40 << 20;

#[derive(Clone, Debug)]
pub struct Config {
    pub key: String,
    /// Accepts every key and model name that does not contain this word, and notes the keys.
    /// A gateway may send its own of either.
    pub accept_all_except: Option<String>,
    pub faults: Vec<Planted>,
    /// Sends requests on to this origin instead of answering them, which makes the faults a gateway.
    pub forward: Option<url::Url>,
    pub miss_rate: f64,
    pub latency: Duration,
    pub seed: u64,
    /// The journal's bound. With 0 there is no journal.
    pub journal_bytes: usize,
    /// Serves `/_mock/script` and `/_mock/journal`.
    pub http_control: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            key: DEFAULT_KEY.into(),
            accept_all_except: None,
            faults: Vec::new(),
            forward: None,
            miss_rate: 0.0,
            latency: Duration::ZERO,
            seed: 0,
            journal_bytes: 0,
            http_control: false,
        }
    }
}

/// Serves until dropped.
pub struct Mock {
    stack: Arc<Stack>,
    server: Server,
}

pub(crate) struct Stack {
    pub service: Service,
    layer: Layer,
    forward: Option<Forward>,
}

impl Stack {
    /// Whatever stands behind the faults.
    pub async fn upstream(&self, request: Incoming) -> Outgoing {
        match &self.forward {
            Some(forward) => forward.send(request).await,
            None => self.service.handle(request).await,
        }
    }
}

impl Mock {
    pub async fn start(address: SocketAddr, config: Config) -> io::Result<Self> {
        let forward = config
            .forward
            .clone()
            .map(Forward::new)
            .transpose()
            .map_err(io::Error::other)?;
        let stack = Arc::new(Stack {
            layer: Layer::new(config.faults.clone()),
            forward,
            service: Service::new(config),
        });
        let server = Server::start(
            address,
            Router::new().fallback(serve).with_state(stack.clone()),
        )
        .await?;
        Ok(Self { stack, server })
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    /// Replaces the script. The next valid requests get these replies in order.
    pub fn script(&self, replies: Vec<Scripted>, repeat_last: bool) {
        *self.stack.service.script.lock() = Script {
            replies,
            repeat_last,
            given: 0,
        };
    }

    /// The requests since the last call.
    pub fn take_journal(&self) -> Vec<Entry> {
        self.stack.service.journal.lock().take()
    }

    /// The keys seen under [`Config::accept_all_except`], so that they can be kept out of reports.
    pub fn credentials(&self) -> Vec<String> {
        self.stack
            .service
            .credentials
            .lock()
            .iter()
            .cloned()
            .collect()
    }
}

async fn serve(State(stack): State<Arc<Stack>>, request: Request) -> Outgoing {
    let (head, body) = request.into_parts();
    let refuse = |status: u16, message: String| {
        Outgoing::json(
            status,
            json!({"error": {"code": status, "message": message, "status": "INVALID_ARGUMENT"}}),
        )
    };
    let body = match tokio::time::timeout(
        BODY_DEADLINE,
        axum::body::to_bytes(body, MOST_BODY_BYTES),
    )
    .await
    {
        Ok(Ok(body)) => body,
        Ok(Err(_)) => {
            return refuse(
                400,
                format!("Request payload size exceeds the limit: {MOST_BODY_BYTES} bytes."),
            );
        }
        Err(_) => return refuse(408, "The request body did not arrive in time.".into()),
    };
    let query = url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes())
        .into_owned()
        .collect();
    let request = Incoming {
        method: head.method,
        path: head.uri.path().into(),
        query,
        headers: head.headers,
        body,
    };
    if stack.service.config.http_control && request.path.starts_with("/_mock/") {
        return control::handle(&stack.service, &request);
    }
    stack.layer.handle(&stack, request).await
}
