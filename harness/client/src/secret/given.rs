//! Which of the values that a user gives are secrets. Both the name and the value are judged.

use heck::ToSnakeCase;
use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::search::Sighting;

/// A name that ends in one of these holds a credential, as in `X-Api-Key` or `accesstoken`.
const ENDINGS: [&str; 11] = [
    "key",
    "token",
    "secret",
    "password",
    "passwd",
    "auth",
    "authorization",
    "cookie",
    "credential",
    "credentials",
    "signature",
];
/// These suggest a credential wherever they stand in a name, and are sure to as the whole of it.
const HINTS: [&str; 8] = [
    "jwt",
    "assertion",
    "sig",
    "code",
    "session",
    "sid",
    "pass",
    "pwd",
];
/// A name that ends in one of these is about a credential, and holds none.
const HARMLESS_ENDINGS: [&str; 10] = [
    "type", "mode", "method", "scheme", "version", "name", "provider", "env", "file", "path",
];
/// What may stand before the credential in a header.
const SCHEMES: [&str; 4] = ["bearer", "basic", "token", "apikey"];
const SHORTEST_HINTED: usize = 8;
const SHORTEST_RANDOM: usize = 16;
/// No word is this long.
const LONGEST_WORD: usize = 20;

/// One secret in what the user gave.
pub struct Given {
    /// The name under which it stood.
    pub name: String,
    /// As it was written, which in a URL may be with escapes.
    pub spelling: String,
    /// The parts that must not be shown.
    pub secrets: Vec<String>,
    pub sighting: Sighting,
}

/// Whether a header, parameter, field or variable of this name is likely to hold a credential.
pub fn names_a_secret(name: &str) -> bool {
    let name = name.to_snake_case();
    let words: Vec<&str> = name.split('_').collect();
    let is_telling = |word: &&str| ENDINGS.contains(word);
    ends_as_a_credential(&name) || words.iter().any(is_telling)
}

fn ends_as_a_credential(snake_name: &str) -> bool {
    ENDINGS.iter().any(|ending| snake_name.ends_with(ending))
}

/// The secrets in the value of a header, parameter or field.
pub fn under_name(name: &str, value: &str) -> Vec<Given> {
    if let Ok(json @ Value::Object(_)) = serde_json::from_str(value) {
        return in_json(name, &json);
    }
    if let Some(url) = Url::parse(value).ok().filter(Url::has_host) {
        return in_url(&url);
    }
    match judge(name, value) {
        Some(sighting) => vec![Given::new(name, value, sighting)],
        None => Vec::new(),
    }
}

pub fn in_json(name: &str, value: &Value) -> Vec<Given> {
    match value {
        Value::String(text) => under_name(name, text),
        Value::Array(items) => items.iter().flat_map(|item| in_json(name, item)).collect(),
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(name, inner)| in_json(name, inner))
            .collect(),
        _ => Vec::new(),
    }
}

/// The password, and the secret parameters of the query and the fragment.
pub fn in_url(url: &Url) -> Vec<Given> {
    // A token may stand alone, in the place of the user's name.
    let mut parameters = vec![("password", url.password().unwrap_or(url.username()))];
    parameters.retain(|(_, password)| !password.is_empty());
    for list in [url.query(), url.fragment()].into_iter().flatten() {
        parameters.extend(list.split('&').filter_map(|pair| pair.split_once('=')));
    }
    let mut all = Vec::new();
    for (name, spelling) in parameters {
        let value = percent_decode_str(spelling).decode_utf8_lossy();
        for mut given in under_name(name, &value) {
            if given.spelling == value {
                given.spelling = spelling.to_owned();
            }
            all.push(given);
        }
    }
    all
}

impl Given {
    pub fn new(name: &str, value: &str, sighting: Sighting) -> Self {
        let value = value.trim();
        Self {
            name: name.to_owned(),
            spelling: value.to_owned(),
            secrets: secret_parts(name, value),
            sighting,
        }
    }
}

fn judge(name: &str, value: &str) -> Option<Sighting> {
    let name = name.to_snake_case();
    if ends_as_a_credential(&name) || HINTS.contains(&name.as_str()) {
        return Some(Sighting::Key);
    }
    let words: Vec<&str> = name.split('_').collect();
    let is_hinted = names_a_secret(&name) || words.iter().any(|word| HINTS.contains(word));
    let is_harmless = words.last().is_some_and(|it| HARMLESS_ENDINGS.contains(it));
    let may_be_secret = is_hinted && !is_harmless && value.len() >= SHORTEST_HINTED;
    // It may as well be the id of a trace or a tenant, which a sound endpoint repeats.
    (may_be_secret || looks_random(value)).then_some(Sighting::Private)
}

/// Names are made of words, while random text keeps changing between cases and digits.
fn looks_random(value: &str) -> bool {
    let mut letters = 0;
    let mut changes = 0;
    for word in value.split(|letter: char| !letter.is_ascii_alphanumeric()) {
        if word.len() > LONGEST_WORD {
            return true;
        }
        letters += word.len();
        let pairs = word.as_bytes().windows(2);
        changes += pairs.filter(|pair| changes_kind(pair[0], pair[1])).count();
    }
    letters >= SHORTEST_RANDOM && changes * 5 >= letters
}

fn changes_kind(first: u8, second: u8) -> bool {
    first.is_ascii_digit() != second.is_ascii_digit()
        || (first.is_ascii_lowercase() && second.is_ascii_uppercase())
}

/// An endpoint may repeat a credential without what stood around it, and may use those words freely.
fn secret_parts(name: &str, value: &str) -> Vec<String> {
    let mut parts = Vec::new();
    if let Ok(json @ Value::Object(_)) = serde_json::from_str(value) {
        parts.extend(in_json(name, &json).into_iter().flat_map(|it| it.secrets));
    } else if name.to_lowercase().ends_with("cookie") || value.contains("; ") {
        for (name, value) in value.split(';').filter_map(|pair| pair.split_once('=')) {
            let value = value.trim().trim_matches('"');
            if value.len() >= SHORTEST_HINTED || judge(name, value).is_some() {
                parts.push(value.to_owned());
            }
        }
    } else if let Some((scheme, credential)) = value.split_once(' ') {
        let credential = credential.trim();
        parts.push(credential.to_owned());
        parts.extend(password_in(credential));
        if !SCHEMES.contains(&scheme.to_lowercase().as_str()) {
            parts.retain(|part| part.len() >= SHORTEST_HINTED);
            parts.push(value.to_owned());
        }
    }
    if parts.is_empty() {
        parts.push(value.to_owned());
    }
    parts
}

/// `credential` may be `user:password` in base64.
fn password_in(credential: &str) -> Option<String> {
    let bytes = base64_simd::forgiving_decode_to_vec(credential.as_bytes()).ok()?;
    let text = String::from_utf8(bytes).ok()?;
    let (user, password) = text.split_once(':')?;
    // Some services take their key as the user's name.
    Some(if password.is_empty() { user } else { password }.to_owned())
}
