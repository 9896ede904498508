//! Cuts a stream into its events, keeping every byte.

use serde_json::Value;

/// The kind of an event that names no type.
pub const UNTYPED: &str = "event";

#[derive(Clone, Default)]
pub struct Event {
    /// As it came, with the comments above it and the empty line below.
    pub text: String,
    /// `None` for what follows the last event.
    data: Option<String>,
}

impl Event {
    pub fn json(&self) -> Option<Value> {
        serde_json::from_str(self.data.as_ref()?).ok()
    }

    /// Its type, or its data if that is not JSON, as in `[DONE]`.
    pub fn kind(&self) -> Option<String> {
        let Some(json) = self.json() else {
            return self.data.clone();
        };
        let kind = json["type"].as_str().or(json["event_type"].as_str());
        Some(kind.unwrap_or(UNTYPED).to_owned())
    }

    /// Replaces the data, and keeps the other lines.
    pub fn set_json(&mut self, json: &Value) {
        let mut text = String::new();
        for line in lines(&self.text) {
            if !is_empty(line) && data_of(line).is_none() {
                text.push_str(line);
            }
        }
        self.text = format!("{text}data: {json}\n\n");
        self.data = Some(json.to_string());
    }
}

pub fn split(body: &str) -> Vec<Event> {
    let mut events = Vec::new();
    let mut event = Event::default();
    for line in lines(body) {
        event.text.push_str(line);
        match (data_of(line), &mut event.data) {
            (Some(more), Some(data)) => *data = format!("{data}\n{more}"),
            (Some(first), None) => event.data = Some(first.to_owned()),
            (None, Some(_)) if is_empty(line) => events.push(std::mem::take(&mut event)),
            (None, _) => {}
        }
    }
    if !event.text.is_empty() {
        events.push(event);
    }
    events
}

/// What each event is called when it is edited whole. Those with no type go by their position,
/// since dropping all of them would be too easy to notice.
pub fn names(events: &[Event]) -> Vec<Option<String>> {
    let mut names: Vec<Option<String>> = events.iter().map(Event::kind).collect();
    let kinds = names.iter_mut().flatten();
    let untyped: Vec<&mut String> = kinds.filter(|kind| *kind == UNTYPED).collect();
    let count = untyped.len();
    for (position, name) in untyped.into_iter().enumerate() {
        *name = match position {
            0 => "first-event".into(),
            _ if position + 1 == count => "last-event".into(),
            _ => "middle-event".into(),
        };
    }
    names
}

/// Each line with its end, which is CRLF, LF or CR.
fn lines(body: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    let mut rest = body;
    while !rest.is_empty() {
        let length = match rest.find(['\r', '\n']) {
            Some(end) if rest[end..].starts_with("\r\n") => end + 2,
            Some(end) => end + 1,
            None => rest.len(),
        };
        lines.push(&rest[..length]);
        rest = &rest[length..];
    }
    lines
}

fn is_empty(line: &str) -> bool {
    line.starts_with(['\r', '\n'])
}

fn data_of(line: &str) -> Option<&str> {
    let line = line.trim_start_matches('\u{feff}');
    let data = line.strip_prefix("data:")?;
    Some(data.trim_matches([' ', '\r', '\n']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_framing_is_read_and_kept() {
        for end in ["\n", "\r\n", "\r"] {
            let body = ": hi\n\nevent: a\ndata: {\"type\":\ndata:\"a\"}\n\ndata: [DONE]\n\n: bye\n";
            let body = body.replace('\n', end);
            let events = split(&body);
            let joined: String = events.iter().map(|event| event.text.as_str()).collect();
            assert_eq!(joined, body);
            let expected = [Some("a".into()), Some("[DONE]".into()), None];
            assert_eq!(names(&events), expected);
        }
    }
}
