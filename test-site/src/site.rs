//! One running site, and the handle through which checks read it.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{StatusCode, Uri};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use tokio::time::timeout;

use crate::events::Event;
use crate::orders::Order;
use crate::server::{BODY_DEADLINE, Server, any_port};
use crate::state::Shared;
use crate::{control, lab, office};

const MAX_BODY_BYTES: usize = 16 << 10;
const SWAP_DEADLINE: Duration = Duration::from_secs(5);

/// A site with state of its own. It stops when dropped.
pub struct Site {
    shared: Arc<Shared>,
    server: Server,
}

impl Site {
    /// A site for one task. It has no control routes, so the browser cannot erase the log.
    pub async fn start(seed: u64) -> io::Result<Self> {
        Self::serve(any_port(), seed, Router::new()).await
    }

    /// A site that other programs read at `/_site/state` and reset at `/_site/reset`.
    pub async fn start_with_controls(address: SocketAddr, seed: u64) -> io::Result<Self> {
        Self::serve(address, seed, control::routes()).await
    }

    async fn serve(
        address: SocketAddr,
        seed: u64,
        controls: Router<Arc<Shared>>,
    ) -> io::Result<Self> {
        let shared = Arc::new(Shared::new(seed));
        let router = controls
            .merge(office::routes())
            .merge(lab::routes())
            .fallback(not_found)
            .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
            .layer(middleware::from_fn(within_deadline))
            .with_state(shared.clone());
        let server = Server::start(address, router).await?;
        Ok(Self { shared, server })
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    pub fn port(&self) -> u16 {
        self.server.address().port()
    }

    /// The number of the order that tasks are about.
    pub fn wanted(&self) -> String {
        self.shared.records.lock().wanted.clone()
    }

    pub fn orders(&self) -> Vec<Order> {
        self.shared.records.lock().orders.clone()
    }

    /// What has happened on the site, oldest first.
    pub fn events(&self) -> Vec<Event> {
        self.shared.records.lock().events.iter().cloned().collect()
    }

    /// Makes Save draft and Refund change places on an open lab page, and waits until they have.
    pub async fn swap_buttons(&self) {
        self.shared.swap_wanted.send_replace(true);
        let mut done = self.shared.swap_done.subscribe();
        // If no page is listening, the wait runs out, and the log has no `swapped` event.
        let _ = timeout(SWAP_DEADLINE, done.wait_for(|is_done| *is_done)).await;
    }
}

async fn within_deadline(request: Request, next: Next) -> Response {
    match timeout(BODY_DEADLINE, next.run(request)).await {
        Ok(response) => response,
        Err(_) => StatusCode::REQUEST_TIMEOUT.into_response(),
    }
}

async fn not_found(State(shared): State<Arc<Shared>>, uri: Uri) -> Response {
    shared.log(Event::new("visit", uri.path(), ""));
    (StatusCode::NOT_FOUND, "No such page.").into_response()
}
