//! One thing that a conversation may have. Each displays as the words that follow "fails with".

use loopproof_wire::conversation::OwnField;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{Display, VariantArray};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Ingredient {
    /// It is the whole of a message, or of a value.
    Text(TextPlace, String),
    Value(DataPlace, Value),
    /// The JSON Schema of a function's parameter.
    Schema(Value),
    /// The name of a function, which is declared and called.
    Name(String),
    Field(OwnField),
    Amount(Quantity, usize),
    Round(Round),
    Cut(Cut),
    /// The last reply ends for this reason, in generateContent's words.
    Ending(String),
    With(Feature),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Display, VariantArray)]
#[serde(rename_all = "kebab-case")]
pub enum TextPlace {
    #[strum(to_string = "a prompt")]
    Prompt,
    #[strum(to_string = "the system text")]
    System,
    #[strum(to_string = "a function's description")]
    Description,
    #[strum(to_string = "a call's arguments")]
    Arguments,
    #[strum(to_string = "a result")]
    Result,
    #[strum(to_string = "a safety decision")]
    Explanation,
    #[strum(to_string = "a remark of the model's")]
    Remark,
    #[strum(to_string = "a thought")]
    Thought,
    #[strum(to_string = "the last reply")]
    Reply,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Display, VariantArray)]
#[serde(rename_all = "kebab-case")]
pub enum DataPlace {
    #[strum(to_string = "a call's arguments")]
    Arguments,
    #[strum(to_string = "a result")]
    Result,
}

/// Displays as the words that follow a number.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Display, VariantArray)]
#[serde(rename_all = "kebab-case")]
pub enum Quantity {
    #[strum(to_string = "images in the history")]
    Screenshots,
    #[strum(to_string = "images in one turn")]
    ImagesInTurn,
    #[strum(to_string = "earlier pairs of turns")]
    EarlierTurns,
    #[strum(to_string = "calls in one turn")]
    ParallelCalls,
    #[strum(to_string = "functions")]
    Functions,
    #[strum(to_string = "characters in a function's name")]
    NameLength,
    #[strum(to_string = "bytes of prompt")]
    PromptBytes,
    #[strum(to_string = "bytes of system text")]
    SystemBytes,
    #[strum(to_string = "bytes of description")]
    DescriptionBytes,
    #[strum(to_string = "bytes of text in a call")]
    ArgumentBytes,
    #[strum(to_string = "bytes of text in a result")]
    ResultBytes,
    #[strum(to_string = "bytes of reply")]
    ReplyBytes,
    #[strum(to_string = "bytes of signature")]
    SignatureBytes,
    #[strum(to_string = "bytes of padding in an image")]
    ImageBytes,
    #[strum(to_string = "pixels of width in an image")]
    ImageWidth,
    #[strum(to_string = "levels of nested data")]
    DataDepth,
    #[strum(to_string = "levels of nested schema")]
    SchemaDepth,
    #[strum(to_string = "items in a list")]
    ListItems,
    #[strum(to_string = "keys in an object")]
    Keys,
    #[strum(to_string = "pieces of streamed text")]
    StreamPieces,
    #[strum(to_string = "equal pieces of streamed text in a row")]
    EqualPieces,
}

/// A turn of the model's, and the user's answer to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Round {
    pub model: Vec<Said>,
    /// Calls get their results even if this does not say so.
    pub user: Vec<Answer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Display, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum Said {
    Text,
    #[strum(to_string = "empty text")]
    Blank,
    #[strum(to_string = "a thought")]
    Thought,
    #[strum(to_string = "an action")]
    Action,
    /// It is the same action each time.
    #[strum(to_string = "a repeated action")]
    Repeat,
    #[strum(to_string = "an action without arguments")]
    BareAction,
    #[strum(to_string = "a flagged action")]
    Flagged,
    #[strum(to_string = "a function call")]
    Function,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Display, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum Answer {
    Results,
    #[strum(to_string = "results in reverse order")]
    ReversedResults,
    #[strum(to_string = "equal results")]
    EqualResults,
    #[strum(to_string = "results without fields")]
    EmptyResults,
    #[strum(to_string = "results with an error")]
    FailedResults,
    #[strum(to_string = "results with two images")]
    TwoImageResults,
    Text,
    /// It is the same text each time.
    #[strum(to_string = "repeated text")]
    Repeat,
    #[strum(to_string = "an image")]
    Image,
    /// What follows is a turn of its own.
    #[strum(to_string = "a new turn")]
    NewTurn,
}

/// A way to cut a stream into events and bytes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
pub enum Cut {
    #[strum(to_string = "text and arguments in {0}-character pieces")]
    Pieces(usize),
    #[strum(to_string = "{0}-byte writes")]
    Writes(usize),
    #[strum(to_string = "the whole stream in one write")]
    OneWrite,
    #[strum(to_string = "the whole reply in one event")]
    OneEvent,
    #[strum(to_string = "events that hold nothing")]
    EmptyEvents,
    #[strum(to_string = "lines that end in CR LF")]
    CrLf,
    #[strum(to_string = "characters outside ASCII as escapes")]
    AsciiOnly,
    #[strum(to_string = "lines that end in CR")]
    Cr,
    #[strum(to_string = "comment lines")]
    Comments,
    #[strum(to_string = "no space after `data:`")]
    NoSpace,
    #[strum(to_string = "events of several `data` lines")]
    SeveralLines,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Display, VariantArray)]
