//! Reads the TOML files that users write: configs, tasks and baselines.

use std::io::Read;
use std::ops::Range;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::text::suggestion;

const MOST_BYTES: u64 = 8 << 20;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct FileError(pub String);

pub struct TomlFile {
    name: String,
    text: String,
}

impl TomlFile {
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let (name, mut text) = (path.display().to_string(), String::new());
        match std::fs::File::open(path)
            .and_then(|file| file.take(MOST_BYTES + 1).read_to_string(&mut text))
        {
            Ok(size) if size as u64 > MOST_BYTES => {
                Err(FileError(format!("{name}: larger than the limit of 8 MiB")))
            }
            Ok(_) => Ok(Self::new(&name, &text)),
            Err(error) => Err(FileError(format!("{name}: {error}"))),
        }
    }

    pub fn new(name: &str, text: &str) -> Self {
        // A multi-line string must not depend on the system that saved the file.
        Self {
            name: name.into(),
            text: text.replace("\r\n", "\n"),
        }
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, FileError> {
        toml::from_str(&self.text).map_err(|error| {
            let message = match error.message().trim().split_once(": string \"") {
                // It would quote the value.
                Some((problem, rest)) => format!(
                    "{problem}: a string{}",
                    rest.rsplit('"').next().unwrap_or_default()
                ),
                None => error.message().trim().into(),
            };
            let mut quoted = message.split('`').skip(1).step_by(2);
            let hint = quoted
                .next()
                .filter(|_| message.starts_with("unknown"))
                .map(|given| suggestion(given, quoted));
            self.error_at(
                error.span().unwrap_or(0..0),
                &format!("{message}{}", hint.unwrap_or_default()),
            )
        })
    }

    /// Names the file, line and key. It never quotes the line, which may hold a pasted secret.
    pub fn error_at(&self, span: Range<usize>, message: &str) -> FileError {
        let before = self.text.get(..span.start).unwrap_or_default();
        let line = self.text[before.rfind('\n').map_or(0, |at| at + 1)..]
            .lines()
            .next()
            .unwrap_or_default();
        let key = line
            .split_once('=')
            .map(|(key, _)| format!(" at `{}`:", key.trim_start_matches('\u{feff}').trim()));
        FileError(format!(
            "{}:{}:{} {message}",
            self.name,
            before.matches('\n').count() + 1,
            key.unwrap_or_default()
        ))
    }
}
