//! The mock's model. It sees the request and nothing else, so a lost screenshot blinds it and a
//! lost tool leaves it talking.

mod goals;
mod plan;
mod report;
mod slips;
mod vocabulary;

use fastrand::Rng;

use crate::catalogue::Generation;
use crate::conversation::{Answer, Ask, Ending, Part};
use crate::script::Scripted;
use crate::signature;

const TOKENS_PER_IMAGE: u64 = 1092;
/// With less than this, thinking uses up the whole allowance.
const LEAST_USEFUL_OUTPUT: u64 = 20;

pub fn answer(
    ask: &Ask,
    generation: Generation,
    scripted: Option<&Scripted>,
    miss_rate: f64,
    rng: &mut Rng,
) -> Answer {
    let legacy = generation == Generation::Legacy;
    let (mut parts, ending) = match scripted {
        Some(scripted) => (scripted.parts.clone(), scripted.ending),
        None if ask
            .max_output_tokens
            .is_some_and(|most| most < LEAST_USEFUL_OUTPUT) =>
        {
            (Vec::new(), Ending::Length)
        }
        None => match plan::next(ask, legacy) {
            Some(parts) if rng.f64() < miss_rate => (slips::slip(ask, parts, rng), Ending::Stop),
            Some(parts) => (vary(ask, parts, rng), Ending::Stop),
            None => (Vec::new(), Ending::BlockedPrompt),
        },
    };
    let mut flagged = 0u8;
    let calls = parts.iter_mut().filter_map(|part| {
        if let Part::Call(call) = part {
            Some(call)
        } else {
            None
        }
    });
    for (position, call) in calls.enumerate() {
        if legacy
            && scripted.is_none_or(|scripted| scripted.in_models_vocabulary)
            && !ask.is_custom(&call.name)
        {
            vocabulary::make_legacy(call, ask);
        }
        if call.id.is_empty() {
            call.id = format!("call_{}", rng.u64(..));
        }
        if call.is_flagged() && position < 8 {
            flagged |= 1 << position;
        }
    }
    let length = scripted
        .and_then(|scripted| scripted.signature_bytes)
        .map_or(rng.usize(40..600), usize::from);
    Answer {
        id: (0..22).map(|_| rng.alphanumeric()).collect(),
        model: ask.model.clone(),
        signature: (!legacy && !parts.is_empty()).then(|| signature::issue(rng, flagged, length)),
        input_tokens: input_tokens(ask),
        output_tokens: parts.iter().map(part_tokens).sum(),
        thought_tokens: if legacy {
            0
        } else {
            rng.u64(0..300)
                .min(ask.max_output_tokens.unwrap_or(u64::MAX))
        },
        parts,
        ending,
    }
}

/// Real replies differ in key order, and now and then put a remark before a call.
fn vary(ask: &Ask, mut parts: Vec<Part>, rng: &mut Rng) -> Vec<Part> {
    for part in &mut parts {
        if let Part::Call(call) = part {
            let mut args: Vec<_> = std::mem::take(&mut call.args).into_iter().collect();
            rng.shuffle(&mut args);
            call.args = args.into_iter().collect();
        }
    }
    if matches!(parts.first(), Some(Part::Call(_))) && rng.u8(..5) == 0 {
        parts.insert(0, Part::Text("I can see what to do next.".into()));
    }
    if ask.thought_summaries {
        parts.insert(0, Part::Thought("Working out the next step.".into()));
    }
    parts
}

fn tokens(length: usize) -> u64 {
    length.div_ceil(4) as u64
}

fn object_tokens(object: &serde_json::Map<String, serde_json::Value>) -> u64 {
    object
        .iter()
        .map(|(key, value)| tokens(key.len() + value.as_str().map_or(4, str::len)))
        .sum()
}

fn part_tokens(part: &Part) -> u64 {
    match part {
        Part::Thought(_) => 0,
        Part::Text(words) => tokens(words.len()),
        Part::Call(call) => 8 + object_tokens(&call.args),
    }
}

fn input_tokens(ask: &Ask) -> u64 {
    let turns = ask.turns.iter().map(|turn| {
        let images = turn.images.len()
            + turn
                .results
                .iter()
                .map(|result| result.images.len())
                .sum::<usize>();
        let objects = turn
            .calls
            .iter()
            .map(|call| &call.args)
            .chain(turn.results.iter().map(|result| &result.fields));
        1 + tokens(turn.text.len())
            + images as u64 * TOKENS_PER_IMAGE
            + objects.map(object_tokens).sum::<u64>()
    });
    tokens(ask.system.len()) + turns.sum::<u64>() + 40 * ask.functions.len() as u64
}
