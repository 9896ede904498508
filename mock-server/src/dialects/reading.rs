//! Reads the parts of a request that look the same in every dialect.
//!
//! An absent list or string reads as empty, as it does in protobuf.

use bytes::Bytes;
use serde_json::Value;

use crate::base64;
use crate::conversation::{Environment, Function, Tool};
use crate::refusal::{Refusable, Refusal};
use crate::rules::PNG_MAGIC;

const JPEG_MAGIC: &[u8] = b"\xff\xd8";
const WEBP_MAGIC: &[u8] = b"RIFF";
const PDF_MAGIC: &[u8] = b"%PDF";

pub fn items(list: &Value) -> &[Value] {
    match list {
        Value::Array(items) => items,
        _ => &[],
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("")
}

pub fn optional_text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// Decodes the base64 of a PNG, JPEG or WebP image, or of a PDF.
pub fn read_image(data: &str) -> Refusable<Bytes> {
    let Some(bytes) = base64::decode(data) else {
        return Err(Refusal::invalid("Expected string, corrupt base64"));
    };
    let formats = [PNG_MAGIC, JPEG_MAGIC, WEBP_MAGIC, PDF_MAGIC];
    if !formats.iter().any(|magic| bytes.starts_with(magic)) {
        return Err(Refusal::invalid("Unable to process input image."));
    }
    Ok(bytes.into())
}

/// Reads tool settings whose keys are in snake case and whose values have been checked.
pub fn read_tool(settings: &Value) -> Tool {
    let environment = text(&settings["environment"]).to_lowercase();
    let environment = match environment.trim_start_matches("environment_") {
        "mobile" => Environment::Mobile,
        "desktop" => Environment::Desktop,
        _ => Environment::Browser,
    };
    Tool {
        environment,
        excluded_actions: lower_case_names(&settings["excluded_predefined_functions"]),
        injection_detection: settings["enable_prompt_injection_detection"] == true,
        disabled_policies: lower_case_names(&settings["disabled_safety_policies"]),
    }
}

fn lower_case_names(list: &Value) -> Vec<String> {
    let names = items(list).iter();
    names.map(|name| text(name).to_lowercase()).collect()
}

pub fn read_function(declaration: &Value) -> Function {
    let schema = match declaration.get("parameters") {
        Some(schema) => schema,
        None => &declaration["parameters_json_schema"],
    };
    let properties = schema["properties"].as_object();
    Function {
        name: text(&declaration["name"]).into(),
        description: text(&declaration["description"]).into(),
        parameters: properties.cloned().unwrap_or_default(),
        required: items(&schema["required"])
            .iter()
            .map(|name| text(name).into())
            .collect(),
    }
}
