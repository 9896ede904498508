//! A request and its answer, free of any wire format.

use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Clone, Debug, Default)]
pub struct Ask {
    pub model: String,
    pub system: String,
    pub tool: Option<Tool>,
    pub functions: Vec<Function>,
    pub choice: Choice,
    pub max_output_tokens: Option<u64>,
    pub thinking_level: String,
    pub thought_summaries: bool,
    pub turns: Vec<Turn>,
    pub stream: bool,
    pub store: bool,
    pub previous: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Tool {
    pub environment: Environment,
    pub excluded: Vec<String>,
    pub injection_detection: bool,
    /// In lower case.
    pub disabled_policies: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Environment {
    #[default]
    Browser,
    Mobile,
    Desktop,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub first_parameter: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Choice {
    #[default]
    Auto,
    Forced,
    Forbidden,
}

#[derive(Clone, Debug, Default)]
pub struct Turn {
    pub by_model: bool,
    pub text: String,
    pub images: Vec<Bytes>,
    pub calls: Vec<Call>,
    pub signature: Option<String>,
    pub results: Vec<Outcome>,
}

impl Turn {
    pub fn add_text(&mut self, text: &str) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.text.push_str(text);
    }
}

impl Ask {
    /// The turn that the next item of this speaker belongs to.
    pub fn turn(&mut self, by_model: bool) -> &mut Turn {
        if self
            .turns
            .last()
            .is_none_or(|turn| turn.by_model != by_model)
        {
            self.turns.push(Turn {
                by_model,
                ..Turn::default()
            });
        }
        let last = self.turns.len() - 1;
        &mut self.turns[last]
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.turns.iter().flat_map(|turn| &turn.calls)
    }

    pub fn is_custom(&self, name: &str) -> bool {
        self.functions.iter().any(|function| function.name == name)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    /// Left empty, the mock makes one up.
    #[serde(default)]
    pub id: String,
    pub name: String,
    #[serde(default)]
    pub args: Map<String, Value>,
}

impl Call {
    pub fn new(name: &str, args: Value) -> Self {
        Self {
            id: String::new(),
            name: name.into(),
            args: serde_json::from_value(args).unwrap_or_default(),
        }
    }

    pub fn is_flagged(&self) -> bool {
        self.args.contains_key("safety_decision")
    }
}

/// The client's answer to one call.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub call_id: String,
    pub fields: Map<String, Value>,
    pub images: Vec<Bytes>,
}

impl Outcome {
    /// Takes a JSON object's keys as fields, and anything else as one opaque field.
    pub fn add_text(&mut self, text: &str) {
        match serde_json::from_str::<Map<String, Value>>(text) {
            Ok(fields) => self.fields.extend(fields),
            Err(_) => drop(self.fields.insert("content".into(), text.into())),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Thought(String),
    Text(String),
    Call(Call),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    #[default]
    Stop,
    Length,
    /// The request was blocked.
    BlockedPrompt,
    /// The reply was blocked as it was written.
    BlockedReply,
    MalformedCall,
}

#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub id: String,
    pub model: String,
    pub parts: Vec<Part>,
    pub signature: Option<String>,
    pub ending: Ending,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub thought_tokens: u64,
}

impl Answer {
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.parts.iter().filter_map(|part| {
            if let Part::Call(call) = part {
                Some(call)
            } else {
                None
            }
        })
    }

    pub fn calls_mut(&mut self) -> impl Iterator<Item = &mut Call> {
        self.parts.iter_mut().filter_map(|part| {
            if let Part::Call(call) = part {
                Some(call)
            } else {
                None
            }
        })
    }

    pub fn text(&self) -> String {
        self.parts
            .iter()
            .filter_map(|part| {
                if let Part::Text(text) = part {
                    Some(text.as_str())
                } else {
                    None
                }
            })
            .collect()
    }

    pub fn total_tokens(&self) -> u64 {
        self.input_tokens + self.output_tokens + self.thought_tokens
    }

    pub fn as_turn(&self) -> Turn {
        let calls = self.calls().cloned().collect();
        Turn {
            by_model: true,
            text: self.text(),
            calls,
            signature: self.signature.clone(),
            ..Turn::default()
        }
    }
}
