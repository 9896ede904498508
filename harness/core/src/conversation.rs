//! A conversation with a model, in no dialect.

use std::sync::Arc;

use serde_json::{Map, Value};
use strum::{Display, EnumString};

use crate::reply::{Call, Reply};

#[derive(Clone, Debug, Default)]
pub struct Conversation {
    pub system: Option<String>,
    pub tool: Option<Tool>,
    pub functions: Vec<Function>,
    pub choice: Option<Choice>,
    pub max_output_tokens: Option<u32>,
    pub turns: Vec<Turn>,
}

#[derive(Clone, Debug, Default)]
pub struct Tool {
    pub environment: Environment,
    pub excluded: Vec<String>,
    pub injection_detection: bool,
    /// In lower case.
    pub disabled_policies: Vec<String>,
    /// Gives this setting a value that Google refuses, to learn whether the setting arrives.
    pub spoiled: Option<Setting>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Environment {
    #[default]
    Browser,
    Mobile,
    Desktop,
}

/// Displays as the field's name in snake case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "snake_case")]
pub enum Setting {
    Environment,
    ExcludedPredefinedFunctions,
    EnablePromptInjectionDetection,
    DisabledSafetyPolicies,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    Forced,
    Forbidden,
}

#[derive(Clone, Debug)]
pub enum Turn {
    User {
        text: String,
        images: Vec<Image>,
    },
    /// Words that the harness puts in the model's mouth, to make a history.
    Said(String),
    Model(ModelTurn),
    Results(Vec<ToolResult>),
}

/// A reply as it came, unknown fields included, ready to be sent back.
#[derive(Clone, Debug, Default)]
pub struct ModelTurn {
    pub items: Vec<Value>,
    /// The id to chain from.
    pub id: Option<String>,
    /// In a `through` run, the signature that the upstream put on the turn's calls.
    pub issued_signature: Option<String>,
}

#[derive(Clone, Debug)]
pub struct ToolResult {
    pub call_id: Option<String>,
    pub name: String,
    pub fields: Map<String, Value>,
    pub image: Option<Image>,
}

#[derive(Clone, Debug)]
pub struct Image {
    pub media_type: &'static str,
    pub base64: Arc<str>,
}

impl Image {
    pub fn png(bytes: &[u8]) -> Self {
        Self {
            media_type: "image/png",
            base64: base64_simd::STANDARD.encode_to_string(bytes).into(),
        }
    }

    pub fn jpeg(bytes: &[u8]) -> Self {
        Self {
            media_type: "image/jpeg",
            ..Self::png(bytes)
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        crate::json::unbase64(&self.base64).unwrap_or_default()
    }

    pub(crate) fn data_url(&self) -> String {
        ["data:", self.media_type, ";base64,", &self.base64].concat()
    }
}

impl ToolResult {
    /// `fields` is a JSON object.
    pub fn new(call: &Call, fields: &Value, image: Option<Image>) -> Self {
        Self {
            call_id: call.id.clone(),
            name: call.name.clone(),
            fields: crate::json::object(fields),
            image,
        }
    }

    pub(crate) fn text(&self) -> String {
        serde_json::to_string(&self.fields).unwrap_or_default()
    }
}

impl Conversation {
    pub fn new(text: impl Into<String>, image: Option<Image>) -> Self {
        let mut conversation = Self::default();
        conversation.say(text, image);
        conversation
    }

    pub fn with_tool(self, tool: Tool) -> Self {
        Self {
            tool: Some(tool),
            ..self
        }
    }

    pub fn say(&mut self, text: impl Into<String>, image: Option<Image>) {
        self.turns.push(Turn::User {
            text: text.into(),
            images: image.into_iter().collect(),
        });
    }

    pub fn hear(&mut self, reply: &Reply) {
        self.turns.push(Turn::Model(reply.turn.clone()));
    }

    pub fn answer(&mut self, results: Vec<ToolResult>) {
        self.turns.push(Turn::Results(results));
    }

    /// Drops the screenshots of all but the latest `kept` turns that have any.
    pub fn prune_screenshots(&mut self, kept: usize) {
        let has_images = |turn: &&mut Turn| match turn {
            Turn::User { images, .. } => !images.is_empty(),
            Turn::Results(results) => results.iter().any(|result| result.image.is_some()),
            _ => false,
        };
        for turn in self.turns.iter_mut().rev().filter(has_images).skip(kept) {
            match turn {
                Turn::User { images, .. } => images.clear(),
                Turn::Results(results) => results.iter_mut().for_each(|result| result.image = None),
                _ => {}
            }
        }
    }

    /// The id to chain from, if chaining is wanted and possible, and the turns left to send.
    pub(crate) fn unsent(&self, chained: bool) -> (Option<&str>, &[Turn]) {
        let latest = self
            .turns
            .iter()
            .enumerate()
            .rev()
            .find_map(|(at, turn)| match turn {
                Turn::Model(model) => Some((model.id.as_deref(), at)),
                _ => None,
            });
        match latest {
            Some((Some(id), at)) if chained => (Some(id), &self.turns[at + 1..]),
            _ => (None, &self.turns),
        }
    }
}
