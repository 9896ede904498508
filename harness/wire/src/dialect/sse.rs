//! Server-sent events. The usual parsers discard comments and stray lines, and those are evidence
//! here. It reads the whole body, so the way the bytes were split cannot matter.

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
    let mut data_lines: Vec<&str> = Vec::new();
    // The empty line at the end closes a last event that the body left open.
    for line in lines(body).chain([""]) {
        if line.is_empty() {
            if !data_lines.is_empty() {
                events.data.push(data_lines.join("\n"));
                data_lines.clear();
            }
            continue;
        }
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        match field {
            "" => events.has_comments = true,
            "data" => data_lines.push(value.strip_prefix(' ').unwrap_or(value)),
            "event" | "id" | "retry" => {}
            _ => {
                events.stray.push_str(line);
                events.stray.push('\n');
            }
        }
    }
    events
}

/// A line ends in CRLF, LF or CR.
fn lines(body: &str) -> impl Iterator<Item = &str> {
    body.trim_start_matches('\u{feff}')
        .split("\r\n")
        .flat_map(|piece| piece.split(['\r', '\n']))
}
