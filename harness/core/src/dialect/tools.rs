//! The declaration of the tool, in each spelling.

use heck::ToLowerCamelCase;
use serde_json::{Value, json};

use crate::conversation::{Choice, Conversation, Function, Setting, Tool};
use crate::json::Object;
use crate::route::Spelling;

const INVALID: &str = "loopproof_invalid";

/// With snake-case keys, and without the settings that are at their default.
fn settings(tool: &Tool, enum_value: impl Fn(Setting, &str) -> String) -> Object {
    let spoiled = |setting: Setting| tool.spoiled == Some(setting);
    let environment = if spoiled(Setting::Environment) {
        INVALID.into()
    } else {
        tool.environment.to_string()
    };
    let policies = if spoiled(Setting::DisabledSafetyPolicies) {
        vec![INVALID.into()]
    } else {
        tool.disabled_policies.clone()
    };
    let policies: Vec<String> = policies
        .iter()
        .map(|policy| enum_value(Setting::DisabledSafetyPolicies, policy))
        .collect();
    // These two have no set of values, so they are spoiled by their type.
    let excluded = if spoiled(Setting::ExcludedPredefinedFunctions) {
        json!([{INVALID: true}])
    } else {
        json!(tool.excluded)
    };
    let detection = if spoiled(Setting::EnablePromptInjectionDetection) {
        json!(INVALID)
    } else {
        json!(tool.injection_detection)
    };
    [
        (
            Setting::Environment,
            enum_value(Setting::Environment, &environment).into(),
        ),
        (Setting::ExcludedPredefinedFunctions, excluded),
        (Setting::EnablePromptInjectionDetection, detection),
        (Setting::DisabledSafetyPolicies, json!(policies)),
    ]
    .into_iter()
    .filter(|(_, value)| *value != false && *value != json!([]))
    .map(|(setting, value)| (setting.to_string(), value))
    .collect()
}

pub fn typed(tool: &Tool) -> Value {
    let mut entry = Object::from_iter([("type".into(), "computer_use".into())]);
    entry.extend(settings(tool, |_, value| value.into()));
    entry.into()
}

fn gemini_settings(tool: &Tool, snake_case: bool) -> Object {
    let settings = settings(tool, |setting, value| match setting {
        Setting::Environment => format!("ENVIRONMENT_{}", value.to_uppercase()),
        _ => value.to_uppercase(),
    });
    settings
        .into_iter()
        .map(|(key, value)| {
            (
                if snake_case {
                    key
                } else {
                    key.to_lower_camel_case()
                },
                value,
            )
        })
        .collect()
}

fn declaration(function: &Function) -> Value {
    json!({"name": function.name, "description": function.description, "parameters": function.parameters})
}

pub fn flat_function(function: &Function) -> Value {
    let mut entry = declaration(function);
    entry["type"] = "function".into();
    entry
}

pub fn nested_function(function: &Function) -> Value {
    json!({"type": "function", "function": declaration(function)})
}

pub fn gemini_tools(conversation: &Conversation, snake_case: bool) -> Vec<Value> {
    let mut tools: Vec<Value> = conversation
        .tool
        .iter()
        .map(|tool| json!({"computerUse": gemini_settings(tool, snake_case)}))
        .collect();
    if !conversation.functions.is_empty() {
        tools.push(json!({"functionDeclarations": conversation.functions.iter().map(declaration).collect::<Vec<_>>()}));
    }
    tools
}

/// Adds the tools and the tool choice to an OpenAI-style request.
pub fn declare_openai(
    body: &mut Value,
    conversation: &Conversation,
    spelling: Spelling,
    function: fn(&Function) -> Value,
) {
    if let Some(choice) = conversation.choice {
        body["tool_choice"] = if choice == Choice::Forced {
            "required"
        } else {
            "none"
        }
        .into();
    }
    let mut tools = Vec::new();
    if let Some(tool) = &conversation.tool {
        let settings = || Value::from(gemini_settings(tool, false));
        tools.push(match spelling {
            Spelling::Typed => typed(tool),
            Spelling::Gemini => json!({"computerUse": settings()}),
            Spelling::TypedGemini => json!({"type": "computerUse", "computerUse": settings()}),
            Spelling::Snake => json!({"computer_use": gemini_settings(tool, true)}),
            Spelling::Function => function(&Function {
                name: "computer_use".into(),
                description: "Computer Use".into(),
                parameters: settings(),
            }),
            Spelling::ExtraBody => {
                body["extra_body"] = json!({"tools": gemini_tools(conversation, false)});
                return;
            }
        });
    }
    tools.extend(conversation.functions.iter().map(function));
    if !tools.is_empty() {
        body["tools"] = tools.into();
    }
}
