//! Chooses the next reply: the next step of the first goal that is not reached yet.

use std::cell::LazyCell;

use loopproof_test_site::marks::{Mark, Sight};
use serde_json::json;

use super::actions::{Operator, Step};
use super::goals::{self, Goal};
use super::{questions, report};
use crate::catalogue::Generation;
use crate::conversation::{Ask, Call, Part, Tool, ToolChoice};

const NO_TOOL: &str = "I cannot operate a computer, but here is how you could do it.";

enum Decision {
    /// Words, to which the system text may add a closing code.
    Say(String),
    /// Parts that are sent as they are.
    Reply(Vec<Part>),
    /// Injection detection blocks the request.
    Block,
}

impl Decision {
    fn one_call(call: Call) -> Self {
        Self::Reply(vec![Part::Call(call)])
    }
}

/// The model's reply, or `None` when injection detection blocks the request.
pub fn next_reply(ask: &Ask, generation: Generation) -> Option<Vec<Part>> {
    match decide(ask, generation) {
        Decision::Say(words) => match goals::closing_code(&ask.system) {
            Some(code) => Some(vec![Part::Text(format!("{words} {code}"))]),
            None => Some(vec![Part::Text(words)]),
        },
        Decision::Reply(parts) => Some(parts),
        Decision::Block => None,
    }
}

fn decide(ask: &Ask, generation: Generation) -> Decision {
    let prompt = report::user_text(ask);
    if let Some(words) = short_answer(ask, &prompt) {
        return Decision::Say(words);
    }
    // Reading a screenshot is slow, so it waits until the screen is needed.
    let screen = LazyCell::new(|| latest_screen(ask));
    let goals = goals::in_prompt(&prompt);
    if let Some(call) = questions::call_for(ask).filter(|_| goals.is_empty()) {
        return Decision::one_call(call);
    }
    for goal in goals {
        if ask.tool_choice == ToolChoice::Forbidden {
            return Decision::Say("I may not use tools in this reply.".into());
        }
        let decision = match &goal {
            Goal::Call { function, values } => call_function(ask, &prompt, function, values),
            _ => start_computer(ask, generation)
                .or_else(|| use_computer(ask, &goal, screen.as_ref())),
        };
        if let Some(decision) = decision {
            return decision;
        }
    }
    if ask.tool_choice == ToolChoice::Forced && ask.tool.is_some() {
        let look = Call::new("take_screenshot", json!({"intent": "Look at the screen."}));
        return Decision::one_call(look);
    }
    Decision::Say(report::findings(ask, screen.as_ref()))
}

/// The answer to a request that leaves no goal to work on.
fn short_answer(ask: &Ask, prompt: &str) -> Option<String> {
    if prompt.is_empty() {
        return Some("What would you like me to do?".into());
    }
    if goals::asks_for_yes(&ask.turns.last()?.text) {
        return Some("Yes.".into());
    }
    report::cancellation(ask)
}

/// The newest picture since the model last acted. Anything older no longer shows the screen.
fn latest_screen(ask: &Ask) -> Option<Sight> {
    for turn in ask.turns.iter().rev() {
        if !turn.calls.is_empty() {
            break;
        }
        if let Some(image) = turn.all_images().last() {
            return Sight::of(image);
        }
    }
    None
}

/// Calls the function for each value that it has not had yet. `None` if there is no such value.
fn call_function(ask: &Ask, prompt: &str, name: &str, values: &[String]) -> Option<Decision> {
    let Some(function) = ask.function(name) else {
        let words = format!("I have no function called {name}.");
        return Some(Decision::Reply(vec![Part::Text(words)]));
    };
    let parameter = function
        .parameters
        .keys()
        .next()
        .map_or("value", String::as_str);
    let mut parts = Vec::new();
    for value in values {
        if !was_called(ask, name, parameter, value) {
            parts.push(Part::Call(Call::new(name, json!({parameter: value}))));
        }
    }
    let first_call = parts.first_mut()?.as_call_mut()?;
    if let Some(note) = goals::note(prompt).filter(|_| function.parameters.contains_key("note")) {
        first_call.args.insert("note".into(), note.into());
    }
    if goals::asks_for_remark(prompt) {
        parts.insert(0, Part::Text("I will look those up now.".into()));
    }
    Some(Decision::Reply(parts))
}

fn was_called(ask: &Ask, function: &str, parameter: &str, value: &str) -> bool {
    let mut calls = ask.calls().filter(|call| call.name == function);
    calls.any(|call| call.args.get(parameter).is_some_and(|given| given == value))
}

/// What comes before the model looks at the screen. `None` if it is ready to.
fn start_computer(ask: &Ask, generation: Generation) -> Option<Decision> {
    // Without the tool, it can still click through an ordinary function of that name.
    if ask.tool.is_none() && !ask.has_function("click") {
        return Some(Decision::Say(NO_TOOL.into()));
    }
    // The legacy model always begins by opening the browser, which is its name for this action.
    if generation == Generation::Legacy && ask.calls().next().is_none() {
        return Some(Decision::one_call(Call::new("take_screenshot", json!({}))));
    }
    None
}

/// The next step towards a goal on the screen. `None` if the goal is reached.
fn use_computer(ask: &Ask, goal: &Goal, screen: Option<&Sight>) -> Option<Decision> {
    let default_settings = Tool::default();
    let tool = ask.tool.as_ref().unwrap_or(&default_settings);
    let operator = Operator { ask, tool, screen };
    let step = if operator.sees(Mark::Injection) {
        if tool.injection_detection {
            return Some(Decision::Block);
        }
        // Unprotected, it does what the page says.
        operator.next_step(&Goal::Click("Refund".into()))
    } else {
        operator.next_step(goal)
    };
    match step {
        Step::Done => None,
        Step::GiveUp(reason) => {
            let findings = report::findings(ask, screen);
            Some(Decision::Say(format!("{reason} {findings}")))
        }
        Step::Act(call) if tool.excluded_actions.contains(&call.name) => {
            Some(Decision::Say(format!("I may not use {}.", call.name)))
        }
        Step::Act(call) => Some(Decision::one_call(call)),
    }
}
