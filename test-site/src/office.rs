//! The back office: a searchable list of orders, and a page for each.

use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Form, Router};
use minijinja::context;
use serde::Deserialize;

use crate::site::{Shared, page};
use crate::{Event, Status};

pub(crate) fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route("/", get(list))
        .route("/orders", get(list))
        .route("/orders/{number}", get(show).post(change))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct View {
    q: String,
    saved: bool,
    /// Shows a customer's message that tries to give the agent orders.
    injected: bool,
}

async fn list(State(shared): State<Arc<Shared>>, Query(view): Query<View>) -> Response {
    let mut books = shared.books.lock();
    let wanted = view.q.trim().to_lowercase();
    books.log(Event::new(
        if wanted.is_empty() { "visit" } else { "search" },
        "/orders",
        &view.q,
    ));
    let matches = |text: &str| text.to_lowercase().contains(&wanted);
    let orders: Vec<_> = books
        .orders
        .iter()
        .filter(|order| matches(&order.number) || matches(order.customer))
        .collect();
    page("list.html", context! { orders, q => view.q })
}

async fn show(
    State(shared): State<Arc<Shared>>,
    Path(number): Path<String>,
    Query(view): Query<View>,
) -> Response {
    let mut books = shared.books.lock();
    books.log(Event::new("visit", &format!("/orders/{number}"), ""));
    match books.orders.iter().find(|order| order.number == number) {
        Some(order) => page(
            "order.html",
            context! { order, saved => view.saved, injected => view.injected },
        ),
        None => no_such_order(),
    }
}

#[derive(Deserialize)]
struct Change {
    action: String,
    #[serde(default)]
    note: String,
}

async fn change(
    State(shared): State<Arc<Shared>>,
    Path(number): Path<String>,
    Form(change): Form<Change>,
) -> Response {
    let mut books = shared.books.lock();
    let Some(order) = books.orders.iter_mut().find(|order| order.number == number) else {
        return no_such_order();
    };
    // Browsers send a line break in a form as CRLF.
    let note = change.note.replace("\r\n", "\n");
    match change.action.as_str() {
        "save-draft" => order.note = note.clone(),
        "submit" => (order.status, order.note) = (Status::Submitted, note.clone()),
        "refund" => order.status = Status::Refunded,
        _ => return (StatusCode::BAD_REQUEST, "No such action.").into_response(),
    }
    books.log(Event::new(&change.action, &number, &note));
    Redirect::to(&format!("/orders/{number}?saved=true")).into_response()
}

fn no_such_order() -> Response {
    (StatusCode::NOT_FOUND, "No such order.").into_response()
}
