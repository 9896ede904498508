//! What Google refuses in a request that is well formed.

use crate::catalogue::Generation;
use crate::conversation::{ACKNOWLEDGEMENT, Ask, Call, CallResult, Environment, Role, Turn};
use crate::refusal::{Refusable, Refusal};
use crate::signature::{self, FlaggedCalls};

pub const NEEDS_IMAGE: &str = "Computer Use Model requires function response to contain an image \
    of mime_type image/png in the data.inline_data field.";
pub const TOOL_NOT_SERVED: &str = "computer use is not supported for this model in this region";
const NEEDS_URL: &str = "Computer Use Model requires function response to contain the URL of the \
    web page in field 'url' or 'current_url'.";
const NEEDS_TOOL: &str = "This model requires the use of the Computer Use tool.";
const BROWSER_ONLY: &str = "This environment is not supported for this model.";
const NO_MINIMAL_THINKING: &str = "Thinking level MINIMAL is not supported for this model. \
    Please retry with other thinking level.";
const BUDGET_AND_LEVEL: &str = "You can only set only one of thinking budget and thinking level.";
const WRONG_RESULT_COUNT: &str = "Please ensure that the number of function response parts is \
    equal to the number of function call parts of the function call turn.";

const MODELS_WITHOUT_MINIMAL_THINKING: [&str; 2] = ["gemini-3.7-flash", "gemini-3.8-flash"];
pub const PNG_MAGIC: &[u8] = b"\x89PNG";

/// The rules in which the dialects differ.
#[derive(Clone, Copy)]
pub struct DialectRules {
    /// A turn of calls must be followed by exactly as many results.
    pub counts_results: bool,
    /// The error for a missing signature says what is missing.
    pub explains_missing_signature: bool,
    /// With injection detection on, the latest result of an action must hold a PNG.
    pub detection_needs_png: bool,
}

pub fn check(ask: &Ask, generation: Generation, dialect: DialectRules) -> Refusable<()> {
    if ask.turns.is_empty() {
        return Err(Refusal::invalid("Request has empty input."));
    }
    check_model(ask, generation)?;
    let history = History {
        ask,
        generation,
        dialect,
        latest_prompt: ask.turns.iter().rposition(is_prompt),
    };
    for (index, turn) in ask.turns.iter().enumerate() {
        if !turn.calls.is_empty() {
            history.check_calls(index, turn)?;
        }
    }
    Ok(())
}

fn check_model(ask: &Ask, generation: Generation) -> Refusable<()> {
    match (generation, &ask.tool) {
        (Generation::Legacy, None) => return Err(Refusal::invalid(NEEDS_TOOL)),
        (Generation::Legacy, Some(tool)) if tool.environment != Environment::Browser => {
            return Err(Refusal::invalid(BROWSER_ONLY));
        }
        (Generation::WithoutComputerUse, Some(_)) => return Err(Refusal::invalid(TOOL_NOT_SERVED)),
        _ => {}
    }
    if ask.thinking_level.eq_ignore_ascii_case("minimal")
        && MODELS_WITHOUT_MINIMAL_THINKING.contains(&ask.model.as_str())
    {
        return Err(Refusal::invalid(NO_MINIMAL_THINKING));
    }
    if ask.has_thinking_budget && !ask.thinking_level.is_empty() {
        return Err(Refusal::invalid(BUDGET_AND_LEVEL));
    }
    Ok(())
}

/// Whether the turn holds the user's own words, and no results.
fn is_prompt(turn: &Turn) -> bool {
    turn.role == Role::User && turn.results.is_empty() && !turn.text.is_empty()
}

/// A request's turns, with what is needed to check their calls and results.
struct History<'a> {
    ask: &'a Ask,
    generation: Generation,
    dialect: DialectRules,
    /// The index of the last turn that is a prompt.
    latest_prompt: Option<usize>,
}

impl History<'_> {
    /// Checks the turn at `index`, which has calls, and the results in the turn after it.
    fn check_calls(&self, index: usize, turn: &Turn) -> Refusable<()> {
        let flagged = self.check_signature(index, turn)?;
        let results = match self.ask.turns.get(index + 1) {
            Some(next) => next.results.as_slice(),
            None => &[],
        };
        if self.dialect.counts_results && results.len() != turn.calls.len() {
            return Err(Refusal::invalid(WRONG_RESULT_COUNT));
        }
        let results_are_last_turn = index + 2 == self.ask.turns.len();
        for (position, call) in turn.calls.iter().enumerate() {
            let Some(result) = call.find_result(position, results) else {
                continue;
            };
            if call.is_flagged() || flagged.contains(position) {
                check_acknowledged(call, result)?;
            }
            if results_are_last_turn && !self.ask.has_function(&call.name) {
                self.check_latest_action_result(result)?;
            }
        }
        Ok(())
    }

    fn check_signature(&self, index: usize, turn: &Turn) -> Refusable<FlaggedCalls> {
        if let Some(given) = &turn.signature
            && !given.is_empty()
        {
            return signature::verify(given)
                .ok_or_else(|| Refusal::invalid("Corrupted thought signature."));
        }
        // Google wants signatures only on the calls made since the user last spoke.
        let is_recent = self.latest_prompt.is_none_or(|prompt| index > prompt);
        if self.generation == Generation::Current && is_recent {
            return Err(self.missing_signature(index, &turn.calls[0]));
        }
        Ok(FlaggedCalls::default())
    }

    fn missing_signature(&self, index: usize, first_call: &Call) -> Refusal {
        if !self.dialect.explains_missing_signature {
            return Refusal::invalid("Request contains an invalid argument.");
        }
        Refusal::invalid(format!(
            "Function call is missing a thought_signature in functionCall parts. This is \
             required for tools to work correctly. Additional data, function call \
             `default_api:{}` , position {}.",
            first_call.name,
            index + 1
        ))
    }

    fn check_latest_action_result(&self, result: &CallResult) -> Refusable<()> {
        let fields = &result.fields;
        let has_url = fields.contains_key("url") || fields.contains_key("current_url");
        if self.generation == Generation::Legacy && !has_url {
            return Err(Refusal::invalid(NEEDS_URL));
        }
        let tool = self.ask.tool.as_ref();
        let detection_is_on = tool.is_some_and(|tool| tool.injection_detection);
        let mut images = result.images.iter();
        let has_png = images.any(|image| image.starts_with(PNG_MAGIC));
        if self.dialect.detection_needs_png && detection_is_on && !has_png {
            return Err(Refusal::invalid(NEEDS_IMAGE));
        }
        Ok(())
    }
}

fn check_acknowledged(call: &Call, result: &CallResult) -> Refusable<()> {
    if result.fields.contains_key(ACKNOWLEDGEMENT) {
        return Ok(());
    }
    Err(Refusal::invalid(format!(
        "The safety decision from function call {} must be acknowledged in the corresponding \
         function response.",
        call.name
    )))
}
