//! Compares all of a request but its turns: the system text, the tool, functions and options.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::changes::{Changes, Spot};
use super::difference::Topic;
use super::schema;
use crate::conversation::{Conversation, Decoded, Options, Place, Request};
use crate::tool::ComputerTool;
use crate::tool::gemini::{GeminiSettings, Setting};

type Side = Decoded<Request>;

pub fn compare(changes: &mut Changes, sent: &Side, arrived: &Side, is_translated: bool) {
    for (ours, theirs) in plain_values(sent).into_iter().zip(plain_values(arrived)) {
        changes.compare(ours.0, ours.1, theirs.1);
    }
    compare_tools(changes, sent, arrived);
    compare_functions(changes, sent, arrived, is_translated);
}

/// The things that are compared as one value each.
fn plain_values(side: &Side) -> [(Topic, Option<Spot>); 3] {
    // Every field is named, so that a new one does not compile until it is compared somewhere.
    let Conversation {
        system,
        options:
            Options {
                choice,
                max_output_tokens,
                // Only an encoder reads these.
                own_fields: _,
            },
        tool: _,
        functions: _,
        turns: _,
    } = &side.value.conversation;
    let system = system
        .as_deref()
        .map(str::trim)
        .filter(|text| !text.is_empty());
    let choice = choice.map(|choice| choice.to_string());
    [
        (Topic::System, spot(side, Place::System, system)),
        (Topic::ToolChoice, spot(side, Place::Choice, choice)),
        (
            Topic::OutputLimit,
            spot(side, Place::OutputLimit, *max_output_tokens),
        ),
    ]
}

fn spot(side: &Side, place: Place, value: impl Into<Value>) -> Option<Spot> {
    Spot::unless_null(side.paths.of(place), value)
}

fn compare_tools(changes: &mut Changes, sent: &Side, arrived: &Side) {
    let our_tool = &sent.value.conversation.tool;
    let their_tool = &arrived.value.conversation.tool;
    let (Some(ComputerTool::Gemini(ours)), Some(ComputerTool::Gemini(theirs))) =
        (our_tool, their_tool)
    else {
        // A tool's settings come and go with it, so they are not listed one by one.
        let name = |tool: &Option<ComputerTool>| tool.as_ref().map(|_| "computer_use");
        let our_name = spot(sent, Place::Tool, name(our_tool));
        let their_name = spot(arrived, Place::Tool, name(their_tool));
        changes.compare(Topic::Tool, our_name, their_name);
        return;
    };
    for ((setting, our_value), (_, their_value)) in
        setting_values(ours).into_iter().zip(setting_values(theirs))
    {
        let topic = match setting {
            Setting::Environment => Topic::Environment(ours.environment_in_force()),
            Setting::ExcludedPredefinedFunctions => Topic::Exclusions,
            Setting::EnablePromptInjectionDetection => Topic::InjectionDetection,
            Setting::DisabledSafetyPolicies => Topic::Policies,
        };
        let place = Place::ToolSetting(setting);
        changes.compare(
            topic,
            spot(sent, place, our_value),
            spot(arrived, place, their_value),
        );
    }
}

/// A setting at its default is null.
fn setting_values(settings: &GeminiSettings) -> [(Setting, Value); 4] {
    let GeminiSettings {
        environment,
        excluded,
        injection_detection,
        disabled_policies,
        // An invalid value is decoded as a leftover.
        invalid_setting: _,
    } = settings;
    [
        (
            Setting::Environment,
            json!(environment.map(|name| name.to_string())),
        ),
        (Setting::ExcludedPredefinedFunctions, as_set(excluded)),
        (
            Setting::EnablePromptInjectionDetection,
            json!(injection_detection.then_some(true)),
        ),
        (Setting::DisabledSafetyPolicies, as_set(disabled_policies)),
    ]
}

fn as_set(names: &[String]) -> Value {
    let set: BTreeSet<&String> = names.iter().collect();
    if set.is_empty() {
        Value::Null
    } else {
        json!(set)
    }
}

/// Functions are matched by name, since their order is not meaning.
fn compare_functions(changes: &mut Changes, sent: &Side, arrived: &Side, is_translated: bool) {
    let mut theirs = functions_by_name(arrived);
    for (key, ours) in functions_by_name(sent) {
        let Some(theirs) = theirs.remove(&key) else {
            changes.compare(Topic::Function, Some(ours), None);
            continue;
        };
        changes.compare(
            Topic::Function,
            ours.key("description"),
            theirs.key("description"),
        );
        if let (Some(ours), Some(theirs)) = (ours.key("parameters"), theirs.key("parameters")) {
            schema::compare(changes, &ours, &theirs, is_translated);
        }
    }
    for added in theirs.into_values() {
        changes.compare(Topic::Function, None, Some(added));
    }
}

/// The number in the key tells a second declaration of a name from the first.
fn functions_by_name(side: &Side) -> BTreeMap<(&str, usize), Spot> {
    let mut functions = BTreeMap::new();
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for (index, function) in side.value.conversation.functions.iter().enumerate() {
        let count = counts.entry(&function.name).or_default();
        *count += 1;
        let declaration = json!({
            "name": function.name,
            "description": function.description.trim(),
            "parameters": schema::plain_form(&function.parameters),
        });
        let spot = Spot::new(side.paths.of(Place::Function(index)), declaration);
        functions.insert((function.name.as_str(), *count), spot);
    }
    functions
}
