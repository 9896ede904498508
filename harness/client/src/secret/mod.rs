//! Keys, and the one place that removes them from text.

use std::cmp::Reverse;
use std::sync::{Arc, LazyLock};

use parking_lot::RwLock;
use regex::{Captures, Regex};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::Url;

const MASK: &str = "[redacted]";
/// Shorter secrets, such as `test`, are masked only as whole words.
const DISTINCTIVE_LENGTH: usize = 8;
const SECRET_WORDS: [&str; 7] = [
    "key",
    "auth",
    "secret",
    "cookie",
    "password",
    "credential",
    "signature",
];
const KEY_PATTERN: &str =
    r"(?-u)\b(AIza[0-9A-Za-z_-]{35,}|ya29\.[0-9A-Za-z_.-]{30,}|sk-[0-9A-Za-z_-]{20,})";

const KEY_IN_URL_PATTERN: &str =
    r"(?i-u)((?:[?&]|&amp;|\\u0026)(?:api[_-]?)?key=)([0-9a-z_%+/-]{16,})";

/// Shapes of real keys, masked even when nobody told us about them.
static KEY_SHAPES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(KEY_PATTERN).expect("KEY_PATTERN is a valid regex"));

/// A URL's `key` parameter, and its value. An operator's key may have any shape.
static KEY_IN_URL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(KEY_IN_URL_PATTERN).expect("KEY_IN_URL_PATTERN is a valid regex"));

#[derive(Clone, Debug)]
pub struct Key(SecretString);

/// Reads as the end of a sentence about the key.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum BadKey {
    #[error("is empty")]
    Empty,
    #[error("holds a space or a character that no HTTP header can carry")]
    NotAscii,
}

#[derive(Clone, Default)]
pub struct Redactor(Arc<RwLock<Known>>);

#[derive(Default)]
struct Known {
    /// Longest first, so that no part of a longer secret is left beside the mask of a shorter one.
    spellings: Vec<SecretString>,
    /// For secrets with punctuation, of which each encoder escapes a different part.
    partly_escaped: Vec<Regex>,
}

impl Key {
    /// Takes a key as it comes out of a file or a clipboard, with stray white space.
    pub fn new(text: &str) -> Result<Self, BadKey> {
        let key = text.trim_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}');
        if key.is_empty() {
            return Err(BadKey::Empty);
        }
        if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(BadKey::NotAscii);
        }
        Ok(Self(key.into()))
    }

    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

/// Whether a header, parameter or field of this name is likely to hold a credential.
pub fn names_a_secret(name: &str) -> bool {
    // Portkey has its name in all its headers, and of the plain ones only a config may hold a key.
    let mut name = name.to_lowercase();
    if !name.ends_with("config") {
        name = name.replace("portkey", "");
    }
    SECRET_WORDS.iter().any(|word| name.contains(word)) || name.ends_with("token")
}

/// Whether `text` holds something shaped like a real key, or a URL that carries one.
pub fn holds_key_shape(text: &str) -> bool {
    let mut parameters = KEY_IN_URL.captures_iter(text);
    KEY_SHAPES.is_match(text) || parameters.any(|found| !is_placeholder(&found[2]))
}

/// Words such as `YOUR_API_KEY_GOES_HERE` have no digit, and a real key nearly always has one.
fn is_placeholder(value: &str) -> bool {
    !value.contains(|letter: char| letter.is_ascii_digit())
}

fn mask_key_in_url(found: &Captures) -> String {
    if is_placeholder(&found[2]) {
        return found[0].to_owned();
    }
    format!("{}{MASK}", &found[1])
}

impl Redactor {
    pub fn add(&self, secret: &str) {
        let secret = secret.trim().trim_start_matches("Bearer ");
        let mut known = self.0.write();
        if secret.is_empty() || known.has(secret) {
            return;
        }
        if let Some(pattern) = however_escaped(secret) {
            known.partly_escaped.push(pattern);
        }
        for spelling in spellings(secret) {
            if !known.has(&spelling) {
                known.spellings.push(spelling.into());
            }
        }
        known
            .spellings
            .sort_by_key(|spelling| Reverse(spelling.expose_secret().len()));
    }

    /// Adds the password of a URL, and the parameters whose names say that they are secret.
    pub fn add_from_url(&self, url: &Url) {
        for (name, value) in url.query_pairs() {
            if names_a_secret(&name) {
                self.add(&value);
            }
        }
        if let Some(password) = url.password() {
            self.add(password);
        }
    }

    /// Adds the strings under such names, at any depth.
    pub fn add_from_json(&self, name: &str, value: &Value) {
        match value {
            Value::String(text) if names_a_secret(name) => self.add(text),
            Value::Array(items) => {
                for item in items {
                    self.add_from_json(name, item);
                }
            }
            Value::Object(fields) => {
                for (inner_name, inner) in fields {
                    self.add_from_json(inner_name, inner);
                }
            }
            _ => {}
        }
    }

    pub fn clean(&self, text: &str) -> String {
        let known = self.0.read();
        let mut text = text.to_owned();
        for secret in known.exposed() {
            if !text.contains(secret) {
                continue;
            }
            if secret.len() >= DISTINCTIVE_LENGTH {
                text = text.replace(secret, MASK);
            } else {
                text = mask_word(&text, secret);
            }
        }
        for pattern in known.partly_escaped.iter().chain([&*KEY_SHAPES]) {
            if pattern.is_match(&text) {
                text = pattern.replace_all(&text, MASK).into_owned();
            }
        }
        if KEY_IN_URL.is_match(&text) {
            text = KEY_IN_URL.replace_all(&text, mask_key_in_url).into_owned();
        }
        text
    }

