//! The pieces that a turn is made of, in no dialect.

use std::sync::Arc;

use serde_json::Value;

use crate::json::{self, JsonPath, Object};

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text(String),
    Image(Image),
    /// A summary of the model's thinking.
    Thought(String),
    Signature(Signature),
    Call(ToolCall),
    Result(ToolResult),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolCall {
    pub id: Option<String>,
    pub name: String,
    pub args: Object,
    /// Where the arguments stood in the body that the call was read from.
    pub path: JsonPath,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolResult {
    pub call_id: Option<String>,
    /// The name of the call that it answers, where the body tells.
    pub name: Option<String>,
    pub fields: Object,
    pub images: Vec<Image>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    pub media_type: String,
    /// Shared, since a history repeats each screenshot in several requests.
    pub base64: Arc<str>,
}

/// The token with which a model resumes its thinking, as it was spelled on the wire.
#[derive(Clone, Debug, PartialEq)]
pub struct Signature(pub String);

#[derive(Clone, Debug, thiserror::Error)]
#[error("{path} is not a JSON object: {given}")]
pub struct BadArguments {
    path: JsonPath,
    given: String,
}

impl Part {
    pub fn as_call(&self) -> Option<&ToolCall> {
        match self {
            Self::Call(call) => Some(call),
            _ => None,
        }
    }

    pub fn as_result(&self) -> Option<&ToolResult> {
        match self {
            Self::Result(result) => Some(result),
            _ => None,
        }
    }

    pub fn as_signature(&self) -> Option<&Signature> {
        match self {
            Self::Signature(signature) => Some(signature),
            _ => None,
        }
    }

    /// The part itself if it is an image, or the images inside it if it is a result.
    pub fn images(&self) -> &[Image] {
        match self {
            Self::Image(image) => std::slice::from_ref(image),
            Self::Result(result) => &result.images,
            _ => &[],
        }
    }

    pub fn images_mut(&mut self) -> &mut [Image] {
        match self {
            Self::Image(image) => std::slice::from_mut(image),
            Self::Result(result) => &mut result.images,
            _ => &mut [],
        }
    }
}

impl ToolCall {
    /// A call with no id. `args` is a JSON object.
    pub fn new(name: &str, args: &Value) -> Self {
        Self {
            name: name.to_owned(),
            args: json::object(args),
            ..Self::default()
        }
    }

    /// Arguments come as an object, as JSON in a string, or not at all.
    pub fn read_arguments(given: &Value, path: &JsonPath) -> Result<Object, BadArguments> {
        let bad = |given: String| BadArguments {
            path: path.clone(),
            given,
        };
        match given {
            Value::Object(args) => Ok(args.clone()),
            empty if json::is_empty(empty) => Ok(Object::new()),
            Value::String(text) => serde_json::from_str(text).map_err(|_| bad(text.clone())),
            other => Err(bad(other.to_string())),
        }
    }

    /// The arguments as JSON text.
    pub fn arguments_text(&self) -> String {
        Value::from(self.args.clone()).to_string()
    }
}

impl ToolResult {
    /// The result that answers `call`. `fields` is a JSON object.
    pub fn new(call: &ToolCall, fields: &Value, image: Option<Image>) -> Self {
        Self {
            call_id: call.id.clone(),
            name: Some(call.name.clone()),
            fields: json::object(fields),
            images: image.into_iter().collect(),
        }
    }

    /// The fields as JSON text.
    pub fn fields_text(&self) -> String {
        Value::from(self.fields.clone()).to_string()
    }
}

impl Image {
    pub fn png(bytes: &[u8]) -> Self {
        Self::from_bytes("image/png", bytes)
    }

    pub fn jpeg(bytes: &[u8]) -> Self {
        Self::from_bytes("image/jpeg", bytes)
    }

    pub fn from_base64(media_type: &str, base64: impl Into<Arc<str>>) -> Self {
        Self {
            media_type: media_type.to_owned(),
            base64: base64.into(),
        }
    }

    fn from_bytes(media_type: &str, bytes: &[u8]) -> Self {
        Self::from_base64(media_type, base64_simd::STANDARD.encode_to_string(bytes))
    }

    pub fn from_data_url(url: &str) -> Option<Self> {
        let (media_type, base64) = url.strip_prefix("data:")?.split_once(";base64,")?;
        Some(Self::from_base64(media_type, base64))
    }

    pub fn data_url(&self) -> String {
        ["data:", &self.media_type, ";base64,", &self.base64].concat()
    }

    /// `None` if the base64 is corrupt.
    pub fn bytes(&self) -> Option<Vec<u8>> {
        json::decode_base64(&self.base64)
    }
}

impl Signature {
    /// One spelling for all that stand for the same bytes.
    pub fn canonical(&self) -> String {
        // Google's placeholders are plain words that also happen to be valid base64.
        if self.0.contains("thought_signature") {
            return self.0.clone();
        }
        let Some(bytes) = json::decode_base64(&self.0) else {
            return self.0.clone();
        };
        match String::from_utf8(bytes) {
            Ok(words) => words,
            Err(binary) => base64_simd::STANDARD.encode_to_string(binary.as_bytes()),
        }
    }
}

/// Parts a call's id from the signature that some gateways append to it.
pub fn split_id(id: &str) -> (&str, Option<Signature>) {
    match id.split_once("__thought__") {
        Some((bare, signature)) => (bare, Some(Signature(signature.to_owned()))),
        None => (id, None),
    }
}
