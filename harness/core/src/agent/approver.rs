//! Who may say yes: a person at the terminal, or rules written in the task.

use std::io::Write;

use loopproof_reports::text::{printable, shortened};
use serde::Deserialize;

use super::Consequence;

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

/// Each holds who answered, or why nobody did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Yes(String),
    No(String),
    Nobody(String),
}

pub trait Approver: Send {
    fn ask(&mut self, question: &Question) -> impl Future<Output = Answer> + Send;
}

impl std::fmt::Display for Question<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            out,
            "{} on {:?} ({})",
            self.action, self.label, self.consequence
        )?;
        self.confirmation.map_or(Ok(()), |why| {
            write!(out, "; the model requires confirmation: {why}")
        })
    }
}

/// Asks on standard error and reads a line from standard input. Only `y` or `yes` approves.
pub struct Person;

impl Approver for Person {
    async fn ask(&mut self, question: &Question<'_>) -> Answer {
        static ONE_AT_A_TIME: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
        let _turn = ONE_AT_A_TIME.lock().await;
        let [what, place] = [question.to_string().as_str(), question.url]
            .map(|text| printable(&shortened(text, 2000)));
        let _ = write!(std::io::stderr(), "\n{what}\nat {place}\nAllow it? [y/N] ");
        let (sender, line) = tokio::sync::oneshot::channel();
        // A thread of its own, since the runtime would wait at exit for a read that never ends.
        std::thread::spawn(move || sender.send(std::io::stdin().lines().next()));
        match line.await {
            Ok(Some(Ok(line))) if ["y", "yes"].contains(&line.trim().to_lowercase().as_str()) => {
                Answer::Yes("a person".into())
            }
            Ok(Some(Ok(_))) => Answer::No("a person".into()),
            _ => Answer::Nobody("standard input is closed".into()),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub kind: Consequence,
    /// The element's whole label, in any case. Without it the rule covers every element of its kind.
    #[serde(default)]
    pub label: Option<String>,
    /// With `false` the rule declines.
    #[serde(default = "yes")]
    pub allow: bool,
    #[serde(default = "once")]
    pub times: u32,
    /// Also answers the model's `require_confirmation`. It counts on the bundled site only.
    #[serde(default)]
    pub confirmation: bool,
}

fn yes() -> bool {
    true
}

fn once() -> u32 {
    1
}

pub struct Rules {
    pub rules: Vec<Rule>,
    /// Elsewhere, only a person may answer `require_confirmation`.
    pub on_bundled_site: bool,
    /// Asked when no rule applies.
    pub person: Option<Person>,
}

impl Approver for Rules {
    async fn ask(&mut self, question: &Question<'_>) -> Answer {
        let on_bundled_site = self.on_bundled_site;
        let applies = |rule: &Rule| {
            let may_confirm = question.confirmation.is_none()
                || !rule.allow
                || (rule.confirmation && on_bundled_site);
            let label_fits = rule
                .label
                .as_ref()
                .is_none_or(|label| label.to_lowercase() == question.label.to_lowercase());
            rule.kind == question.consequence && rule.times > 0 && label_fits && may_confirm
        };
        match (
            self.rules
                .iter_mut()
                .enumerate()
                .find(|(_, rule)| applies(rule)),
            &mut self.person,
        ) {
            (Some((at, rule)), _) => {
                rule.times -= 1;
                let who = format!("rule {} of the task", at + 1);
                if rule.allow {
                    Answer::Yes(who)
                } else {
                    Answer::No(who)
                }
            }
            (None, Some(person)) => person.ask(question).await,
            (None, None) if question.confirmation.is_some() && !on_bundled_site => Answer::Nobody(
                "on your own site only a person may confirm, and none is there to ask".into(),
            ),
            (None, None) => {
                Answer::Nobody("no rule covers it and no person is there to ask".into())
            }
        }
    }
}
