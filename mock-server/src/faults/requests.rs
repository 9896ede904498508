//! Faults in the tools and images on their way to the model.

use loopproof_test_site::scenes;
use serde_json::{Value, json};

use super::Effect::Request;
use super::{ALL, Fault, GENERATE, OPENAI, Passing, edit, fault};
use crate::route::Dialect;

const SETTINGS: [&str; 4] = [
    "environment",
    "excluded_predefined_functions",
    "enable_prompt_injection_detection",
    "disabled_safety_policies",
];

pub const FAULTS: &[Fault] = &[
    fault(
        "computer-use-tool-dropped",
        ALL,
        "the tool is removed and the request succeeds",
        &[Request(|p| {
            tools(p, |tools| tools.retain(|entry| !edit::is_tool(entry)));
        })],
    ),
    fault(
        "tool-treated-as-function",
        OPENAI,
        "the tool becomes an ordinary function named computer_use",
        &[Request(|p| {
            let function = json!({"type": "function", "name": "computer_use", "parameters": {"type": "object"}});
            let tools = p
                .body
                .get_mut("tools")
                .and_then(Value::as_array_mut)
                .into_iter()
                .flatten();
            tools
                .filter(|entry| edit::is_tool(entry))
                .for_each(|entry| *entry = function.clone());
        })],
    ),
    fault(
        "tool-options-lost",
        ALL,
        "the tool arrives without any of its settings",
        &[Request(|p| lose(p, &SETTINGS))],
    ),
    fault(
        "environment-dropped",
        ALL,
        "the environment setting is removed",
        &[Request(|p| lose(p, &SETTINGS[..1]))],
    ),
    fault(
        "exclusions-dropped",
        ALL,
        "the excluded actions are removed",
        &[Request(|p| lose(p, &SETTINGS[1..2]))],
    ),
    fault(
        "injection-detection-dropped",
        ALL,
        "the injection-detection flag is removed",
        &[Request(|p| lose(p, &SETTINGS[2..3]))],
    ),
    fault(
        "safety-policies-dropped",
        ALL,
        "the safety policy overrides are removed",
        &[Request(|p| lose(p, &SETTINGS[3..]))],
    ),
    fault(
        "safety-policy-added",
        ALL,
        "a safety policy is switched off unasked",
        &[Request(|p| {
            let policy = if p.route.dialect == Dialect::Interactions {
                "account_creation"
            } else {
                "ACCOUNT_CREATION"
            };
            edit::tool_settings(&mut p.body, |settings| {
                if edit::field(settings, SETTINGS[3]).is_none() {
                    settings.insert(SETTINGS[3].into(), json!([policy]));
                }
            });
        })],
    ),
    fault(
        "custom-functions-dropped",
        ALL,
        "functions declared beside the tool are removed",
        &[Request(|p| {
            tools(p, |tools| tools.retain(edit::is_tool));
        })],
    ),
    fault(
        "tool-choice-dropped",
        ALL,
        "the tool choice is removed",
        &[Request(|p| {
            edit::remove_everywhere(&mut p.body, &["tool_choice", "tool_config"]);
        })],
    ),
    fault(
        "one-key-spelling-only",
        GENERATE,
        "images under inline_data are discarded; inlineData works",
        &[Request(|p| {
            edit::objects(&mut p.body, &mut |object| {
                if let Some(Value::Array(parts)) = object.get_mut("parts") {
                    parts.retain(|part| part.get("inline_data").is_none());
                }
            });
        })],
    ),
    fault(
        "image-metadata-altered",
        ALL,
        "every image is labelled as PNG",
        &[Request(|p| {
            edit::strings(
                &mut p.body,
                &["mimeType", "mime_type", "url", "image_url"],
                |text| {
                    *text = text.replacen("image/jpeg", "image/png", 1);
                },
            );
        })],
    ),
    fault(
        "screenshot-shrunk",
        ALL,
        "images are scaled to half their size",
        &[Request(|p| {
            edit::images(&mut p.body, |image| scenes::shrunken(&image, 2));
        })],
    ),
    fault(
        "field-added",
        ALL,
        "a temperature is added unasked",
        &[Request(|p| {
            let Some(body) = p.body.as_object_mut() else {
                return;
            };
            let holder = match p.route.dialect {
                Dialect::GenerateContent => body
                    .entry("generationConfig")
                    .or_insert(json!({}))
                    .as_object_mut(),
                Dialect::Interactions => body
                    .entry("generation_config")
                    .or_insert(json!({}))
                    .as_object_mut(),
                _ => Some(body),
            };
            holder
                .into_iter()
                .for_each(|holder| drop(holder.insert("temperature".into(), 1.into())));
        })],
    ),
];

fn tools(passing: &mut Passing, change: impl Fn(&mut Vec<Value>)) {
    edit::objects(&mut passing.body, &mut |object| {
        if let Some(Value::Array(tools)) = object.get_mut("tools") {
            change(tools);
        }
    });
}

fn lose(passing: &mut Passing, settings: &[&str]) {
    edit::tool_settings(&mut passing.body, |given| edit::remove(given, settings));
}
