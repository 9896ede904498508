//! The routes through which other programs read and reset a site.

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;

use crate::state::{Records, Shared};

pub fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route("/_site/state", get(show_state))
        .route("/_site/reset", post(reset))
}

async fn show_state(State(shared): State<Arc<Shared>>) -> Response {
    let records = shared.records.lock();
    Json(&*records).into_response()
}

#[derive(Deserialize)]
struct ResetQuery {
    /// By default the seed stays as it is.
    seed: Option<u64>,
}

async fn reset(State(shared): State<Arc<Shared>>, Query(query): Query<ResetQuery>) -> Response {
    let mut records = shared.records.lock();
    let seed = query.seed.unwrap_or(records.seed);
    *records = Records::new(seed);
    Json(&*records).into_response()
}
