//! Server-sent events. The usual parsers discard comments and stray lines, and those are evidence here.
//! It reads the whole body, so the way the bytes were split cannot matter.

#[derive(Debug, Default, PartialEq)]
pub struct Events {
    /// The payload of each event.
    pub data: Vec<String>,
    pub has_comments: bool,
    /// Lines that are not SSE, such as a bare JSON error.
    pub stray: String,
}

pub fn parse(body: &str) -> Events {
    let mut events = Events::default();
    let mut open: Option<String> = None;
    let lines = body
        .trim_start_matches('\u{feff}')
        .split("\r\n")
        .flat_map(|piece| piece.split(['\r', '\n']));
    for line in lines {
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match (field, &mut open) {
            ("", _) if line.is_empty() => events.data.extend(open.take()),
            ("", _) => events.has_comments = true,
            ("data", Some(data)) => data.extend(["\n", value]),
            ("data", None) => open = Some(value.into()),
            ("event" | "id" | "retry", _) => {}
            _ => events.stray.extend([line, "\n"]),
        }
    }
    events.data.extend(open);
    events
}
