//! A request and its answer, free of any dialect.

use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Map, Value};

/// The argument with which a call asks for a person's confirmation.
pub const SAFETY_DECISION: &str = "safety_decision";
/// The field in which a result carries the person's answer.
pub const ACKNOWLEDGEMENT: &str = "safety_acknowledgement";

/// A request for a model's reply.
#[derive(Clone, Debug, Default)]
pub struct Ask {
    pub model: String,
    pub system: String,
    pub tool: Option<Tool>,
    pub functions: Vec<Function>,
    pub tool_choice: ToolChoice,
    pub max_output_tokens: Option<u64>,
    pub thinking_level: String,
    pub has_thinking_budget: bool,
    pub thought_summaries: bool,
    pub turns: Vec<Turn>,
    pub stream: bool,
    /// A chat stream has usage only if it is asked for.
    pub omits_usage: bool,
    /// Whether a later request may continue from this one.
    pub store: bool,
    /// The stored reply that this request continues from.
    pub previous_id: Option<String>,
}

impl Ask {
    /// The last turn if it is `role`'s, or else a new one.
    pub fn open_turn(&mut self, role: Role) -> &mut Turn {
        if self.turns.last().is_none_or(|turn| turn.role != role) {
            self.turns.push(Turn::new(role));
        }
        self.turns.last_mut().expect("there is a turn by now")
    }

    /// Every call in the history, oldest first.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.turns.iter().flat_map(|turn| &turn.calls)
    }

    /// The function that the client declared under `name`. The tool's actions are not functions.
    pub fn function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| function.name == name)
    }

    pub fn has_function(&self, name: &str) -> bool {
        self.function(name).is_some()
    }
}

/// The settings of the Computer Use tool.
#[derive(Clone, Debug, Default)]
pub struct Tool {
    pub environment: Environment,
    /// In lower case.
    pub excluded_actions: Vec<String>,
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

/// As much of a function's declaration as the model needs to call it.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    /// The schema of each parameter, in the order of the declaration.
    pub parameters: Map<String, Value>,
    pub required: Vec<String>,
    pub description: String,
}

/// Whether the model may, must or must not make a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ToolChoice {
    #[default]
    Auto,
    Forced,
    Forbidden,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    User,
    Model,
}

#[derive(Clone, Debug, Default)]
pub struct Turn {
    pub role: Role,
    pub text: String,
    /// The images that are not inside a result.
    pub images: Vec<Bytes>,
    pub calls: Vec<Call>,
    pub signature: Option<String>,
    pub results: Vec<CallResult>,
}

impl Turn {
    pub fn new(role: Role) -> Self {
        Self {
            role,
            ..Self::default()
        }
    }

    pub fn add_text(&mut self, text: &str) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.text.push_str(text);
    }

    /// The images of the results, and then the turn's own.
    pub fn all_images(&self) -> impl Iterator<Item = &Bytes> {
        let in_results = self.results.iter().flat_map(|result| &result.images);
        in_results.chain(&self.images)
    }

    /// The arguments of each call and the fields of each result.
    pub fn json_objects(&self) -> impl Iterator<Item = &Map<String, Value>> {
        let arguments = self.calls.iter().map(|call| &call.args);
        let fields = self.results.iter().map(|result| &result.fields);
        arguments.chain(fields)
    }
}

/// An action or a function call that the model asks the client to make.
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
    /// A call without an id. It has no arguments unless `args` is an object.
    pub fn new(name: &str, args: Value) -> Self {
        let args = match args {
            Value::Object(args) => args,
            _ => Map::new(),
        };
        Self {
            id: String::new(),
            name: name.into(),
            args,
        }
    }

    /// Whether it asks for a person's confirmation.
    pub fn is_flagged(&self) -> bool {
        self.args.contains_key(SAFETY_DECISION)
    }

    pub(crate) fn with_id(mut self, id: &str) -> Self {
        self.id = id.into();
        self
    }

    /// The result that has this call's id or, failing that, the one at the call's `position`.
    pub(crate) fn find_result<'a>(
        &self,
        position: usize,
        results: &'a [CallResult],
    ) -> Option<&'a CallResult> {
        if !self.id.is_empty()
            && let Some(result) = results.iter().find(|result| result.call_id == self.id)
        {
            return Some(result);
        }
        results.get(position)
    }
}

/// The client's answer to one call.
#[derive(Clone, Debug, Default)]
pub struct CallResult {
    pub call_id: String,
    pub fields: Map<String, Value>,
    pub images: Vec<Bytes>,
}

impl CallResult {
    pub fn new(call_id: &str) -> Self {
        Self {
            call_id: call_id.into(),
            ..Self::default()
        }
    }

    /// Takes a JSON object's keys as fields, and any other text as the field `content`.
    pub fn add_text(&mut self, text: &str) {
        if let Ok(fields) = serde_json::from_str::<Map<String, Value>>(text) {
            self.fields.extend(fields);
        } else {
            self.fields.insert("content".into(), text.into());
        }
    }
}

/// One piece of a model's reply.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// A summary of the model's thinking.
    Thought(String),
    Text(String),
    Call(Call),
}

impl Part {
    pub(crate) fn as_call(&self) -> Option<&Call> {
        match self {
            Self::Call(call) => Some(call),
            _ => None,
        }
    }

    pub(crate) fn as_call_mut(&mut self) -> Option<&mut Call> {
        match self {
            Self::Call(call) => Some(call),
            _ => None,
        }
    }
}

/// Why a reply ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    #[default]
    Stop,
    /// The limit on output tokens was reached.
    Length,
    /// The request was blocked.
    BlockedPrompt,
    /// The reply was blocked as it was written.
    BlockedReply,
    MalformedCall,
}

/// A model's reply.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub id: String,
    pub model: String,
    pub parts: Vec<Part>,
    pub signature: Option<String>,
    pub ending: Ending,
    /// Said in place of the usual word for `ending`.
    pub finish_reason: Option<String>,
    /// Whether the reply has the optional fields that describe it.
    pub has_details: bool,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub thought_tokens: u64,
}

impl Answer {
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.parts.iter().filter_map(Part::as_call)
    }

    pub fn calls_mut(&mut self) -> impl Iterator<Item = &mut Call> {
        self.parts.iter_mut().filter_map(Part::as_call_mut)
    }

    pub fn has_calls(&self) -> bool {
        self.calls().next().is_some()
    }

    /// All the text, without the thoughts.
    pub fn text(&self) -> String {
        let mut joined = String::new();
        for part in &self.parts {
            if let Part::Text(text) = part {
                joined.push_str(text);
            }
        }
        joined
    }

    pub fn total_tokens(&self) -> u64 {
        self.input_tokens + self.output_tokens + self.thought_tokens
    }

    /// The answer as a later request's history holds it.
    pub fn as_turn(&self) -> Turn {
        Turn {
            text: self.text(),
            calls: self.calls().cloned().collect(),
            signature: self.signature.clone(),
            ..Turn::new(Role::Model)
        }
    }
}
