//! The one place where what was seen becomes files and text, and so the one place that cleans it.

use std::sync::Arc;

use loopproof_client::secret::Redactor;
use loopproof_client::{Arrival, Exchange};
use loopproof_reports::folder::Folder;
use loopproof_reports::text::{rewrite_strings, shortened};
use loopproof_reports::{self as reports, Episode, Finding, SiteRequest, Step};
use loopproof_wire::json::decode_base64;
use serde::Serialize;
use serde_json::{Value, json};

use crate::pictures::{OwnPictures, picture_in};

const LONGEST_LINE: usize = 400;
const LONGEST_VALUE: usize = 200;
const LONGEST_STRING: usize = 4_000;
const LONGEST_RESPONSE: usize = 32_000;
/// Larger bodies are the padded ones of the size probes, and show nothing.
const LARGEST_BODY_SHOWN: usize = 900_000;
/// Two values that agree for longer than this are shown from just before they part.
const LONGEST_COMMON_START: usize = 120;
const CONTEXT_BEFORE_PARTING: usize = 40;

/// The methods that store something return the file's name, or `None` if there is no folder.
#[derive(Clone, Default)]
pub struct Evidence {
    pub folder: Option<Arc<Folder>>,
    pub redactor: Redactor,
}

/// One line of a subject's log.
#[derive(Serialize)]
struct LoggedExchange<'a> {
    probe: &'a str,
    mode: String,
    purpose: String,
    #[serde(flatten)]
    exchange: reports::Exchange,
}

impl Evidence {
    pub fn new(folder: Option<Arc<Folder>>, redactor: &Redactor) -> Self {
        Self {
            folder,
            redactor: redactor.clone(),
        }
    }

    pub fn line(&self, text: &str) -> String {
        self.cut(text, LONGEST_LINE)
    }

    /// Keeps a secret that has only now come to light out of all evidence, old and new.
    pub fn take_out(&self, secret: &str) {
        self.redactor.add_private(secret);
        if let Some(folder) = &self.folder {
            folder.rewrite_logs(&|line| match serde_json::from_str(line) {
                Ok(record) => self.redactor.clean_json(record).to_string(),
                Err(_) => self.redactor.clean(line),
            });
        }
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

    /// Stores the body of a request whole, so that it can be sent again.
    pub(crate) fn request_body(&self, exchange: &Exchange) -> Option<String> {
        let own = OwnPictures::of(exchange);
        let mut words: Value = serde_json::from_slice(&exchange.body).ok()?;
        rewrite_strings(&mut words, &|text| match picture_in(text) {
            Some(data) if own.has(data) => String::new(),
            _ => text.to_owned(),
        });
        if self
            .redactor
            .sighting_in(words.to_string().as_bytes())
            .is_some()
        {
            return self.text(&String::from_utf8_lossy(&exchange.body), "json");
        }
        Some(self.folder.as_ref()?.store(&exchange.body, "json"))
    }

    /// Appends `record` to the log with this number.
    pub fn log(&self, log: u64, record: &Value) -> Option<String> {
        let folder = self.folder.as_ref()?;
        Some(
            folder.append(
                log,
                &self
                    .cleaned(record.clone(), &OwnPictures::default())
                    .to_string(),
            ),
        )
    }

    /// Appends an exchange to the log with this number. `seen_in` names its probe.
    pub(crate) fn exchange(&self, log: u64, seen_in: &str, exchange: &Exchange) -> Option<String> {
        let folder = self.folder.as_ref()?;
        let line = LoggedExchange {
            probe: seen_in,
            mode: exchange.route.mode().to_string(),
            purpose: exchange.purpose.to_string(),
            exchange: self.record_of(exchange),
        };
        Some(folder.append(log, &json!(line).to_string()))
    }

    pub(crate) fn record_of(&self, exchange: &Exchange) -> reports::Exchange {
        let response = exchange.response.as_ref();
        let own = OwnPictures::of(exchange);
        let arrivals = exchange.arrivals.iter();
        reports::Exchange {
            url: self.line(exchange.url.as_str()),
            request: self.body(&exchange.body, &own),
            status: response.map(|response| response.status),
            response: response.map(|response| self.cut(&response.body, LONGEST_RESPONSE)),
            failure: exchange.failure().map(|it| self.line(&it.to_string())),
            upstream: arrivals
                .map(|arrival| self.arrival(arrival, &own))
                .collect(),
        }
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
            wrong_step: episode.wrong_step,
            warnings: episode.warnings.iter().map(|it| self.line(it)).collect(),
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
        let request = |request: &SiteRequest| SiteRequest {
            url: self.line(&request.url),
            ..request.clone()
        };
        Step {
            turn: step.turn,
            screenshot: step.screenshot.clone(),
            url: self.string(&step.url),
            action: self.string(&step.action),
            arguments: self.cleaned(step.arguments.clone(), &OwnPictures::default()),
            guard: step.guard.clone(),
            guard_reason: self.string(&step.guard_reason),
            approval: step.approval.as_deref().map(|text| self.string(text)),
            pixel: step.pixel,
            executed: step.executed,
            problems: strings(&step.problems),
            changes: strings(&step.changes),
            requests: step.requests.iter().map(request).collect(),
            console_errors: strings(&step.console_errors),
            browser_ms: step.browser_ms,
        }
    }

    fn arrival(&self, arrival: &Arrival, own: &OwnPictures) -> reports::Arrival {
        reports::Arrival {
            path: self.line(&arrival.path),
            request: self.body(&arrival.body, own),
            status: arrival.status,
            response: self.body(arrival.said.as_bytes(), own),
        }
    }

    fn body(&self, bytes: &[u8], own: &OwnPictures) -> Value {
        if bytes.len() > LARGEST_BODY_SHOWN {
            return format!("{} bytes", bytes.len()).into();
        }
        match serde_json::from_slice(bytes) {
            Ok(json) => self.cleaned(json, own),
            Err(_) => self.string(&String::from_utf8_lossy(bytes)).into(),
        }
    }

    /// With keys masked, images replaced by the names of their files, and long text cut.
    fn cleaned(&self, mut value: Value, own: &OwnPictures) -> Value {
        rewrite_strings(&mut value, &|text| match self.store_if_image(text, own) {
            Some(name) => format!("evidence/{name}"),
            None => text.to_owned(),
        });
        let mut value = self.redactor.clean_json(value);
        rewrite_strings(&mut value, &|text| shortened(text, LONGEST_STRING));
        value
    }

    fn store_if_image(&self, text: &str, own: &OwnPictures) -> Option<String> {
        let data = picture_in(text)?;
        // Anything may follow such a start. With a secret in it, it is kept as text and masked.
        if !own.has(data) && self.redactor.sighting_in(data.as_bytes()).is_some() {
            return None;
        }
        self.image(&decode_base64(data)?)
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
