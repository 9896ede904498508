//! The mock's model.
//!
//! It sees the request and nothing else. If a screenshot is lost on the way, it cannot see the
//! screen, and if the tool is lost, it can only talk.

mod actions;
mod goals;
mod plan;
mod questions;
mod report;
mod slips;
mod tokens;
mod vocabulary;

use std::ops::Range;

use fastrand::Rng;

use crate::catalogue::Generation;
use crate::conversation::{Answer, Ask, Ending, Part};
use crate::script::Scripted;
use crate::signature::{self, FlaggedCalls};

/// With a lower limit than this, thinking uses up all the output tokens.
const MIN_USEFUL_OUTPUT_TOKENS: u64 = 20;
const THOUGHT_TOKENS: Range<u64> = 0..300;
const SIGNATURE_BYTES: Range<usize> = 40..600;
const ANSWER_ID_CHARS: usize = 22;
/// One call in this many has a remark before it.
const CALLS_PER_REMARK: u8 = 5;

/// The `scripted` reply, or else the model's own, with its ids, signature and token counts.
pub fn answer(
    ask: &Ask,
    generation: Generation,
    scripted: Option<&Scripted>,
    miss_rate: f64,
    rng: &mut Rng,
) -> Answer {
    let is_legacy = generation == Generation::Legacy;
    let (mut parts, ending) = match scripted {
        Some(scripted) => (scripted.parts.clone(), scripted.ending),
        None => compose(ask, generation, miss_rate, rng),
    };
    if is_legacy && scripted.is_none_or(|scripted| scripted.in_models_vocabulary) {
        vocabulary::make_legacy(&mut parts, ask);
    }
    give_calls_ids(&mut parts, rng);

    let signature_bytes = signature_bytes(scripted, rng);
    let mut answer = Answer {
        id: (0..ANSWER_ID_CHARS).map(|_| rng.alphanumeric()).collect(),
        model: ask.model.clone(),
        input_tokens: tokens::in_request(ask),
        output_tokens: tokens::in_reply(&parts),
        parts,
        ending,
        finish_reason: scripted.and_then(|scripted| scripted.finish_reason.clone()),
        has_details: scripted.is_some_and(|scripted| scripted.with_details),
        ..Answer::default()
    };
    // The legacy model does not think.
    if !is_legacy {
        add_thinking(&mut answer, ask, signature_bytes, rng);
    }
    answer
}

/// What the model says and does when there is no script.
fn compose(
    ask: &Ask,
    generation: Generation,
    miss_rate: f64,
    rng: &mut Rng,
) -> (Vec<Part>, Ending) {
    if let Some(limit) = ask.max_output_tokens
        && limit < MIN_USEFUL_OUTPUT_TOKENS
    {
        return (Vec::new(), Ending::Length);
    }
    let Some(mut parts) = plan::next_reply(ask, generation) else {
        return (Vec::new(), Ending::BlockedPrompt);
    };
    if rng.f64() < miss_rate {
        parts = slips::slip(ask, parts, rng);
    } else {
        vary(ask, &mut parts, rng);
    }
    (parts, Ending::Stop)
}

/// Real replies differ in key order, and now and then put a remark before a call.
fn vary(ask: &Ask, parts: &mut Vec<Part>, rng: &mut Rng) {
    for call in parts.iter_mut().filter_map(Part::as_call_mut) {
        let mut args: Vec<_> = std::mem::take(&mut call.args).into_iter().collect();
        rng.shuffle(&mut args);
        call.args = args.into_iter().collect();
    }
    let starts_with_call = matches!(parts.first(), Some(Part::Call(_)));
    if starts_with_call && rng.u8(..CALLS_PER_REMARK) == 0 {
        parts.insert(0, Part::Text("I can see what to do next.".into()));
    }
    if ask.thought_summaries {
        parts.insert(0, Part::Thought("Working out the next step.".into()));
    }
}

fn give_calls_ids(parts: &mut [Part], rng: &mut Rng) {
    for call in parts.iter_mut().filter_map(Part::as_call_mut) {
        if call.id.is_empty() {
            call.id = format!("call_{}", rng.u64(..));
        }
    }
}

fn signature_bytes(scripted: Option<&Scripted>, rng: &mut Rng) -> usize {
    // Drawn even when it is not used, so that the later draws do not depend on the script.
    let drawn = rng.usize(SIGNATURE_BYTES);
    match scripted.and_then(|scripted| scripted.signature_bytes) {
        Some(scripted_bytes) => scripted_bytes.into(),
        None => drawn,
    }
}

/// Adds the signature and the count of thought tokens.
fn add_thinking(answer: &mut Answer, ask: &Ask, signature_bytes: usize, rng: &mut Rng) {
    if !answer.parts.is_empty() {
        let flagged = flagged_calls(answer);
        answer.signature = Some(signature::issue(rng, flagged, signature_bytes));
    }
    let limit = ask.max_output_tokens.unwrap_or(u64::MAX);
    answer.thought_tokens = rng.u64(THOUGHT_TOKENS).min(limit);
}

fn flagged_calls(answer: &Answer) -> FlaggedCalls {
    let mut flagged = FlaggedCalls::default();
    for (position, call) in answer.calls().enumerate() {
        if call.is_flagged() {
            flagged.insert(position);
        }
    }
    flagged
}
