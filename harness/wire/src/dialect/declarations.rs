//! The declarations of the tool and of functions. The dialects borrow one another's forms, so
//! these are written and read in one place.

use heck::ToLowerCamelCase;
use serde_json::{Value, json};

use super::decoding::Decoding;
use crate::conversation::{Conversation, Function, Place};
use crate::json::{self, Field, LeftoverKind, Object};
use crate::tool::ComputerTool;
use crate::tool::gemini::{Environment, GeminiSettings, Setting};

pub const TOOL_NAME: &str = "computer_use";
const INVALID: &str = "loopproof_invalid";
/// The keywords of Google's own form of a schema that take any value.
const OTHER_GOOGLE_KEYWORDS: [&str; 13] = [
    "description",
    "required",
    "title",
    "format",
    "nullable",
    "default",
    "pattern",
    "minimum",
    "maximum",
    "minItems",
    "maxItems",
    "minLength",
    "maxLength",
];

/// `{"type": "computer_use", "environment": "browser"}`
pub fn typed_tool(tool: &ComputerTool) -> Value {
    let ComputerTool::Gemini(settings) = tool;
    let mut entry = json!({"type": TOOL_NAME});
    for (setting, value) in setting_values(settings) {
        entry[setting.to_string()] = value;
    }
    entry
}

/// `{"environment": "ENVIRONMENT_BROWSER"}`
pub fn protobuf_settings(tool: &ComputerTool, snake_case: bool) -> Value {
    let ComputerTool::Gemini(settings) = tool;
    let mut fields = Object::new();
    for (setting, value) in setting_values(settings) {
        let mut key = setting.to_string();
        if !snake_case {
            key = key.to_lower_camel_case();
        }
        fields.insert(key, as_protobuf(setting, value));
    }
    fields.into()
}

/// The list of tools as generateContent has it.
pub fn protobuf_tools(conversation: &Conversation, snake_case: bool) -> Vec<Value> {
    let mut tools = Vec::new();
    if let Some(tool) = &conversation.tool {
        tools.push(json!({"computerUse": protobuf_settings(tool, snake_case)}));
    }
    if !conversation.functions.is_empty() {
        let functions: Vec<Value> = conversation
            .functions
            .iter()
            .map(protobuf_function)
            .collect();
        tools.push(json!({"functionDeclarations": functions}));
    }
    tools
}

pub fn bare_function(function: &Function) -> Value {
    with_schema_under("parameters", function)
}

/// Google refuses JSON Schema under `parameters`, unless it fits Google's own form.
fn protobuf_function(function: &Function) -> Value {
    if fits_googles_form(&function.parameters) {
        bare_function(function)
    } else {
        with_schema_under("parametersJsonSchema", function)
    }
}

fn with_schema_under(key: &str, function: &Function) -> Value {
    let mut entry = json!({"name": function.name, "description": function.description});
    if !function.parameters.is_null() {
        entry[key] = function.parameters.clone();
    }
    entry
}

fn fits_googles_form(schema: &Value) -> bool {
    let Some(keywords) = schema.as_object() else {
        return false;
    };
    let fits = |(keyword, value): (&String, &Value)| match keyword.as_str() {
        "type" => value.is_string(),
        "enum" => json::items(value).iter().all(Value::is_string),
        "items" => fits_googles_form(value),
        "anyOf" => json::items(value).iter().all(fits_googles_form),
        "properties" => json::object(value).values().all(fits_googles_form),
        other => OTHER_GOOGLE_KEYWORDS.contains(&other),
    };
    keywords.iter().all(fits)
}

pub fn typed_function(function: &Function) -> Value {
    let mut entry = bare_function(function);
    entry["type"] = "function".into();
    entry
}

