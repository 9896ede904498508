//! The four wire formats, behind one interface.

mod chat;
mod generate_content;
mod interactions;
mod responses;
mod tools;

use serde::Deserialize;
use serde_json::Value;
use strum::{Display, EnumString, VariantArray};
use url::Url;

use crate::conversation::Conversation;
use crate::failure::{Failure, Refusal, describe};
use crate::reply::{Ending, Reply};
use crate::route::{Mode, Route};
use crate::sse;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Display,
    EnumString,
    VariantArray,
    Deserialize,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Dialect {
    Interactions,
    GenerateContent,
    OpenaiChat,
    OpenaiResponses,
}

trait Wire {
    fn path(&self, model: &str, stream: bool) -> String;
    fn encode(&self, conversation: &Conversation, route: &Route, mode: Mode) -> Value;
    fn decode(&self, reply: &Value) -> Result<Reply, String>;
    /// The unstreamed reply that `events` add up to; `None` if the stream never ended.
    fn assemble(&self, events: &[Value], shape: &mut StreamShape) -> Option<Value>;
}

/// How a stream departs from what the official SDKs expect.
#[derive(Clone, Debug, Default)]
pub struct StreamShape {
    /// What makes an SDK throw or misread.
    pub defects: Vec<String>,
    /// What tolerant clients take in their stride.
    pub quirks: Vec<String>,
}

pub struct Read {
    pub json: Value,
    pub stream: Option<StreamShape>,
    pub reply: Result<Reply, Failure>,
}

impl Dialect {
    pub const ALL: &[Self] = Self::VARIANTS;

    pub fn is_native(self) -> bool {
        matches!(self, Self::Interactions | Self::GenerateContent)
    }

    /// The dialect of Google's own that a gateway turns this one into.
    pub fn native_counterpart(self) -> Self {
        if self.is_native() {
            self
        } else {
            Self::GenerateContent
        }
    }

    pub fn can_chain(self) -> bool {
        matches!(self, Self::Interactions | Self::OpenaiResponses)
    }

    /// Whether requests end in generateContent's parser, whose refusals are on record. Those of
    /// Interactions mostly are not.
    pub fn has_recorded_refusals(self) -> bool {
        self != Self::Interactions
    }

