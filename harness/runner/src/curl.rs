//! The `curl` command that repeats a request. It reads each secret from a variable.

use loopproof_client::{Credential, Exchange};
use loopproof_reports::BODY_FROM_FILE;
use loopproof_wire::dialect::Auth;

use crate::evidence::Evidence;

/// `None` if the request has a body and there is no folder to keep it in.
pub(crate) fn curl(exchange: &Exchange, evidence: &Evidence) -> Option<String> {
    let redactor = &evidence.redactor;
    let mut command = String::from("curl -i --no-progress-meter ");
    command += &redactor.command([exchange.url.as_str()]);
    command += &key_argument(exchange);
    if let Some(file) = &exchange.endpoint.trust.file {
        command += " --cacert ";
        command += &redactor.command([file.to_string_lossy()]);
    }
    for (name, value) in &exchange.endpoint.headers {
        if !exchange.credential.leaves_out(name) {
            command += " -H ";
            command += &redactor.command([format!("{name}: {value}")]);
        }
    }
    if !exchange.body.is_empty() {
        let file = evidence.request_body(exchange)?;
        command += &format!(" -H 'content-type: application/json'{BODY_FROM_FILE}{file}");
    }
    Some(command)
}

fn key_argument(exchange: &Exchange) -> String {
    let endpoint = &exchange.endpoint;
    let key = match &exchange.credential {
        Credential::Real if endpoint.key_is_made_up => endpoint.key.expose().to_owned(),
        Credential::Real => format!("${}", endpoint.key_env),
        Credential::Wrong(key) => key.expose().to_owned(),
        Credential::Missing => return String::new(),
    };
    match exchange.route.auth {
        Auth::Header => format!(" -H \"x-goog-api-key: {key}\""),
        Auth::Bearer => format!(" -H \"Authorization: Bearer {key}\""),
        // curl escapes the value, which may hold a `+` or a `&`.
        Auth::Query => format!(" --url-query \"key={key}\""),
        Auth::None => String::new(),
    }
}