/// The settings that are not at their default, with names in lower case.
fn setting_values(settings: &GeminiSettings) -> Vec<(Setting, Value)> {
    let environment = settings
        .environment
        .map(|environment| environment.to_string());
    let all = [
        (Setting::Environment, json!(environment)),
        (
            Setting::ExcludedPredefinedFunctions,
            json!(settings.excluded),
        ),
        (
            Setting::EnablePromptInjectionDetection,
            json!(settings.injection_detection),
        ),
        (
            Setting::DisabledSafetyPolicies,
            json!(settings.disabled_policies),
        ),
    ];
    let mut values = Vec::new();
    for (setting, value) in all {
        if settings.invalid_setting == Some(setting) {
            values.push((setting, invalid_value(setting)));
        } else if !json::is_empty(&value) && value != false {
            values.push((setting, value));
        }
    }
    values
}

fn invalid_value(setting: Setting) -> Value {
    match setting {
        Setting::Environment | Setting::EnablePromptInjectionDetection => json!(INVALID),
        Setting::DisabledSafetyPolicies => json!([INVALID]),
        // Any name is taken here, so only a wrong type is refused.
        Setting::ExcludedPredefinedFunctions => json!([{INVALID: true}]),
    }
}

fn as_protobuf(setting: Setting, value: Value) -> Value {
    let upper_case = |name: &Value| json::text(name).to_uppercase();
    match setting {
        Setting::Environment => format!("ENVIRONMENT_{}", upper_case(&value)).into(),
        Setting::DisabledSafetyPolicies => json::items(&value).iter().map(upper_case).collect(),
        Setting::ExcludedPredefinedFunctions | Setting::EnablePromptInjectionDetection => value,
    }
}

/// Reads the tool's settings in any spelling. A second tool stays as a leftover.
pub fn read_tool(fields: &Field, decoding: &mut Decoding) {
    if decoding.conversation.tool.is_some() {
        return;
    }
    decoding.paths.note(Place::Tool, fields.path());
    let mut field = |setting: Setting| {
        let field = fields.get(&setting.to_string());
        decoding
            .paths
            .note(Place::ToolSetting(setting), field.path());
        field
    };
    let policies = take_names(&field(Setting::DisabledSafetyPolicies));
    let settings = GeminiSettings {
        environment: field(Setting::Environment).take_with(environment),
        excluded: take_names(&field(Setting::ExcludedPredefinedFunctions)),
        injection_detection: field(Setting::EnablePromptInjectionDetection).take_bool()
            == Some(true),
        disabled_policies: policies.iter().map(|name| name.to_lowercase()).collect(),
        invalid_setting: None,
    };
    decoding.conversation.tool = Some(settings.into());
}

/// Reads one entry of a list of tools as generateContent has it.
pub fn read_protobuf_entry(entry: &Field, decoding: &mut Decoding) {
    let settings = entry.get(TOOL_NAME);
    if settings.peek().is_object() {
        read_tool(&settings, decoding);
    }
    for function in entry.get("function_declarations").one_or_many() {
        read_function(&function, decoding);
    }
    entry.leave_switches(&["google_search", "url_context", "code_execution"]);
}

pub fn read_function(fields: &Field, decoding: &mut Decoding) {
    let Some(name) = fields.get("name").take_filled() else {
        return;
    };
    fields.leave(LeftoverKind::Bookkeeping, &["strict"]);
    fields.leave(LeftoverKind::Content, &["response_json_schema"]);
    let parameters = match fields.get_any(&["parameters", "parameters_json_schema"]) {
        Some(schema) => schema.take().clone(),
        None => Value::Null,
    };
    let functions = &mut decoding.conversation.functions;
    decoding
        .paths
        .note(Place::Function(functions.len()), fields.path());
    functions.push(Function {
        name,
        description: fields.get("description").take_filled().unwrap_or_default(),
        parameters,
    });
}

fn environment(value: &Value) -> Option<Environment> {
    let name = value.as_str()?.to_lowercase();
    name.trim_start_matches("environment_").parse().ok()
}

fn take_names(list: &Field) -> Vec<String> {
    list.items().iter().filter_map(Field::take_filled).collect()
}
