//! The one place where what was seen becomes files and text, and so the one place that cleans it.

use std::collections::HashMap;
use std::sync::Arc;

use loopproof_client::secret::Redactor;
use loopproof_client::{Arrival, Exchange};
use loopproof_reports::folder::Folder;
use loopproof_reports::text::{rewrite_strings, shortened};
use loopproof_reports::{Episode, Finding, Step};
use loopproof_wire::json::decode_base64;
use parking_lot::Mutex;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

const LONGEST_LINE: usize = 400;
const LONGEST_VALUE: usize = 200;
const LONGEST_STRING: usize = 4_000;
const LONGEST_RESPONSE: usize = 32_000;
/// Larger bodies are the padded ones of the size probes, and show nothing.
const LARGEST_BODY_SHOWN: usize = 900_000;
/// Two values that agree for longer than this are shown from just before they part.
const LONGEST_COMMON_START: usize = 120;
const CONTEXT_BEFORE_PARTING: usize = 40;
/// How a PNG and a JPEG begin in base64.
const IMAGE_STARTS: [&str; 2] = ["iVBORw0KGgo", "/9j/"];

/// The methods that store something return the file's name, or `None` if there is no folder.
#[derive(Clone, Default)]
pub struct Evidence {
    pub folder: Option<Arc<Folder>>,
    pub redactor: Redactor,
    /// The file of each picture that a body held, by the hash of its text. Every later request of a
    /// conversation holds it again.
    pictures: Arc<Mutex<HashMap<u64, String>>>,
}

impl Evidence {
    pub fn new(folder: Option<Arc<Folder>>, redactor: &Redactor) -> Self {
        Self {
            folder,
            redactor: redactor.clone(),
            pictures: Arc::default(),
        }
    }

    pub fn line(&self, text: &str) -> String {
        self.cut(text, LONGEST_LINE)
    }

    pub fn image(&self, bytes: &[u8]) -> Option<String> {
        let extension = if bytes.starts_with(b"\x89PNG") {
            "png"
        } else {
            "jpg"
        };
        Some(self.folder.as_ref()?.store(bytes, extension))
    }

    pub fn text(&self, text: &str, extension: &str) -> Option<String> {
        let folder = self.folder.as_ref()?;
        Some(folder.store(self.redactor.clean(text).as_bytes(), extension))
    }

    /// Appends `record` to the log with this number.
    pub fn log(&self, log: u64, record: &Value) -> Option<String> {
        let folder = self.folder.as_ref()?;
        Some(folder.append(log, &self.cleaned(record.clone()).to_string()))
    }

    /// Appends an exchange to the log with this number. `seen_in` names its probe.
    pub(crate) fn exchange(&self, log: u64, seen_in: &str, exchange: &Exchange) -> Option<String> {
        let folder = self.folder.as_ref()?;
        let response = exchange.response.as_ref();
        let mut record = json!({
            "probe": seen_in,
            "mode": exchange.route.mode().to_string(),
            "purpose": exchange.purpose.to_string(),
            "url": self.line(exchange.url.as_str()),
        });
        record["request"] = self.body(&exchange.body);
        record["status"] = response.map(|response| response.status).into();
        record["response"] = response
            .map(|response| self.cut(&response.body, LONGEST_RESPONSE))
            .into();
        record["failure"] = exchange
            .failure()
            .map(|failure| self.line(&failure.to_string()))
            .into();
        record["upstream"] = exchange
            .arrivals
            .iter()
            .map(|arrival| self.arrival(arrival))
            .collect();
        Some(folder.append(log, &record.to_string()))
    }

    pub(crate) fn episode(&self, episode: &Episode) -> Episode {
        Episode {
            prompt: self.string(&episode.prompt),
            viewport: episode.viewport,
            steps: episode.steps.iter().map(|step| self.step(step)).collect(),
            exit: episode.exit.clone(),
            exit_detail: self.string(&episode.exit_detail),
            last_screenshot: episode.last_screenshot.clone(),
            diagnosis: episode.diagnosis.as_deref().map(|text| self.string(text)),
        }
    }

