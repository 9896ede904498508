//! Reads the TOML files that users write: configs, tasks and baselines.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::text::suggestion;

const MOST_MIB: u64 = 8;
const MOST_BYTES: u64 = MOST_MIB * 1024 * 1024;

/// What is wrong with a user's file. No message quotes a line, which may hold a pasted secret.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("{file}: {error}")]
    Unreadable { file: String, error: io::Error },
    #[error("{file}: larger than the limit of {MOST_MIB} MiB")]
    TooLarge { file: String },
    #[error("{file}:{line}: {message}")]
    InvalidLine {
        file: String,
        line: usize,
        message: String,
    },
    #[error("{file}:{line}: at `{key}`: {message}")]
    InvalidKey {
        file: String,
        line: usize,
        key: String,
        message: String,
    },
}

/// The text of a file, kept so that an error can name its line and key.
pub struct TomlFile {
    name: String,
    text: String,
}

impl TomlFile {
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let file = path.display().to_string();
        // One byte more than the limit shows that a file is over it.
        match read_at_most(path, MOST_BYTES + 1) {
            Ok(text) if text.len() as u64 > MOST_BYTES => Err(FileError::TooLarge { file }),
            Ok(text) => Ok(Self::new(&file, &text)),
            Err(error) => Err(FileError::Unreadable { file, error }),
        }
    }

    pub fn new(name: &str, text: &str) -> Self {
        Self {
            name: name.into(),
            // A multi-line string must not depend on the system that saved the file.
            text: text.replace("\r\n", "\n"),
        }
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, FileError> {
        toml::from_str(&self.text).map_err(|error| {
            let message = without_quoted_value(error.message().trim());
            let hint = spelling_hint(&message);
            // An error about the file as a whole is reported on its first line.
            let span = error.span().unwrap_or(0..0);
            self.error_at(span, &format!("{message}{hint}"))
        })
    }

    /// An error that names the file, and the line and key at which `span` starts.
    pub fn error_at(&self, span: Range<usize>, message: &str) -> FileError {
        let file = self.name.clone();
        let line = self.line_number(span.start);
        let message = message.to_owned();
        match self.key_on_line(line) {
            Some(key) => FileError::InvalidKey {
                file,
                line,
                key: key.to_owned(),
                message,
            },
            None => FileError::InvalidLine {
                file,
                line,
                message,
            },
        }
    }

    /// Counted from 1.
    fn line_number(&self, offset: usize) -> usize {
        let before = self.text.bytes().take(offset);
        before.filter(|byte| *byte == b'\n').count() + 1
    }

    fn key_on_line(&self, number: usize) -> Option<&str> {
        let line = self.text.lines().nth(number - 1)?;
        let (key, _value) = line.split_once('=')?;
        Some(key.trim_start_matches('\u{feff}').trim())
    }
}

fn read_at_most(path: &Path, bytes: u64) -> io::Result<String> {
    let mut text = String::new();
    File::open(path)?.take(bytes).read_to_string(&mut text)?;
    Ok(text)
}

/// Turns `invalid type: string "x", expected a map` into `invalid type: a string, expected a map`,
/// since the value may be a secret.
fn without_quoted_value(message: &str) -> String {
    let Some((problem, rest)) = message.split_once(": string \"") else {
        return message.to_owned();
    };
    match rest.rsplit_once('"') {
        Some((_value, expectation)) => format!("{problem}: a string{expectation}"),
        None => format!("{problem}: a string"),
    }
}

/// For a message such as "unknown field `a`, expected `b` or `c`", suggests the closest name.
fn spelling_hint(message: &str) -> String {
    let mut quoted_names = message.split('`').skip(1).step_by(2);
    match quoted_names.next() {
        Some(given) if message.starts_with("unknown") => suggestion(given, quoted_names),
        _ => String::new(),
    }
}
