//! Makes a finding's `curl` command work from the page alone, without the folder of evidence.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

use crate::check::BODY_FROM_FILE;
use crate::text::printable;

/// Linux takes no longer argument than 128 KiB, and a shell may be given the line as one.
const LARGEST_BODY_IN_LINE: usize = 120_000;
/// The page shows only the start of a longer stretch without a break, such as a picture.
const LONGEST_WORD_SHOWN: usize = 200;
const ESCAPED_IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'+').remove(b'/').remove(b'=');

#[derive(Serialize)]
pub struct Curl {
    /// The command, in pieces.
    pieces: Vec<Piece>,
    /// The body, if the command reads it from a file.
    download: Option<Download>,
}

#[derive(Serialize)]
struct Piece {
    text: String,
    /// It holds only the letters of base64, and is too long to read.
    is_data: bool,
}

#[derive(Serialize)]
struct Download {
    name: String,
    /// Escaped for a `data:` URL.
    content: String,
}

impl Curl {
    /// `None` if the body is gone from the evidence, or takes more than the `room` that the page has.
    pub fn of(
        command: &str,
        evidence: impl Fn(&str) -> Option<Vec<u8>>,
        room: &mut usize,
    ) -> Option<Self> {
        let Some((start, name)) = command.rsplit_once(BODY_FROM_FILE) else {
            return Some(Self::new(command, None));
        };
        let body = String::from_utf8(evidence(name)?).ok()?;
        let quoted = body.replace('\'', r"'\''");
        let curl = if quoted.len() <= LARGEST_BODY_IN_LINE && printable(&body) == body {
            Self::new(&format!("{start} --data-raw '{quoted}'"), None)
        } else {
            let download = Download {
                name: name.to_owned(),
                content: utf8_percent_encode(&body, ESCAPED_IN_URL).to_string(),
            };
            Self::new(&format!("{start} --data-binary @{name}"), Some(download))
        };
        *room = room.checked_sub(curl.bytes())?;
        Some(curl)
    }

    fn new(command: &str, download: Option<Download>) -> Self {
        let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=-_".contains(byte);
        let mut pieces: Vec<Piece> = Vec::new();
        for run in command
            .as_bytes()
            .chunk_by(|a, b| is_base64(a) == is_base64(b))
        {
            let text = String::from_utf8_lossy(run);
            let is_data = run.len() > LONGEST_WORD_SHOWN && is_base64(&run[0]);
            match pieces.last_mut() {
                Some(last) if !last.is_data && !is_data => last.text.push_str(&text),
                _ => pieces.push(Piece {
                    text: text.into_owned(),
                    is_data,
                }),
            }
        }
        Self { pieces, download }
    }

    /// About what it takes in the page, where the marks of JSON are escaped.
    fn bytes(&self) -> usize {
        let in_page = |piece: &Piece| piece.text.len() * if piece.is_data { 1 } else { 2 };
        let in_line: usize = self.pieces.iter().map(in_page).sum();
        in_line + self.download.as_ref().map_or(0, |it| it.content.len())
    }
}