    fn wire(self) -> &'static dyn Wire {
        match self {
            Self::Interactions => &interactions::Interactions,
            Self::GenerateContent => &generate_content::GenerateContent,
            Self::OpenaiChat => &chat::Chat,
            Self::OpenaiResponses => &responses::Responses,
        }
    }

    pub fn url(self, route: &Route, mode: Mode) -> Url {
        route.url(&self.wire().path(&route.model, mode.stream))
    }

    pub fn encode(self, conversation: &Conversation, route: &Route, mode: Mode) -> Value {
        self.wire().encode(conversation, route, mode)
    }

    /// Reads a response to a request for a model's reply.
    pub fn read(self, status: u16, body: &str, streamed: bool) -> Read {
        let mut stream = (streamed && status == 200).then(StreamShape::default);
        let json = match (status, serde_json::from_str::<Value>(body), &mut stream) {
            (200, Ok(Value::Array(events)), Some(shape)) if self == Self::GenerateContent => {
                shape
                    .defects
                    .push("the stream is a JSON array, not server-sent events".into());
                self.finish_stream(&events, shape)
            }
            (200, Ok(json), shape) => {
                shape.iter_mut().for_each(|shape| {
                    shape
                        .defects
                        .push("a plain reply came instead of a stream".into())
                });
                Ok(json)
            }
            (200, Err(_), Some(shape)) => self.read_events(body, shape),
            (200, Err(error), None) if body.trim_start().starts_with(['{', '[']) => Err(
                Failure::BadReply(format!("the reply is not valid JSON: {error}")),
            ),
            (200, Err(_), None) => Err(Failure::BadReply(format!(
                "the reply is not JSON, but {}",
                describe(body)
            ))),
            _ => Err(Failure::Refused(Refusal::read(status, body))),
        };
        let reply = json
            .as_ref()
            .map_err(Failure::clone)
            .and_then(|json| self.decode(json))
            .or_else(ending_in_disguise);
        Read {
            json: json.unwrap_or_default(),
            stream,
            reply,
        }
    }

    fn decode(self, json: &Value) -> Result<Reply, Failure> {
        self.wire().decode(json).map_err(|problem| {
            match Refusal::from_json(200, json).filter(|_| !json["error"].is_null()) {
                Some(refusal) => Failure::Refused(refusal),
                None => {
                    Failure::BadReply(format!("the reply is not in the {self} dialect: {problem}"))
                }
            }
        })
    }

    fn read_events(self, body: &str, shape: &mut StreamShape) -> Result<Value, Failure> {
        let sse::Events {
            data,
            has_comments,
            stray,
        } = sse::parse(body);
        if let Some(refusal) = serde_json::from_str(&stray)
            .ok()
            .and_then(|json| Refusal::from_json(200, &json))
        {
            shape
                .defects
                .push("an error came as a bare JSON line, which SSE parsers ignore".into());
            return Err(Failure::Refused(refusal));
        }
        if data.is_empty() {
            return Err(Failure::BadStream(format!(
                "the stream has no events; it is {}",
                describe(body)
            )));
        }
        if has_comments && self.is_native() {
            shape.quirks.push(
                "the stream has comment lines, on which Google's SDKs are reported to fail".into(),
            );
        }
        let mut events = Vec::new();
        for payload in data {
            match serde_json::from_str::<Value>(&payload) {
                Ok(event) => events.push(event),
                Err(_) if payload.trim() == "[DONE]" && self != Self::GenerateContent => {}
                Err(_) if payload.contains(['{', '}']) => {
                    return Err(Failure::BadStream(format!(
                        "an event is not whole JSON: {payload}"
                    )));
                }
                Err(_) if shape.defects.is_empty() => shape
                    .defects
                    .push(format!("an event's data is not JSON: {payload:?}")),
                Err(_) => {}
            }
        }
        self.finish_stream(&events, shape)
    }

    fn finish_stream(self, events: &[Value], shape: &mut StreamShape) -> Result<Value, Failure> {
        if let Some(error) = events
            .iter()
            .find(|event| !event["error"].is_null() || event["type"] == "error")
        {
            return Err(Failure::Refused(Refusal::read(200, &error.to_string())));
        }
        self.wire()
            .assemble(events, shape)
            .ok_or_else(|| Failure::BadStream("the stream stopped without its final event".into()))
    }
}

/// Interactions reports a block or a bad generation as an error, where the others have a finish reason.
fn ending_in_disguise(failure: Failure) -> Result<Reply, Failure> {
    const BLOCKS: [&str; 8] = [
        "safety",
        "jailbreak",
        "prohibited_content",
        "blocklist",
        "spii",
        "recitation",
        "content_blocked",
        "content_filter",
    ];
    const BAD_GENERATIONS: [&str; 4] = [
        "malformed_function_call",
        "malformed_tool_call",
        "unexpected_tool_call",
        "too_many_tool_calls",
    ];
    let Some(refusal) = failure.refusal() else {
        return Err(failure);
    };
    let ending = if BLOCKS.contains(&&*refusal.code)
        || refusal.mentions(&["blocked due to safety", "input blocked:"])
    {
        Ending::Blocked
    } else if BAD_GENERATIONS.contains(&&*refusal.code) {
        Ending::Failed
    } else {
        return Err(failure);
    };
    Ok(Reply {
        ending,
        reason: refusal.message.clone(),
        ..Reply::default()
    })
}

/// Gemini's finish reasons, which gateways also pass on in fields of their own.
fn gemini_ending(reason: &str) -> Ending {
    const BLOCKS: &str = "SAFETY RECITATION LANGUAGE BLOCKLIST PROHIBITED_CONTENT SPII ESCALATION PUP_LIMITED_DISABLED MODEL_ARMOR IMAGE_SAFETY";
    match reason.to_uppercase().as_str() {
        "STOP" | "" => Ending::Normal,
        "MAX_TOKENS" => Ending::Truncated,
        reason if BLOCKS.split(' ').any(|block| block == reason) => Ending::Blocked,
        _ => Ending::Failed,
    }
}
