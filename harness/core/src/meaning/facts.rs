//! Reads the JSON of any dialect into facts that do not depend on the dialect.

use std::collections::HashMap;

use heck::ToSnakeCase;
use serde_json::Value;

use super::Topic;
use crate::conversation::Environment;
use crate::json::{self, Object, items, text, unbase64};

#[derive(Clone, Debug)]
pub struct Fact {
    pub topic: Topic,
    /// Names the same thing in every dialect, such as `result[0].url`.
    pub key: String,
    /// Where it stands in this body.
    pub path: String,
    pub value: Value,
    /// The bytes, if it is an image.
    pub image: Option<Vec<u8>>,
}

/// Keys that only hold other things.
const CONTAINERS: &str = "text inline_data computer_use contents parts content input messages message steps output choices \
    candidates tool_calls function function_call function_response function_declarations result extra_body \
    generation_config tool_config function_calling_config extra_content google provider_specific_fields reasoning_details";
/// Keys whose meaning is taken from the object around them, or that any gateway must change.
const STRUCTURE: &str = "type role index id call_id tool_call_id name args arguments thought object model stream \
    stream_options previous_interaction_id previous_response_id";
/// Keys that one dialect has and another lacks. They are compared only within a dialect.
const ENVELOPE: &str = "status created created_at updated service_tier model_version response_id finish_reason \
    finish_message native_finish_reason prompt_feedback usage usage_metadata store error incomplete_details";
/// A Responses reply repeats the request's settings.
const ECHOES: &str = "tools tool_choice parallel_tool_calls temperature top_p text reasoning truncation instructions \
    max_output_tokens metadata user";
const SIGNATURES: &str = "thought_signature thought_signatures signature encrypted_content";
/// Some gateways carry the signature in the call's id, after this mark.
const IN_ID: &str = "__thought__";

fn among(list: &str, key: &str) -> bool {
    list.split(' ').any(|known| known == key)
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    System,
    User,
    Model,
    Thought,
    Tools,
    Result(usize),
}

#[derive(Default)]
struct Reader {
    facts: Vec<Fact>,
    within_dialect: bool,
    is_reply: bool,
    call_ids: Vec<String>,
    counts: HashMap<&'static str, usize>,
    /// For each speaker, the fact that more text would continue.
    open_text: HashMap<&'static str, usize>,
}

/// `within_dialect` says that the facts will be compared with those of the same dialect.
pub fn of_request(body: &Value, within_dialect: bool) -> Vec<Fact> {
    Reader {
        within_dialect,
        ..Reader::default()
    }
    .read(body, Place::User)
}

pub fn of_reply(body: &Value, within_dialect: bool) -> Vec<Fact> {
    Reader {
        within_dialect,
        is_reply: true,
        ..Reader::default()
    }
    .read(body, Place::Model)
}

fn join(path: &str, key: &str) -> String {
    if path.is_empty() {
        key.into()
    } else {
        format!("{path}.{key}")
    }
}

impl Reader {
    fn read(mut self, body: &Value, place: Place) -> Vec<Fact> {
        self.walk(body, "", "", place);
        for fact in self.facts.iter_mut().filter(|fact| fact.topic.is_prose()) {
            fact.value = text(&fact.value).trim().into();
        }
        self.facts
    }

    fn add(&mut self, topic: Topic, key: String, path: &str, value: Value) {
        self.facts.push(Fact {
            topic,
            key,
            path: path.into(),
            value,
            image: None,
        });
    }

    fn next(&mut self, kind: &'static str) -> usize {
        let count = self.counts.entry(kind).or_default();
        *count += 1;
        *count - 1
    }

    /// In a history, text after this is a new passage. In a reply it may stand on either side of a call.
    fn close_text(&mut self) {
        let is_reply = self.is_reply;
        self.open_text
            .retain(|speaker, _| is_reply || *speaker == "system text");
    }

    fn walk(&mut self, value: &Value, path: &str, under: &str, place: Place) {
        match value {
            Value::Array(list) => list
                .iter()
                .enumerate()
                .for_each(|(at, item)| self.walk(item, &format!("{path}[{at}]"), under, place)),
            Value::Object(fields) => self.object(value, fields, path, under, place),
            Value::String(words) => self.words(words, path, place),
            _ => {}
        }
    }