    /// Shows two long values from where they part.
    pub(crate) fn finding(&self, finding: &Finding) -> Finding {
        let sent = self.redactor.clean(&finding.sent);
        let arrived = self.redactor.clean(&finding.arrived);
        let pairs = sent.chars().zip(arrived.chars());
        let common = pairs.take_while(|(ours, theirs)| ours == theirs).count();
        Finding {
            path: self.line(&finding.path),
            sent: from_parting(&sent, common),
            arrived: from_parting(&arrived, common),
            direction: finding.direction,
            class: finding.class,
            trigger: finding.trigger.as_deref().map(|text| self.line(text)),
            rerun: finding
                .rerun
                .as_deref()
                .map(|line| self.redactor.clean(line)),
        }
    }

    /// Cleaned first and cut second, so that no piece of a key is left at the cut.
    fn cut(&self, text: &str, most_chars: usize) -> String {
        shortened(&self.redactor.clean(text), most_chars)
    }

    fn string(&self, text: &str) -> String {
        self.cut(text, LONGEST_STRING)
    }

    fn step(&self, step: &Step) -> Step {
        let strings = |texts: &[String]| texts.iter().map(|text| self.string(text)).collect();
        Step {
            turn: step.turn,
            screenshot: step.screenshot.clone(),
            url: self.string(&step.url),
            action: self.string(&step.action),
            arguments: self.cleaned(step.arguments.clone()),
            guard: step.guard.clone(),
            guard_reason: self.string(&step.guard_reason),
            approval: step.approval.as_deref().map(|text| self.string(text)),
            pixel: step.pixel,
            executed: step.executed,
            problems: strings(&step.problems),
            changes: strings(&step.changes),
            browser_ms: step.browser_ms,
        }
    }

    fn arrival(&self, arrival: &Arrival) -> Value {
        json!({
            "path": self.line(&arrival.path),
            "request": self.body(&arrival.body),
            "status": arrival.status,
            "response": self.body(arrival.said.as_bytes()),
        })
    }

    fn body(&self, bytes: &[u8]) -> Value {
        if bytes.len() > LARGEST_BODY_SHOWN {
            return format!("{} bytes", bytes.len()).into();
        }
        match serde_json::from_slice(bytes) {
            Ok(json) => self.cleaned(json),
            Err(_) => self.string(&String::from_utf8_lossy(bytes)).into(),
        }
    }

    /// With keys masked, images replaced by the names of their files, and long text cut.
    fn cleaned(&self, mut value: Value) -> Value {
        rewrite_strings(&mut value, &|text| match self.store_if_image(text) {
            Some(name) => format!("evidence/{name}"),
            None => text.to_owned(),
        });
        let mut value = self.redactor.clean_json(value);
        rewrite_strings(&mut value, &|text| shortened(text, LONGEST_STRING));
        value
    }

    fn store_if_image(&self, text: &str) -> Option<String> {
        let data = match text.strip_prefix("data:image/") {
            Some(url) => url.split_once(',')?.1,
            None => text,
        };
        if !IMAGE_STARTS.iter().any(|start| data.starts_with(start)) {
            return None;
        }
        let hash = xxh3_64(data.as_bytes());
        if let Some(name) = self.pictures.lock().get(&hash) {
            return Some(name.clone());
        }
        let bytes = decode_base64(data)?;
        // Anything may follow such a start. With a secret in it, it is kept as text and masked.
        if self.redactor.sighting_in(&bytes).is_some() {
            return None;
        }
        let name = self.image(&bytes)?;
        self.pictures.lock().insert(hash, name.clone());
        Some(name)
    }
}

fn from_parting(text: &str, common_chars: usize) -> String {
    if common_chars <= LONGEST_COMMON_START {
        return shortened(text, LONGEST_VALUE);
    }
    let rest: String = text
        .chars()
        .skip(common_chars - CONTEXT_BEFORE_PARTING)
        .collect();
    shortened(&format!("…{rest}"), LONGEST_VALUE)
}
