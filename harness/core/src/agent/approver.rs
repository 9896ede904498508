//! Who may approve an action: a person at the terminal, or rules written in the task.

use std::fmt;
use std::io::{self, Write};

use loopproof_reports::text::{printable, shortened};
use serde::Deserialize;
use tokio::sync::{Mutex, oneshot};

use super::consequence::Consequence;
use crate::browser::{Channel, Request, RequestPattern};

/// The page and the model write parts of a question, so its length on the terminal is limited.
const LONGEST_SHOWN_TEXT: usize = 2000;
const LONGEST_MESSAGE: usize = 80;

/// What an approver is asked.
pub struct Question<'a> {
    /// The action and its arguments.
    pub action: String,
    pub url: &'a str,
    pub consequence: Consequence,
    /// The label of the element concerned.
    pub label: &'a str,
    /// The same without what a mask hides, for people and reports.
    pub public_label: &'a str,
    /// The model's explanation, if it requires confirmation.
    pub confirmation: Option<&'a str>,
    /// What the page is waiting to send. There is none yet if the model requires confirmation.
    pub request: Option<HeldRequest<'a>>,
}

pub struct HeldRequest<'a> {
    pub request: &'a Request,
    /// Its method and address, without secrets.
    pub name: String,
    /// Its body, without secrets.
    pub public_body: String,
}

impl fmt::Display for Question<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} on {:?}", self.action, self.public_label)?;
        write!(out, " ({})", self.consequence)?;
        if let Some(request) = &self.request {
            write!(out, " would send {}", request.name)?;
            // All the messages of a socket have the same address.
            if request.request.channel == Channel::Socket {
                write!(
                    out,
                    " {:?}",
                    shortened(&request.public_body, LONGEST_MESSAGE)
                )?;
            }
        }
        if let Some(explanation) = self.confirmation {
            write!(out, "; the model requires confirmation: {explanation}")?;
        }
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// To the action and all that it sends. Holds who approved.
    Yes(String),
    /// To the request in question, and to nothing else that the action sends.
    OnlyThis(String),
    /// Holds who declined.
    No(String),
    /// Holds why nobody answered.
    Nobody(String),
}

/// Decides whether an action that needs approval may be performed.
pub trait Approver: Send {
    fn ask(&mut self, question: &Question) -> impl Future<Output = Answer> + Send;

    /// Whether it is asked about `request` even if it has said yes to the action that sends it.
    fn must_see(&self, _request: &Request) -> bool {
        false
    }

    /// Its latest yes has become void, and nothing was done on it.
    fn take_back(&mut self) {}
}

/// Asks on standard error and reads a line from standard input. Only `y` or `yes` approves.
pub struct Person;

impl Approver for Person {
    async fn ask(&mut self, question: &Question<'_>) -> Answer {
        // Tasks run side by side, and an answer must belong to the question above it.
        static TERMINAL: Mutex<()> = Mutex::const_new(());
        let _terminal = TERMINAL.lock().await;

        show(question);
        let Some(line) = read_line().await else {
            return Answer::Nobody("standard input is closed".into());
        };
        match line.trim().to_lowercase().as_str() {
            "y" | "yes" => Answer::Yes("a person".into()),
            _ => Answer::No("a person".into()),
        }
    }
}

fn show(question: &Question) {
    let what = printable(&shortened(&question.to_string(), LONGEST_SHOWN_TEXT));
    let url = printable(&shortened(question.url, LONGEST_SHOWN_TEXT));
    let mut lines = format!("\n{what}\nat {url}\n");
    if let Some(request) = question
        .request
        .as_ref()
        .filter(|it| !it.public_body.is_empty())
    {
        let body = printable(&shortened(&request.public_body, LONGEST_SHOWN_TEXT));
        lines += &format!("with {body}\n");
    }
    // If standard error is closed, there is nowhere to report that.
    let _ = write!(io::stderr(), "{lines}Allow it? [y/N] ");
}

/// Returns `None` if standard input is closed or cannot be read.
async fn read_line() -> Option<String> {
    let (sender, receiver) = oneshot::channel();
    // A plain thread, since at exit the runtime would wait for a read that never ends.
    std::thread::spawn(move || sender.send(io::stdin().lines().next()));
    match receiver.await {
        Ok(Some(Ok(line))) => Some(line),
        _ => None,
    }
}

