//! Turns what the user wrote about an endpoint into one that can be called.

use anyhow::{Context, Result, anyhow, ensure};
use loopproof_client::Address;
use loopproof_client::Endpoint;
use loopproof_client::http::is_loopback;
use loopproof_client::secret::{Key, Redactor};
use loopproof_client::{Pace, Pins};
use loopproof_mock_server::DEFAULT_KEY;
use loopproof_wire::dialect::Auth;
use serde_json::{Map, Value};

use crate::args::EndpointArgs;
use crate::output::tell;

/// Holds the key, unless `--key-env` names another variable.
pub const KEY_VARIABLE: &str = "LOOPPROOF_API_KEY";

/// A longer name with both lower-case letters and digits is more likely a key.
const LONGEST_MIXED_NAME: usize = 24;

/// Whether the variables that hold the key and the secret headers must be set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Secrets {
    Required,
    /// For a dry run, which sends nothing.
    Optional,
}

/// Reads the key and the secret headers from the environment.
pub fn resolve(given: &EndpointArgs, secrets: Secrets, redactor: &Redactor) -> Result<Endpoint> {
    let url = given.url.as_ref().context("name the endpoint with --url")?;
    let address = Address::parse(url)?;
    if let Some(key) = &address.key {
        redactor.add(key);
    }
    let model = model(given, &address)?;
    let variable = key_variable(given);
    let users_key = key_text(given, &address, secrets)?;
    let key = Key::new(users_key.as_deref().unwrap_or(DEFAULT_KEY));
    let is_from_url = given.key_env.is_none() && address.key.is_some();
    let source = if is_from_url { "the URL" } else { variable };
    let key = key.map_err(|why| anyhow!("the key in {source} {why}"))?;
    let endpoint = Endpoint {
        key_is_made_up: users_key.is_none(),
        pace: Pace {
            per_minute: given.rpm,
            ..Pace::default()
        },
        key_env: variable.into(),
        headers: headers(given, secrets, redactor)?,
        extra_body: extra_body(given)?,
        pins: Pins {
            auth: given.auth,
            spelling: given.tool_spelling,
            result_form: given.result_form,
        },
        allow_http: given.allow_http,
        ..Endpoint::new(address, &model, key)
    };
    endpoint.register_secrets(redactor);
    Ok(endpoint)
}

/// Refuses what is no variable's name, or may be a key pasted in its place. Only a name that
/// passes is safe to quote in a message.
pub fn check_variable_name(name: &str) -> Result<()> {
    let starts_well = name.starts_with(|letter: char| !letter.is_ascii_digit());
    let is_one_word = name
        .chars()
        .all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    let looks_like_a_key = name.len() > LONGEST_MIXED_NAME
        && name.contains(|letter: char| letter.is_ascii_lowercase())
        && name.contains(|letter: char| letter.is_ascii_digit());
    ensure!(
        starts_well && is_one_word && !looks_like_a_key,
        "give the name of an environment variable, such as RELAY_KEY, and never the key itself"
    );
    Ok(())
}

/// `--model`, or else the model in the URL's path.
fn model(given: &EndpointArgs, address: &Address) -> Result<String> {
    let model = given.model.clone().or(address.model.clone());
    model
        .filter(|model| !model.trim().is_empty())
        .context("name the model with --model")
}

fn key_variable(given: &EndpointArgs) -> &str {
    given.key_env.as_deref().unwrap_or(KEY_VARIABLE)
}

/// The key comes from `--key-env`, or else from the URL, or else from the default variable.
/// `None` where the user need not give one.
fn key_text(given: &EndpointArgs, address: &Address, secrets: Secrets) -> Result<Option<String>> {
    let names_a_variable = given.key_env.is_some();
    if given.auth == Some(Auth::None) {
        ensure!(
            !names_a_variable && address.key.is_none(),
            "a key is given, but --auth none sends no key"
        );
        return Ok(None);
    }
    if !names_a_variable && let Some(key) = &address.key {
        return Ok(Some(key.clone()));
    }
    // A local gateway may have no keys, and one that passes them on to the mock may take any.
    let may_need_none = is_loopback(address.url()) || given.upstream.is_some();
    match read_secret(key_variable(given)) {
        Ok(key) => Ok(Some(key)),
        Err(_) if secrets == Secrets::Optional => Ok(None),
        Err(_) if may_need_none && !names_a_variable => {
            tell(&format!(
                "{KEY_VARIABLE} is not set, so a made-up key is sent."
            ));
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

fn read_secret(variable: &str) -> Result<String> {
    check_variable_name(variable)?;
    // The cause is not passed on, since it quotes a value that is not Unicode.
    std::env::var(variable)
        .map_err(|_| anyhow!("the variable {variable} is not set; it must hold the endpoint's key"))
}

fn headers(
    given: &EndpointArgs,
    secrets: Secrets,
    redactor: &Redactor,
) -> Result<Vec<(String, String)>> {
    let mut headers = Vec::new();
    for header in &given.headers {
        headers.push(split_header(header)?);
    }
    for header in &given.secret_headers {
        let (name, variable) = split_header(header)?;
        let value = match read_secret(&variable) {
            Ok(value) => value,
            Err(_) if secrets == Secrets::Optional => String::new(),
            Err(error) => return Err(error),
        };
        redactor.add_from_variable(&name, &value, &variable);
        headers.push((name, value.trim().into()));
    }
    Ok(headers)
}

fn split_header(header: &str) -> Result<(String, String)> {
    let (name, value) = header
        .split_once(':')
        .context("a header is written 'NAME: VALUE'")?;
    Ok((name.trim().into(), value.trim().into()))
}

fn extra_body(given: &EndpointArgs) -> Result<Map<String, Value>> {
    let Some(json) = &given.extra_body else {
        return Ok(Map::new());
    };
    // Only the column is passed on, since the parser's message can quote a secret.
    serde_json::from_str(json).map_err(|error| {
        let column = error.column();
        anyhow!("--extra-body must be a JSON object (column {column})")
    })
}
