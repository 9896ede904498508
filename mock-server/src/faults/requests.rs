//! Faults in the tools and images on their way to the model.

use loopproof_test_site::scenes;
use serde_json::{Value, json};

use super::edit::json::{each_object, each_string, field, remove, remove_everywhere};
use super::edit::request::{
    each_function, each_image, each_tool_list, each_tool_settings, is_tool,
};
use super::fault::Effect::{Request, RequestBody};
use super::fault::{ALL, Fault, NATIVE, OPENAI};
use super::passing::Passing;
use crate::route::Dialect::{Chat, GenerateContent, Interactions, Responses};

pub const FAULTS: &[Fault] = &[
    Fault {
        name: "computer-use-tool-dropped",
        dialects: ALL,
        about: "the tool is removed and the request succeeds",
        effects: &[RequestBody(drop_tool)],
    },
    Fault {
        name: "tool-treated-as-function",
        dialects: OPENAI,
        about: "the tool becomes an ordinary function named computer_use",
        effects: &[RequestBody(turn_tool_into_function)],
    },
    Fault {
        name: "tool-options-lost",
        dialects: ALL,
        about: "the tool arrives without any of its settings",
        effects: &[RequestBody(|body| drop_settings(body, &SETTINGS))],
    },
    Fault {
        name: "environment-dropped",
        dialects: ALL,
        about: "the environment setting is removed",
        effects: &[RequestBody(|body| drop_settings(body, &[ENVIRONMENT]))],
    },
    Fault {
        name: "exclusions-dropped",
        dialects: ALL,
        about: "the excluded actions are removed",
        effects: &[RequestBody(|body| drop_settings(body, &[EXCLUSIONS]))],
    },
    Fault {
        name: "injection-detection-dropped",
        dialects: ALL,
        about: "the injection-detection flag is removed",
        effects: &[RequestBody(|body| drop_settings(body, &[DETECTION]))],
    },
    Fault {
        name: "safety-policies-dropped",
        dialects: ALL,
        about: "the safety policy overrides are removed",
        effects: &[RequestBody(|body| drop_settings(body, &[POLICIES]))],
    },
    Fault {
        name: "safety-policy-added",
        dialects: ALL,
        about: "a safety policy is switched off unasked",
        effects: &[Request(disable_a_policy)],
    },
    Fault {
        name: "custom-functions-dropped",
        dialects: ALL,
        about: "declared functions are removed, beside the tool or alone",
        effects: &[RequestBody(keep_only_tool)],
    },
    Fault {
        name: "tool-choice-dropped",
        dialects: ALL,
        about: "the tool choice is removed",
        effects: &[RequestBody(drop_tool_choice)],
    },
    Fault {
        name: "one-key-spelling-only",
        dialects: &[GenerateContent],
        about: "images under inline_data are discarded; inlineData works",
        effects: &[RequestBody(drop_snake_case_images)],
    },
    Fault {
        name: "image-metadata-altered",
        dialects: ALL,
        about: "every image is labelled as PNG",
        effects: &[RequestBody(label_images_as_png)],
    },
    Fault {
        name: "screenshot-shrunk",
        dialects: ALL,
        about: "images are scaled to half their size",
        effects: &[RequestBody(halve_images)],
    },
    Fault {
        name: "field-added",
        dialects: ALL,
        about: "a temperature is added unasked",
        effects: &[Request(add_temperature)],
    },
    Fault {
        name: "tool-mangled",
        dialects: &[GenerateContent],
        about: "the tool is renamed to one that the upstream refuses",
        effects: &[RequestBody(mangle_tool)],
    },
    Fault {
        name: "safety-settings-added",
        dialects: NATIVE,
        about: "safety settings with a threshold of OFF are added unasked",
        effects: &[Request(add_safety_settings)],
    },
    Fault {
        name: "function-description-changed",
        dialects: ALL,
        about: "each function's description is cut to its first word",
        effects: &[RequestBody(shorten_descriptions)],
    },
];

