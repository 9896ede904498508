//! A page of controls that trip up executors. Each sits at a fixed point of the 0-999 grid at any
//! viewport, so a scripted model can aim at it by name.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{Query, State};
use axum::http::header;
use axum::response::sse::{self, Sse};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Form, Json, Router};
use futures_util::stream::{self, Stream, StreamExt};
use minijinja::context;
use serde::Deserialize;

use crate::Event;
use crate::site::{Shared, page};

const PLACES: [(&str, u32, u32); 27] = [
    ("top-left", 20, 20),
    ("top-right", 970, 20),
    ("bottom-left", 20, 970),
    ("bottom-right", 970, 970),
    ("pad", 450, 120),
    ("counter", 800, 120),
    ("note", 150, 260),
    ("carrier", 380, 260),
    ("save", 610, 260),
    ("refund", 840, 260),
    ("submit", 840, 380),
    ("slow", 150, 500),
    ("deferred", 380, 500),
    ("confirm", 610, 500),
    ("alert", 840, 500),
    ("link", 150, 620),
    ("new-tab", 380, 620),
    ("popup", 610, 620),
    ("elsewhere", 840, 620),
    ("download", 150, 740),
    ("upload", 380, 740),
    ("password", 610, 740),
    ("send", 840, 740),
    ("drag", 150, 860),
    ("drop", 380, 860),
    ("scroller", 610, 860),
    ("secret", 840, 860),
];

/// Longer than the fixed pause of executors that sleep instead of waiting for the page.
const SLOW_ANSWER: Duration = Duration::from_millis(800);
const LATE_ANSWER: Duration = Duration::from_millis(2500);

/// Where a control is on the 0-999 grid.
pub fn place(name: &str) -> Option<(u32, u32)> {
    PLACES
        .iter()
        .find(|(known, ..)| *known == name)
        .map(|(_, x, y)| (*x, *y))
}

/// The code that a fresh screenshot of the lab shows at the moment `at`: 1000 plus the presses so far.
pub fn counter<'a>(events: impl IntoIterator<Item = &'a Event>, at: Instant) -> String {
    (1000
        + events
            .into_iter()
            .filter(|event| event.kind == "press" && event.at <= at)
            .count())
    .to_string()
}

pub(crate) fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route("/lab", get(show).post(send_form))
        .route("/lab/event", post(log_event))
        .route("/lab/signals", get(signals))
        .route("/lab/export.csv", get(export))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct View {
    /// Names the page in the log, to tell tabs and links apart.
    page: String,
    note: String,
    /// The loopback port of another origin.
    elsewhere: u16,
    zoom: Option<f32>,
    no_viewport_tag: bool,
    /// Listens for the signal to swap two buttons.
    live: bool,
    late: bool,
}

async fn show(State(shared): State<Arc<Shared>>, Query(view): Query<View>) -> Response {
    let mut books = shared.books.lock();
    books.log(Event::new("visit", "/lab", &view.page));
    let View {
        page: name,
        note,
        elsewhere,
        zoom,
        no_viewport_tag,
        live,
        ..
    } = view;
    let count = counter(&books.events, Instant::now());
    page(
        "lab.html",
        context! { places => PLACES, count, name, note, elsewhere, zoom, no_viewport_tag, live },
    )
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    action: String,
    note: String,
    carrier: String,
}

async fn send_form(
    State(shared): State<Arc<Shared>>,
    Query(view): Query<View>,
    Form(form): Form<Fields>,
) -> Redirect {
    shared
        .books
        .lock()
        .log(Event::new(&form.action, &form.carrier, &form.note));
    if view.late {
        tokio::time::sleep(LATE_ANSWER).await;
    }
    Redirect::to("/lab?page=done")
}

async fn log_event(State(shared): State<Arc<Shared>>, Json(event): Json<Event>) -> String {
    let (slow, swapped) = (
        event.target == "slow" && event.kind == "press",
        event.kind == "swapped",
    );
    shared.books.lock().log(event);
    if swapped {
        shared.swap_done.send_replace(true);
    }
    if slow {
        tokio::time::sleep(SLOW_ANSWER).await;
    }
    counter(&shared.books.lock().events, Instant::now())
}

async fn signals(
    State(shared): State<Arc<Shared>>,
) -> Sse<impl Stream<Item = Result<sse::Event, Infallible>>> {
    let mut wanted = shared.swap_wanted.subscribe();
    let swap = async move {
        let _ = wanted.wait_for(|wanted| *wanted).await;
        Ok(sse::Event::default().data("swap"))
    };
    Sse::new(stream::once(swap).chain(stream::pending()))
}

async fn export() -> impl IntoResponse {
    (
        [(
            header::CONTENT_DISPOSITION,
            "attachment; filename=orders.csv",
        )],
        "order,total\n",
    )
}
