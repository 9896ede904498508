//! Lays a body out in lines, and marks those that a finding is about.

use serde::Serialize;
use serde_json::Value;

use crate::check::Finding;
use crate::text::{printable, shortened};

/// Signatures are longer, and their start is enough to tell them apart.
const LONGEST_LINE: usize = 500;
/// A key that more lines have says nothing about the place.
const MOST_LINES_BY_KEY: usize = 3;
/// A shorter value may be anywhere by chance.
const SHORTEST_TELLING: usize = 6;
const LONGEST_TELLING: usize = 24;
/// How a body refers to a picture in the evidence.
const PICTURE: &str = "\"evidence/";
/// A place in words that holds one of these is a picture.
const WORDS_FOR_A_PICTURE: [&str; 4] = ["screenshot", "picture", "JPEG", "image"];

/// A word of a summary, and the keys under which the dialects keep that.
const SUBJECTS: [(&str, &[&str]); 6] = [
    ("count", &["usage", "usagemetadata"]),
    ("signature", &["thoughtsignature", "signature"]),
    ("`index`", &["toolcalls"]),
    (" end", &["finishreason", "status"]),
    ("call", &["functioncall", "toolcalls", "arguments"]),
    ("action", &["functioncall", "toolcalls", "content", "text"]),
];

#[derive(Serialize)]
pub struct Line {
    pub text: String,
    pub is_marked: bool,
    /// What is missing from it.
    pub note: Option<String>,
    /// The keys and positions that lead to its value. A line of a stream has none.
    #[serde(skip)]
    path: Vec<String>,
}

/// What a body has to do with a finding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It holds what was sent or is expected back.
    Source,
    /// It holds what came of that.
    Result,
}

pub struct Body(pub Vec<Line>);

impl Body {
    pub fn of_json(value: &Value) -> Self {
        match value {
            Value::String(text) => Self::of_text(text),
            _ => {
                let mut body = Self(Vec::new());
                body.add_value(value, &mut Vec::new(), "", "");
                body
            }
        }
    }

