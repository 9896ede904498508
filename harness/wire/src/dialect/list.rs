//! The list of dialects, and the one `match` that picks the code for each.

use serde::Deserialize;
use serde_json::Value;
use strum::{Display, EnumString, VariantArray};

use super::capabilities::Capabilities;
use super::codec::{Codec, WireRequest};
use super::encoding::Encoding;
use super::received::{self, Received};
use super::{chat, generate_content, interactions, own_fields, responses};
use crate::conversation::{Conversation, Decoded, OwnField, Request};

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

impl Dialect {
    pub const ALL: &[Self] = Self::VARIANTS;

    fn codec(self) -> &'static dyn Codec {
        match self {
            Self::Interactions => &interactions::Interactions,
            Self::GenerateContent => &generate_content::GenerateContent,
            Self::OpenaiChat => &chat::Chat,
            Self::OpenaiResponses => &responses::Responses,
        }
    }

    /// The vendor's own dialect into which a gateway turns this one. A reference is asked in it.
    pub fn at_vendor(self) -> Self {
        match self {
            Self::Interactions => Self::Interactions,
            Self::GenerateContent | Self::OpenaiChat | Self::OpenaiResponses => {
                Self::GenerateContent
            }
        }
    }

    pub fn capabilities(self) -> &'static Capabilities {
        self.codec().capabilities()
    }

    pub fn encode(self, conversation: &Conversation, encoding: &Encoding) -> WireRequest {
        let mut request = self.codec().encode(conversation, encoding);
        for field in &conversation.options.own_fields {
            own_fields::write(&mut request.body, field);
        }
        request
    }

    /// Every optional field of a request, once with each value that is worth sending.
    pub fn own_fields(self) -> Vec<OwnField> {
        own_fields::read_table(self.codec().own_fields())
    }

    /// Never fails: what does not fit the dialect becomes a leftover.
    pub fn decode_request(self, path: &str, body: &Value) -> Decoded<Request> {
        self.codec().decode_request(path, body)
    }

    /// Reads the response to a request that asked for one whole reply.
    pub fn read_plain(self, status: u16, body: &str) -> Received {
        received::read_plain(self.codec(), status, body)
    }

    /// Reads the response to a request that asked for a stream.
    pub fn read_stream(self, status: u16, body: &str) -> Received {
        received::read_stream(self.codec(), status, body)
    }
}
