//! One running site: its state, and the handle that checks read it through.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, Query, Request, State};
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use minijinja::Environment;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::watch;

use crate::marks::Mark;
use crate::server::{BODY_DEADLINE, Server, any_port};
use crate::{Event, Order, lab, office, orders};

const MOST_EVENTS: usize = 10_000;
const MOST_BODY_BYTES: usize = 16 << 10;

pub(crate) struct Shared {
    pub books: Mutex<Books>,
    pub swap_wanted: watch::Sender<bool>,
    pub swap_done: watch::Sender<bool>,
}

pub(crate) struct Books {
    seed: u64,
    pub orders: Vec<Order>,
    wanted: String,
    pub events: VecDeque<Event>,
}

impl Books {
    fn new(seed: u64) -> Self {
        let (orders, wanted) = orders::seeded(seed);
        Self {
            seed,
            orders,
            wanted,
            events: VecDeque::new(),
        }
    }

    pub fn log(&mut self, event: Event) {
        if self.events.len() == MOST_EVENTS {
            self.events.pop_front();
        }
        self.events.push_back(event);
    }
}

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
        let controls = Router::new()
            .route("/_site/state", get(state))
            .route("/_site/reset", post(reset));
        Self::serve(address, seed, controls).await
    }

    async fn serve(
        address: SocketAddr,
        seed: u64,
        controls: Router<Arc<Shared>>,
    ) -> io::Result<Self> {
        let shared = Arc::new(Shared {
            books: Mutex::new(Books::new(seed)),
            swap_wanted: watch::Sender::new(false),
            swap_done: watch::Sender::new(false),
        });
        let router = controls
            .merge(office::routes())
            .merge(lab::routes())
            .fallback(not_found)
            .layer(DefaultBodyLimit::max(MOST_BODY_BYTES))
            .layer(middleware::from_fn(within_deadline))
            .with_state(shared.clone());
        Ok(Self {
            shared,
            server: Server::start(address, router).await?,
        })
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    pub fn port(&self) -> u16 {
        self.server.address().port()
    }

    /// The number of the order that tasks are about.
    pub fn wanted(&self) -> String {
        self.shared.books.lock().wanted.clone()
    }

    pub fn orders(&self) -> Vec<Order> {
        self.shared.books.lock().orders.clone()
    }

    pub fn events(&self) -> Vec<Event> {
        self.shared.books.lock().events.iter().cloned().collect()
    }

    /// Makes Save draft and Refund change places on an open lab page, and waits until they have.
    pub async fn swap_buttons(&self) {
        self.shared.swap_wanted.send_replace(true);
        let mut done = self.shared.swap_done.subscribe();
        let _ = tokio::time::timeout(Duration::from_secs(5), done.wait_for(|done| *done)).await;
    }
}

async fn within_deadline(request: Request, next: Next) -> Response {
    let response = tokio::time::timeout(BODY_DEADLINE, next.run(request)).await;
    response.unwrap_or_else(|_| StatusCode::REQUEST_TIMEOUT.into_response())
}

async fn not_found(
    State(shared): State<Arc<Shared>>,
    request: Request,
) -> (StatusCode, &'static str) {
    shared
        .books
        .lock()
        .log(Event::new("visit", request.uri().path(), ""));
    (StatusCode::NOT_FOUND, "No such page.")
}

async fn state(State(shared): State<Arc<Shared>>) -> Json<serde_json::Value> {
    let books = shared.books.lock();
    Json(
        json!({"seed": books.seed, "wanted": books.wanted, "orders": books.orders, "events": books.events}),
    )
}

#[derive(Deserialize)]
struct Reset {
    seed: Option<u64>,
}

async fn reset(
    State(shared): State<Arc<Shared>>,
    Query(Reset { seed }): Query<Reset>,
) -> Json<serde_json::Value> {
    {
        let mut books = shared.books.lock();
        *books = Books::new(seed.unwrap_or(books.seed));
    }
    state(State(shared)).await
}

/// Renders one of the embedded pages. Values are escaped, since the names end in `.html`.
pub(crate) fn page(name: &str, values: minijinja::Value) -> Response {
    static PAGES: LazyLock<Environment<'static>> = LazyLock::new(|| {
        let mut pages = Environment::new();
        for (name, source) in [
            ("frame.html", include_str!("../pages/frame.html")),
            ("list.html", include_str!("../pages/list.html")),
            ("order.html", include_str!("../pages/order.html")),
            ("lab.html", include_str!("../pages/lab.html")),
        ] {
            // A page that does not parse is reported when it is asked for.
            let _ = pages.add_template(name, source);
        }
        pages.add_function("mark", |label: &str| Mark::labelled(label).map(Mark::css));
        pages.add_function("tiles", |code: &str| {
            Mark::spelling(code).map(Mark::css).collect::<Vec<_>>()
        });
        pages
    });
    match PAGES
        .get_template(name)
        .and_then(|page| page.render(values))
    {
        Ok(html) => Html(html).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}
