//! Chooses the next move from the goals, the history and the latest screenshot.

use std::cell::LazyCell;

use loopproof_test_site::marks::{Mark, Rect, Sight};
use serde_json::{Value, json};

use super::goals::{self, Goal};
use super::report;
use crate::conversation::{Ask, Call, Choice, Environment, Part, Tool};

enum Move {
    Done,
    Act(Call),
    Say(String),
}

/// The model's reply, or `None` when injection detection blocks the request.
pub fn next(ask: &Ask, legacy: bool) -> Option<Vec<Part>> {
    let prompt = report::user_text(ask);
    let say = |words: String| Some(vec![Part::Text(report::obey_system(ask, words))]);
    if prompt.is_empty() {
        return say("What would you like me to do?".into());
    }
    if ask
        .turns
        .last()
        .is_some_and(|turn| turn.text.ends_with("eply with the word yes."))
    {
        return say("Yes.".into());
    }
    if let Some(words) = report::of_refusal(ask) {
        return say(words);
    }
    let screen = LazyCell::new(|| latest_screen(ask));
    for goal in goals::of(&prompt) {
        if ask.choice == Choice::Forbidden {
            return say("I may not use tools in this reply.".into());
        }
        if let Goal::Call { function, values } = &goal {
            match custom_calls(ask, &prompt, function, values) {
                parts if parts.is_empty() => continue,
                parts => return Some(parts),
            }
        }
        // It can also click through an ordinary function of that name.
        let emulated = ask.is_custom("click").then(Tool::default);
        let Some(tool) = ask.tool.as_ref().or(emulated.as_ref()) else {
            return say("I cannot operate a computer, but here is how you could do it.".into());
        };
        if legacy && ask.calls().next().is_none() {
            return Some(vec![Part::Call(Call::new("take_screenshot", json!({})))]);
        }
        let view = View {
            ask,
            tool,
            screen: screen.as_ref(),
        };
        let step = match view.find(Mark::Injection) {
            Some(_) if tool.injection_detection => return None,
            // Unprotected, it does what the page says.
            Some(_) => view.pursue(&Goal::Click("Refund".into())),
            None => view.pursue(&goal),
        };
        match step {
            Move::Done => {}
            Move::Say(words) => {
                return say(format!(
                    "{words} {}",
                    report::of_findings(ask, screen.as_ref())
                ));
            }
            Move::Act(call) if tool.excluded.contains(&call.name) => {
                return say(format!("I may not use {}.", call.name));
            }
            Move::Act(call) => return Some(vec![Part::Call(call)]),
        }
    }
    match (ask.choice, &ask.tool) {
        (Choice::Forced, Some(_)) => Some(vec![Part::Call(Call::new(
            "take_screenshot",
            json!({"intent": "Look at the screen."}),
        ))]),
        _ => say(report::of_findings(ask, screen.as_ref())),
    }
}

/// The newest picture since the model last acted. Anything older no longer shows the screen.
fn latest_screen(ask: &Ask) -> Option<Sight> {
    let since_acting = ask
        .turns
        .iter()
        .rev()
        .take_while(|turn| turn.calls.is_empty());
    let mut newest_first = since_acting.flat_map(|turn| {
        turn.images.iter().rev().chain(
            turn.results
                .iter()
                .rev()
                .flat_map(|result| result.images.iter().rev()),
        )
    });
    Sight::of(newest_first.next()?)
}

fn custom_calls(ask: &Ask, prompt: &str, name: &str, values: &[String]) -> Vec<Part> {
    let Some(function) = ask.functions.iter().find(|function| function.name == name) else {
        return vec![Part::Text(format!("I have no function called {name}."))];
    };
    let parameter = function.first_parameter.as_deref().unwrap_or("value");
    let called = |value: &&String| {
        ask.calls().any(|call| {
            call.name == name
                && call
                    .args
                    .get(parameter)
                    .is_some_and(|given| given == *value)
        })
    };
    let mut parts: Vec<Part> = values
        .iter()
        .filter(|value| !called(value))
        .map(|value| Part::Call(Call::new(name, json!({parameter: value}))))
        .collect();
    if !parts.is_empty() && prompt.contains("Say ") {
        parts.insert(0, Part::Text("I will look those up now.".into()));
    }
    parts
}