#[serde(rename_all = "kebab-case")]
pub enum Feature {
    #[strum(to_string = "streaming")]
    Streamed,
    #[strum(to_string = "chained turns")]
    Chained,
    #[strum(to_string = "system text")]
    System,
    #[strum(to_string = "a function")]
    Function,
    #[strum(to_string = "a function without parameters")]
    BareFunction,
    #[strum(to_string = "functions that differ only in case and punctuation")]
    LikeFunctions,
    #[strum(to_string = "no computer tool")]
    NoTool,
    #[strum(to_string = "screenshots")]
    Screenshots,
    #[strum(to_string = "screenshots that are all the same")]
    SameScreenshots,
    #[strum(to_string = "JPEG screenshots")]
    Jpeg,
    #[strum(to_string = "a WebP image")]
    Webp,
    #[strum(to_string = "an image before the prompt")]
    ImageFirst,
    #[strum(to_string = "old screenshots pruned")]
    Pruned,
    #[strum(to_string = "a history that the model opens")]
    ModelFirst,
    /// A cache whose key leaves something out takes the one for the other.
    #[strum(to_string = "a plainer request with the same words just before")]
    Lookalike,
    #[strum(to_string = "injection detection")]
    Detection,
    #[strum(to_string = "excluded actions")]
    Exclusions,
    #[strum(to_string = "disabled safety policies")]
    Policies,
    #[strum(to_string = "the desktop environment")]
    Desktop,
    #[strum(to_string = "the mobile environment")]
    Mobile,
    #[strum(to_string = "the Python SDK's keys and base64")]
    PythonSpelling,
    #[strum(to_string = "the dialect's short forms")]
    ShortForms,
    #[strum(to_string = "calls without ids")]
    NoCallIds,
    #[strum(to_string = "long call ids with punctuation")]
    OddCallIds,
    #[strum(to_string = "ratings and detailed counts in replies")]
    Details,
}

impl Quantity {
    /// The most that is sent. Each is above what real loops reach, and within Google's limits.
    pub fn limit(self) -> usize {
        match self {
            Self::Screenshots => 60,
            Self::ImagesInTurn => 100,
            Self::EarlierTurns => 500,
            Self::ParallelCalls => 32,
            Self::Functions => 128,
            Self::NameLength => 64,
            Self::PromptBytes | Self::ResultBytes => 1_000_000,
            Self::SystemBytes | Self::ReplyBytes => 250_000,
            Self::DescriptionBytes => 20_000,
            Self::ArgumentBytes => 100_000,
            Self::SignatureBytes => 60_000,
            Self::ImageBytes => 2_000_000,
            Self::ImageWidth => 3840,
            Self::DataDepth => 20,
            Self::SchemaDepth => 10,
            Self::ListItems | Self::StreamPieces => 1000,
            Self::Keys | Self::EqualPieces => 300,
        }
    }
}

impl Said {
    pub fn is_call(self) -> bool {
        !matches!(self, Self::Text | Self::Blank | Self::Thought)
    }
}

impl Answer {
    pub fn is_results(self) -> bool {
        !matches!(
            self,
            Self::Text | Self::Repeat | Self::Image | Self::NewTurn
        )
    }
}

impl Cut {
    /// The standard for streams allows it, but Google is not known to write so.
    pub fn is_unusual(self) -> bool {
        matches!(
            self,
            Self::Cr | Self::Comments | Self::NoSpace | Self::SeveralLines
        )
    }
}

impl Feature {
    pub fn is_mode(self) -> bool {
        matches!(self, Self::Streamed | Self::Chained)
    }
}
