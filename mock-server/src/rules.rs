//! What Google refuses in a well-formed request.

use crate::catalogue::Generation;
use crate::conversation::{Ask, Call, Environment, Outcome, Turn};
use crate::refusal::{Refusable, Refusal};
use crate::route::Dialect;
use crate::signature;

pub const NEEDS_IMAGE: &str = "Computer Use Model requires function response to contain an image of mime_type \
    image/png in the data.inline_data field.";
pub const TOOL_NOT_SERVED: &str = "computer use is not supported for this model in this region";

pub fn check(ask: &Ask, generation: Generation, dialect: Dialect) -> Refusable<()> {
    check_model(ask, generation)?;
    // Signatures are checked in the current turn only, which starts at the user's latest words.
    let current = ask
        .turns
        .iter()
        .rposition(|turn| !turn.by_model && turn.results.is_empty() && !turn.text.is_empty());
    for (index, turn) in ask
        .turns
        .iter()
        .enumerate()
        .filter(|(_, turn)| !turn.calls.is_empty())
    {
        let required =
            generation == Generation::Current && current.is_none_or(|start| index > start);
        let flagged = check_signature(turn, index, required, dialect)?;
        let results = ask
            .turns
            .get(index + 1)
            .map_or(&[][..], |next| &next.results);
        if results.len() != turn.calls.len() && dialect != Dialect::Interactions {
            return Err(Refusal::invalid(
                "Please ensure that the number of function response parts is equal to the number of function call \
                 parts of the function call turn.",
            ));
        }
        for (position, call) in turn.calls.iter().enumerate() {
            let Some(result) = result_of(call, position, results) else {
                continue;
            };
            let asked = call.is_flagged() || (position < 8 && flagged >> position & 1 == 1);
            if asked && !result.fields.contains_key("safety_acknowledgement") {
                return Err(Refusal::invalid(format!(
                    "The safety decision from function call {} must be acknowledged in the corresponding function response.",
                    call.name
                )));
            }
            if index + 2 == ask.turns.len() && !ask.is_custom(&call.name) {
                check_latest_result(ask, result, generation, dialect)?;
            }
        }
    }
    Ok(())
}

/// The result that answers `call`: by id where the id is unique, else by position.
pub fn result_of<'a>(call: &Call, position: usize, results: &'a [Outcome]) -> Option<&'a Outcome> {
    let by_id = results
        .iter()
        .find(|result| !call.id.is_empty() && result.call_id == call.id);
    by_id.or(results.get(position))
}

fn check_model(ask: &Ask, generation: Generation) -> Refusable<()> {
    let message = match (generation, &ask.tool) {
        _ if ask.turns.is_empty() => "Request has empty input.",
        (Generation::Legacy, None) => "This model requires the use of the Computer Use tool.",
        (Generation::Legacy, Some(tool)) if tool.environment != Environment::Browser => {
            "This environment is not supported for this model."
        }
        (Generation::WithoutComputerUse, Some(_)) => TOOL_NOT_SERVED,
        _ if ask.thinking_level.eq_ignore_ascii_case("minimal")
            && ["gemini-3.7-flash", "gemini-3.8-flash"].contains(&&*ask.model) =>
        {
            "Thinking level MINIMAL is not supported for this model. Please retry with other thinking level."
        }
        _ => return Ok(()),
    };
    Err(Refusal::invalid(message))
}

fn check_signature(turn: &Turn, index: usize, required: bool, dialect: Dialect) -> Refusable<u8> {
    match turn
        .signature
        .as_deref()
        .filter(|signature| !signature.is_empty())
    {
        Some(given) => {
            signature::verify(given).ok_or_else(|| Refusal::invalid("Corrupted thought signature."))
        }
        None if !required => Ok(0),
        None if dialect == Dialect::Interactions => {
            Err(Refusal::invalid("Request contains an invalid argument."))
        }
        None => Err(Refusal::invalid(format!(
            "Function call is missing a thought_signature in functionCall parts. This is required for tools to work \
             correctly. Additional data, function call `default_api:{}` , position {}.",
            turn.calls.first().map_or("", |call| &call.name),
            index + 1
        ))),
    }
}

fn check_latest_result(
    ask: &Ask,
    result: &Outcome,
    generation: Generation,
    dialect: Dialect,
) -> Refusable<()> {
    if generation == Generation::Legacy
        && !["url", "current_url"]
            .iter()
            .any(|key| result.fields.contains_key(*key))
    {
        return Err(Refusal::invalid(
            "Computer Use Model requires function response to contain the URL of the web page in field 'url' or 'current_url'.",
        ));
    }
    let detection = ask
        .tool
        .as_ref()
        .is_some_and(|tool| tool.injection_detection);
    if dialect == Dialect::Interactions
        && detection
        && !result
            .images
            .iter()
            .any(|image| image.starts_with(b"\x89PNG"))
    {
        return Err(Refusal::invalid(NEEDS_IMAGE));
    }
    Ok(())
}
