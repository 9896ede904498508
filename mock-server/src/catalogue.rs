//! The models on offer.

use serde_json::{Value, json};

use crate::http::Incoming;
use crate::refusal::{Refusable, Refusal};
use crate::route::RequestTarget;
use crate::{DEFAULT_MODEL, LEGACY_MODEL};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Generation {
    Current,
    Legacy,
    WithoutComputerUse,
}

const MODELS: [(&str, Generation); 9] = [
    ("gemini-2.5-flash", Generation::WithoutComputerUse),
    (LEGACY_MODEL, Generation::Legacy),
    ("gemini-3-flash-preview", Generation::Current),
    ("gemini-3.5-flash", Generation::Current),
    ("gemini-3.5-flash-lite", Generation::Current),
    ("gemini-3.7-flash", Generation::Current),
    (DEFAULT_MODEL, Generation::Current),
    ("gemini-4-argon", Generation::Current),
    ("gemini-4-hydrogen", Generation::Current),
];

pub fn generation(model: &str) -> Option<Generation> {
    MODELS
        .iter()
        .find(|(name, _)| *name == model)
        .map(|(_, generation)| *generation)
}

pub fn not_found(model: &str, route: &RequestTarget) -> Refusal {
    let message = format!(
        "models/{model} is not found for API version {}, or is not supported for generateContent. \
         Call ModelService.ListModels to see the list of available models and their supported methods.",
        route.version
    );
    Refusal::new(404, message).code("model_not_found")
}

pub fn describe(name: &str) -> Value {
    json!({"name": format!("models/{name}"), "displayName": name, "inputTokenLimit": 1_048_576, "outputTokenLimit": 65_536,
        "supportedGenerationMethods": ["generateContent", "countTokens"], "thinking": true})
}

pub fn list(request: &Incoming, route: &RequestTarget) -> Refusable<Value> {
    let names = MODELS.iter().map(|(name, _)| *name);
    if !route.dialect.is_native() {
        let data: Vec<_> = names
            .map(|id| json!({"id": id, "object": "model", "created": 0, "owned_by": "google"}))
            .collect();
        return Ok(json!({"object": "list", "data": data}));
    }
    let number = |name: &str, default: usize| match request.parameter(name) {
        None | Some("" | "0") => Ok(default),
        Some(text) => text
            .parse::<u16>()
            .map(usize::from)
            .map_err(|_| Refusal::invalid(format!("Invalid {name}."))),
    };
    let (start, size) = (number("pageToken", 0)?, number("pageSize", 50)?);
    let mut page =
        json!({"models": names.skip(start).take(size).map(describe).collect::<Vec<_>>()});
    if start + size < MODELS.len() {
        page["nextPageToken"] = (start + size).to_string().into();
    }
    Ok(page)
}