    pub fn of_text(text: &str) -> Self {
        if let Ok(value @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(text) {
            return Self::of_json(&value);
        }
        let mut body = Self(Vec::new());
        for line in text.lines().filter(|line| !line.is_empty()) {
            body.add_line(line, &[]);
        }
        body
    }

    pub fn mark(&mut self, finding: &Finding, role: Role) {
        let value = match role {
            Role::Source => &finding.sent,
            Role::Result => &finding.arrived,
        };
        // A value that was moved says where to.
        let moved_to = value.strip_prefix("at ").and_then(|it| it.split_once(": "));
        let place = moved_to.map_or(finding.path.as_str(), |(path, _)| path);
        let path = keys_of(place);
        // Without a direction, a path of several keys is one in the reply.
        let is_in_this_body = finding.direction.is_some() || role == Role::Result;
        let is_marked = (is_in_this_body && self.mark_where(|line| line.path == path))
            || self.mark_values(value)
            || self.mark_key(place, is_in_this_body);
        let is_picture = WORDS_FOR_A_PICTURE.map(|word| finding.path.contains(word));
        if !is_marked && role == Role::Source && is_picture.contains(&true) {
            let mut pictures = self.0.iter_mut().filter(|it| it.text.contains(PICTURE));
            if let Some(last) = pictures.next_back() {
                last.is_marked = true;
            }
        }
    }

    /// Marks the message of an error.
    pub fn mark_message(&mut self) {
        self.mark_where(|line| line.path.last().is_some_and(|key| key == "message"));
    }

    /// For a body that has no mark yet: marks what `summary` quotes, or else what it speaks of.
    pub fn mark_by_words(&mut self, summary: &str) {
        if self.0.iter().any(|line| line.is_marked) || self.mark_values(summary) {
            return;
        }
        for (word, keys) in SUBJECTS {
            let is_about_it = |line: &Line| keys.iter().any(|key| line.has_key(key));
            if summary.contains(word) && self.mark_where(is_about_it) {
                return;
            }
        }
        // What is wrong with a stream as a whole shows at its end.
        let last = self.0.last_mut();
        if let Some(last) = last.filter(|line| line.path.is_empty()) {
            last.is_marked = true;
        }
    }

    /// The files of the pictures on marked lines.
    pub fn marked_pictures(&self) -> Vec<String> {
        let marked = self.0.iter().filter(|line| line.is_marked);
        let rests = marked.filter_map(|line| line.text.split_once(PICTURE));
        let names = rests.filter_map(|(_, rest)| rest.split('"').next());
        names.map(String::from).collect()
    }

    fn mark_where(&mut self, is_wanted: impl Fn(&Line) -> bool) -> bool {
        let mut has_marked = false;
        for line in self.0.iter_mut().filter(|line| is_wanted(line)) {
            line.is_marked = true;
            has_marked = true;
        }
        has_marked
    }

    fn mark_values(&mut self, described: &str) -> bool {
        let values = telling_values(described);
        self.mark_where(|line| values.iter().any(|value| line.text.contains(value)))
    }

    /// Marks the path's last key wherever it is, or else the nearest place that should hold it.
    fn mark_key(&mut self, place: &str, should_hold_it: bool) -> bool {
        let path = keys_of(place);
        let mut keys = place.split(['.', '[', ']']);
        let Some(as_written) = keys.rfind(|key| !is_position(key)) else {
            return false;
        };
        let wanted = &plain(as_written);
        let lines_with_key = self.0.iter().filter(|line| line.has_key(wanted)).count();
        if lines_with_key > 0 {
            let is_telling =
                lines_with_key <= MOST_LINES_BY_KEY && (should_hold_it || path.len() == 1);
            return is_telling && self.mark_where(|line| line.has_key(wanted));
        }
        if !should_hold_it {
            return false;
        }
        for length in (1..path.len()).rev() {
            let parent = &path[..length];
            let is_parent = |line: &&mut Line| match line.path.is_empty() {
                true => line.has_key(&parent[length - 1]),
                false => line.path == parent,
            };
            if let Some(line) = self.0.iter_mut().find(is_parent) {
                // The path may go on inside a string that holds JSON.
                let is_inside = plain(&line.text).contains(wanted.as_str());
                line.is_marked = true;
                line.note = (!is_inside).then(|| as_written.to_owned());
                return true;
            }
        }
        false
    }

    fn add_value(&mut self, value: &Value, path: &mut Vec<String>, label: &str, comma: &str) {
        let indent = "  ".repeat(path.len());
        let (brackets, children): (_, Vec<(String, String, &Value)>) = match value {
            Value::Object(fields) if !fields.is_empty() => {
                let child = |(key, inner): (&String, _)| {
                    (
                        plain(key),
                        format!("{}: ", Value::from(key.as_str())),
                        inner,
                    )
                };
                (['{', '}'], fields.iter().map(child).collect())
            }
            Value::Array(items) if !items.is_empty() => {
                let child = |(index, item): (usize, _)| (index.to_string(), String::new(), item);
                (['[', ']'], items.iter().enumerate().map(child).collect())
            }
            _ => return self.add_line(&format!("{indent}{label}{value}{comma}"), path),
        };
        self.add_line(&format!("{indent}{label}{}", brackets[0]), path);
        let number = children.len();
        for (index, (key, label, inner)) in children.into_iter().enumerate() {
            path.push(key);
            self.add_value(
                inner,
                path,
                &label,
                if index + 1 < number { "," } else { "" },
            );
            path.pop();
        }
        // It has a path of its own, so that only the line which opens a value is marked.
        self.add_line(&format!("{indent}{}{comma}", brackets[1]), &[String::new()]);
    }

    fn add_line(&mut self, text: &str, path: &[String]) {
        self.0.push(Line {
            text: printable(&shortened(text, LONGEST_LINE)),
            is_marked: false,
            note: None,
            path: path.to_vec(),
        });
    }
}

impl Line {
    fn has_key(&self, key: &str) -> bool {
        match self.path.last() {
            Some(last) => last == key,
            None => plain(&self.text).contains(&format!("\"{key}\"")),
        }
    }
}

/// A place in words gets a key that no body has.
fn keys_of(path: &str) -> Vec<String> {
    if path.contains(' ') {
        return vec![" ".into()];
    }
    let keys = path.split(['.', '[', ']']).filter(|key| !key.is_empty());
    keys.map(plain).collect()
}

/// The same in snake case and in camel case.
fn plain(key: &str) -> String {
    key.to_lowercase().replace('_', "")
}

fn is_position(key: &str) -> bool {
    key.bytes().all(|byte| byte.is_ascii_digit())
}

/// The codes and names in a value or its description, and the start of what it quotes.
fn telling_values(described: &str) -> Vec<String> {
    let is_in_a_word = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
    let words = described.split(|letter| !is_in_a_word(letter));
    let codes = words.filter(|word| word.contains(|letter: char| letter.is_ascii_digit()));
    let mut values: Vec<String> = codes.map(String::from).collect();
    let quotes = described.starts_with('"') || described.starts_with("the text \"");
    if let Some(quoted) = described.split('"').nth(1).filter(|_| quotes) {
        values.push(quoted.chars().take(LONGEST_TELLING).collect());
    }
    if described.contains("[redacted]") {
        values.push("[redacted]".into());
    }
    values.retain(|value| value.len() >= SHORTEST_TELLING);
    values
}
