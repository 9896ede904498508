//! An HTTP server that a bad client cannot hold up, shared by the site and the mock.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::sync::{CancellationToken, DropGuard};

const MOST_CONNECTIONS: usize = 512;
/// Also how long an idle connection is kept, so it is above the 90 s for which HTTP clients pool one.
const HEADER_DEADLINE: Duration = Duration::from_secs(100);
/// How long a client may take to send a body.
pub const BODY_DEADLINE: Duration = Duration::from_secs(30);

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
        tokio::spawn(stop.clone().run_until_cancelled_owned(accept(
            listener,
            router,
            stop.clone(),
        )));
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
    SocketAddr::from(([127, 0, 0, 1], 0))
}

async fn accept(listener: TcpListener, router: Router, stop: CancellationToken) {
    let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    let mut open = std::collections::VecDeque::<CancellationToken>::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file descriptors: let some connections end.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        // When full, the oldest connection makes room, so idle clients cannot lock others out.
        open.retain(|connection| !connection.is_cancelled());
        if places.available_permits() == 0
            && let Some(oldest) = open.pop_front()
        {
            oldest.cancel();
        }
        let Ok(place) = places.clone().acquire_owned().await else {
            return;
        };
        let _ = stream.set_nodelay(true);
        let connection = stop.child_token();
        open.push_back(connection.clone());
        let service = TowerToHyperService::new(router.clone());
        tokio::spawn(async move {
            let mut http = http1::Builder::new();
            http.timer(TokioTimer::new())
                .header_read_timeout(HEADER_DEADLINE);
            connection
                .run_until_cancelled(http.serve_connection(TokioIo::new(stream), service))
                .await;
            connection.cancel();
            drop(place);
        });
    }
}
