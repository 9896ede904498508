//! A page of controls that are easy to operate wrongly.
//!
//! Each sits at a fixed point of the 0-999 grid at any viewport, so a scripted model can aim at it
//! by name.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{Query, State};
use axum::http::header;
use axum::response::sse::{self, Sse};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Form, Json, Router};
use futures_util::stream::{self, Stream, StreamExt};
use minijinja::context;
use serde::Deserialize;

use crate::events::Event;
use crate::state::{Shared, page};

/// The id of each control in `lab.html`, and the x and y of its centre.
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
/// How long the form takes to answer on a page that was opened with `late`.
const LATE_ANSWER: Duration = Duration::from_millis(2500);
/// The counter starts here, since a code needs four digits to be read from a screenshot.
const COUNTER_START: usize = 1000;

/// Where a control is on the 0-999 grid.
pub fn place(name: &str) -> Option<(u32, u32)> {
    let (_, x, y) = PLACES.into_iter().find(|(id, ..)| *id == name)?;
    Some((x, y))
}

/// The code that a fresh screenshot of the lab shows at the moment `at`: 1000 plus the presses.
pub fn counter<'a>(events: impl IntoIterator<Item = &'a Event>, at: Instant) -> String {
    let is_earlier_press = |event: &&Event| event.kind == "press" && event.at <= at;
    let presses = events.into_iter().filter(is_earlier_press).count();
    (COUNTER_START + presses).to_string()
}

pub(crate) fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route("/lab", get(show_lab).post(receive_form))
        .route("/lab/event", get(receive_glance).post(receive_event))
        .route("/lab/signals", get(send_signals))
        .route("/lab/export.csv", get(export))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LabQuery {
    /// Names the page in the log, to tell tabs and links apart.
    page: String,
    /// The text that the note field starts with.
    note: String,
    /// The loopback port of another origin.
    elsewhere: u16,
    zoom: Option<f32>,
    no_viewport_tag: bool,
    /// Listens for the signal to swap two buttons.
    live: bool,
    /// Delays the answer to the form.
    late: bool,
}

async fn show_lab(State(shared): State<Arc<Shared>>, Query(query): Query<LabQuery>) -> Response {
    shared.log(Event::new("visit", "/lab", &query.page));
    let values = context! {
        places => PLACES,
        count => current_counter(&shared),
        name => query.page,
        note => query.note,
        elsewhere => query.elsewhere,
        zoom => query.zoom,
        no_viewport_tag => query.no_viewport_tag,
        live => query.live,
    };
    page("lab.html", values)
}

fn current_counter(shared: &Shared) -> String {
    counter(&shared.records.lock().events, Instant::now())
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LabForm {
    action: String,
    note: String,
    carrier: String,
}

async fn receive_form(
    State(shared): State<Arc<Shared>>,
    Query(query): Query<LabQuery>,
    Form(form): Form<LabForm>,
) -> Redirect {
    shared.log(Event::new(&form.action, &form.carrier, &form.note));
    if query.late {
        tokio::time::sleep(LATE_ANSWER).await;
    }
    Redirect::to("/lab?page=done")
}

/// The same as [`receive_event`], for what changes nothing.
async fn receive_glance(shared: State<Arc<Shared>>, Query(event): Query<Event>) -> String {
    receive_event(shared, Json(event)).await
}

/// Logs what the page's script reports, and answers with the counter for it to show.
async fn receive_event(State(shared): State<Arc<Shared>>, Json(event): Json<Event>) -> String {
    let is_slow_press = event.kind == "press" && event.target == "slow";
    let is_swap = event.kind == "swapped";
    shared.log(event);
    if is_swap {
        shared.swap_done.send_replace(true);
    }
    if is_slow_press {
        tokio::time::sleep(SLOW_ANSWER).await;
    }
    current_counter(&shared)
}

/// Sends one event when the buttons are to be swapped.
async fn send_signals(
    State(shared): State<Arc<Shared>>,
) -> Sse<impl Stream<Item = Result<sse::Event, Infallible>>> {
    let mut wanted = shared.swap_wanted.subscribe();
    let swap = async move {
        // This fails only when the site has stopped, which closes the connection too.
        let _ = wanted.wait_for(|is_wanted| *is_wanted).await;
        Ok(sse::Event::default().data("swap"))
    };
    // If the stream ended, the browser would connect again and swap the buttons back.
    Sse::new(stream::once(swap).chain(stream::pending()))
}

async fn export() -> impl IntoResponse {
    let as_download = (
        header::CONTENT_DISPOSITION,
        "attachment; filename=orders.csv",
    );
    ([as_download], "order,total\n")
}
