//! The one search for secrets, on which both the masking and the check for leaks rest.
//!
//! It looks at a text, at every decoding of it, at every decoding of those, and so on. In each, only
//! letters and digits are compared, so neither case nor wrapping nor a changed mark hides a secret.

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::bytes::Regex;

use super::decode::{DECODINGS, Decoded, origins, pattern};

/// This many characters in a row give a secret away.
const TELLING_LENGTH: usize = 16;
/// With fewer letters and digits than this, a secret may be part of any word.
const DISTINCTIVE_LENGTH: usize = 8;
/// A shorter value can be guessed, and masking it would garble everything.
pub const SHORTEST_SECRET: usize = 4;
const MOST_DECODINGS_IN_A_ROW: usize = 6;
/// How far before a word its name is looked for.
const NAME_WITHIN_BYTES: usize = 24;

/// The shapes of real keys, and the value of a URL's `key` parameter, which may have any shape.
static KEY_SHAPE: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = r"\b(AIza[\w-]{35,}|ya29\.[\w.-]{30,}|sk-[\w-]{20,})";
    let in_url = r"[?&](?i:(?:api[_-]?)?key)=([\w%+/-]{16,})";
    pattern(&format!("{shapes}|{in_url}"))
});
/// What shows that the next word is a key, such as `key=` or `Bearer `.
static NAME_OF_A_KEY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?i)(?:(?:key|token|secret|password)["']?\s*[=:]|bearer\s)[\s"']*$"#)
});

/// What was found. The later ones are the surer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sighting {
    /// A value that is kept out of reports, but that an endpoint may well repeat.
    Private,
    /// A word that is the same as a short key, perhaps by chance.
    Word,
    /// Something that looks like a key, but not one that we know.
    KeyShape,
    Key,
}

pub struct Found {
    pub sighting: Sighting,
    /// In order. A secret that was spread over several events has several.
    pub places: Vec<Range<usize>>,
}

/// The secrets to look for.
#[derive(Default)]
pub struct Search {
    stretches: Vec<Wanted>,
    /// Finds the letters and digits of each of `stretches`.
    matcher: Option<AhoCorasick>,
    /// Those that count only as whole words, spelled exactly.
    words: Vec<Wanted>,
}

struct Wanted {
    text: Vec<u8>,
    sighting: Sighting,
}

impl Search {
    pub fn add(&mut self, secret: &str, sighting: Sighting) {
        if secret.len() < SHORTEST_SECRET {
            return;
        }
        let wanted = |text: &[u8]| Wanted {
            text: text.to_vec(),
            sighting,
        };
        if could_be_chance(secret) {
            self.words.push(wanted(secret.as_bytes()));
            return;
        }
        let backwards: String = secret.chars().rev().collect();
        for spelling in [secret, &backwards] {
            for stretch in spelling
                .as_bytes()
                .windows(TELLING_LENGTH.min(secret.len()))
            {
                if letters(stretch).len() >= DISTINCTIVE_LENGTH {
                    self.stretches.push(wanted(stretch));
                } else {
                    self.words.push(wanted(stretch));
                }
            }
        }
        let patterns = self.stretches.iter().map(|stretch| letters(&stretch.text));
        self.matcher = Some(AhoCorasick::new(patterns).expect("no secret has a billion letters"));
    }

    pub fn find(&self, text: &[u8]) -> Vec<Found> {
        self.find_within(text, MOST_DECODINGS_IN_A_ROW, &mut HashSet::new())
    }

    /// Decodings in another order often give the same text, so `barren` has the hashes of those
    /// that held nothing.
    fn find_within(
        &self,
        text: &[u8],
        decodings_left: usize,
        barren: &mut HashSet<u64>,
    ) -> Vec<Found> {
        let mut found = self.stretches_in(text);
        found.extend(self.words_in(text));
        found.extend(key_shapes_in(text));
        if decodings_left == 0 {
            return found;
        }
        for decoding in DECODINGS {
            let mut decoded = Decoded::default();
            decoding(text, &mut decoded);
            let hash = barren.hasher().hash_one((&decoded.bytes, decodings_left));
            if decoded.bytes.len() < SHORTEST_SECRET || barren.contains(&hash) {
                continue;
            }
            let inside = self.find_within(&decoded.bytes, decodings_left - 1, barren);
            if inside.is_empty() {
                barren.insert(hash);
            } else {
                let origins = origins(decoding, text);
                found.extend(inside.iter().map(|one| one.traced_to(&origins)));
            }
        }
        found
    }

