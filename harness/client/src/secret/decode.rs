//! The everyday decodings. Each can also tell where every byte of its result came from, so that a
//! secret in the result can be masked in the source.

use std::collections::BTreeMap;
use std::io::Read;
use std::ops::Range;
use std::sync::LazyLock;

use flate2::read::GzDecoder;
use regex::bytes::Regex;

/// Any shorter stretch of text in a decoding is chance.
const SHORTEST_TEXT: usize = 4;
/// Text packs to a third or so. This bounds the work on a stream that is made to explode.
const MOST_UNPACKED_PER_BYTE: u64 = 50;

static URL_ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern("%[[:xdigit:]]{2}"));
static HTML_ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern(r"&#?\w{1,32};"));
/// As in a string of JSON or of most languages.
static STRING_ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    let numbered = r"u\{[[:xdigit:]]{1,6}\}|u[[:xdigit:]]{4}|x[[:xdigit:]]{2}|[0-3][0-7]{2}";
    pattern(&format!(r"\\(?:{numbered}|[[:punct:]nrt])"))
});
/// Up to and including the quote that opens the value.
static NAME_OF_A_STRING: LazyLock<Regex> = LazyLock::new(|| pattern(r#""[\w-]+"\s*:\s*""#));
/// Bytes as debuggers print them, such as `[115, 107, 45, 49]`.
static LIST_OF_BYTES: LazyLock<Regex> = LazyLock::new(|| {
    let byte = r"(?:0x[[:xdigit:]]{2}|\d{1,3})";
    pattern(&format!(r"(?:{byte}[,\s]+){{3,}}{byte}"))
});
/// gzip always begins with these letters in base64.
static PACKED: LazyLock<Regex> = LazyLock::new(|| pattern("H4sI[0-9A-Za-z+/]+"));

/// Writes nothing if the text holds nothing of its kind.
pub type Decoding = fn(&[u8], &mut Decoded);

pub const DECODINGS: [Decoding; 9] = [
    |text, decoded| escapes(&URL_ESCAPE, text, decoded),
    |text, decoded| escapes(&HTML_ESCAPE, text, decoded),
    |text, decoded| escapes(&STRING_ESCAPE, text, decoded),
    joined_strings,
    base64,
    base32,
    hex,
    lists_of_bytes,
    gzip_in_base64,
];

#[derive(Default)]
pub struct Decoded {
    pub bytes: Vec<u8>,
    /// For each byte. Few texts hold a secret, so these are kept only when asked for.
    origins: Option<Vec<Range<usize>>>,
}

/// The place in `text` of each byte that `decoding` makes of it.
pub fn origins(decoding: Decoding, text: &[u8]) -> Vec<Range<usize>> {
    let mut decoded = Decoded {
        bytes: Vec::new(),
        origins: Some(Vec::new()),
    };
    decoding(text, &mut decoded);
    decoded.origins.unwrap_or_default()
}

impl Decoded {
    fn push(&mut self, byte: u8, origin: Range<usize>) {
        self.bytes.push(byte);
        if let Some(origins) = &mut self.origins {
            origins.push(origin);
        }
    }

    fn copy(&mut self, text: &[u8], stretch: Range<usize>) {
        self.bytes.extend_from_slice(&text[stretch.clone()]);
        if let Some(origins) = &mut self.origins {
            origins.extend(stretch.map(|place| place..place + 1));
        }
    }

    /// Keeps what follows apart from what came before. It stands for nothing in the source.
    fn end_line(&mut self) {
        self.push(b'\n', 0..0);
    }

    /// Keeps the stretches of `bytes` that read as text. The rest is the noise of a wrong guess.
    fn push_text(&mut self, bytes: &[u8], origin_of: impl Fn(usize) -> Range<usize>) {
        let mut start = 0;
        for chunk in bytes.utf8_chunks() {
            // UTF-16 has a NUL beside each letter.
            let is_noise = |byte: &u8| *byte != 0 && *byte < b' ' && !byte.is_ascii_whitespace();
            let mut place = start;
            for stretch in chunk.valid().as_bytes().split(is_noise) {
                if stretch.len() >= SHORTEST_TEXT {
                    for (offset, byte) in stretch.iter().enumerate() {
                        self.push(*byte, origin_of(place + offset));
                    }
                    self.end_line();
                }
                place += stretch.len() + 1;
            }
            start += chunk.valid().len() + chunk.invalid().len();
        }
    }
}

/// One that matches bytes, and knows only ASCII.
pub fn pattern(pattern: &str) -> Regex {
    Regex::new(&format!("(?-u){pattern}")).expect("our own patterns are valid")
}

fn escapes(kind: &Regex, text: &[u8], decoded: &mut Decoded) {
    let mut copied = 0;
    for escape in kind.find_iter(text) {
        let Some(meaning) = meaning_of(&String::from_utf8_lossy(escape.as_bytes())) else {
            continue;
        };
        decoded.copy(text, copied..escape.start());
        for byte in meaning {
            decoded.push(byte, escape.range());
        }
        copied = escape.end();
    }
    if copied > 0 {
        decoded.copy(text, copied..text.len());
    }
}

fn meaning_of(escape: &str) -> Option<Vec<u8>> {
    let byte = |digits: &str, radix: u32| Some(vec![u8::from_str_radix(digits, radix).ok()?]);
    match escape.as_bytes() {
        [b'%', ..] => byte(&escape[1..], 16),
        [b'&', ..] => {
            let letters = html_escape::decode_html_entities(escape);
            (letters != escape).then(|| letters.as_bytes().to_vec())
        }
        [b'\\', b'u', ..] => {
            let code = u32::from_str_radix(escape[2..].trim_matches(['{', '}']), 16).ok()?;
            Some(char::from_u32(code)?.to_string().into_bytes())
        }
        [b'\\', b'x', ..] => byte(&escape[2..], 16),
        [b'\\', b'0'..=b'3', ..] => byte(&escape[1..], 8),
        [b'\\', b'n' | b'r' | b't'] => Some(vec![b'\n']),
        [b'\\', mark] => Some(vec![*mark]),
        _ => None,
    }
}

/// The JSON strings that stand under one name, put together as a client joins a stream's pieces.
fn joined_strings(text: &[u8], decoded: &mut Decoded) {
    let mut by_name: BTreeMap<&[u8], Vec<Range<usize>>> = BTreeMap::new();
    for name in NAME_OF_A_STRING.find_iter(text) {
        let length = length_of_string(&text[name.end()..]);
        let pieces = by_name.entry(name.as_bytes()).or_default();
        pieces.push(name.end()..name.end() + length);
    }
    for pieces in by_name.into_values().filter(|pieces| pieces.len() > 1) {
        for piece in pieces {
            decoded.copy(text, piece);
        }
        decoded.end_line();
    }
}

/// Up to the closing quote. The text as a whole need not be JSON, so there may be none.
fn length_of_string(rest: &[u8]) -> usize {
    let mut is_escaped = false;
    for (length, byte) in rest.iter().enumerate() {
        if *byte == b'\n' || (*byte == b'"' && !is_escaped) {
            return length;
        }
        is_escaped = *byte == b'\\' && !is_escaped;
    }
    rest.len()
}

/// In either alphabet.
fn base64(text: &[u8], decoded: &mut Decoded) {
    let digit = |letter: u8| match letter {
        b'A'..=b'Z' => Some(letter - b'A'),
        b'a'..=b'z' => Some(letter - b'a' + 26),
        b'0'..=b'9' => Some(letter - b'0' + 52),
        b'+' | b'-' => Some(62),
        b'/' | b'_' => Some(63),
        _ => None,
    };
    runs_of_digits(text, 6, digit, decoded);
}

fn base32(text: &[u8], decoded: &mut Decoded) {
    let digit = |letter: u8| match letter {
        b'A'..=b'Z' => Some(letter - b'A'),
        b'2'..=b'7' => Some(letter - b'2' + 26),
        _ => None,
    };
    runs_of_digits(text, 5, digit, decoded);
}

fn hex(text: &[u8], decoded: &mut Decoded) {
    let digit = |letter: u8| char::from(letter).to_digit(16).map(|digit| digit as u8);
    runs_of_digits(text, 4, digit, decoded);
}

/// Decodes each run of digits that hold `bits` bits each. A run may be wrapped or set in groups.
fn runs_of_digits(
    text: &[u8],
    bits: usize,
    digit: impl Fn(u8) -> Option<u8>,
    decoded: &mut Decoded,
) {
    let mut run = Vec::new();
    for (place, letter) in text.iter().enumerate() {
        if let Some(value) = digit(*letter) {
            run.push((value, place));
        } else if !letter.is_ascii_whitespace() && *letter != b':' {
            from_each_start(&run, bits, decoded);
            run.clear();
        }
    }
    from_each_start(&run, bits, decoded);
}

/// Other words may be joined to the front of an encoding, so its bytes may begin at any digit.
/// `run` holds the value and the place of each digit.
fn from_each_start(run: &[(u8, usize)], bits: usize, decoded: &mut Decoded) {
    if run.len() * bits < SHORTEST_TEXT * 8 {
        return;
    }
    let mut bytes = Vec::new();
    for start in 0..run.len() {
        // From here on the same bytes would come again.
        if start > 0 && (start * bits).is_multiple_of(8) {
            break;
        }
        let digits = &run[start..];
        let mut held: u32 = 0;
        let mut bits_held = 0;
        bytes.clear();
        for (value, _) in digits {
            held = held << bits | u32::from(*value);
            bits_held += bits;
            if bits_held >= 8 {
                bits_held -= 8;
                bytes.push((held >> bits_held) as u8);
            }
        }
        decoded.push_text(&bytes, |index| {
            let (_, first) = digits[index * 8 / bits];
            let (_, last) = digits[(index * 8 + 7) / bits];
            first..last + 1
        });
    }
}

fn lists_of_bytes(text: &[u8], decoded: &mut Decoded) {
    for list in LIST_OF_BYTES.find_iter(text) {
        let mut start = list.start();
        for item in String::from_utf8_lossy(list.as_bytes()).split(|it: char| !it.is_alphanumeric())
        {
            let byte = match item.strip_prefix("0x") {
                Some(digits) => u8::from_str_radix(digits, 16),
                None => item.parse(),
            };
            if let Ok(byte) = byte {
                decoded.push(byte, start..start + item.len());
            }
            start += item.len() + 1;
        }
        decoded.end_line();
    }
}

fn gzip_in_base64(text: &[u8], decoded: &mut Decoded) {
    for packed in PACKED.find_iter(text) {
        let whole_groups = &packed.as_bytes()[..packed.len() / 4 * 4];
        let Ok(gzip) = base64_simd::STANDARD.decode_to_vec(whole_groups) else {
            continue;
        };
        let most = gzip.len() as u64 * MOST_UNPACKED_PER_BYTE;
        let mut bytes = Vec::new();
        // What comes out before an error can be read by anyone, so it counts too.
        let _ = GzDecoder::new(&gzip[..]).take(most).read_to_end(&mut bytes);
        decoded.push_text(&bytes, |_| packed.range());
    }
}
