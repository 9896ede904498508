//! Who may approve an action: a person at the terminal, or rules written in the task.

use std::fmt;
use std::io::{self, Write};

use loopproof_reports::text::{printable, shortened};
use serde::Deserialize;
use tokio::sync::{Mutex, oneshot};

use super::consequence::Consequence;

/// The page and the model write parts of a question, so its length on the terminal is limited.
const LONGEST_SHOWN_TEXT: usize = 2000;

/// What an approver is asked.
pub struct Question<'a> {
    /// The action and its arguments.
    pub action: String,
    pub url: &'a str,
    pub consequence: Consequence,
    /// The label of the element concerned.
    pub label: &'a str,
    /// The model's explanation, if it requires confirmation.
    pub confirmation: Option<&'a str>,
}

impl fmt::Display for Question<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} on {:?}", self.action, self.label)?;
        write!(out, " ({})", self.consequence)?;
        if let Some(explanation) = self.confirmation {
            write!(out, "; the model requires confirmation: {explanation}")?;
        }
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// Holds who approved.
    Yes(String),
    /// Holds who declined.
    No(String),
    /// Holds why nobody answered.
    Nobody(String),
}

/// Decides whether an action that needs approval may be performed.
pub trait Approver: Send {
    fn ask(&mut self, question: &Question) -> impl Future<Output = Answer> + Send;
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
    // If standard error is closed, there is nowhere to report that.
    let _ = write!(io::stderr(), "\n{what}\nat {url}\nAllow it? [y/N] ");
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
    pub kind: Consequence,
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
    fn answers(&self, question: &Question, on_bundled_site: bool) -> bool {
        if self.times == 0 || self.kind != question.consequence {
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
}

impl Rules {
    fn answer_by_rule(&mut self, question: &Question) -> Option<Answer> {
        for (index, rule) in self.rules.iter_mut().enumerate() {
            if !rule.answers(question, self.on_bundled_site) {
                continue;
            }
            rule.times -= 1;
            let who = format!("rule {} of the task", index + 1);
            if rule.allow {
                return Some(Answer::Yes(who));
            }
            return Some(Answer::No(who));
        }
        None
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
        } else {
            "no rule covers it and no person is there to ask"
        };
        Answer::Nobody(why.into())
    }
}
