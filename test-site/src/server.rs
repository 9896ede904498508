//! An HTTP server that a bad client cannot hold up, shared by the site and the mock.

use std::collections::VecDeque;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::{CancellationToken, DropGuard};

const MAX_CONNECTIONS: usize = 512;
/// Also how long an idle connection is kept, so it is above the 90 s for which clients pool one.
const HEADER_DEADLINE: Duration = Duration::from_secs(100);
/// How long a client may take to send a body.
pub const BODY_DEADLINE: Duration = Duration::from_secs(30);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(50);

/// Serves until dropped.
pub struct Server {
    address: SocketAddr,
    _stop: DropGuard,
}

impl Server {
    pub async fn start(address: SocketAddr, router: Router) -> io::Result<Self> {
        let listener = TcpListener::bind(address).await?;
        let address = listener.local_addr()?;
        let stop = CancellationToken::new();
        let accepting = accept_connections(listener, router, stop.clone());
        tokio::spawn(stop.clone().run_until_cancelled_owned(accepting));
        Ok(Self {
            address,
            _stop: stop.drop_guard(),
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

/// A free port on loopback.
pub fn any_port() -> SocketAddr {
    SocketAddr::from((Ipv4Addr::LOCALHOST, 0))
}

async fn accept_connections(listener: TcpListener, router: Router, stop: CancellationToken) {
    let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let mut oldest_first = VecDeque::<CancellationToken>::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Most likely there are no file descriptors left, so let some connections end.
            tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
            continue;
        };
        // When full, the oldest connection makes room, so idle clients cannot lock others out.
        oldest_first.retain(|closed| !closed.is_cancelled());
        if slots.available_permits() == 0
            && let Some(oldest) = oldest_first.pop_front()
        {
            oldest.cancel();
        }
        let slot = slots.clone().acquire_owned().await;
        let slot = slot.expect("the semaphore is never closed");
        let closed = stop.child_token();
        oldest_first.push_back(closed.clone());
        tokio::spawn(serve_connection(stream, router.clone(), closed, slot));
    }
}

/// Cancelling `closed` ends the connection, and it is cancelled when the connection ends.
async fn serve_connection(
    stream: TcpStream,
    router: Router,
    closed: CancellationToken,
    _slot: OwnedSemaphorePermit,
) {
    // If this fails, the connection is only slower.
    let _ = stream.set_nodelay(true);
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new());
    http.header_read_timeout(HEADER_DEADLINE);
    let serving = http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router));
    // An error here concerns one client, which has gone or does not speak HTTP.
    closed.run_until_cancelled(serving).await;
    closed.cancel();
}
