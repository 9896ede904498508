//! Keys, and the one place that removes them from text.

use std::sync::{Arc, LazyLock};

use parking_lot::RwLock;
use regex::Regex;
use secrecy::{ExposeSecret, SecretString};

const MASK: &str = "[redacted]";
/// Shorter secrets, such as `test`, are masked only as whole words.
const DISTINCTIVE: usize = 8;

/// Shapes of real keys, masked even when nobody told us about them.
static KEY_SHAPES: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?-u)\b(AIza[0-9A-Za-z_-]{35,}|ya29\.[0-9A-Za-z_.-]{30,}|sk-[0-9A-Za-z_-]{20,})")
        .ok()
});

#[derive(Clone, Debug)]
pub struct Key(SecretString);

impl Key {
    /// Takes a key as it comes out of a file or a clipboard, with stray white space.
    pub fn new(text: &str) -> Result<Self, &'static str> {
        match text.trim_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}') {
            "" => Err("is empty"),
            key if key.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(Self(key.into())),
            _ => Err("holds a space or a character that no HTTP header can carry"),
        }
    }

    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

/// Whether a header, parameter or field of this name is likely to hold a credential.
pub fn names_a_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    [
        "key",
        "auth",
        "secret",
        "cookie",
        "password",
        "credential",
        "signature",
    ]
    .iter()
    .any(|word| name.contains(word))
        || name.ends_with("token")
}

#[derive(Clone, Default)]
pub struct Redactor {
    /// Longest first, so that no part of a longer secret is left beside the mask of a shorter one.
    spellings: Arc<RwLock<Vec<SecretString>>>,
    /// For secrets with punctuation, of which each encoder escapes a different part.
    partly_escaped: Arc<RwLock<Vec<Regex>>>,
}

impl std::fmt::Debug for Redactor {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("Redactor").finish_non_exhaustive()
    }
}

/// Matches `secret` with each mark as it is, or escaped as in a URL, JSON or HTML.
fn however_escaped(secret: &str) -> Option<Regex> {
    let spell = |letter: char| match u32::from(letter) {
        _ if letter.is_ascii_alphanumeric() => letter.to_string(),
        code => format!(
            r"(?:\\*\x{{{code:x}}}|(?i:%(?:25)?{code:02x}|\\+u{code:04x}|&#x{code:x};)|&#{code};)"
        ),
    };
    let is_worthwhile = secret.len() >= DISTINCTIVE
        && secret.contains(|letter: char| !letter.is_ascii_alphanumeric());
    is_worthwhile.then(|| Regex::new(&secret.chars().map(spell).collect::<String>()).ok())?
}

impl Redactor {
    pub fn add(&self, secret: &str) {
        let secret = secret.trim().trim_start_matches("Bearer ");
        let in_json = serde_json::Value::from(secret).to_string();
        let in_json = in_json.trim_matches('"');
        let in_url: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let in_base64 = base64_simd::STANDARD_NO_PAD.encode_to_string(secret);
        let mut spellings = self.spellings.write();
        if !spellings
            .iter()
            .any(|known| known.expose_secret() == secret)
        {
            self.partly_escaped.write().extend(however_escaped(secret));
        }
        for spelling in [
            secret,
            in_json,
            &in_json.replace('/', "\\/"),
            &in_url,
            &in_base64,
        ] {
            if !spelling.is_empty()
                && !spellings
                    .iter()
                    .any(|known| known.expose_secret() == spelling)
            {
                spellings.push(spelling.into());
            }
        }
        spellings.sort_by_key(|spelling| std::cmp::Reverse(spelling.expose_secret().len()));
    }

    /// Adds the password of a URL, and the parameters whose names say that they are secret.
    pub fn add_from_url(&self, url: &url::Url) {
        url.query_pairs()
            .filter(|(name, _)| names_a_secret(name))
            .for_each(|(_, value)| self.add(&value));
        self.add(url.password().unwrap_or_default());
    }

    /// Adds the strings under such names, at any depth.
    pub fn add_from_json(&self, name: &str, value: &serde_json::Value) {
        match value {
            serde_json::Value::String(text) if names_a_secret(name) => self.add(text),
            serde_json::Value::Array(items) => {
                items.iter().for_each(|item| self.add_from_json(name, item))
            }
            serde_json::Value::Object(fields) => fields
                .iter()
                .for_each(|(name, inner)| self.add_from_json(name, inner)),
            _ => {}
        }
    }

    pub fn clean(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in self
            .spellings
            .read()
            .iter()
            .map(ExposeSecret::expose_secret)
        {
            if text.contains(secret) {
                text = if secret.len() >= DISTINCTIVE {
                    text.replace(secret, MASK)
                } else {
                    mask_word(&text, secret)
                };
            }
        }
        for shape in self.partly_escaped.read().iter().chain(KEY_SHAPES.as_ref()) {
            if shape.is_match(&text) {
                text = shape.replace_all(&text, MASK).into_owned();
            }
        }
        text
    }

    /// Whether `text` holds a secret that could not be there by chance.
    pub fn finds_secret(&self, text: &str) -> bool {
        let known = |secret: &SecretString| {
            secret.expose_secret().len() >= DISTINCTIVE && text.contains(secret.expose_secret())
        };
        self.spellings.read().iter().any(known)
            || KEY_SHAPES
                .as_ref()
                .is_some_and(|shapes| shapes.is_match(text))
    }
}

fn mask_word(text: &str, word: &str) -> String {
    let (mut masked, mut copied) = (String::new(), 0);
    for (start, _) in text.match_indices(word) {
        let end = start + word.len();
        let mut neighbours = text[..start]
            .chars()
            .next_back()
            .into_iter()
            .chain(text[end..].chars().next());
        if !neighbours.any(char::is_alphanumeric) {
            masked.extend([&text[copied..start], MASK]);
            copied = end;
        }
    }
    masked + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_masked_however_it_is_spelled() {
        let redactor = Redactor::default();
        redactor.add("ab/cd+ef12345");
        redactor.add("test");
        let text =
            r"ab/cd+ef12345 ab%2Fcd%2Bef12345 ab\/cd+ef12345 YWIvY2QrZWYxMjM0NQ key=test latest";
        assert_eq!(
            redactor.clean(text),
            "[redacted] [redacted] [redacted] [redacted] key=[redacted] latest"
        );
        for partly in [
            "ab/cd%2Bef12345",
            "ab%2fcd+ef12345",
            r"ab/cd\u002bef12345",
            "ab&#x2F;cd%252Bef12345",
        ] {
            assert_eq!(redactor.clean(partly), "[redacted]");
        }
        assert_eq!(
            redactor.clean(&format!("(AIza{})", "x".repeat(35))),
            "([redacted])"
        );
    }

    #[test]
    fn stray_white_space_is_not_part_of_a_key() {
        assert_eq!(Key::new("\u{feff} abc\r\n").unwrap().expose(), "abc");
        assert!(Key::new("\n").is_err() && Key::new("a\nb").is_err());
        assert!(!format!("{:?}", Key::new("hunter22").unwrap()).contains("hunter22"));
    }
}
