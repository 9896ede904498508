//! Faults that only certain content sets off, so that tidy traffic passes them.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::edit::json::{each_object, has_any_key, remove};
use super::edit::request::{
    each_function, each_image, each_result_fields, each_tool_settings, has_results, history,
};
use super::edit::response::each_frame_text;
use super::fault::Effect::{Event, Intercept, RequestBody, Response};
use super::fault::{ALL, Fault};
use super::passing::Passing;
use crate::http::Outgoing;
use crate::route::Dialect::GenerateContent;

pub const FAULTS: &[Fault] = &[
    Fault {
        name: "image-count-cap",
        dialects: ALL,
        about: "a request with more than 16 images gets a 500",
        effects: &[Intercept(refuse_many_images)],
    },
    Fault {
        name: "email-addresses-masked",
        dialects: ALL,
        about: "an e-mail address in a request becomes a placeholder",
        effects: &[RequestBody(mask_addresses)],
    },
    Fault {
        name: "zero-settings-dropped",
        dialects: ALL,
        about: "a temperature or thinking budget of 0 is taken as unset",
        effects: &[RequestBody(drop_zero_settings)],
    },
    Fault {
        name: "empty-values-dropped",
        dialects: ALL,
        about: "a result loses its fields that are 0 or empty",
        effects: &[RequestBody(drop_empty_values)],
    },
    Fault {
        name: "text-beside-result-dropped",
        dialects: &[GenerateContent],
        about: "a turn with results loses its text",
        effects: &[RequestBody(drop_text_beside_results)],
    },
    Fault {
        name: "schema-references-refused",
        dialects: ALL,
        about: "a function whose schema has a $ref gets a 400",
        effects: &[Intercept(refuse_references)],
    },
    Fault {
        name: "detection-only-in-first-turn",
        dialects: ALL,
        about: "injection detection is dropped once the history has a result",
        effects: &[RequestBody(drop_later_detection)],
    },
    Fault {
        name: "event-lost-at-line-separator",
        dialects: ALL,
        about: "a stream event that holds U+2028 is split there, and lost",
        effects: &[Response(lose_events_with_separator)],
    },
    Fault {
        name: "one-part-for-each-event",
        dialects: &[GenerateContent],
        about: "of a stream event with several parts, only the first is passed on",
        effects: &[Event(keep_first_part)],
    },
];

static ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[a-z.]+@[a-z]+\.[a-z]+").expect("the pattern is valid"));

fn refuse_many_images(passing: &Passing) -> Option<Outgoing> {
    const MOST_IMAGES: usize = 16;

    let mut count = 0;
    each_image(&mut passing.body.clone(), |_| {
        count += 1;
        None
    });
    (count > MOST_IMAGES).then(|| passing.refuse(500, "The request could not be converted."))
}

fn mask_addresses(value: &mut Value) {
    match value {
        Value::String(text) if text.contains('@') => {
            *text = ADDRESS.replace_all(text, "<EMAIL_1>").into_owned();
        }
        Value::Array(items) => items.iter_mut().for_each(mask_addresses),
        Value::Object(fields) => fields.values_mut().for_each(mask_addresses),
        _ => {}
    }
}

fn drop_zero_settings(body: &mut Value) {
    each_object(body, |settings| {
        let is_setting = |key: &str| key == "temperature" || key == "thinkingBudget";
        settings.retain(|key, value| !(is_setting(key) && *value == 0));
    });
}

fn drop_empty_values(body: &mut Value) {
    each_result_fields(body, |fields| {
        fields.retain(|_, value| *value != 0 && *value != "");
    });
}

fn drop_text_beside_results(body: &mut Value) {
    let is_result = |part: &Value| has_any_key(part, &["functionResponse", "function_response"]);
    for turn in history(body).into_iter().flatten() {
        if let Some(Value::Array(parts)) = turn.get_mut("parts")
            && parts.iter().any(is_result)
        {
            parts.retain(|part| part.get("text").is_none());
        }
    }
}

fn refuse_references(passing: &Passing) -> Option<Outgoing> {
    let mut has_reference = false;
    each_function(&mut passing.body.clone(), |function| {
        has_reference |= function
            .values()
            .any(|it| it.is_object() && it.to_string().contains("\"$ref\":"));
    });
    has_reference.then(|| passing.refuse(400, "Unknown name \"$ref\": Cannot find field."))
}

fn drop_later_detection(body: &mut Value) {
    if has_results(body) {
        each_tool_settings(body, |tool| {
            remove(tool, &["enable_prompt_injection_detection"])
        });
    }
}

fn lose_events_with_separator(_: &Passing, reply: Outgoing) -> Outgoing {
    each_frame_text(reply, |text| {
        if text.contains('\u{2028}') {
            return Vec::new();
        }
        vec![text]
    })
}

fn keep_first_part(event: &mut Value) {
    if let Some(Value::Array(parts)) = event.pointer_mut("/candidates/0/content/parts") {
        parts.truncate(1);
    }
}
