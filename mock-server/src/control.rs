//! The script and the journal over HTTP, for tests written in other languages.

use axum::http::Method;
use serde_json::{Value, json};

use crate::access;
use crate::http::{Incoming, Outgoing};
use crate::service::Service;

pub fn handle(service: &Service, request: &Incoming) -> Outgoing {
    let refuse =
        |status: u16, message: &str| Outgoing::json(status, json!({"error": {"message": message}}));
    if !access::credentials(request).any(|key| service.accepts_key(key)) {
        return refuse(401, "The controls need the mock's key.");
    }
    match (&request.method, request.path.as_str()) {
        (&Method::POST, "/_mock/script") => match serde_json::from_slice(&request.body) {
            Ok(script) => {
                *service.script.lock() = script;
                Outgoing::json(200, json!({}))
            }
            Err(error) => refuse(400, &format!("Not a script: {error}")),
        },
        (&Method::GET, "/_mock/journal") => {
            let entries = service.journal.lock().take().into_iter().map(|entry| {
                let request: Value = serde_json::from_slice(&entry.body).unwrap_or_default();
                json!({"path": entry.path, "request": request, "status": entry.status, "reply": entry.said.json()})
            });
            Outgoing::json(200, entries.collect())
        }
        _ => refuse(
            404,
            "The controls are POST /_mock/script and GET /_mock/journal.",
        ),
    }
}
