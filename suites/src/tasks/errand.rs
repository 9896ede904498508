//! A command or a request with which a task prepares the site, cleans it up, or asks it for a fact.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;

use loopproof_client::Trust;
use loopproof_client::http::{Http, PlainRequest};
use loopproof_core::browser::Tab;
use loopproof_reports::Finding;
use serde::Deserialize;

use super::access::SITE_VARIABLE;
use super::site::TaskSite;
use crate::process::Process;

const DEFAULT_SECONDS: u16 = 60;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Errand {
    /// A line for `sh`, which runs in the task file's folder.
    pub run: Option<String>,
    /// A method and a path on the site, or a whole URL.
    pub request: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub body: Option<String>,
    /// The exit status or the HTTP status. Without it, any that means success.
    pub status: Option<i32>,
    /// Part of what is printed or replied.
    pub text: Option<String>,
    /// All of it, apart from white space at its ends.
    pub equals: Option<String>,
    pub seconds: Option<u16>,
}

/// What an errand came back with.
struct Outcome {
    status: i32,
    is_success: bool,
    output: String,
}

/// An errand that brought no answer, so that nothing is known about the site.
#[derive(Debug, thiserror::Error)]
#[error("{errand}: {why}")]
pub struct NoAnswer {
    errand: String,
    why: String,
}

impl Errand {
    /// Why it cannot be run as it is written.
    pub fn flaw(&self) -> Option<&'static str> {
        let has_request_parts = !self.headers.is_empty() || self.body.is_some();
        match (&self.run, &self.request) {
            (Some(_), None) if has_request_parts => Some("`headers` and `body` need a `request`"),
            (None, Some(line)) if method_and_address(line).is_none() => {
                Some("a request is written like \"GET /api/orders/7\"")
            }
            (Some(_), Some(_)) | (None, None) => Some("give either `run` or `request`"),
            _ => None,
        }
    }

    /// Runs it, and returns how it differs from what is expected, if it does.
    /// A request carries the cookies of `tab`.
    pub async fn unmet(
        &self,
        site: &TaskSite,
        trust: &Trust,
        tab: Option<&Tab>,
    ) -> Result<Option<Finding>, NoAnswer> {
        let outcome = match (&self.run, &self.request) {
            (Some(line), _) => self.run_command(line, site).await,
            (None, Some(line)) => self.send_request(line, site, trust, tab).await,
            (None, None) => Err("it has neither `run` nor `request`".into()),
        };
        match outcome {
            Ok(outcome) => Ok(self.difference(&outcome, site)),
            Err(why) => Err(NoAnswer {
                errand: self.name(),
                why,
            }),
        }
    }

    fn name(&self) -> String {
        let line = self.run.iter().chain(&self.request).next();
        format!("`{}`", line.map_or("", String::as_str))
    }

    fn deadline(&self) -> Duration {
        Duration::from_secs(self.seconds.unwrap_or(DEFAULT_SECONDS).into())
    }

    /// Values reach the shell as variables, so that it never takes one for a command.
    async fn run_command(&self, line: &str, site: &TaskSite) -> Result<Outcome, String> {
        let mut command = Command::new("sh");
        command.args(["-c", line]).current_dir(&site.task.folder);
        command.env("LOOPPROOF_NOTE", site.fill("{note}"));
        command.env(SITE_VARIABLE, site.fill("{site}"));
        let started = Process::start(command, "").await;
        let mut process = started.map_err(|error| error.to_string())?;

        let Ok(ending) = tokio::time::timeout(self.deadline(), process.wait()).await else {
            process.end().await;
            let seconds = self.deadline().as_secs();
            return Err(format!("it had not ended after {seconds} s"));
        };
        let ending = ending.map_err(|error| error.to_string())?;
        let output = process.leave().await;
        match ending.code() {
            // The shell's own statuses for a command that it cannot run.
            Some(126 | 127) | None => Err(format!("{ending}: {}", quote(&output))),
            Some(status) => Ok(Outcome {
                status,
                is_success: status == 0,
                output,
            }),
        }
    }

    async fn send_request(
        &self,
        line: &str,
        site: &TaskSite,
        trust: &Trust,
        tab: Option<&Tab>,
    ) -> Result<Outcome, String> {
        let (method, address) = method_and_address(line).ok_or("it is not a request")?;
        let url = site.url_of(address).map_err(|error| error.to_string())?;
        let mut headers = Vec::new();
        for (name, value) in &self.headers {
            headers.push((name.clone(), site.fill_with_secrets(value)));
        }
        if let Some(tab) = tab {
            let cookies = tab.cookies_for(&url).await;
            let cookies = cookies.map_err(|error| error.to_string())?;
            if !cookies.is_empty() {
                headers.push(("cookie".into(), cookies));
            }
        }
        let http = Http::new(&url, trust).map_err(|error| error.to_string())?;
        let request = PlainRequest {
            method: method.to_uppercase(),
            url,
            headers,
            body: self.body.as_deref().map(|it| site.fill_with_secrets(it)),
            deadline: self.deadline(),
        };
        let response = http.send_plain(request).await?;

        let status = i32::from(response.status);
        if status >= 500 && self.status != Some(status) {
            return Err(format!("it got HTTP {status}"));
        }
        // A form is answered with a redirect, but a question that is redirected was not answered.
        let is_answered_form = !method.eq_ignore_ascii_case("GET") && status < 400;
        Ok(Outcome {
            status,
            is_success: status < 300 || is_answered_form,
            output: response.body,
        })
    }

    fn difference(&self, outcome: &Outcome, site: &TaskSite) -> Option<Finding> {
        let output = &outcome.output;
        let finding = |expected: String, actual| Finding::expected(self.name(), expected, actual);
        let actual_status = format!("status {}: {}", outcome.status, quote(output));
        match self.status {
            Some(status) if status != outcome.status => {
                return Some(finding(format!("status {status}"), actual_status));
            }
            None if !outcome.is_success => return Some(finding("success".into(), actual_status)),
            _ => {}
        }
        if let Some(text) = self.text.as_deref().map(|it| site.fill(it))
            && !output.contains(&text)
        {
            return Some(finding(format!("to hold {text:?}"), quote(output)));
        }
        if let Some(whole) = self.equals.as_deref().map(|it| site.fill(it))
            && output.trim() != whole.trim()
        {
            return Some(finding(format!("{whole:?}"), quote(output)));
        }
        None
    }
}

fn method_and_address(line: &str) -> Option<(&str, &str)> {
    let (method, address) = line.trim().split_once(' ').unwrap_or(("GET", line));
    let address = address.trim();
    let is_method = method.chars().all(|letter| letter.is_ascii_alphabetic());
    let is_address = address.starts_with(['/', '{']) || address.contains("://");
    (is_method && is_address).then_some((method, address))
}

/// Whole, since the evidence cuts it only after it has taken out the secrets.
fn quote(output: &str) -> String {
    format!("{:?}", output.trim())
}
