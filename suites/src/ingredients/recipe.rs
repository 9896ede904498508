//! A conversation, told as the ingredients that set it apart from the plainest one.

use std::fmt;
use std::str::FromStr;

use loopproof_reports::text::shortened;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::family::Family;
use super::ingredient::{Feature, Ingredient, Round};
use super::list;

const LONGEST_QUOTE: usize = 80;
const MOST_INGREDIENTS: usize = 100;

/// It displays as the JSON that `--case` takes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recipe(pub Vec<Ingredient>);

#[derive(Debug, thiserror::Error)]
pub enum BadRecipe {
    #[error("it is not a case as a report prints it: {0}")]
    Form(#[from] serde_json::Error),
    #[error("it has more than {MOST_INGREDIENTS} ingredients")]
    TooMany,
    #[error("the amount must be from 1 to {limit} {what}")]
    Amount { limit: usize, what: String },
}

impl Recipe {
    pub fn has(&self, feature: Feature) -> bool {
        self.0.contains(&Ingredient::With(feature))
    }

    /// The ingredient that is taken as the cause, if all of them are needed for a fault.
    pub fn culprit(&self) -> Option<&Ingredient> {
        let is_mode = |found: &&Ingredient| matches!(found, Ingredient::With(it) if it.is_mode());
        let others = self.0.iter().filter(|found| !is_mode(found));
        others.min_by_key(|found| (found.family(), matches!(found, Ingredient::With(_))))
    }

    pub fn family(&self) -> Family {
        self.culprit().map_or(Family::Turns, Ingredient::family)
    }

    /// The words that follow "fails with".
    pub fn in_words(&self) -> String {
        let mut ingredients: Vec<&Ingredient> = self.0.iter().collect();
        ingredients.sort_by_key(|found| Some(*found) != self.culprit());
        let words: Vec<String> = ingredients.into_iter().map(Ingredient::in_words).collect();
        match words.as_slice() {
            [] => "the plainest conversation".into(),
            [only] => only.clone(),
            [others @ .., last] => format!("{}, and {last}", others.join(", ")),
        }
    }
}

impl Ingredient {
    pub fn in_words(&self) -> String {
        let name_or = |quoted: String| list::name_of(self).map_or(quoted, str::to_owned);
        match self {
            Self::Text(place, text) => {
                format!("{} in {place}", name_or(quote(&text.as_str().into())))
            }
            Self::Value(place, value) => format!("{} in {place}", name_or(quote(value))),
            Self::Schema(schema) => name_or(format!("the schema {}", quote(schema))),
            Self::Name(name) => format!("a function named {}", quote(&name.as_str().into())),
            Self::Field(field) => format!("{} set to {}", field.at, quote(&field.value)),
            Self::Amount(quantity, count) => format!("{count} {quantity}"),
            Self::Round(round) => name_or(round.in_words()),
            Self::Cut(cut) => cut.to_string(),
            Self::Ending(reason) => format!("the finish reason {reason}"),
            Self::With(feature) => feature.to_string(),
        }
    }
}

impl Round {
    fn in_words(&self) -> String {
        let said: Vec<String> = self.model.iter().map(ToString::to_string).collect();
        let answered: Vec<String> = self.user.iter().map(ToString::to_string).collect();
        match answered.as_slice() {
            [] => format!("a turn of [{}]", said.join(", ")),
            _ => format!(
                "a turn of [{}] answered with [{}]",
                said.join(", "),
                answered.join(", ")
            ),
        }
    }
}

/// As JSON, with the characters that do not show written as escapes.
fn quote(value: &Value) -> String {
    let mut visible = String::new();
    for letter in value.to_string().chars() {
        if letter.is_ascii() {
            visible.push(letter);
        } else {
            visible.extend(letter.escape_debug());
        }
    }
    shortened(&visible, LONGEST_QUOTE)
}

/// Only printable ASCII is written, so that the line survives a terminal and being pasted.
impl fmt::Display for Recipe {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let json = serde_json::to_string(self).map_err(|_| fmt::Error)?;
        for unit in json.encode_utf16() {
            match u8::try_from(unit).map(char::from) {
                Ok(letter @ ' '..='~') if letter != '\'' => write!(out, "{letter}")?,
                _ => write!(out, "\\u{unit:04x}")?,
            }
        }
        Ok(())
    }
}

impl FromStr for Recipe {
    type Err = BadRecipe;

    fn from_str(json: &str) -> Result<Self, BadRecipe> {
        let recipe: Self = serde_json::from_str(json)?;
        if recipe.0.len() > MOST_INGREDIENTS {
            return Err(BadRecipe::TooMany);
        }
        for ingredient in &recipe.0 {
            if let Ingredient::Amount(quantity, count) = ingredient
                && !(1..=quantity.limit()).contains(count)
            {
                return Err(BadRecipe::Amount {
                    limit: quantity.limit(),
                    what: quantity.to_string(),
                });
            }
        }
        Ok(recipe)
    }
}

#[cfg(test)]
mod tests {
    use super::super::TextPlace;
    use super::*;

    #[test]
    fn a_recipe_is_written_in_ascii_without_quotes_and_read_back() {
        let text = "it's \u{2028}\u{7f}\0🙂";
        let recipe = Recipe(vec![Ingredient::Text(TextPlace::Reply, text.into())]);
        let written = recipe.to_string();
        let expected = r#"[{"text":["reply","it\u0027s \u2028\u007f\u0000\ud83d\ude42"]}]"#;
        assert_eq!(written, expected);
        assert_eq!(written.parse::<Recipe>().ok(), Some(recipe));
    }

    #[test]
    fn an_amount_past_its_limit_is_refused() {
        let error = r#"[{"amount":["screenshots",61]}]"#.parse::<Recipe>().err();
        let expected = "the amount must be from 1 to 60 images in the history";
        assert_eq!(
            error.map(|error| error.to_string()).as_deref(),
            Some(expected)
        );
    }
}
