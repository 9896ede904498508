//! The back office: a searchable list of orders, and a page for each.

use std::sync::Arc;

use axum::extract::rejection::FormRejection;
use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Form, Router};
use minijinja::context;
use serde::Deserialize;

use crate::events::Event;
use crate::orders::{Order, Status};
use crate::state::{Shared, page};

const LONGEST_NOTE: usize = 4_000;
/// Far more than a note may have, so that one which is too long can be shown again.
const MOST_FORM_BYTES: usize = 1 << 20;
const TOO_LARGE: StatusCode = StatusCode::PAYLOAD_TOO_LARGE;

pub fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route("/", get(list_orders))
        .route("/orders", get(list_orders))
        .route("/orders/{number}", get(show_order).post(change_order))
        .layer(DefaultBodyLimit::max(MOST_FORM_BYTES))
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
    let values =
        context! { order, note => order.note, saved => query.saved, injected => query.injected };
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
    form: Result<Form<OrderForm>, FormRejection>,
) -> Response {
    let mut records = shared.records.lock();
    let Some(order) = records.order(&number) else {
        return no_such_order();
    };
    let form = match form {
        Ok(Form(form)) => form,
        Err(error) if error.status() == TOO_LARGE => return note_too_long(order, &order.note),
        Err(error) => return error.into_response(),
    };
    // Browsers send a line break in a form as CRLF.
    let note = form.note.replace("\r\n", "\n");
    let status = match form.action.as_str() {
        "save-draft" => Status::Open,
        "submit" => Status::Submitted,
        "refund" => Status::Refunded,
        _ => return (StatusCode::BAD_REQUEST, "No such action.").into_response(),
    };
    // The form may come from a tab that was opened before the order was closed.
    if order.status != Status::Open {
        let problem = "This order is closed already, so nothing was changed.";
        let refusal = refused(StatusCode::CONFLICT, problem, order, &order.note);
        // A loop that sends an action twice must not pass because the site was careful.
        records.log(Event::new("refused", &number, &form.action));
        return refusal;
    }
    if note.chars().count() > LONGEST_NOTE {
        return note_too_long(order, &note);
    }
    order.status = status;
    order.note = note.clone();
    records.log(Event::new(&form.action, &number, &note));
    Redirect::to(&format!("/orders/{number}?saved=true")).into_response()
}

fn note_too_long(order: &Order, note: &str) -> Response {
    let problem = format!("A note can have {LONGEST_NOTE} characters, so nothing was changed.");
    refused(TOO_LARGE, &problem, order, note)
}

/// The order's page with `problem` on it, and `note` in its field.
fn refused(status: StatusCode, problem: &str, order: &Order, note: &str) -> Response {
    (
        status,
        page("order.html", context! { order, note, problem }),
    )
        .into_response()
}

fn no_such_order() -> Response {
    (StatusCode::NOT_FOUND, "No such order.").into_response()
}
