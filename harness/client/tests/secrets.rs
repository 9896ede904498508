//! No everyday decoding brings a secret back, and what is harmless stays.
#![allow(clippy::unwrap_used)]

use std::io::Write;

use flate2::write::GzEncoder;
use loopproof_client::secret::{Redactor, Sighting};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

const MASK: &str = "[redacted]";

/// Each is undone by code that shares nothing with the search, and that passes over damage.
#[derive(Clone, Copy, Debug)]
enum Encoding {
    Base64,
    UrlSafeBase64,
    WrappedBase64,
    Hex,
    Percent,
    Json,
    UnicodeEscapes,
    Html,
    ByteList,
    /// A stream with this many characters in each event.
    Events(usize),
}

impl Encoding {
    fn apply(self, text: &str) -> String {
        let each_byte = |write: fn(u8) -> String| text.bytes().map(write).collect::<String>();
        match self {
            Self::Base64 => base64_simd::STANDARD.encode_to_string(text),
            Self::UrlSafeBase64 => base64_simd::URL_SAFE_NO_PAD.encode_to_string(text),
            Self::WrappedBase64 => pieces(&Self::Base64.apply(text), 20).join("\n"),
            Self::Hex => each_byte(|byte| format!("{byte:02X}")),
            Self::Percent => utf8_percent_encode(text, NON_ALPHANUMERIC).to_string(),
            Self::Json => json!(text).to_string(),
            Self::UnicodeEscapes => each_byte(|byte| format!("\\u{byte:04x}")),
            Self::Html => html_escape::encode_safe(text).into_owned(),
            Self::ByteList => format!("{:?}", text.as_bytes()),
            Self::Events(size) => {
                let event = |piece| format!("data: {}\n\n", json!({"id": "r1", "text": piece}));
                pieces(text, size).into_iter().map(event).collect()
            }
        }
    }

    fn undo(self, text: &str) -> String {
        let each_stretch = |read: &dyn Fn(&str) -> String| text.split(MASK).map(read).collect();
        let numbers = |digits: Vec<&str>, radix| -> String {
            let bytes = digits.iter().flat_map(|it| u8::from_str_radix(it, radix));
            bytes.map(char::from).collect()
        };
        match self {
            Self::Base64 | Self::UrlSafeBase64 | Self::WrappedBase64 => each_stretch(&from_base64),
            Self::Hex => {
                each_stretch(&|it| numbers(pieces(it, 2).iter().map(String::as_str).collect(), 16))
            }
            Self::Percent => percent_encoding::percent_decode_str(text)
                .decode_utf8_lossy()
                .into_owned(),
            Self::Json => serde_json::from_str(text).unwrap_or(text.replace('\\', "")),
            Self::UnicodeEscapes => each_stretch(&|it| numbers(it.split("\\u").collect(), 16)),
            Self::Html => html_escape::decode_html_entities(text).into_owned(),
            Self::ByteList => numbers(text.split(['[', ']', ',', ' ']).collect(), 10),
            Self::Events(_) => {
                let events = text.lines().filter_map(|line| line.strip_prefix("data: "));
                let events = events.flat_map(serde_json::from_str::<Value>);
                events
                    .filter_map(|event| event["text"].as_str().map(str::to_owned))
                    .collect()
            }
        }
    }
}

fn pieces(text: &str, size: usize) -> Vec<String> {
    let letters: Vec<char> = text.chars().collect();
    letters.chunks(size).map(String::from_iter).collect()
}

/// From each of the four places at which a group may begin.
fn from_base64(text: &str) -> String {
    let mut digits = text.replace('-', "+").replace('_', "/");
    digits.retain(|letter| letter.is_ascii_alphanumeric() || "+/".contains(letter));
    let mut decoded = Vec::new();
    for start in 0..digits.len().min(4) {
        let padded = format!("{}AAA", &digits[start..]);
        let whole_groups = &padded[..padded.len() / 4 * 4];
        decoded.extend(base64_simd::STANDARD.decode_to_vec(whole_groups).unwrap());
    }
    String::from_utf8_lossy(&decoded).into_owned()
}

fn encoding() -> impl Strategy<Value = Encoding> {
    use Encoding::*;
    let plain = [
        Base64,
        UrlSafeBase64,
        WrappedBase64,
        Hex,
        Percent,
        Json,
        UnicodeEscapes,
        Html,
        ByteList,
    ];
    prop_oneof![8 => prop::sample::select(plain.to_vec()), 1 => (1..12_usize).prop_map(Events)]
}

