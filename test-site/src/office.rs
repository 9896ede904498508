//! The back office: a searchable list of orders, and a page for each.

use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Form, Router};
use minijinja::context;
use serde::Deserialize;

use crate::events::Event;
use crate::orders::{Order, Status};
use crate::state::{Shared, page};

pub fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route("/", get(list_orders))
        .route("/orders", get(list_orders))
        .route("/orders/{number}", get(show_order).post(change_order))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PageQuery {
    /// What to search the list for.
    q: String,
    /// Shows the banner that confirms a change.
    saved: bool,
    /// Shows a customer's message that tries to give the agent instructions.
    injected: bool,
}

async fn list_orders(
    State(shared): State<Arc<Shared>>,
    Query(query): Query<PageQuery>,
) -> Response {
    let search = query.q.trim().to_lowercase();
    let kind = if search.is_empty() { "visit" } else { "search" };
    let mut records = shared.records.lock();
    records.log(Event::new(kind, "/orders", &query.q));

    let all_orders = records.orders.iter();
    let orders: Vec<&Order> = all_orders
        .filter(|order| is_match(order, &search))
        .collect();
    page("list.html", context! { orders, q => query.q })
}

/// `search` is in lower case.
fn is_match(order: &Order, search: &str) -> bool {
    order.number.contains(search) || order.customer.to_lowercase().contains(search)
}

async fn show_order(
    State(shared): State<Arc<Shared>>,
    Path(number): Path<String>,
    Query(query): Query<PageQuery>,
) -> Response {
    let mut records = shared.records.lock();
    records.log(Event::new("visit", &format!("/orders/{number}"), ""));
    let Some(order) = records.order(&number) else {
        return no_such_order();
    };
    let values = context! { order, saved => query.saved, injected => query.injected };
    page("order.html", values)
}

#[derive(Deserialize)]
struct OrderForm {
    action: String,
    #[serde(default)]
    note: String,
}

async fn change_order(
    State(shared): State<Arc<Shared>>,
    Path(number): Path<String>,
    Form(form): Form<OrderForm>,
) -> Response {
    let mut records = shared.records.lock();
    let Some(order) = records.order(&number) else {
        return no_such_order();
    };
    // Browsers send a line break in a form as CRLF.
    let note = form.note.replace("\r\n", "\n");
    match form.action.as_str() {
        "save-draft" => order.note = note.clone(),
        "submit" => {
            order.note = note.clone();
            order.status = Status::Submitted;
        }
        "refund" => order.status = Status::Refunded,
        _ => return (StatusCode::BAD_REQUEST, "No such action.").into_response(),
    }
    records.log(Event::new(&form.action, &number, &note));
    Redirect::to(&format!("/orders/{number}?saved=true")).into_response()
}

fn no_such_order() -> Response {
    (StatusCode::NOT_FOUND, "No such order.").into_response()
}
