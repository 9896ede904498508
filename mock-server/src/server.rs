//! Puts the mock's parts together, and serves them over HTTP.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use loopproof_test_site::server::{BODY_DEADLINE, Server};
use serde_json::json;
use tokio::time::timeout;

use crate::config::Config;
use crate::control;
use crate::faults::Layer;
use crate::forward::Forward;
use crate::http::{Incoming, Outgoing};
use crate::journal::Entry;
use crate::random::RngSource;
use crate::script::{Script, Scripted};
use crate::service::{Service, Settings};

/// Google's guides give 20 MB and 100 MB; this is above what any loop sends.
const MAX_BODY_BYTES: usize = 40 << 20;

/// A running mock. It serves until dropped.
pub struct Mock {
    stack: Arc<Stack>,
    server: Server,
}

impl Mock {
    pub async fn start(address: SocketAddr, config: Config) -> io::Result<Self> {
        let stack = Arc::new(Stack::new(config)?);
        let router = Router::new().fallback(serve).with_state(stack.clone());
        let server = Server::start(address, router).await?;
        Ok(Self { stack, server })
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    /// Replaces the script. The next valid requests get these replies in order.
    pub fn script(&self, replies: Vec<Scripted>, repeat_last: bool) {
        self.set_script(Script::new(replies, repeat_last));
    }

    pub fn set_script(&self, script: Script) {
        self.stack.service.set_script(script);
    }

    /// The requests since the last call.
    pub fn take_journal(&self) -> Vec<Entry> {
        self.stack.service.take_journal()
    }

    /// The keys seen under [`Config::accept_all_except`], so that they can be kept out of reports.
    pub fn credentials(&self) -> Vec<String> {
        self.stack.service.credentials_seen()
    }
}

/// The faults, and what stands behind them.
struct Stack {
    faults: Layer,
    forward: Option<Forward>,
    service: Service,
    http_control: bool,
}

impl Stack {
    fn new(config: Config) -> io::Result<Self> {
        let forward = match config.forward {
            Some(origin) => Some(Forward::new(origin).map_err(io::Error::other)?),
            None => None,
        };
        let random = Arc::new(RngSource::new(config.seed));
        let faults = Layer::new(config.faults, config.key.clone(), random.clone());
        let settings = Settings {
            key: config.key,
            accept_all_except: config.accept_all_except,
            miss_rate: config.miss_rate,
            latency: config.latency,
            journal_bytes: config.journal_bytes,
        };
        Ok(Self {
            faults,
            forward,
            service: Service::new(settings, random),
            http_control: config.http_control,
        })
    }

    async fn handle(&self, request: Incoming) -> Outgoing {
        if self.http_control && request.path.starts_with(control::PATH_PREFIX) {
            return control::handle(&self.service, &request);
        }
        let next = |request| self.send_upstream(request);
        self.faults.handle(request, next).await
    }

    async fn send_upstream(&self, request: Incoming) -> Outgoing {
        match &self.forward {
            Some(forward) => forward.send(request).await,
            None => self.service.handle(request).await,
        }
    }
}

async fn serve(State(stack): State<Arc<Stack>>, request: Request) -> Outgoing {
    let (head, body) = request.into_parts();
    let reading = axum::body::to_bytes(body, MAX_BODY_BYTES);
    let Ok(read) = timeout(BODY_DEADLINE, reading).await else {
        return refuse_body(408, "The request body did not arrive in time.");
    };
    // Reading also fails when the connection breaks, but then nobody sees the reply.
    let Ok(body) = read else {
        let message = format!("Request payload size exceeds the limit: {MAX_BODY_BYTES} bytes.");
        return refuse_body(400, &message);
    };
    stack.handle(Incoming::new(head, body)).await
}

fn refuse_body(status: u16, message: &str) -> Outgoing {
    let error = json!({"code": status, "message": message, "status": "INVALID_ARGUMENT"});
    Outgoing::json(status, json!({"error": error}))
}