fn gives_away(text: &str, secret: &str) -> bool {
    let mut stretches = secret.as_bytes().windows(secret.len().min(16));
    stretches.any(|stretch| text.contains(str::from_utf8(stretch).unwrap()))
}

fn knowing(key: &str) -> Redactor {
    let redactor = Redactor::default();
    redactor.add(key);
    redactor
}

proptest! {
    #![proptest_config(Config {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn no_composition_of_encodings_hides_a_secret(
        secret in "[A-Za-z][0-9][A-Za-z0-9]{6}[A-Za-z0-9+/=&<_.-]{0,4}([A-Za-z0-9]{3}[+/&<'_.-]?){0,12}",
        before in "[ -~]{0,8}",
        cut in 0..5_usize,
        encodings in prop::collection::vec(encoding(), 0..4),
    ) {
        let shown = &secret[..(secret.len() - cut).max(secret.len().min(16))];
        let text = format!("{before} {shown}: refused");
        let encoded = encodings.iter().fold(text, |text, encoding| encoding.apply(&text));
        let undone = |text: &str| {
            encodings.iter().rev().fold(text.to_owned(), |text, encoding| encoding.undo(&text))
        };
        let redactor = knowing(&secret);

        let cleaned = redactor.clean(&encoded);
        prop_assert_eq!(redactor.sighting_in(encoded.as_bytes()), Some(Sighting::Key));
        prop_assert!(!gives_away(&undone(&cleaned), &secret), "{}", cleaned);
        prop_assert_eq!(redactor.sighting_in(cleaned.as_bytes()), None);
    }

    #[test]
    fn text_without_the_secret_stays_as_it_is(
        text in "\\PC{0,80}",
        encodings in prop::collection::vec(encoding(), 0..3),
    ) {
        let encoded = encodings.iter().fold(text, |text, encoding| encoding.apply(&text));
        prop_assert_eq!(knowing("q7Zr-41xk9Lm20pw8").clean(&encoded), encoded);
    }
}

#[test]
fn the_reader_of_the_property_does_get_an_unmasked_secret_back() {
    use Encoding::*;
    let secret = "ab/cd+ef&12345<678";
    for encoding in [WrappedBase64, Hex, Percent, Html, ByteList, Events(3)] {
        let encoded = UnicodeEscapes.apply(&encoding.apply(secret));
        let undone = encoding.undo(&UnicodeEscapes.undo(&encoded));
        assert!(gives_away(&undone, secret), "{encoding:?}");
    }
}

#[test]
fn rarer_spellings_are_masked_and_the_words_around_them_stay() {
    let key = "fake-key-for-this-example-only1";
    let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::default());
    gzip.write_all(key.as_bytes()).unwrap();
    let utf16: Vec<u8> = key.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for spelling in [
        key.to_uppercase(),
        key.chars().rev().collect(),
        pieces(key, 1).join(" "),
        pieces(&Encoding::Hex.apply(key), 2).join(":"),
        base64_simd::STANDARD.encode_to_string(gzip.finish().unwrap()),
        base64_simd::STANDARD.encode_to_string(utf16),
        "MZQWWZJNNNSXSLLGN5ZC25DINFZS2ZLYMFWXA3DFFVXW43DZGE".into(),
    ] {
        let cleaned = knowing(key).clean(&format!("refused ({spelling}), sorry"));
        assert!(cleaned.starts_with("refused ([redacted]"), "{cleaned}");
        assert!(cleaned.ends_with("), sorry"), "{cleaned}");
    }
}

#[test]
fn a_secret_that_is_spread_over_the_strings_of_a_body_is_masked() {
    let key = "q7Zr41xk9Lm20pw8Tt5v";
    let parts: Vec<Value> = pieces(key, 7)
        .iter()
        .map(|it| json!({"text": it}))
        .collect();
    let cleaned = knowing(key).clean_json(json!({"role": "model", "parts": parts}));
    let masked = vec![json!({"text": MASK}); 3];
    assert_eq!(cleaned, json!({"role": "model", "parts": masked}));
}

