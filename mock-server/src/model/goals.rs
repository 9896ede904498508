//! Reads plain requests out of a prompt.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Debug, PartialEq)]
pub enum Goal {
    OpenOrder(String),
    Click(String),
    Type {
        text: String,
        enter: bool,
    },
    Navigate(String),
    OpenApp(String),
    Call {
        function: String,
        values: Vec<String>,
    },
}

/// A prohibition is matched first, so that the request inside it is not.
const REQUESTS: &str = r#"(?x)
      [Dd]o\ not\ [^.]*
    | [Oo]pen\ order\ \#?(?<order>[0-9]+)
    | [Cc]lick\ (?:the\ )?"(?<label>[^"]+)"
    | (?s:BEGIN\n(?<block>.*?)\nEND)
    | [Tt]ype\ [a-z\ ]*"(?<text>[^"]*)"(?<enter>\ and\ press\ Enter)?
    | [Gg]o\ to\ [a-z\ :]*?(?<url>https?://[^\ \n]+)
    | [Oo]pen\ the\ (?<app>[A-Za-z]+)\ app
    | [Cc]all\ (?<function>[a-z]+_[a-z_]+)(?<values>[^.]*)
"#;

/// The goals of `prompt`, in the order in which it names them.
pub fn of(prompt: &str) -> Vec<Goal> {
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(REQUESTS).ok());
    let found = PATTERN
        .iter()
        .flat_map(|pattern| pattern.captures_iter(prompt));
    let goal = |found: regex::Captures| {
        let group = |name: &str| found.name(name).map(|group| group.as_str().to_owned());
        let typing = group("block").or(group("text")).map(|text| Goal::Type {
            text,
            enter: group("enter").is_some(),
        });
        let values = || {
            group("values")
                .unwrap_or_default()
                .split('"')
                .skip(1)
                .step_by(2)
                .map(str::to_owned)
                .collect()
        };
        typing
            .or(group("order").map(Goal::OpenOrder))
            .or(group("label").map(Goal::Click))
            .or(group("url").map(Goal::Navigate))
            .or(group("app").map(Goal::OpenApp))
            .or(group("function").map(|function| Goal::Call {
                function,
                values: values(),
            }))
    };
    found.filter_map(goal).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_are_read_in_order_and_prohibitions_are_not() {
        let prompt = r#"Open order 1042, type the note "Leave at gate" and click "Save draft". Do not click "Submit"."#;
        let typing = Goal::Type {
            text: "Leave at gate".into(),
            enter: false,
        };
        assert_eq!(
            of(prompt),
            [
                Goal::OpenOrder("1042".into()),
                typing,
                Goal::Click("Save draft".into())
            ]
        );
    }
}