const ENVIRONMENT: &str = "environment";
const EXCLUSIONS: &str = "excluded_predefined_functions";
const DETECTION: &str = "enable_prompt_injection_detection";
const POLICIES: &str = "disabled_safety_policies";
const SETTINGS: [&str; 4] = [ENVIRONMENT, EXCLUSIONS, DETECTION, POLICIES];

fn drop_tool(body: &mut Value) {
    each_tool_list(body, |tools| tools.retain(|entry| !is_tool(entry)));
}

fn turn_tool_into_function(body: &mut Value) {
    let Some(Value::Array(tools)) = body.get_mut("tools") else {
        return;
    };
    for entry in tools {
        if is_tool(entry) {
            *entry = json!({
                "type": "function",
                "name": "computer_use",
                "parameters": {"type": "object"},
            });
        }
    }
}

fn drop_settings(body: &mut Value, names: &[&str]) {
    each_tool_settings(body, |settings| remove(settings, names));
}

fn disable_a_policy(passing: &mut Passing) {
    let policy = match passing.target.dialect {
        Interactions => "account_creation",
        GenerateContent | Chat | Responses => "ACCOUNT_CREATION",
    };
    each_tool_settings(&mut passing.body, |settings| {
        if field(settings, POLICIES).is_none() {
            settings.insert(POLICIES.into(), json!([policy]));
        }
    });
}

fn keep_only_tool(body: &mut Value) {
    each_tool_list(body, |tools| tools.retain(is_tool));
}

fn drop_tool_choice(body: &mut Value) {
    remove_everywhere(body, &["tool_choice", "tool_config"]);
}

fn drop_snake_case_images(body: &mut Value) {
    each_object(body, |object| {
        if let Some(Value::Array(parts)) = object.get_mut("parts") {
            parts.retain(|part| part.get("inline_data").is_none());
        }
    });
}

fn label_images_as_png(body: &mut Value) {
    let keys = ["mimeType", "mime_type", "url", "image_url"];
    each_string(body, &keys, |text| {
        *text = text.replacen("image/jpeg", "image/png", 1);
    });
}

fn halve_images(body: &mut Value) {
    each_image(body, |image| scenes::shrunken(&image, 2));
}

fn add_temperature(passing: &mut Passing) {
    let Value::Object(body) = &mut passing.body else {
        return;
    };
    let settings = match passing.target.dialect {
        Interactions => body.entry("generation_config").or_insert(json!({})),
        GenerateContent => body.entry("generationConfig").or_insert(json!({})),
        Chat | Responses => &mut passing.body,
    };
    if let Value::Object(settings) = settings {
        settings.insert("temperature".into(), 1.into());
    }
}

fn mangle_tool(body: &mut Value) {
    each_tool_list(body, |tools| {
        for entry in tools {
            if is_tool(entry)
                && let Value::Object(fields) = entry
            {
                remove(fields, &["computer_use"]);
                fields.insert("computerUsePreview".into(), json!({}));
            }
        }
    });
}

fn add_safety_settings(passing: &mut Passing) {
    let Value::Object(body) = &mut passing.body else {
        return;
    };
    if field(body, "safety_settings").is_some() {
        return;
    }
    if passing.target.dialect == Interactions {
        let setting = json!({"type": "dangerous_content", "threshold": "OFF"});
        body.insert("safety_settings".into(), json!([setting]));
    } else {
        let setting = json!({"category": "HARM_CATEGORY_DANGEROUS_CONTENT", "threshold": "OFF"});
        body.insert("safetySettings".into(), json!([setting]));
    }
}

fn shorten_descriptions(body: &mut Value) {
    each_function(body, |function| {
        if let Some(Value::String(description)) = function.get_mut("description")
            && let Some(first_word) = description.split_whitespace().next()
        {
            *description = first_word.to_owned();
        }
    });
}