    fn object(&mut self, value: &Value, fields: &Object, path: &str, under: &str, outer: Place) {
        let kind = text(&value["type"]);
        let place = match (text(&value["role"]), kind) {
            ("tool", _) | (_, "function_result" | "function_call_output") => {
                self.result(value, path)
            }
            _ if under == "function_response" => self.result(value, path),
            _ if outer == Place::System => outer,
            ("system" | "developer", _) => Place::System,
            (_, "thought" | "reasoning") => Place::Thought,
            _ if value["thought"] == true => Place::Thought,
            ("model" | "assistant", _) | (_, "model_output") if outer != Place::Thought => {
                Place::Model
            }
            _ => outer,
        };
        if place == Place::Tools {
            if kind == "computer_use" || under == "computer_use" {
                return self.tool(fields, path);
            }
            if let Some(name) = value["name"].as_str() {
                return self.function(name, value, path);
            }
        } else if under == "inline_data" || ["image", "image_url", "input_image"].contains(&kind) {
            return self.image(value, path, place);
        } else if under == "function_call" || kind == "function_call" {
            self.call(value.get("call_id").unwrap_or(&value["id"]), value, path);
        } else if under == "tool_calls" {
            self.call(&value["id"], &value["function"], &join(path, "function"));
        }
        // A tool without settings is still a tool.
        for (spelled, inner) in fields
            .iter()
            .filter(|(_, inner)| !json::is_empty(inner) || place == Place::Tools)
        {
            self.field(
                &spelled.to_snake_case(),
                inner,
                &join(path, spelled),
                under,
                place,
            );
        }
    }

    fn field(&mut self, key: &str, value: &Value, path: &str, under: &str, place: Place) {
        match (key, place) {
            _ if self.is_reply && under.is_empty() && among(ECHOES, key) => {}
            _ if among(SIGNATURES, key) || (under == "reasoning_details" && key == "data") => {
                items(value)
                    .iter()
                    .chain([value])
                    .filter_map(Value::as_str)
                    .for_each(|signature| self.signature(signature, path));
            }
            ("system_instruction" | "instructions", _) => {
                self.walk(value, path, key, Place::System)
            }
            ("summary" | "reasoning_content", _) => self.walk(value, path, key, Place::Thought),
            ("tools", _) => self.walk(value, path, key, Place::Tools),
            ("response" | "result", Place::Result(number)) if value.is_object() => {
                self.result_fields(number, value, path)
            }
            ("max_output_tokens" | "max_tokens" | "max_completion_tokens", _) => {
                self.add(Topic::Limit, "output limit".into(), path, value.clone())
            }
            ("tool_choice" | "mode", _) => match text(value)
                .to_lowercase()
                .replace("required", "any")
            {
                choice if choice == "auto" => {}
                choice => self.add(Topic::ToolChoice, "tool choice".into(), path, choice.into()),
            },
            _ if among(CONTAINERS, key) => self.walk(value, path, key, place),
            _ if among(STRUCTURE, key) || (among(ENVELOPE, key) && !self.within_dialect) => {}
            // Storing is the default.
            ("store", _) if *value == true => {}
            _ => self.leaves(Topic::Other, key, value, path),
        }
    }

    /// One fact for each leaf, so that a finding names the field that changed.
    fn leaves(&mut self, topic: Topic, key: &str, value: &Value, path: &str) {
        let loose = topic == Topic::Other;
        match value {
            _ if loose && json::is_empty(value) => {}
            Value::Object(fields) if !fields.is_empty() => {
                for (name, inner) in fields {
                    let spelled = if loose {
                        name.to_snake_case()
                    } else {
                        name.clone()
                    };
                    self.leaves(topic, &join(key, &spelled), inner, &join(path, name));
                }
            }
            Value::Array(list) if !list.is_empty() => {
                list.iter().enumerate().for_each(|(at, item)| {
                    self.leaves(
                        topic,
                        &format!("{key}[{at}]"),
                        item,
                        &format!("{path}[{at}]"),
                    )
                });
            }
            Value::Null => {}
            // A schema's types may be written in either case.
            Value::String(name) if loose && key.ends_with(".type") => {
                self.add(topic, key.into(), path, name.to_lowercase().into())
            }
            _ => self.add(
                topic,
                key.into(),
                path,
                json::whole(value).map_or(value.clone(), Value::from),
            ),
        }
    }

