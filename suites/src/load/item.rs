//! One ingredient of a live request, with the secrets that show whether it arrived.

use crate::endpoint::Session;
use crate::endpoint::assertions::gives_back;
use crate::ingredients::{DataPlace, Entry, Family, Ingredient, Live, Sample, TextPlace, entries};

#[derive(Clone)]
pub struct Item {
    pub name: &'static str,
    /// The place that it names does not count: the probe chooses the places.
    pub ingredient: Ingredient,
    /// It is sent between these two, if it has room for both.
    pub secrets: [String; 2],
    /// The same for a text's second way through.
    second_secrets: [String; 2],
    is_copied: bool,
}

/// Each text takes both ways, so that it passes through requests and replies in two forms.
#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum Way {
    #[strum(to_string = "from the prompt to a call's arguments")]
    PromptToCall,
    #[strum(to_string = "from a result to the reply")]
    ResultToReply,
}

/// How an item failed to come back.
#[derive(Clone)]
pub struct Miss {
    pub place: String,
    pub expected: String,
    pub actual: String,
    /// It came back changed, so it was not just lost along with something else.
    pub is_altered: bool,
}

/// The items that a probe `can_carry`. A through run has none, since it generates its own.
pub fn items(session: &mut Session, can_carry: impl Fn(&Ingredient) -> bool) -> Vec<Item> {
    let mut items = Vec::new();
    if session.setup.sees_both_sides() {
        return items;
    }
    for entry in entries() {
        let Some(ingredient) = sent_live(entry) else {
            continue;
        };
        let is_selected = session
            .setup
            .selection
            .includes(ingredient.family().check());
        if is_selected && can_carry(&ingredient) {
            items.push(Item {
                name: &entry.name,
                ingredient,
                secrets: [session.code(), session.code()],
                second_secrets: [session.code(), session.code()],
                is_copied: entry.live == Live::Copied,
            });
        }
    }
    items
}

/// The ingredient that a probe carries for `entry`, if any does.
pub fn sent_live(entry: &Entry) -> Option<Ingredient> {
    if !matches!(entry.live, Live::Copied | Live::Seen) {
        return None;
    }
    match entry.sample.clone() {
        Sample::Text(text) => Some(Ingredient::Text(TextPlace::Prompt, text)),
        Sample::Value(value) => Some(Ingredient::Value(DataPlace::Result, value)),
        Sample::Schema(schema) => Some(Ingredient::Schema(schema)),
        Sample::Amount(quantity, count) => Some(Ingredient::Amount(quantity, count?)),
        Sample::Round(round) => Some(Ingredient::Round(round)),
        _ => None,
    }
}

impl Item {
    pub fn family(&self) -> Family {
        self.ingredient.family()
    }

    /// The line that a text is sent in. `None` for any other ingredient.
    pub fn line(&self, way: Way) -> Option<String> {
        let Ingredient::Text(_, text) = &self.ingredient else {
            return None;
        };
        let [before, after] = self.secrets_for(way);
        if self.is_copied {
            return Some(format!("{before} {text}"));
        }
        Some(format!("{before} {text} {after}"))
    }

    /// Whether a text's line is missing from `given`, in which the model was to copy it.
    pub fn line_missing(&self, way: Way, given: &str) -> Option<Miss> {
        let line = self.line(way)?;
        let [before, after] = self.secrets_for(way);
        let has_come = match (&self.ingredient, way) {
            _ if !self.is_copied => gives_back(given, before) && gives_back(given, after),
            (Ingredient::Text(_, text), Way::PromptToCall) => given.contains(text),
            (Ingredient::Text(_, text), Way::ResultToReply) => {
                without_markup(given).contains(&without_markup(text))
            }
            _ => false,
        };
        if has_come && gives_back(given, before) {
            return None;
        }
        let copy = given.lines().find(|copy| gives_back(copy, before));
        Some(Miss {
            place: way.to_string(),
            expected: line,
            actual: copy.unwrap_or("absent").to_owned(),
            is_altered: self.is_copied && copy.is_some(),
        })
    }

    fn secrets_for(&self, way: Way) -> &[String; 2] {
        match way {
            Way::PromptToCall => &self.secrets,
            Way::ResultToReply => &self.second_secrets,
        }
    }
}

impl Miss {
    /// For the first of `secrets` that `words` lack. They were sent only in `place`.
    pub fn of_secrets(secrets: &[String], place: &str, words: &str) -> Option<Self> {
        let secret = secrets.iter().find(|secret| !gives_back(words, secret))?;
        Some(Self {
            place: place.to_owned(),
            expected: format!("a reply that holds {secret}"),
            actual: "absent".into(),
            is_altered: false,
        })
    }
}

/// In a reply, a model may set words in bold, escape them, or space them anew.
fn without_markup(text: &str) -> String {
    let mut plain = text.to_lowercase();
    plain.retain(|letter| !letter.is_whitespace() && !"*`\\".contains(letter));
    plain
}