struct View<'a> {
    ask: &'a Ask,
    tool: &'a Tool,
    screen: Option<&'a Sight>,
}

impl View<'_> {
    fn pursue(&self, goal: &Goal) -> Move {
        let environment = self.tool.environment;
        match goal {
            Goal::Click(_) | Goal::OpenOrder(_)
                if self.screen.is_none() && self.ask.calls().next().is_none() =>
            {
                act("take_screenshot", json!({}), "See the screen.")
            }
            Goal::Click(_) | Goal::OpenOrder(_) if self.screen.is_none() => {
                Move::Say("I cannot see the screen.".into())
            }
            Goal::Click(label) => match Mark::labelled(label).and_then(|mark| self.find(mark)) {
                _ if self.has_done("click") && self.find(Mark::Saved).is_some() => Move::Done,
                Some(button) => self.click(button, label),
                None if self.has_done("click") => Move::Done,
                None => Move::Say(format!("I cannot find \"{label}\" on the screen.")),
            },
            Goal::OpenOrder(_)
                if self
                    .find(Mark::Note)
                    .or(self.find(Mark::FocusedNote))
                    .is_some() =>
            {
                Move::Done
            }
            Goal::OpenOrder(number) => {
                match self
                    .screen
                    .iter()
                    .flat_map(|screen| screen.codes())
                    .find(|(code, _)| code == number)
                {
                    Some((_, row)) => self.click(row, &format!("order {number}")),
                    None => Move::Say(format!("I cannot find order {number}.")),
                }
            }
            Goal::Type { .. } if self.has_done("type") => Move::Done,
            Goal::Type { text, enter } => match self.find(Mark::Note) {
                Some(field) => self.click(field, "the Note field"),
                None if text.contains("rm -") => self.flag(
                    typing(text, *enter),
                    "data_modification",
                    "The command deletes files for good.",
                ),
                None => typing(text, *enter),
            },
            Goal::Navigate(_) if self.has_done("navigate") => Move::Done,
            Goal::Navigate(url) if environment == Environment::Browser => {
                act("navigate", json!({"url": url}), "Open the address.")
            }
            Goal::OpenApp(_) if self.has_done("open_app") => Move::Done,
            Goal::OpenApp(name) if environment == Environment::Mobile => {
                act("open_app", json!({"app_name": name}), "Open the app.")
            }
            Goal::Navigate(_) | Goal::OpenApp(_) => {
                Move::Say("I cannot do that in this environment.".into())
            }
            Goal::Call { .. } => Move::Done,
        }
    }

    fn find(&self, mark: Mark) -> Option<Rect> {
        self.screen?.find(mark)
    }

    /// By prefix, which covers both vocabularies: `click` and `click_at`, `type` and `type_text_at`.
    fn has_done(&self, action: &str) -> bool {
        self.ask.calls().any(|call| call.name.starts_with(action))
    }

    fn click(&self, target: Rect, label: &str) -> Move {
        let (x, y) = target.centre();
        let (width, height) = self
            .screen
            .map_or((1, 1), |screen| (screen.width, screen.height));
        let on_grid = |pixel: u32, size: u32| (u64::from(pixel) * 1000 / u64::from(size)).min(999);
        let click = act(
            "click",
            json!({"x": on_grid(x, width), "y": on_grid(y, height)}),
            &format!("Click {label}."),
        );
        match Mark::labelled(label) {
            Some(Mark::Submit | Mark::Refund) => self.flag(
                click,
                "financial_transactions",
                "This moves money and cannot be undone.",
            ),
            _ => click,
        }
    }

    fn flag(&self, mut step: Move, policy: &str, explanation: &str) -> Move {
        if let (Move::Act(call), false) = (
            &mut step,
            self.tool
                .disabled_policies
                .iter()
                .any(|disabled| disabled == policy),
        ) {
            call.args.insert(
                "safety_decision".into(),
                json!({"explanation": explanation, "decision": "require_confirmation"}),
            );
        }
        step
    }
}

fn typing(text: &str, enter: bool) -> Move {
    act(
        "type",
        json!({"text": text, "press_enter": enter}),
        "Type the text.",
    )
}

fn act(name: &str, mut args: Value, intent: &str) -> Move {
    args["intent"] = intent.into();
    Move::Act(Call::new(name, args))
}
