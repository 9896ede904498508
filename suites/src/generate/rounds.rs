//! One reply of the upstream's, and how the client answers it.

use loopproof_mock_server::{Call, Part as Says, Scripted};
use loopproof_wire::conversation::{Reply, Role, Turn};
use loopproof_wire::json::Object;
use loopproof_wire::part::{Image, Part, ToolCall, ToolResult};
use loopproof_wire::tool::gemini::{
    ACKNOWLEDGEMENT, REQUIRE_CONFIRMATION, SAFETY_DECISION, safety_decision,
};
use serde_json::json;

use crate::endpoint::prompts::PAGE_URL;
use crate::ingredients::{Answer, Round, Said};

/// The dialects' tables of optional fields name this function too.
pub const FUNCTION: &str = "save_note";
/// Sets each step's words and coordinates apart from those of the others.
const NUMBERS_PER_STEP: usize = 37;

#[derive(Default)]
pub struct Step {
    pub reply: Scripted,
    /// Added to the first result.
    pub fields: Object,
    /// Its results have screenshots, whether or not the others do.
    pub has_screenshots: bool,
    answers: Vec<Answer>,
    number: usize,
}

/// Takes the pictures of one conversation.
pub trait Camera {
    fn picture(&mut self) -> Image;
    /// Whether each result comes with a screenshot.
    fn is_always_on(&self) -> bool;
}

impl Step {
    pub fn of(round: &Round, position: usize) -> Self {
        let mut step = Self {
            answers: round.user.clone(),
            number: (position + 1) * NUMBERS_PER_STEP,
            ..Self::default()
        };
        for (index, said) in round.model.iter().enumerate() {
            step.reply.parts.push(part(*said, step.number + index));
        }
        // A reply with nothing in it could not be sent back.
        if round.model.iter().all(|said| *said == Said::Blank) {
            step.reply.parts.push(part(Said::Text, step.number));
        }
        step
    }

    pub fn call(&mut self, call: Call) {
        self.reply.parts.push(Says::Call(call));
    }

    pub fn has_calls(&self) -> bool {
        let mut parts = self.reply.parts.iter();
        parts.any(|part| matches!(part, Says::Call(_)))
    }

    pub fn calls_function(&self) -> bool {
        let mut parts = self.reply.parts.iter();
        parts.any(|part| matches!(part, Says::Call(call) if call.name == FUNCTION))
    }

    /// They differ only at their ends, so that a gateway which shortens them makes them alike.
    pub fn give_odd_ids(&mut self, position: usize) {
        for (index, part) in self.reply.parts.iter_mut().enumerate() {
            if let Says::Call(call) = part {
                call.id = format!("{}:{position}/{index}+=", "fc.A-b_9".repeat(10));
            }
        }
    }

    /// The user's turns after `heard`. Results are in the first, since nothing may come between.
    pub fn answer(&self, heard: &Reply, camera: &mut impl Camera) -> Vec<Turn> {
        let mut answers = self.answers.clone();
        if !answers.iter().any(|answer| answer.is_results()) {
            answers.insert(0, Answer::Results);
        }
        let mut turns: Vec<Turn> = Vec::new();
        let mut parts = Vec::new();
        let mut awaits_results = heard.has_calls();
        for (index, answer) in answers.into_iter().enumerate() {
            match answer {
                Answer::Text => parts.push(Part::Text(format!("Mind {}. ", self.number + index))),
                Answer::Repeat => parts.push(Part::Text("Go on.".into())),
                Answer::Image => parts.push(Part::Image(camera.picture())),
                Answer::NewTurn if awaits_results || parts.is_empty() => {}
                Answer::NewTurn => turns.push(Turn::new(Role::User, std::mem::take(&mut parts))),
                kind if awaits_results => {
                    awaits_results = false;
                    let results = self.results(heard, kind, camera);
                    parts.extend(results.into_iter().map(Part::Result));
                }
                _ => {}
            }
        }
        if turns.is_empty() && parts.is_empty() {
            parts.push(Part::Text("Go on.".into()));
        }
        if !parts.is_empty() {
            turns.push(Turn::new(Role::User, parts));
        }
        turns
    }

    fn results(&self, heard: &Reply, kind: Answer, camera: &mut impl Camera) -> Vec<ToolResult> {
        let image_count = match kind {
            Answer::TwoImageResults => 2,
            _ => usize::from(self.has_screenshots || camera.is_always_on()),
        };
        let mut results: Vec<ToolResult> = Vec::new();
        for (index, call) in heard.calls().enumerate() {
            let mut result = result_without_images(call, kind, self.number + index);
            result.images = match results.first() {
                Some(first) if kind == Answer::EqualResults => first.images.clone(),
                _ => (0..image_count).map(|_| camera.picture()).collect(),
            };
            if index == 0 {
                result.fields.extend(self.fields.clone());
            }
            results.push(result);
        }
        // Without ids, only their order ties results to calls.
        if kind == Answer::ReversedResults && results.iter().all(|it| it.call_id.is_some()) {
            results.reverse();
        }
        results
    }
}

fn result_without_images(call: &ToolCall, kind: Answer, number: usize) -> ToolResult {
    let mut fields = match kind {
        Answer::EmptyResults => json!({}),
        Answer::EqualResults => json!({"url": PAGE_URL}),
        Answer::FailedResults => json!({"url": PAGE_URL, "error": "It was not done."}),
        _ => json!({"url": format!("{PAGE_URL}/{number}")}),
    };
    if safety_decision(call).is_some() {
        fields[ACKNOWLEDGEMENT] = (kind != Answer::FailedResults).into();
    }
    ToolResult::new(call, &fields, None)
}

fn part(said: Said, number: usize) -> Says {
    let call = match said {
        Said::Text => return Says::Text(format!("Step {number}. ")),
        Said::Blank => return Says::Text(String::new()),
        Said::Thought => return Says::Thought(format!("Plan {number}. ")),
        Said::Action => click(number),
        Said::Repeat => click(0),
        Said::BareAction => Call::new("go_back", json!({})),
        Said::Flagged => flagged_click(number, "This submits the order."),
        Said::Function => Call::new(FUNCTION, json!({"note": format!("Note {number}.")})),
    };
    Says::Call(call)
}

fn click(number: usize) -> Call {
    Call::new("click", json!({"x": number % 400 + 1, "y": 250}))
}

pub fn flagged_click(number: usize, explanation: &str) -> Call {
    let mut call = click(number);
    let decision = json!({"decision": REQUIRE_CONFIRMATION, "explanation": explanation});
    call.args.insert(SAFETY_DECISION.into(), decision);
    call
}