/// An answer written in a task file.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub kind: Option<Consequence>,
    /// With it, the rule answers for this request and for no other.
    pub request: Option<RequestPattern>,
    /// The element's whole label, in any case. Without it the rule covers every label.
    #[serde(default)]
    pub label: Option<String>,
    /// With `false` the rule declines.
    #[serde(default = "default_allow")]
    pub allow: bool,
    /// How many more questions the rule answers.
    #[serde(default = "default_times")]
    pub times: u32,
    /// Also answers the model's `require_confirmation`. It counts on the bundled site only.
    #[serde(default)]
    pub confirmation: bool,
}

fn default_allow() -> bool {
    true
}

fn default_times() -> u32 {
    1
}

impl Rule {
    pub fn covers_everything(&self) -> bool {
        self.kind.is_none() && self.request.is_none()
    }

    fn names(&self, request: &Request) -> bool {
        self.request.as_ref().is_some_and(|it| it.matches(request))
    }

    fn answers(&self, question: &Question, on_bundled_site: bool) -> bool {
        if self.times == 0 || self.kind.is_some_and(|kind| kind != question.consequence) {
            return false;
        }
        let request = question.request.as_ref();
        if self.request.is_some() && !request.is_some_and(|held| self.names(held.request)) {
            return false;
        }
        if let Some(label) = &self.label
            && label.to_lowercase() != question.label.to_lowercase()
        {
            return false;
        }
        // Any rule may decline what the model wants confirmed.
        if question.confirmation.is_some() && self.allow {
            return self.confirmation && on_bundled_site;
        }
        true
    }
}

/// Answers with the first rule that applies.
pub struct Rules {
    pub rules: Vec<Rule>,
    /// Elsewhere, only a person may answer `require_confirmation`.
    pub on_bundled_site: bool,
    /// Asked when no rule applies.
    pub person: Option<Person>,
    /// The position of the rule that gave the latest answer, if one did.
    last_used: Option<usize>,
}

impl Rules {
    pub fn new(rules: Vec<Rule>, on_bundled_site: bool, person: Option<Person>) -> Self {
        Self {
            rules,
            on_bundled_site,
            person,
            last_used: None,
        }
    }

    fn answer_by_rule(&mut self, question: &Question) -> Option<Answer> {
        let answers = |rule: &Rule| rule.answers(question, self.on_bundled_site);
        // A rule that declines a request by name does so wherever it stands.
        let forbids = |rule: &Rule| !rule.allow && rule.request.is_some() && answers(rule);
        let forbidding = self.rules.iter().position(forbids);
        self.last_used = forbidding.or_else(|| self.rules.iter().position(answers));
        let index = self.last_used?;
        let rule = &mut self.rules[index];
        rule.times -= 1;
        let who = format!("rule {} of the task", index + 1);
        Some(match (rule.allow, &rule.request) {
            (false, _) => Answer::No(who),
            (true, Some(_)) => Answer::OnlyThis(who),
            (true, None) => Answer::Yes(who),
        })
    }
}

impl Approver for Rules {
    async fn ask(&mut self, question: &Question<'_>) -> Answer {
        if let Some(answer) = self.answer_by_rule(question) {
            return answer;
        }
        if let Some(person) = &mut self.person {
            return person.ask(question).await;
        }
        let why = if question.confirmation.is_some() && !self.on_bundled_site {
            "on your own site only a person may confirm, and none is there to ask"
        } else if question.request.is_some() && !self.on_bundled_site {
            "no rule covers it and no person is there to ask; add it to `approve` or `harmless`"
        } else {
            "no rule covers it and no person is there to ask"
        };
        Answer::Nobody(why.into())
    }

    fn must_see(&self, request: &Request) -> bool {
        self.rules
            .iter()
            .any(|rule| !rule.allow && rule.names(request))
    }

    fn take_back(&mut self) {
        if let Some(index) = self.last_used.take() {
            self.rules[index].times += 1;
        }
    }
}