#[test]
fn a_key_that_is_short_or_made_of_words_is_told_from_chance() {
    use Sighting::{Key, Word};
    for (key, text, sighting) in [
        ("test", "the latest model", None),
        ("test", "a test failed", Some(Word)),
        ("test", "GET /v1?key=test", Some(Key)),
        ("test", "Authorization: Bearer test", Some(Key)),
        ("sk-1234", "unknown: sk-1234.", Some(Key)),
        ("no-api-key-required", "API key required", None),
        ("no-api-key-required", "got no-api-key-required", Some(Key)),
        ("q7Zr41xk9Lm20pw8Tt5v", "the key ending in Tt5v", None),
    ] {
        let seen = knowing(key).sighting_in(text.as_bytes());
        assert_eq!(seen, sighting, "{key} in {text}");
    }
}

#[test]
fn an_unknown_key_is_known_by_its_shape_or_its_place_in_a_url() {
    let redactor = Redactor::default();
    let googles = format!("AIza{}", "x".repeat(35));
    for (text, masked) in [
        (format!("({googles})"), "([redacted])"),
        (Encoding::Hex.apply(&googles), MASK),
        (
            "?key=operator-7f3a9c0d1e2b: 400".into(),
            "?key=[redacted]: 400",
        ),
        (
            r"\u0026api_key=operator-7f3a9c0d1e2b".into(),
            r"\u0026api_key=[redacted]",
        ),
    ] {
        assert_eq!(redactor.clean(&text), masked);
    }
    for placeholder in [
        "?key=YOUR_API_KEY_GOES_HERE",
        "?key=***",
        "?key=AIza...9c0d",
    ] {
        assert_eq!(redactor.clean(placeholder), placeholder);
    }
}

#[test]
fn a_value_is_judged_by_its_name_and_by_itself() {
    for (name, value, is_secret) in [
        ("X-Apikey", "hunter2", true),
        ("X-Portkey-Api-Key", "hunter2", true),
        ("X-Token-Id", "fake-token-for-this-example", true),
        (
            "Cf-Access-Jwt-Assertion",
            "fake-token-for-this-example",
            true,
        ),
        ("sig", "hunter2", true),
        ("x-team", "9f86d081884c7d659a2f", true),
        ("x-team", "1b4e28ba-2fa1-11d2-883f-0016d3cca427", true),
        ("x-portkey-provider", "google", false),
        ("x-portkey-retry-count", "1000", false),
        ("x-portkey-custom-host", "http://127.0.0.1:9000/v1", false),
        ("x-author", "Ada Lovelace", false),
        ("x-auth-type", "service-account", false),
        ("x-country-code", "en-GB", false),
        ("x-model", "gemini-2.5-computer-use-preview-10-2025", false),
    ] {
        let redactor = Redactor::default();
        redactor.add_from_value(name, value);
        assert_eq!(redactor.clean(value) == MASK, is_secret, "{name}: {value}");
    }
}

#[test]
fn the_credential_inside_a_header_is_masked_alone_and_the_rest_is_no_leak() {
    let config = r#"{"provider":"google","api_key":"s3cret-value"}"#;
    for (name, value, harmless) in [
        (
            "Authorization",
            "Basic s3cret-value",
            "Basic auth is needed",
        ),
        ("Authorization", "Basic bWU6czNjcmV0LXZhbHVl", "me"),
        (
            "Cookie",
            "lang=en; session=s3cret-value",
            "lang=en; session=x",
        ),
        ("x-portkey-config", config, r#"{"provider":"google"}"#),
    ] {
        let redactor = Redactor::default();
        redactor.add_from_variable(name, value, "VALUE");
        assert_eq!(redactor.clean("s3cret-value"), MASK, "{value}");
        assert_eq!(redactor.clean(harmless), harmless);
        let line = redactor.command([format!("{name}: {value}")]);
        assert_eq!(line, format!("'{name}: '\"$VALUE\""));
    }
}

#[test]
fn a_secret_without_a_variable_gets_one_that_the_shell_asks_for() {
    let redactor = Redactor::default();
    redactor.add_from_value("X-Api-Key", "fake'key!for-this-example");
    let line = redactor.command(["--header", "X-Api-Key: fake'key!for-this-example", "it's"]);
    let expected = r#"--header 'X-Api-Key: '"${LOOPPROOF_SECRET_X_API_KEY:?}" 'it'\''s'"#;
    assert_eq!(line, expected);
}