    fn words(&mut self, words: &str, path: &str, place: Place) {
        let (topic, speaker) = match place {
            Place::Result(number) => {
                let parsed = serde_json::from_str::<Object>(words).map(Value::from);
                return self.result_fields(
                    number,
                    &parsed.unwrap_or_else(|_| serde_json::json!({"content": words})),
                    path,
                );
            }
            Place::System => (Topic::System, "system text"),
            Place::Thought => (Topic::Thought, "thought"),
            Place::Model if self.is_reply => (Topic::Text, "model text"),
            Place::Model => (Topic::Prompt, "model text"),
            Place::User | Place::Tools => (Topic::Prompt, "user text"),
        };
        if let Some(Value::String(earlier)) = self
            .open_text
            .get(speaker)
            .map(|at| &mut self.facts[*at].value)
        {
            earlier.push_str(words);
        } else if !words.trim().is_empty() {
            if topic == Topic::Prompt {
                self.close_text();
            }
            self.open_text.insert(speaker, self.facts.len());
            let key = format!("{speaker}[{}]", self.next(speaker));
            self.add(topic, key, path, words.into());
        }
    }

    fn image(&mut self, value: &Value, path: &str, place: Place) {
        let url = value["image_url"]
            .as_str()
            .or(value["image_url"]["url"].as_str());
        let (media_type, data) =
            match url.and_then(|url| url.strip_prefix("data:")?.split_once(";base64,")) {
                Some(pair) => pair,
                None => (
                    text(json::either(value, "mimeType")),
                    url.unwrap_or(text(&value["data"])),
                ),
            };
        let bytes = unbase64(data).unwrap_or_else(|| data.into());
        let size = bytes
            .strip_prefix(b"\x89PNG")
            .and_then(|png| png.get(12..20))
            .map(|header| {
                let side = |at: usize| {
                    header[at..at + 4]
                        .iter()
                        .fold(0u32, |side, byte| side << 8 | u32::from(*byte))
                };
                format!(", {}x{}", side(0), side(4))
            });
        let hash = xxhash_rust::xxh3::xxh3_64(&bytes);
        let value = format!(
            "{media_type}{}, {} bytes, hash {hash:016x}",
            size.unwrap_or_default(),
            bytes.len()
        )
        .into();
        let (topic, key) = match place {
            Place::Result(number) => (Topic::ResultImage, format!("result[{number}] image")),
            _ => (Topic::Image, format!("image[{}]", self.next("image"))),
        };
        self.facts.push(Fact {
            topic,
            key,
            path: path.into(),
            value,
            image: Some(bytes),
        });
    }

    fn signature(&mut self, signature: &str, path: &str) {
        let bytes = unbase64(signature).unwrap_or_else(|| signature.into());
        let spelled = match signature.contains("thought_signature") {
            true => signature.into(),
            false => String::from_utf8(bytes.clone())
                .unwrap_or_else(|_| base64_simd::STANDARD.encode_to_string(bytes)),
        };
        if !spelled.is_empty() {
            self.add(Topic::Signature, "signature".into(), path, spelled.into());
        }
    }

    fn call(&mut self, id: &Value, call: &Value, path: &str) {
        self.open_text.remove("user text");
        let number = self.call_ids.len();
        let (id, signature) = text(id).split_once(IN_ID).unwrap_or((text(id), ""));
        self.signature(signature, path);
        self.call_ids.push(id.into());
        if !id.is_empty() {
            self.add(
                Topic::CallId,
                format!("call[{number}] id"),
                &join(path, "id"),
                id.into(),
            );
        }
        self.add(
            Topic::Call,
            format!("call[{number}]"),
            &join(path, "name"),
            call["name"].clone(),
        );
        let key = if call.get("args").is_some() {
            "args"
        } else {
            "arguments"
        };
        let parsed = call[key]
            .as_str()
            .and_then(|text| serde_json::from_str(text).ok());
        for (name, value) in parsed
            .as_ref()
            .unwrap_or(&call[key])
            .as_object()
            .into_iter()
            .flatten()
        {
            let topic = if name == "safety_decision" {
                Topic::Decision
            } else {
                Topic::Call
            };
            self.leaves(
                topic,
                &format!("call[{number}].{name}"),
                value,
                &format!("{path}.{key}.{name}"),
            );
        }
    }

