//! Faults in how keys are accepted and passed on.

use super::fault::Effect::{Intercept, Request};
use super::fault::{ALL, Fault, NATIVE};
use super::passing::Passing;
use crate::access;
use crate::http::{Incoming, Outgoing};

pub const FAULTS: &[Fault] = &[
    Fault {
        name: "query-key-refused",
        dialects: NATIVE,
        about: "a key in the query gets 401",
        effects: &[Intercept(refuse_key_in_query)],
    },
    Fault {
        name: "goog-key-header-refused",
        dialects: NATIVE,
        about: "the x-goog-api-key header gets 401; only ?key= works",
        effects: &[Intercept(refuse_key_in_header)],
    },
    Fault {
        name: "upstream-credential-misplaced",
        dialects: NATIVE,
        about: "the key goes upstream as a bearer token",
        effects: &[Request(send_key_as_bearer)],
    },
    Fault {
        name: "native-route-unauthenticated",
        dialects: NATIVE,
        about: "any key is accepted",
        effects: &[Request(accept_any_key)],
    },
    Fault {
        name: "missing-key-accepted",
        dialects: ALL,
        about: "a request without a key is served",
        effects: &[Request(accept_missing_key)],
    },
];

const KEY_HEADER: &str = "x-goog-api-key";
const NO_CREDENTIALS: &str = "Missing credentials.";

fn refuse_key_in_query(passing: &Passing) -> Option<Outgoing> {
    let is_in_query = passing.request.parameter("key").is_some();
    is_in_query.then(|| passing.refuse(401, NO_CREDENTIALS))
}

fn refuse_key_in_header(passing: &Passing) -> Option<Outgoing> {
    let is_in_header = passing.request.header(KEY_HEADER).is_some();
    is_in_header.then(|| passing.refuse(401, NO_CREDENTIALS))
}

fn send_key_as_bearer(passing: &mut Passing) {
    let request = &mut passing.request;
    let key = access::credentials(request)
        .first()
        .map(|key| key.to_string());
    remove_keys(request);
    if let Some(key) = key {
        set_bearer(request, &key);
    }
}

fn accept_any_key(passing: &mut Passing) {
    if has_key(&passing.request) {
        use_upstream_key(passing);
    }
}

fn accept_missing_key(passing: &mut Passing) {
    if !has_key(&passing.request) {
        use_upstream_key(passing);
    }
}

fn has_key(request: &Incoming) -> bool {
    !access::credentials(request).is_empty()
}

fn use_upstream_key(passing: &mut Passing) {
    let request = &mut passing.request;
    remove_keys(request);
    if passing.target.dialect.is_native() {
        request.set_header(KEY_HEADER, passing.upstream_key);
    } else {
        set_bearer(request, passing.upstream_key);
    }
}

fn set_bearer(request: &mut Incoming, key: &str) {
    request.set_header("authorization", &format!("Bearer {key}"));
}

fn remove_keys(request: &mut Incoming) {
    request.headers.remove(KEY_HEADER);
    request.headers.remove("authorization");
    request.query.retain(|(name, _)| name != "key");
}