    fn stretches_in(&self, text: &[u8]) -> Vec<Found> {
        let Some(matcher) = &self.matcher else {
            return Vec::new();
        };
        let letters = letters(text);
        if !matcher.is_match(&letters) {
            return Vec::new();
        }
        let places: Vec<usize> = (0..text.len()).filter(|it| is_letter(text[*it])).collect();
        let mut found = Vec::new();
        for hit in matcher.find_overlapping_iter(&letters) {
            let wanted = &self.stretches[hit.pattern()];
            let place = places[hit.start()]..places[hit.end() - 1] + 1;
            if !is_prose(&text[place.clone()], &wanted.text) {
                found.push(Found::at(place, wanted.sighting));
            }
        }
        found
    }

    fn words_in(&self, text: &[u8]) -> Vec<Found> {
        let mut found = Vec::new();
        for word in &self.words {
            for start in memchr::memmem::find_iter(text, &word.text) {
                let place = start..start + word.text.len();
                if !is_whole_word(text, &place) {
                    continue;
                }
                let before = &text[start.saturating_sub(NAME_WITHIN_BYTES)..start];
                let sighting = if NAME_OF_A_KEY.is_match(before) || is_made_up(&word.text) {
                    word.sighting
                } else {
                    word.sighting.min(Sighting::Word)
                };
                found.push(Found::at(place, sighting));
            }
        }
        found
    }
}

impl Found {
    fn at(place: Range<usize>, sighting: Sighting) -> Self {
        Self {
            sighting,
            places: vec![place],
        }
    }

    /// The same, in the text that was decoded.
    fn traced_to(&self, origins: &[Range<usize>]) -> Self {
        let places = self.places.iter().flat_map(|place| &origins[place.clone()]);
        Self {
            sighting: self.sighting,
            places: merged(places.cloned()),
        }
    }
}

/// In order, with those that touch made one.
pub fn merged(places: impl Iterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut places: Vec<Range<usize>> = places.filter(|place| !place.is_empty()).collect();
    places.sort_by_key(|place| place.start);
    let mut merged: Vec<Range<usize>> = Vec::new();
    for place in places {
        match merged.last_mut() {
            Some(last) if place.start <= last.end => last.end = last.end.max(place.end),
            _ => merged.push(place),
        }
    }
    merged
}

pub fn is_whole_word(text: &[u8], place: &Range<usize>) -> bool {
    let has_letter = |at: usize| text.get(at).is_some_and(u8::is_ascii_alphanumeric);
    let is_inside_a_word = |at: usize| at > 0 && has_letter(at - 1) && has_letter(at);
    !is_inside_a_word(place.start) && !is_inside_a_word(place.end)
}

fn key_shapes_in(text: &[u8]) -> Vec<Found> {
    let mut found = Vec::new();
    for groups in KEY_SHAPE.captures_iter(text) {
        // A placeholder such as `YOUR_API_KEY_GOES_HERE` has no digit, and a key nearly always has.
        let in_url = groups.get(2).filter(|value| has_digit(value.as_bytes()));
        if let Some(key) = groups.get(1).or(in_url) {
            found.push(Found::at(key.range(), Sighting::KeyShape));
        }
    }
    found
}

/// Whether it is short enough to be an ordinary word or number.
fn could_be_chance(secret: &str) -> bool {
    let is_plain = secret.bytes().all(|byte| byte.is_ascii_lowercase())
        || secret.bytes().all(|byte| byte.is_ascii_digit());
    letters(secret.as_bytes()).len() < DISTINCTIVE_LENGTH
        || (is_plain && secret.len() < TELLING_LENGTH)
}

/// Such as `sk-1234`, which no message holds by chance.
fn is_made_up(word: &[u8]) -> bool {
    word.len() > SHORTEST_SECRET + 1 && has_digit(word) && word.iter().any(u8::is_ascii_alphabetic)
}

/// A key made of words, such as `no-api-key-required`, is not leaked by a sentence with those words.
fn is_prose(seen: &[u8], stretch: &[u8]) -> bool {
    let is_words = !has_digit(stretch) && !stretch.iter().any(u8::is_ascii_uppercase);
    let has_one_of_its_marks = seen
        .iter()
        .any(|byte| !is_letter(*byte) && stretch.contains(byte));
    let is_set_in_words = stretch.iter().any(|byte| !is_letter(*byte)) && seen.contains(&b' ');
    is_words && is_set_in_words && !has_one_of_its_marks
}

fn has_digit(text: &[u8]) -> bool {
    text.iter().any(u8::is_ascii_digit)
}

fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii()
}

/// The letters and digits of `text`, in lower case.
fn letters(text: &[u8]) -> Vec<u8> {
    let mut letters = text.to_ascii_lowercase();
    letters.retain(|byte| is_letter(*byte));
    letters
}
