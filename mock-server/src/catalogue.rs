//! The models that the mock serves, and their listings.

use serde_json::{Value, json};

use crate::http::Incoming;
use crate::refusal::{Refusable, Refusal};

pub const DEFAULT_MODEL: &str = "gemini-3.8-flash";
/// The dedicated model: browser only, legacy actions, and no answer without the tool.
pub const LEGACY_MODEL: &str = "gemini-2.5-computer-use-preview-10-2025";

const DEFAULT_PAGE_SIZE: usize = 50;

/// Which form of Computer Use a model has.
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

/// `None` for a model that is not in the catalogue.
pub fn generation(model: &str) -> Option<Generation> {
    let (_, generation) = MODELS.iter().find(|(name, _)| *name == model)?;
    Some(*generation)
}

pub fn not_found(model: &str, api_version: &str) -> Refusal {
    let message = format!(
        "models/{model} is not found for API version {api_version}, or is not supported for \
         generateContent. Call ModelService.ListModels to see the list of available models and \
         their supported methods."
    );
    Refusal::new(404, message).with_code("model_not_found")
}

/// One model, as Google describes it.
pub fn describe(name: &str) -> Value {
    json!({
        "name": format!("models/{name}"),
        "displayName": name,
        "inputTokenLimit": 1_048_576,
        "outputTokenLimit": 65_536,
        "supportedGenerationMethods": ["generateContent", "countTokens"],
        "thinking": true,
    })
}

pub fn openai_listing() -> Value {
    let mut models = Vec::new();
    for (name, _) in MODELS {
        models.push(json!({"id": name, "object": "model", "created": 0, "owned_by": "google"}));
    }
    json!({"object": "list", "data": models})
}

/// The page that the request asks for. A page token is the position of the page's first model.
pub fn google_listing(request: &Incoming) -> Refusable<Value> {
    let start = paging_parameter(request, "pageToken")?.unwrap_or(0);
    let size = paging_parameter(request, "pageSize")?.unwrap_or(DEFAULT_PAGE_SIZE);
    let on_page = MODELS.iter().skip(start).take(size);
    let models: Vec<Value> = on_page.map(|(name, _)| describe(name)).collect();

    let mut page = json!({"models": models});
    let end = start + size;
    if end < MODELS.len() {
        page["nextPageToken"] = end.to_string().into();
    }
    Ok(page)
}

/// As in protobuf, an empty value or 0 means that the parameter is not set.
fn paging_parameter(request: &Incoming, name: &str) -> Refusable<Option<usize>> {
    match request.parameter(name) {
        None | Some("" | "0") => Ok(None),
        Some(text) => match text.parse::<u16>() {
            Ok(number) => Ok(Some(number.into())),
            Err(_) => Err(Refusal::invalid(format!("Invalid {name}."))),
        },
    }
}