    /// Numbers a result by the call that it answers, so that rewritten ids and reordering do not matter.
    fn result(&mut self, value: &Value, path: &str) -> Place {
        const CALLS_SEARCHED: usize = 1000;
        self.close_text();
        let id = ["call_id", "tool_call_id", "id"]
            .iter()
            .find_map(|key| value[key].as_str())
            .unwrap_or_default();
        let id = id.split(IN_ID).next().unwrap_or_default();
        let position = self.next("result");
        let in_place =
            id.is_empty() || self.call_ids.get(position).is_some_and(|known| known == id);
        let by_id = || {
            self.call_ids
                .iter()
                .enumerate()
                .rev()
                .take(CALLS_SEARCHED)
                .find(|(_, known)| *known == id)
                .map(|(at, _)| at)
        };
        let number = if in_place {
            position
        } else {
            by_id().unwrap_or(position)
        };
        if !id.is_empty() {
            self.add(
                Topic::CallId,
                format!("result[{number}] id"),
                path,
                id.into(),
            );
        }
        Place::Result(number)
    }

    fn result_fields(&mut self, number: usize, fields: &Value, path: &str) {
        for (name, value) in fields.as_object().into_iter().flatten() {
            let (key, path) = (format!("result[{number}].{name}"), join(path, name));
            match (name.as_str(), value.as_str()) {
                // Google's own agent sends the acknowledgement as a string.
                ("safety_acknowledgement", Some(word @ ("true" | "false"))) => {
                    self.add(Topic::Acknowledgement, key, &path, (word == "true").into())
                }
                ("safety_acknowledgement", _) => {
                    self.leaves(Topic::Acknowledgement, &key, value, &path)
                }
                _ => self.leaves(Topic::ResultField, &key, value, &path),
            }
        }
    }

    fn tool(&mut self, settings: &Object, path: &str) {
        self.add(Topic::Tool, "tool".into(), path, "computer_use".into());
        for (spelled, value) in settings
            .iter()
            .filter(|(key, value)| *key != "type" && !json::is_empty(value) && **value != false)
        {
            let (key, path) = (spelled.to_snake_case(), join(path, spelled));
            let mut names: Vec<String> = items(value)
                .iter()
                .map(|name| text(name).to_lowercase())
                .collect();
            names.sort();
            match key.as_str() {
                "environment" => {
                    let name = text(value).to_lowercase().replace("environment_", "");
                    self.add(
                        Topic::Environment(name.parse().unwrap_or(Environment::Browser)),
                        key,
                        &path,
                        name.into(),
                    );
                }
                "excluded_predefined_functions" => {
                    self.add(Topic::Exclusions, key, &path, names.into())
                }
                "disabled_safety_policies" => self.add(Topic::Policies, key, &path, names.into()),
                "enable_prompt_injection_detection" => {
                    self.add(Topic::InjectionDetection, key, &path, value.clone())
                }
                _ => self.leaves(Topic::Other, &format!("tool.{key}"), value, &path),
            }
        }
    }

    fn function(&mut self, name: &str, declaration: &Value, path: &str) {
        let schema = declaration
            .get("parameters")
            .unwrap_or(json::either(declaration, "parametersJsonSchema"));
        if let (Some(settings), "computer_use") = (
            schema
                .as_object()
                .filter(|schema| schema.contains_key("environment")),
            name,
        ) {
            return self.tool(settings, &join(path, "parameters"));
        }
        let key = format!("function {name}");
        self.add(Topic::Function, key.clone(), path, name.into());
        self.leaves(
            Topic::Other,
            &format!("{key}.description"),
            &declaration["description"],
            &join(path, "description"),
        );
        self.leaves(
            Topic::Other,
            &format!("{key}.parameters"),
            schema,
            &join(path, "parameters"),
        );
    }
}
