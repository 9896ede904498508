//! The legal ways to cut one reply into events, lines and writes.

use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, StreamExt};
use serde::Deserialize;

use crate::http::{Body, Frame, Framing, Outgoing, as_array};

const USUAL_PIECES: usize = 3;
const LEAST_USUAL_PIECE_CHARS: usize = 12;
/// Long enough for a reader to take what has come before the rest follows.
const PAUSE: Duration = Duration::from_millis(1);
const MOST_PAUSES: usize = 40;

/// How a streamed reply is written. The default is how the mock writes any other.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Delivery {
    /// The characters in each piece of text, and of arguments where those come in pieces.
    pub piece_chars: Option<usize>,
    /// All parts and the ending share one event, in a dialect that allows it.
    pub one_event: bool,
    /// Events that hold nothing come between the others, in a dialect that has such.
    pub empty_events: bool,
    /// The bytes in each write, wherever events begin and end.
    pub write_bytes: Option<usize>,
    /// What ends each line, if not a line feed.
    pub line_end: Option<String>,
    /// Every character outside ASCII is written as an escape.
    pub ascii_only: bool,
    /// A comment line comes before each event.
    pub comments: bool,
    /// No space follows `data:`.
    pub no_space: bool,
    /// Each event's JSON takes several `data` lines.
    pub several_lines: bool,
}

impl Delivery {
    pub(crate) fn text_pieces(&self, text: &str) -> Vec<String> {
        let usual = text.chars().count().div_ceil(USUAL_PIECES);
        let size = self
            .piece_chars
            .unwrap_or(usual.max(LEAST_USUAL_PIECE_CHARS));
        pieces(text, size)
    }

    /// Google usually sends a call's arguments in one piece.
    pub(crate) fn argument_pieces(&self, arguments: &str) -> Vec<String> {
        pieces(arguments, self.piece_chars.unwrap_or(usize::MAX))
    }

    /// Rewrites a stream's frames. Any other reply stays as it is.
    pub(crate) async fn apply(&self, mut reply: Outgoing) -> Outgoing {
        let is_usual = self.write_bytes.is_none()
            && self.line_end.is_none()
            && !(self.ascii_only || self.comments || self.no_space || self.several_lines);
        let frames = match reply.body {
            Body::Events(frames) if !is_usual => frames,
            _ => return reply,
        };
        let texts: Vec<String> = if reply.framing == Framing::Array {
            reply.framing = Framing::WrittenArray;
            as_array(frames)
                .map(|frame| self.escaped(frame.text()))
                .collect()
                .await
        } else {
            frames.map(|frame| self.text_of(&frame)).collect().await
        };
        let writes = match self.write_bytes {
            Some(size) => cut_into_writes(texts.concat().as_bytes(), size),
            None => texts.into_iter().map(|text| (false, text.into())).collect(),
        };
        reply.body = Body::Events(stream::iter(writes).then(write_apart).boxed());
        reply
    }

    fn escaped(&self, text: String) -> String {
        if self.ascii_only {
            escape_outside_ascii(&text)
        } else {
            text
        }
    }

    fn text_of(&self, frame: &Frame) -> String {
        let mut text = frame.text();
        if self.several_lines && matches!(frame, Frame::Event { .. }) {
            text = text.replacen("data: {", "data: {\ndata: ", 1);
        }
        if self.no_space {
            text = format!("\n{text}")
                .replace("\ndata: ", "\ndata:")
                .split_off(1);
        }
        if self.comments {
            text.insert_str(0, ": keep-alive\n");
        }
        text = self.escaped(text);
        match &self.line_end {
            Some(line_end) => text.replace('\n', line_end),
            None => text,
        }
    }
}

fn pieces(text: &str, size: usize) -> Vec<String> {
    let chars: Vec<char> = text.chars().collect();
    chars.chunks(size.max(1)).map(String::from_iter).collect()
}

fn escape_outside_ascii(json: &str) -> String {
    let mut escaped = String::new();
    for unit in json.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => escaped.push(byte.into()),
            _ => escaped.push_str(&format!("\\u{unit:04x}")),
        }
    }
    escaped
}

/// Each write, and whether to pause before it. A reader may join writes that come close together,
/// so the cuts that matter most get a pause: those inside a character or a line's end.
fn cut_into_writes(bytes: &[u8], size: usize) -> Vec<(bool, Bytes)> {
    let mut writes = Vec::new();
    let mut pauses_in_characters = 0;
    let mut pauses_in_line_ends = 0;
    for write in bytes.chunks(size.max(1)) {
        let pauses = match write[0] {
            0x80..=0xbf => Some(&mut pauses_in_characters),
            b'\n' => Some(&mut pauses_in_line_ends),
            _ => None,
        };
        let has_pause = pauses.is_some_and(|count| {
            *count += 1;
            *count <= MOST_PAUSES / 2
        });
        writes.push((has_pause, Bytes::copy_from_slice(write)));
    }
    writes
}

async fn write_apart((has_pause, bytes): (bool, Bytes)) -> Frame {
    if has_pause {
        tokio::time::sleep(PAUSE).await;
    } else {
        // The server sends what it holds whenever the stream has nothing ready.
        tokio::task::yield_now().await;
    }
    Frame::Bytes(bytes)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_way_of_writing_shows_in_the_event() {
        let delivery = Delivery {
            line_end: Some("\r\n".into()),
            ascii_only: true,
            comments: true,
            no_space: true,
            several_lines: true,
            ..Delivery::default()
        };
        let text = delivery.text_of(&Frame::data(json!({"a": "é🙂 data: {"})));
        let expected =
            ": keep-alive\r\ndata:{\r\ndata:\"a\":\"\\u00e9\\ud83d\\ude42 data: {\"}\r\n\r\n";
        assert_eq!(text, expected);
    }
}
