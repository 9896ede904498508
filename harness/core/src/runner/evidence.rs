//! The one place where transcripts become files and text, and so the one place that cleans them.

use std::sync::Arc;

use loopproof_reports::folder::Folder;
use loopproof_reports::text::{rewrite_strings, shortened};
use loopproof_reports::{Episode, Finding};
use serde::Serialize;
use serde_json::{Value, json};

use super::Transcript;
use crate::client::Endpoint;
use crate::exchange::{Credential, Exchange};
use crate::json::unbase64;
use crate::route::Auth;
use crate::secret::Redactor;

const LONGEST_LINE: usize = 400;
const LONGEST_STRING: usize = 4_000;
const LONGEST_RESPONSE: usize = 32_000;
/// Larger bodies and images are the padded ones of the size probes, and show nothing.
const LARGEST_SHOWN: usize = 900_000;

#[derive(Clone, Default)]
pub struct Evidence {
    /// Without a folder nothing is stored.
    pub folder: Option<Arc<Folder>>,
    pub redactor: Redactor,
}

impl Evidence {
    /// Cleaned first and cut second, so that no piece of a key is left at the cut.
    pub fn line(&self, text: &str) -> String {
        shortened(&self.redactor.clean(text), LONGEST_LINE)
    }

    pub fn image(&self, bytes: &[u8]) -> Option<String> {
        Some(self.folder.as_ref()?.store(
            bytes,
            if bytes.starts_with(b"\x89PNG") {
                "png"
            } else {
                "jpg"
            },
        ))
    }

    pub fn text(&self, text: &str, extension: &str) -> Option<String> {
        Some(
            self.folder
                .as_ref()?
                .store(self.redactor.clean(text).as_bytes(), extension),
        )
    }

    /// Appends `record` to the log called `log`.
    pub fn log(&self, log: u64, record: &impl Serialize) -> Option<String> {
        Some(
            self.folder
                .as_ref()?
                .append(log, &self.cleaned(record).to_string()),
        )
    }

    /// As JSON, with keys masked, images replaced by the names of their files, and long text cut.
    fn cleaned(&self, record: &impl Serialize) -> Value {
        let mut value = serde_json::to_value(record).unwrap_or_default();
        rewrite_strings(&mut value, &|text| {
            let data = text
                .strip_prefix("data:image/")
                .and_then(|url| url.split_once(','))
                .map_or(text, |(_, data)| data);
            let is_image = ["iVBORw0KGgo", "/9j/"]
                .iter()
                .any(|magic| data.starts_with(magic));
            let stored = is_image.then(|| self.image(&unbase64(data)?)).flatten();
            stored.map_or_else(
                || shortened(&self.redactor.clean(text), LONGEST_STRING),
                |name| format!("evidence/{name}"),
            )
        });
        value
    }

    pub fn episode(&self, episode: &Episode) -> Episode {
        serde_json::from_value(self.cleaned(episode)).unwrap_or_default()
    }

    /// Shows two long values from where they part.
    pub fn finding(&self, finding: &Finding) -> Finding {
        let (sent, arrived) = (
            self.redactor.clean(&finding.sent),
            self.redactor.clean(&finding.arrived),
        );
        let common = sent
            .chars()
            .zip(arrived.chars())
            .take_while(|(a, b)| a == b)
            .count();
        let from_parting = |text: &str| match common > 120 {
            true => shortened(
                &format!("…{}", text.chars().skip(common - 40).collect::<String>()),
                200,
            ),
            false => shortened(text, 200),
        };
        Finding {
            path: self.line(&finding.path),
            sent: from_parting(&sent),
            arrived: from_parting(&arrived),
            ..finding.clone()
        }
    }

    /// Appends the transcript to the door's log.
    pub(super) fn transcript(&self, log: u64, transcript: &Transcript) -> Option<String> {
        let folder = self.folder.as_ref()?;
        let body = |bytes: &[u8]| match bytes.len() > LARGEST_SHOWN {
            true => json!(format!("{} bytes", bytes.len())),
            false => self.cleaned(&serde_json::from_slice::<Value>(bytes).unwrap_or_default()),
        };
        let exchange = |exchange: &Exchange| {
            let arrivals = exchange.arrivals.iter().map(|arrival| {
                json!({"path": self.line(&arrival.path), "request": body(&arrival.body), "status": arrival.status, "response": self.cleaned(&arrival.said)})
            });
            json!({"label": exchange.label, "url": self.line(exchange.url.as_str()), "request": body(&exchange.body),
                "status": exchange.response.as_ref().map(|response| response.status),
                "response": exchange.response.as_ref().map(|response| shortened(&self.redactor.clean(&response.body), LONGEST_RESPONSE)),
                "failure": exchange.failure().map(|failure| self.line(&failure.to_string())), "upstream": arrivals.collect::<Vec<_>>()})
        };
        let record = json!({"probe": transcript.probe, "mode": transcript.mode.to_string(), "values": self.cleaned(&transcript.values),
            "exchanges": transcript.exchanges.iter().map(exchange).collect::<Vec<_>>()});
        Some(folder.append(log, &record.to_string()))
    }

    /// A command that repeats the request, with the key as the name of its variable.
    pub(super) fn curl(&self, exchange: &Exchange, endpoint: &Endpoint) -> Option<String> {
        let quote = |text: &str| {
            shlex::try_quote(&self.redactor.clean(text))
                .map(String::from)
                .unwrap_or_default()
        };
        let key = match &exchange.credential {
            Credential::Real => Some(format!("${}", endpoint.key_env)),
            Credential::Wrong(key) => Some(key.clone()),
            Credential::Missing => None,
        };
        let mut command = format!(
            "curl -i --no-progress-meter {}",
            quote(exchange.url.as_str())
        );
        command.extend(key.map(|key| match exchange.route.auth {
            Auth::Header => format!(" -H \"x-goog-api-key: {key}\""),
            Auth::Bearer => format!(" -H \"Authorization: Bearer {key}\""),
            Auth::Query => format!(
                "\"{}key={key}\"",
                if exchange.url.query().is_some() {
                    '&'
                } else {
                    '?'
                }
            ),
        }));
        command.extend(
            endpoint
                .headers
                .iter()
                .map(|(name, value)| format!(" -H {}", quote(&format!("{name}: {value}")))),
        );
        if !exchange.body.is_empty() {
            let file = self.text(&String::from_utf8_lossy(&exchange.body), "json")?;
            command.push_str(&format!(
                " -H 'content-type: application/json' --data-binary @evidence/{file}"
            ));
        }
        Some(command)
    }
}
