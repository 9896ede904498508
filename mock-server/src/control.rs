//! The script and the journal over HTTP, for tests written in other languages.

use axum::http::Method;
use serde_json::{Value, json};

use crate::access;
use crate::http::{Incoming, Outgoing};
use crate::journal::Entry;
use crate::service::Service;

pub const PATH_PREFIX: &str = "/_mock/";
const USAGE: &str = "The controls are POST /_mock/script and GET /_mock/journal.";

pub fn handle(service: &Service, request: &Incoming) -> Outgoing {
    let keys = access::credentials(request);
    if !keys.iter().any(|key| service.accepts_key(key)) {
        return refuse(401, "The controls need the mock's key.");
    }
    match (&request.method, request.path.as_str()) {
        (&Method::POST, "/_mock/script") => set_script(service, &request.body),
        (&Method::GET, "/_mock/journal") => take_journal(service),
        _ => refuse(404, USAGE),
    }
}

fn set_script(service: &Service, body: &[u8]) -> Outgoing {
    match serde_json::from_slice(body) {
        Ok(script) => {
            service.set_script(script);
            Outgoing::json(200, json!({}))
        }
        Err(error) => refuse(400, &format!("Not a script: {error}")),
    }
}

fn take_journal(service: &Service) -> Outgoing {
    let entries = service.take_journal();
    Outgoing::json(200, entries.iter().map(render_entry).collect())
}

fn render_entry(entry: &Entry) -> Value {
    // A body that is empty or not JSON is shown as null.
    let request = serde_json::from_slice(&entry.body).unwrap_or(Value::Null);
    json!({
        "path": entry.path,
        "request": request,
        "status": entry.status,
        "reply": entry.said.json(),
    })
}

fn refuse(status: u16, message: &str) -> Outgoing {
    Outgoing::json(status, json!({"error": {"message": message}}))
}