    /// Whether `text` holds one of our secrets that is too long to be there by chance.
    pub fn holds_known_secret(&self, text: &str) -> bool {
        let known = self.0.read();
        let mut distinctive = known
            .exposed()
            .filter(|secret| secret.len() >= DISTINCTIVE_LENGTH);
        distinctive.any(|secret| text.contains(secret))
            || known
                .partly_escaped
                .iter()
                .any(|pattern| pattern.is_match(text))
    }
}

impl std::fmt::Debug for Redactor {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("Redactor").finish_non_exhaustive()
    }
}

impl Known {
    fn exposed(&self) -> impl Iterator<Item = &str> {
        self.spellings.iter().map(ExposeSecret::expose_secret)
    }

    fn has(&self, spelling: &str) -> bool {
        self.exposed().any(|known| known == spelling)
    }
}

/// As it is, in JSON, in a URL and in base64.
fn spellings(secret: &str) -> [String; 5] {
    let quoted = Value::from(secret).to_string();
    let in_json = quoted.trim_matches('"');
    [
        secret.to_owned(),
        in_json.to_owned(),
        in_json.replace('/', "\\/"),
        url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
        base64_simd::STANDARD_NO_PAD.encode_to_string(secret),
    ]
}

/// Matches `secret` with each mark as it is, or escaped as in a URL, JSON or HTML.
fn however_escaped(secret: &str) -> Option<Regex> {
    let has_marks = secret.contains(|letter: char| !letter.is_ascii_alphanumeric());
    if secret.len() < DISTINCTIVE_LENGTH || !has_marks {
        return None;
    }
    let mut pattern = String::new();
    for letter in secret.chars() {
        if letter.is_ascii_alphanumeric() {
            pattern.push(letter);
            continue;
        }
        let code = u32::from(letter);
        let as_it_is = format!(r"\\*\x{{{code:x}}}");
        let in_hex = format!(r"(?i:%(?:25)?{code:02x}|\\+u{code:04x}|&#x{code:x};)");
        pattern.push_str(&format!("(?:{as_it_is}|{in_hex}|&#{code};)"));
    }
    // Only a secret of many kilobytes is too large for a pattern. Its plain spellings still hold.
    Regex::new(&pattern).ok()
}

fn mask_word(text: &str, word: &str) -> String {
    let mut masked = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(word) {
        let end = start + word.len();
        let is_inside_a_word = text[..start].ends_with(char::is_alphanumeric)
            || text[end..].starts_with(char::is_alphanumeric);
        if !is_inside_a_word {
            masked.push_str(&text[copied..start]);
            masked.push_str(MASK);
            copied = end;
        }
    }
    masked + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_masked_and_found_however_it_is_spelled() {
        let redactor = Redactor::default();
        redactor.add("ab/cd+ef12345");
        let spellings = [
            "ab/cd+ef12345",
            "ab%2Fcd%2Bef12345",
            r"ab\/cd+ef12345",
            "YWIvY2QrZWYxMjM0NQ",
            "ab/cd%2Bef12345",
            "ab%2fcd+ef12345",
            r"ab/cd\u002bef12345",
            "ab&#x2F;cd%252Bef12345",
        ];
        for spelling in spellings {
            assert_eq!(redactor.clean(&format!("({spelling})")), "([redacted])");
            assert!(redactor.holds_known_secret(spelling), "{spelling}");
        }
    }

    #[test]
    fn a_short_secret_is_masked_only_as_a_word() {
        let redactor = Redactor::default();
        redactor.add("test");
        assert_eq!(redactor.clean("key=test latest"), "key=[redacted] latest");
        assert!(!redactor.holds_known_secret("key=test"));
    }

    #[test]
    fn an_unknown_key_is_masked_by_its_shape() {
        let text = format!("(AIza{})", "x".repeat(35));
        assert_eq!(Redactor::default().clean(&text), "([redacted])");
    }

    #[test]
    fn a_key_of_any_shape_is_masked_and_found_in_a_url() {
        for start in ["?key=", "?alt=sse&key=", r"?alt=sse\u0026api_key="] {
            let text = format!("POST https://up.test/v1{start}operator-7f3a9c0d1e2b: 400");
            let masked = format!("POST https://up.test/v1{start}[redacted]: 400");
            assert_eq!(Redactor::default().clean(&text), masked);
            assert!(holds_key_shape(&text));
            assert!(!holds_key_shape(&masked));
        }
    }

    #[test]
    fn a_placeholder_in_a_url_is_not_a_key() {
        for value in ["YOUR_API_KEY_GOES_HERE", "***", "AIza...9c0d"] {
            let text = format!("call https://up.test/v1?key={value}");
            assert_eq!(Redactor::default().clean(&text), text);
            assert!(!holds_key_shape(&text));
        }
    }

    #[test]
    fn stray_white_space_is_not_part_of_a_key() {
        assert_eq!(Key::new("\u{feff} abc\r\n").unwrap().expose(), "abc");
        assert!(Key::new("\n").is_err());
        assert!(Key::new("a\nb").is_err());
        assert!(!format!("{:?}", Key::new("hunter22").unwrap()).contains("hunter22"));
    }
}
