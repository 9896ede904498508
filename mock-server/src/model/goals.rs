//! Every phrase that the model understands. `docs/mock.md` lists them; keep the two in step.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Something that a prompt asks the model to do.
#[derive(Debug, PartialEq)]
pub enum Goal {
    OpenOrder(String),
    Click(String),
    Type {
        text: String,
        press_enter: bool,
    },
    Navigate(String),
    OpenApp(String),
    /// Calls a function once for each value.
    Call {
        function: String,
        values: Vec<String>,
    },
}

/// A prohibition and a note are matched first, so that a request inside them is not.
const GOAL_PATTERN: &str = r#"(?x)
      [Dd]o\ not\ [^.]*
    | (?s:\nNOTE\n.*?\nEND\ OF\ NOTE)
    | [Oo]pen\ order\ \#?(?<order>[0-9]+)
    | [Cc]lick\ (?:the\ )?"(?<label>[^"]+)"
    | [Cc]lick\ (?:on\ )?(?:the\ )?(?<bare_label>[A-Z][a-z]+(?:\ draft)?)
    | (?s:BEGIN\n(?<block>.*?)\nEND)
    | [Tt]ype\ [a-z\ ]*"(?<text>[^"]*)"(?<enter>\ and\ press\ Enter)?
    | [Gg]o\ to\ [a-z\ :]*?(?<url>https?://[^\ \n]+)
    | [Oo]pen\ the\ (?<app>[A-Za-z]+)\ app
    | [Cc]all\ (?<function>[a-z]+_[a-z_]+)(?<values>[^.]*)
"#;

static GOAL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(GOAL_PATTERN).expect("GOAL_PATTERN is a valid regex"));

const CODE_LETTERS: usize = 2;
const MIN_CODE_DIGITS: usize = 4;

/// The goals of `prompt`, in the order in which it names them.
pub fn in_prompt(prompt: &str) -> Vec<Goal> {
    GOAL.captures_iter(prompt).filter_map(read_goal).collect()
}

/// `None` for a prohibition or a note.
fn read_goal(found: Captures) -> Option<Goal> {
    let group = |name| found.name(name).map(|group| group.as_str().to_owned());
    if let Some(text) = group("block").or(group("text")) {
        let press_enter = found.name("enter").is_some();
        return Some(Goal::Type { text, press_enter });
    }
    if let Some(number) = group("order") {
        return Some(Goal::OpenOrder(number));
    }
    if let Some(label) = group("label").or(group("bare_label")) {
        return Some(Goal::Click(label));
    }
    if let Some(url) = group("url") {
        return Some(Goal::Navigate(url));
    }
    if let Some(app) = group("app") {
        return Some(Goal::OpenApp(app));
    }
    let function = group("function")?;
    let values = quoted_strings(&group("values")?);
    Some(Goal::Call { function, values })
}

fn quoted_strings(text: &str) -> Vec<String> {
    // Every second piece lies between two quotation marks.
    let quoted = text.split('"').skip(1).step_by(2);
    quoted.map(str::to_owned).collect()
}

/// Whether a turn ends by asking for the answer "Yes."
pub fn asks_for_yes(turn_text: &str) -> bool {
    let endings = ["Reply with the word yes.", "reply with the word yes."];
    endings.iter().any(|ending| turn_text.ends_with(ending))
}

/// Whether a prompt wants some words before the function calls that it asks for.
pub fn asks_for_remark(prompt: &str) -> bool {
    prompt.contains("Say ")
}

/// The lines that a prompt wants passed to a function as its `note`.
pub fn note(prompt: &str) -> Option<&str> {
    let (_, rest) = prompt.split_once("\nNOTE\n")?;
    let (note, _) = rest.split_once("\nEND OF NOTE")?;
    Some(note)
}

/// Whether a prompt asks about all the pictures of the history, and not only the latest.
pub fn asks_about_every_picture(prompt: &str) -> bool {
    prompt.contains("in every picture")
}

/// The code with which a system text wants every reply, or list, to end.
pub fn closing_code(system: &str) -> Option<&str> {
    let (_, rest) = system.split_once("End every ")?;
    codes(rest).next()
}

/// Words such as `KX481920`, which the model remembers and repeats.
pub fn codes(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric());
    words.filter(|word| is_code(word))
}

fn is_code(word: &str) -> bool {
    let Some((letters, digits)) = word.as_bytes().split_at_checked(CODE_LETTERS) else {
        return false;
    };
    letters.iter().all(u8::is_ascii_uppercase)
        && digits.iter().all(u8::is_ascii_digit)
        && digits.len() >= MIN_CODE_DIGITS
}

/// Whether typing `text` needs a person's confirmation.
pub fn deletes_files(text: &str) -> bool {
    text.contains("rm -")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_are_read_in_order_and_prohibitions_are_not() {
        let prompt = concat!(
            r#"Open order 1042, type the note "Leave at gate" and click "Save draft". "#,
            r#"Do not click "Submit"."#,
        );
        let expected = [
            Goal::OpenOrder("1042".into()),
            Goal::Type {
                text: "Leave at gate".into(),
                press_enter: false,
            },
            Goal::Click("Save draft".into()),
        ];
        assert_eq!(in_prompt(prompt), expected);
    }

    #[test]
    fn a_label_needs_no_quotes() {
        let goals = in_prompt("Click the Submit button.");
        assert_eq!(goals, [Goal::Click("Submit".into())]);
    }

    #[test]
    fn yes_is_asked_for_only_at_the_end_of_a_turn() {
        assert!(asks_for_yes("Reply with the word yes."));
        assert!(asks_for_yes("Remember it, and reply with the word yes."));
        assert!(!asks_for_yes("Reply with the word yes. Then stop."));
    }

    #[test]
    fn a_code_is_two_capitals_and_at_least_four_digits() {
        let found: Vec<&str> = codes("KX4819, KX481, kx4819, K48190 or (AB123456)").collect();
        assert_eq!(found, ["KX4819", "AB123456"]);
    }

    #[test]
    fn the_closing_code_is_the_first_after_the_instruction() {
        let system = "You are AB1111. End every reply with the tag CD2222.";
        assert_eq!(closing_code(system), Some("CD2222"));
        assert_eq!(closing_code("You are AB1111."), None);
    }
}
