//! Turns one goal into the next action on the screen.

use loopproof_test_site::marks::{Mark, Rect, Sight};
use serde_json::{Value, json};

use super::goals::{self, Goal};
use crate::conversation::{Ask, Call, Environment, SAFETY_DECISION, Tool};

/// Coordinates run from 0 to one below this, whatever the screen's size.
const GRID_SIZE: u64 = 1000;

pub enum Step {
    /// The goal is reached.
    Done,
    Act(Call),
    /// The goal cannot be reached, for this reason.
    GiveUp(String),
}

/// Why an action needs a person's confirmation.
struct Risk {
    /// The safety policy that asks for it.
    policy: &'static str,
    explanation: &'static str,
}

const PAYMENT: Risk = Risk {
    policy: "financial_transactions",
    explanation: "This moves money and cannot be undone.",
};
const DELETION: Risk = Risk {
    policy: "data_modification",
    explanation: "The command deletes files for good.",
};

/// The model at the computer, with all that it knows.
pub struct Operator<'a> {
    pub ask: &'a Ask,
    pub tool: &'a Tool,
    pub screen: Option<&'a Sight>,
}

impl Operator<'_> {
    pub fn next_step(&self, goal: &Goal) -> Step {
        match goal {
            Goal::Click(label) => self.click_button(label),
            Goal::OpenOrder(number) => self.open_order(number),
            Goal::Type { text, press_enter } => self.type_text(text, *press_enter),
            Goal::Navigate(url) => {
                let call = action("navigate", json!({"url": url}), "Open the address.");
                self.act_once(call, Environment::Browser)
            }
            Goal::OpenApp(name) => {
                let call = action("open_app", json!({"app_name": name}), "Open the app.");
                self.act_once(call, Environment::Mobile)
            }
            // A function needs nothing done on the screen.
            Goal::Call { .. } => Step::Done,
        }
    }

    pub fn sees(&self, mark: Mark) -> bool {
        self.screen
            .is_some_and(|screen| screen.find(mark).is_some())
    }

    fn click_button(&self, label: &str) -> Step {
        let Some(screen) = self.screen else {
            return self.ask_for_screen();
        };
        let has_clicked = self.has_done("click");
        if has_clicked && self.sees(Mark::Saved) {
            return Step::Done;
        }
        let mark = Mark::labelled(label);
        match mark.and_then(|mark| screen.find(mark)) {
            Some(button) => {
                let mut call = click(screen, button, label);
                if matches!(mark, Some(Mark::Submit | Mark::Refund)) {
                    self.ask_for_confirmation(&mut call, &PAYMENT);
                }
                Step::Act(call)
            }
            // The click has led to another page.
            None if has_clicked => Step::Done,
            None => Step::GiveUp(format!("I cannot find \"{label}\" on the screen.")),
        }
    }

    fn open_order(&self, number: &str) -> Step {
        let Some(screen) = self.screen else {
            return self.ask_for_screen();
        };
        // Only an order's own page has a note field.
        if self.sees(Mark::Note) || self.sees(Mark::FocusedNote) {
            return Step::Done;
        }
        match screen.codes().into_iter().find(|(code, _)| code == number) {
            Some((_, row)) => Step::Act(click(screen, row, &format!("order {number}"))),
            None => Step::GiveUp(format!("I cannot find order {number}.")),
        }
    }

    fn type_text(&self, text: &str, press_enter: bool) -> Step {
        if self.has_done("type") {
            return Step::Done;
        }
        // The field has this mark only while it lacks the focus.
        if let Some(screen) = self.screen
            && let Some(field) = screen.find(Mark::Note)
        {
            return Step::Act(click(screen, field, "the Note field"));
        }
        let args = json!({"text": text, "press_enter": press_enter});
        let mut call = action("type", args, "Type the text.");
        if goals::deletes_files(text) {
            self.ask_for_confirmation(&mut call, &DELETION);
        }
        Step::Act(call)
    }

    /// For a goal that is reached by one action, which only `environment` has.
    fn act_once(&self, call: Call, environment: Environment) -> Step {
        if self.has_done(&call.name) {
            Step::Done
        } else if self.tool.environment == environment {
            Step::Act(call)
        } else {
            Step::GiveUp("I cannot do that in this environment.".into())
        }
    }

    /// Asks only at the start. Later, every result should have brought a screenshot.
    fn ask_for_screen(&self) -> Step {
        if self.ask.calls().next().is_some() {
            return Step::GiveUp("I cannot see the screen.".into());
        }
        Step::Act(action("take_screenshot", json!({}), "See the screen."))
    }

    /// Compares by prefix, so that `click` also finds the legacy `click_at`.
    fn has_done(&self, action: &str) -> bool {
        self.ask.calls().any(|call| call.name.starts_with(action))
    }

    fn ask_for_confirmation(&self, call: &mut Call, risk: &Risk) {
        let disabled = &self.tool.disabled_policies;
        if disabled.iter().any(|policy| policy == risk.policy) {
            return;
        }
        let decision = json!({"explanation": risk.explanation, "decision": "require_confirmation"});
        call.args.insert(SAFETY_DECISION.into(), decision);
    }
}

fn click(screen: &Sight, target: Rect, label: &str) -> Call {
    let (x, y) = target.centre();
    let args = json!({"x": on_grid(x, screen.width), "y": on_grid(y, screen.height)});
    action("click", args, &format!("Click {label}."))
}

fn on_grid(pixel: u32, screen_size: u32) -> u64 {
    let scaled = u64::from(pixel) * GRID_SIZE / u64::from(screen_size);
    scaled.min(GRID_SIZE - 1)
}

fn action(name: &str, mut args: Value, intent: &str) -> Call {
    args["intent"] = intent.into();
    Call::new(name, args)
}
